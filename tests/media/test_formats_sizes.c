/* Large images, and headers that claim larger ones, under a cap on memory. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/fault.h"
#include "fixtures/fixtures.h"
#include "media/image_files.h"
#include "media/preprocess.h"

/* Lets the address space grow by `bytes`, or with 0 by any amount. Only Linux says how large it is. */
static void allow_growth(rlim_t bytes)
{
    char pages[32] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    bool known = file && fgets(pages, sizeof pages, file);
    if (file)
        fclose(file);
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_AS, &limit), 0);
    rlim_t wanted = strtoull(pages, NULL, 10) * (rlim_t)sysconf(_SC_PAGESIZE) + bytes;
    limit.rlim_cur = bytes && known && wanted < limit.rlim_max ? wanted : limit.rlim_max;
    assert_int_equal(setrlimit(RLIMIT_AS, &limit), 0);
}

TEST(a_photo_of_100_megapixels_needs_little_more_than_its_pixels)
{
    enum { WIDTH = 12500, HEIGHT = 8000, SIZE = 8, DARK = 40, LIGHT = 200 };
    const char *path = scratch_path("large.jpg");
    image photo = {0}, fitted = {0};
    assert_ok(image_shape(&photo, WIDTH, HEIGHT, 3, &err));
    size_t half = (size_t)image_bytes(&photo) / 2;
    memset(photo.pixels, DARK, half);
    memset(photo.pixels + half, LIGHT, half);
    fixture_jpeg(path, photo.pixels, WIDTH, HEIGHT, 3);
    image_free(&photo);

    preprocess recipe = preprocess_default(SIZE, 3);
    allow_growth(2 * half + (50 << 20));
    bool ok = decode_file(path, &photo, &err) && preprocess_fit(&recipe, &photo, &fitted, &err);
    allow_growth(0);
    assert_ok(ok);
    assert_int_equal(photo.width, WIDTH);
    assert_int_equal(*image_at(&fitted, 0, 0), DARK);
    assert_int_equal(*image_at(&fitted, SIZE - 1, SIZE - 1), LIGHT);
    image_free(&photo);
    image_free(&fitted);
}

/* Overwrites what lies `offset` bytes after the first `marker`. */
static image_file patched(image_file file, const char *marker, size_t offset, image_file with)
{
    uint8_t *at = memmem(file.bytes, file.size, marker, strlen(marker));
    assert_ok(at);
    memcpy(at + offset, with.bytes, with.size);
    return file;
}

/* Neither the library's allocator nor a decoder's may be asked for the pixels. */
static void assert_refused_at_once(image_file file, const char *words)
{
    allow_growth(100 << 20);
    fault_arm(FAULT_ALLOCATION, 1);
    bool ok = decode_file_bytes(file), allocated = !fault_pending(FAULT_ALLOCATION);
    fault_arm(FAULT_ALLOCATION, 0);
    allow_growth(0);
    assert_fails(ok, VIT22_ERROR_DAMAGED, words);
    assert_false(allocated);
}

#define PAST_THE_LIMIT "30000 x 30000 is past the limit of 268435456 pixels"

TEST(an_oversized_webp_or_gif_is_refused_before_allocating)
{
    image small = slopes(4, 4, 3);
    assert_refused_at_once(
        patched(webp_file(&small, (webp_style){.margin = 2}), "VP8X", 12, FILE_OF("\x2F\x75\0\x2F\x75\0")),
        PAST_THE_LIMIT);
    assert_refused_at_once(patched(gif_file(&small, (gif_style){0}), "GIF", 6, FILE_OF("\x30\x75\x30\x75")),
                           PAST_THE_LIMIT);
    assert_refused_at_once(patched(gif_file(&small, (gif_style){0}), ",", 5, FILE_OF("\x30\x75\x30\x75")),
                           PAST_THE_LIMIT);
}

TEST(an_oversized_bmp_or_pnm_is_refused_before_allocating)
{
    assert_refused_at_once(bmp_file((uint8_t[4]){0}, 4, (bmp_style){30000, -30000, 24}), PAST_THE_LIMIT);
    assert_refused_at_once(FILE_OF("P6 30000 30000 255\n"), PAST_THE_LIMIT);
    assert_refused_at_once(FILE_OF("P4 1 99999999999999999999999\n"), "past the limit");
    /* These are within the limit, but have no such pixels. */
    assert_refused_at_once(bmp_file((uint8_t[4]){0}, 4, (bmp_style){16000, 16000, 32}), "cut off");
    assert_refused_at_once(FILE_OF("P3 16000 16000 65535\n1 2 3\n"), "cut off");
}

static image_file with_tiff_tag(image_file file, const char *tag, const char *value)
{
    return patched(file, tag, 8, file_of(value, 2));
}

TEST(an_oversized_tiff_or_tile_is_refused_before_allocating)
{
    /* Big-endian, so that a tag's number is found without a zero byte: all but the width's, which comes first. */
    tiff_style style = {1, 1, 1, 8, .compression = 5, .mode = "wb"};
    image_file tall = with_tiff_tag(tiff_file((uint8_t[]){0}, style), "\1\1", "\x75\x30");
    uint8_t *height = memmem(tall.bytes, tall.size, "\x75\x30", 2);
    assert_ok(height);
    memcpy(height - 12, height, 2);
    assert_refused_at_once(tall, PAST_THE_LIMIT);
    style.tile = 16;
    image_file tiled = with_tiff_tag(tiff_file((uint8_t[]){0}, style), "\1\x42", "\x75\x30");
    assert_refused_at_once(with_tiff_tag(tiled, "\1\x43", "\x75\x30"), "a tile of the TIFF is past the limit");
}

TEST(an_oversized_heic_or_avif_is_refused_before_allocating)
{
    image small = slopes(64, 64, 3);
    for (int avif = 0; avif < 2; avif++) {
        image_file file = heif_file(&small, (heif_style){avif});
        assert_ok(decode_file_bytes(file));
        assert_refused_at_once(patched(file, "ispe", 8, FILE_OF("\0\0\x75\x30\0\0\x75\x30")), PAST_THE_LIMIT);
        assert_refused_at_once(patched(file, "ispe", 8, FILE_OF("\0\x20\0\0\0\x20\0\0")), "past the limit");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_photo_of_100_megapixels_needs_little_more_than_its_pixels),
        cmocka_unit_test(an_oversized_webp_or_gif_is_refused_before_allocating),
        cmocka_unit_test(an_oversized_bmp_or_pnm_is_refused_before_allocating),
        cmocka_unit_test(an_oversized_tiff_or_tile_is_refused_before_allocating),
        cmocka_unit_test(an_oversized_heic_or_avif_is_refused_before_allocating),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
