#include "format/idx.h"

#include <unistd.h>
#include <zlib.h>

#include "base/fault.h"
#include "base/random.h"
#include "support/test.h"

enum { HEADER = 16, PLENTY = 1 << 20 };

/* Three images of 2 by 2, and a spare byte. */
static const uint8_t images[] = {0, 0, 8, 3, 0, 0, 0, 3, 0, 0, 0,  2,  0,  0, 0,
                                 2, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 99};
enum { WHOLE = sizeof images - 1 };

static const char *path(void)
{
    return scratch_path("images-idx3-ubyte");
}

static void write_gzip(const char *mode, const uint8_t *bytes, size_t size)
{
    gzFile file = gzopen(path(), mode);
    assert_int_equal(gzwrite(file, bytes, (unsigned)size), size);
    assert_int_equal(gzclose(file), Z_OK);
}

static void save(bool gzipped, const uint8_t *bytes, size_t size)
{
    if (gzipped)
        write_gzip("wb", bytes, size);
    else
        write_file(path(), bytes, size);
}

static void assert_refused(vit22_status status, const char *words)
{
    assert_fails(idx_open(path(), PLENTY, &err), status, words);
    assert_contains(err.message, "images-idx3-ubyte");
}

static void assert_holds_the_images(int64_t memory)
{
    uint8_t got[8];
    idx_file *file = idx_open(path(), memory, &err);
    assert_ok(file);
    idx_shape shape = idx_shape_of(file);
    assert_true(shape.rank == 3 && shape.sizes[0] == 3 && shape.sizes[2] == 2 && shape.item_bytes == 4);
    assert_ok(idx_read(file, 1, 2, got, &err));
    assert_memory_equal(got, images + HEADER + 4, 8);
    assert_fails(idx_read(file, 2, 2, got, &err), VIT22_ERROR_USAGE, "outside");
    idx_close(file);
}

TEST(plain_gzipped_and_joined_files_read_alike)
{
    save(false, images, WHOLE);
    assert_holds_the_images(0);
    save(true, images, WHOLE);
    assert_holds_the_images(12);
    write_gzip("wb", images, 7);
    write_gzip("ab", images + 7, WHOLE - 7);
    assert_holds_the_images(12);
}

TEST(a_gzipped_file_of_many_buffers_reads_whole)
{
    enum { COUNT = 0x030000 };
    static uint8_t bytes[8 + COUNT] = {0, 0, 8, 1, 0, 3, 0, 0}, got[COUNT];
    random_stream random = random_start(1, RANDOM_SYNTHETIC, 0, 0);
    for (int i = 0; i < COUNT; i++)
        bytes[8 + i] = (uint8_t)random_bits(&random);
    save(true, bytes, sizeof bytes);
    idx_file *file = idx_open(path(), PLENTY, &err);
    assert_ok(file && idx_read(file, 0, COUNT, got, &err));
    assert_memory_equal(got, bytes + 8, COUNT);
    idx_close(file);
}

/* The file is sparse. */
TEST(a_plain_file_larger_than_memory_is_read_by_offset)
{
    static const uint8_t header[] = {0, 0, 8, 2, 0xC0, 0, 0, 0, 0, 0, 0, 2};
    uint8_t got[2] = {1, 1};
    save(false, header, sizeof header);
    assert_int_equal(truncate(path(), (off_t)sizeof header + 0x180000000), 0);
    idx_file *file = idx_open(path(), 0, &err);
    assert_ok(file && idx_read(file, 0xBFFFFFFF, 1, got, &err));
    assert_true(got[0] == 0 && got[1] == 0);
    idx_close(file);
}

TEST(missing_or_extra_data_is_named)
{
    for (int gzipped = 0; gzipped < 2; gzipped++) {
        for (size_t size = 0; size < WHOLE; size++) {
            save(gzipped, images, size);
            assert_refused(VIT22_ERROR_DAMAGED, size ? "cut off" : "empty");
        }
        save(gzipped, images, WHOLE + 1);
        assert_refused(VIT22_ERROR_DAMAGED, "claims 3 items of 4 bytes, but more data follows");
    }
}

TEST(a_damaged_gzip_stream_is_named)
{
    size_t size;
    save(true, images, WHOLE);
    uint8_t *bytes = (uint8_t *)read_file(path(), &size);
    for (size_t cut = 2; cut < size; cut++) {
        save(false, bytes, cut);
        assert_refused(VIT22_ERROR_DAMAGED, "cut off within its gzip stream");
    }
    save(false, bytes, size + 1);
    assert_refused(VIT22_ERROR_DAMAGED, "other data follows");
    bytes[size - 6] ^= 1;
    save(false, bytes, size);
    assert_refused(VIT22_ERROR_DAMAGED, "gzip stream is damaged");
}

TEST(claims_are_checked_before_anything_is_allocated)
{
    static const uint8_t huge[] = {0, 0, 8, 3, 255, 255, 255, 255, 0, 0, 64, 0, 0, 0, 64, 0};
    static const uint8_t wide[] = {0, 0, 8, 3, 0, 0, 0, 1, 0, 0, 64, 0, 0, 0, 64, 1};
    for (int gzipped = 0; gzipped < 2; gzipped++) {
        save(gzipped, huge, sizeof huge);
        assert_fails(idx_open(path(), INT64_MAX, &err), VIT22_ERROR_DAMAGED, "claims 4294967295 items");
        save(gzipped, wide, sizeof wide);
        assert_refused(VIT22_ERROR_DAMAGED, "past the limit of 268435456 bytes each");
    }
    save(true, images, WHOLE);
    assert_fails(idx_open(path(), 11, &err), VIT22_ERROR_MEMORY, "gunzip it");
}

TEST(other_files_and_types_are_refused)
{
    write_text(path(), "<html>Not found</html>");
    assert_refused(VIT22_ERROR_DAMAGED, "not an IDX file");
    save(false, (uint8_t[]){0, 0, 0x0D, 1, 0, 0, 0, 0}, 8);
    assert_refused(VIT22_ERROR_UNSUPPORTED, "only unsigned bytes");
    save(false, (uint8_t[]){0, 0, 8, 5}, 4);
    assert_refused(VIT22_ERROR_UNSUPPORTED, "5 dimensions");
    save(false, (uint8_t[]){0, 0, 8, 2, 1, 0, 0, 0, 0, 0, 0, 0}, 12);
    assert_refused(VIT22_ERROR_DAMAGED, "size of zero");
}

TEST(a_failed_allocation_is_a_clean_error)
{
    save(true, images, WHOLE);
    idx_file *file;
    int64_t nth = 1;
    for (fault_arm(FAULT_ALLOCATION, nth); !(file = idx_open(path(), PLENTY, &err)); fault_arm(FAULT_ALLOCATION, ++nth))
        assert_int_equal(err.status, VIT22_ERROR_MEMORY);
    assert_true(nth > 3 && fault_pending(FAULT_ALLOCATION));
    fault_arm(FAULT_ALLOCATION, 0);
    idx_close(file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plain_gzipped_and_joined_files_read_alike),
        cmocka_unit_test(a_gzipped_file_of_many_buffers_reads_whole),
        cmocka_unit_test(a_plain_file_larger_than_memory_is_read_by_offset),
        cmocka_unit_test(missing_or_extra_data_is_named),
        cmocka_unit_test(a_damaged_gzip_stream_is_named),
        cmocka_unit_test(claims_are_checked_before_anything_is_allocated),
        cmocka_unit_test(other_files_and_types_are_refused),
        cmocka_unit_test(a_failed_allocation_is_a_clean_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
