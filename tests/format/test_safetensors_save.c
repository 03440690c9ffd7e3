#include "format/safetensors.h"

#include <string.h>

#include "base/fault.h"
#include "base/path.h"
#include "support/test.h"

static const safetensors_tensor tensors[] = {{"weight", 2, {2, 2}}, {"bias", 1, {2}}};
static const safetensors_note notes[] = {{"vit22", "{\"é\": 1}"}};
static const float values[] = {1, 2, 3, 4, 5, 6};

static safetensors_saver *begin(const char *path, bool checksum)
{
    return safetensors_save_begin(path, &(safetensors_contents){tensors, 2, notes, 1, checksum}, &err);
}

static bool save(const char *path, bool checksum, int piece)
{
    safetensors_saver *saver = begin(path, checksum);
    for (int first = 0; saver && first < 6; first += piece)
        if (!safetensors_save_write(saver, values + first, piece, &err)) {
            safetensors_save_abandon(saver);
            return false;
        }
    return saver && safetensors_save_commit(saver, &err);
}

static bool opens_and_verifies(const char *path)
{
    safetensors_reader *reader = safetensors_open(path, &err);
    bool ok = reader && safetensors_verify(reader, &err);
    safetensors_close(reader);
    return ok;
}

TEST(the_bytes_are_those_of_the_format)
{
    static const char header[] = "{\"__metadata__\": {\"vit22\": \"{\\\"é\\\": 1}\"}, "
                                 "\"weight\": {\"dtype\": \"F32\", \"shape\": [2, 2], \"data_offsets\": [0, 16]}, "
                                 "\"bias\": {\"dtype\": \"F32\", \"shape\": [2], \"data_offsets\": [16, 24]}}";
    uint64_t padded = (strlen(header) + 7) / 8 * 8;
    size_t size;
    assert_ok(save(scratch_path("plain"), false, 3));
    const char *bytes = read_file(scratch_path("plain"), &size);
    assert_int_equal(size, 8 + padded + sizeof values);
    assert_memory_equal(bytes, &padded, 8);
    assert_memory_equal(bytes + 8, header, strlen(header));
    assert_int_equal(strspn(bytes + 8 + strlen(header), " "), padded - strlen(header));
    assert_memory_equal(bytes + 8 + padded, values, sizeof values);
    assert_fails(opens_and_verifies(scratch_path("plain")), VIT22_ERROR_DAMAGED, "expected a checksum");
}

TEST(the_size_of_the_pieces_changes_nothing)
{
    size_t size, other_size;
    assert_ok(save(scratch_path("ones"), true, 1));
    assert_ok(save(scratch_path("whole"), true, 6));
    const char *ones = read_file(scratch_path("ones"), &size), *whole = read_file(scratch_path("whole"), &other_size);
    assert_int_equal(size, other_size);
    assert_memory_equal(ones, whole, size);
}

TEST(the_checksum_catches_a_change_to_any_byte)
{
    const char *path = scratch_path("checkpoint");
    size_t size;
    assert_ok(save(path, true, 2));
    assert_ok(opens_and_verifies(path));
    char *bytes = read_file(path, &size);
    for (size_t i = 0; i < size; i++) {
        bytes[i] ^= 1;
        write_file(path, bytes, size);
        assert_fails(opens_and_verifies(path), VIT22_ERROR_DAMAGED, "checkpoint");
        bytes[i] ^= 1;
    }
}

TEST(a_file_that_would_not_open_is_never_saved)
{
    const char *path = scratch_path("never");
    safetensors_saver *saver = begin(path, false);
    assert_ok(safetensors_save_write(saver, values, 5, &err));
    assert_fails(safetensors_save_commit(saver, &err), VIT22_ERROR_USAGE, "6 values, but 5");
    const safetensors_tensor twins[] = {tensors[0], tensors[0]};
    assert_fails(safetensors_save_begin(path, &(safetensors_contents){twins, 2}, &err), VIT22_ERROR_USAGE, "twice");
    assert_false(path_is_file(path));
}

static void assert_only_file(const char *folder, const char *path, const char *content)
{
    text_list names = {0};
    assert_ok(folder_list(folder, &names, &err));
    assert_int_equal(names.count, 1);
    assert_string_equal(read_file(path, NULL), content);
    text_list_free(&names);
}

TEST(a_failed_allocation_or_write_keeps_the_old_file)
{
    const char *path = scratch_path("run/model");
    for (fault_kind kind = 0; kind < FAULT_KIND_COUNT; kind++) {
        write_text(path, "old");
        int64_t nth = 1;
        for (fault_arm(kind, nth); !save(path, true, 3); fault_arm(kind, ++nth)) {
            assert_int_equal(err.status, kind == FAULT_WRITE ? VIT22_ERROR_IO : VIT22_ERROR_MEMORY);
            assert_only_file(scratch_path("run"), path, "old");
        }
        assert_true(nth > 3 && fault_pending(kind));
        fault_arm(kind, 0);
        assert_ok(opens_and_verifies(path));
    }
}

TEST(a_failed_allocation_while_reading_is_a_clean_error)
{
    const char *path = scratch_path("model");
    assert_ok(save(path, true, 6));
    int64_t nth = 1;
    for (fault_arm(FAULT_ALLOCATION, nth); !opens_and_verifies(path); fault_arm(FAULT_ALLOCATION, ++nth))
        assert_int_equal(err.status, VIT22_ERROR_MEMORY);
    assert_true(nth > 3 && fault_pending(FAULT_ALLOCATION));
    fault_arm(FAULT_ALLOCATION, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_bytes_are_those_of_the_format),
        cmocka_unit_test(the_size_of_the_pieces_changes_nothing),
        cmocka_unit_test(the_checksum_catches_a_change_to_any_byte),
        cmocka_unit_test(a_file_that_would_not_open_is_never_saved),
        cmocka_unit_test(a_failed_allocation_or_write_keeps_the_old_file),
        cmocka_unit_test(a_failed_allocation_while_reading_is_a_clean_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
