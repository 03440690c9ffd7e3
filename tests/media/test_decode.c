/* JPEG and PNG. */
#include <string.h>

#include <png.h>
#include <zlib.h>

#include "base/fault.h"
#include "base/random.h"
#include "fixtures/fixtures.h"
#include "media/image_files.h"

enum { SIDE = 24 };

static image img;

static void assert_decodes(const char *path, const uint8_t *want, int width, int height, int channels, int tolerance)
{
    assert_ok(decode_file(path, &img, &err));
    assert_int_equal(img.width, width);
    assert_int_equal(img.height, height);
    assert_int_equal(img.channels, channels);
    for (int64_t i = 0; i < image_bytes(&img); i++)
        assert_near(img.pixels[i], want[i], tolerance);
}

static const uint8_t *gradient(int channels)
{
    static uint8_t pixels[SIDE * SIDE * 3];
    for (int i = 0; i < SIDE * SIDE * channels; i++)
        pixels[i] = (uint8_t)(i / channels % SIDE * 3 + i / channels / SIDE * 2 + i % channels * 50);
    return pixels;
}

/* Baseline JPEG, progressive JPEG or PNG, each turned by EXIF. */
enum { SAMPLE_KINDS = 3 };

static uint8_t *sample_file(int kind, size_t *size)
{
    const char *path = scratch_path("sample");
    const uint8_t *exif = exif_block(6, true);
    if (kind < 2)
        fixture_jpeg_styled(path, gradient(3), (jpeg_style){SIDE, SIDE, 3, kind == 1, false, 1, exif, EXIF_SIZE});
    else
        fixture_png_styled(path, gradient(3),
                           (png_style){SIDE, SIDE, PNG_COLOR_TYPE_RGB, 8, .exif = exif + EXIF_START,
                                       .exif_size = EXIF_SIZE - EXIF_START});
    return (uint8_t *)read_file(path, size);
}

TEST(grey_colour_and_progressive_files_decode_by_content)
{
    const char *path = scratch_path("misnamed.JPG");
    for (int channels = 1; channels <= 3; channels += 2)
        for (int in_passes = 0; in_passes < 2; in_passes++) {
            fixture_jpeg_styled(path, gradient(channels), (jpeg_style){SIDE, SIDE, channels, in_passes});
            assert_decodes(path, gradient(channels), SIDE, SIDE, channels, 4);
            int type = channels == 1 ? PNG_COLOR_TYPE_GRAY : PNG_COLOR_TYPE_RGB;
            fixture_png_styled(path, gradient(channels), (png_style){SIDE, SIDE, type, 8, in_passes});
            assert_decodes(path, gradient(channels), SIDE, SIDE, channels, 0);
        }
}

TEST(cmyk_and_ycck_become_rgb)
{
    const char *path = scratch_path("print.jpg");
    for (int ycck = 0; ycck < 2; ycck++) {
        fixture_jpeg_styled(path, (uint8_t[]){255, 100, 0, 204}, (jpeg_style){1, 1, 4, .ycck = ycck});
        assert_decodes(path, (uint8_t[]){204, 80, 0}, 1, 1, 3, 1);
    }
}

TEST(scans_are_limited)
{
    const char *path = scratch_path("scans.jpg");
    fixture_jpeg_styled(path, gradient(1), (jpeg_style){SIDE, SIDE, 1, .scans = 100});
    assert_decodes(path, gradient(1), SIDE, SIDE, 1, 4);
    fixture_jpeg_styled(path, gradient(1), (jpeg_style){SIDE, SIDE, 1, .scans = 101});
    assert_fails(decode_file(path, &img, &err), VIT22_ERROR_DAMAGED, "the limit of 100 scans");
}

#define TAG(a, b, c, d) ((uint32_t)(a) << 24 | (b) << 16 | (c) << 8 | (d))
#define XYZ(x, y, z) TAG('X', 'Y', 'Z', ' '), 0, (x)*65536, (y)*65536, (z)*65536

enum { PROFILE_START = 14, PROFILE_WORDS = 77, PROFILE_SEGMENT = PROFILE_START + 4 * PROFILE_WORDS };

/* An ICC profile that would change every colour: it is linear, and has sRGB's red and blue exchanged. */
static void make_profile(uint8_t segment[PROFILE_SEGMENT])
{
    // clang-format off
    const uint32_t words[PROFILE_WORDS] = {
        4 * PROFILE_WORDS, 0, 0x02100000, TAG('m', 'n', 't', 'r'), TAG('R', 'G', 'B', ' '), TAG('X', 'Y', 'Z', ' '),
        [9] = TAG('a', 'c', 's', 'p'), [17] = 0xF6D6, 0x10000, 0xD32D,
        [32] = 7, /* tags, each with its offset and size */
        TAG('w', 't', 'p', 't'), 216, 20,
        TAG('r', 'X', 'Y', 'Z'), 236, 20, TAG('g', 'X', 'Y', 'Z'), 256, 20, TAG('b', 'X', 'Y', 'Z'), 276, 20,
        TAG('r', 'T', 'R', 'C'), 296, 12, TAG('g', 'T', 'R', 'C'), 296, 12, TAG('b', 'T', 'R', 'C'), 296, 12,
        XYZ(0.964, 1, 0.825), XYZ(0.143, 0.061, 0.714), XYZ(0.385, 0.717, 0.097), XYZ(0.436, 0.222, 0.014),
        TAG('c', 'u', 'r', 'v')};
    // clang-format on
    memcpy(segment, "ICC_PROFILE\0\1\1", PROFILE_START);
    for (int i = 0; i < 4 * PROFILE_WORDS; i++)
        segment[PROFILE_START + i] = (uint8_t)(words[i / 4] >> (24 - i % 4 * 8));
}

TEST(a_colour_profile_is_ignored)
{
    uint8_t profile[PROFILE_SEGMENT];
    make_profile(profile);
    fixture_jpeg(scratch_path("plain.jpg"), gradient(3), SIDE, SIDE, 3);
    fixture_jpeg_styled(scratch_path("profile.jpg"), gradient(3),
                        (jpeg_style){SIDE, SIDE, 3, .marker = 2, profile, sizeof profile});
    image plain = {0};
    assert_ok(decode_file(scratch_path("plain.jpg"), &plain, &err));
    assert_decodes(scratch_path("profile.jpg"), plain.pixels, SIDE, SIDE, 3, 0);
    image_free(&plain);
}

TEST(png_depths_and_palettes_are_scaled_to_bytes)
{
    const char *path = scratch_path("a.png");
    fixture_png_styled(path, (uint8_t[]){0, 100, 0x01, 0x2C, 0x80, 0x80, 255, 255},
                       (png_style){4, 1, PNG_COLOR_TYPE_GRAY, 16});
    assert_decodes(path, (uint8_t[]){0, 1, 128, 255}, 4, 1, 1, 0);
    fixture_png_styled(path, (uint8_t[]){0xA0}, (png_style){3, 1, PNG_COLOR_TYPE_GRAY, 1});
    assert_decodes(path, (uint8_t[]){255, 0, 255}, 3, 1, 1, 0);
    png_style paletted = {2, 1, PNG_COLOR_TYPE_PALETTE, 4, .palette = (uint8_t[]){1, 2, 3, 4, 5, 6}, .palette_size = 2};
    fixture_png_styled(path, (uint8_t[]){0x10}, paletted);
    assert_decodes(path, (uint8_t[]){4, 5, 6, 1, 2, 3}, 2, 1, 3, 0);
    paletted.palette_alpha = (uint8_t[]){0, 255};
    fixture_png_styled(path, (uint8_t[]){0x10}, paletted);
    assert_decodes(path, (uint8_t[]){4, 5, 6, 255, 255, 255}, 2, 1, 3, 0);
}

TEST(what_lies_under_transparent_pixels_does_not_show)
{
    const char *path = scratch_path("a.png");
    fixture_png(path, (uint8_t[]){9, 8, 7, 0, 200, 0, 90, 0, 0, 100, 255, 51}, 3, 1, 4);
    assert_decodes(path, (uint8_t[]){255, 255, 255, 255, 255, 255, 204, 224, 255}, 3, 1, 3, 0);
    fixture_png_styled(path, (uint8_t[]){9, 0, 9, 255}, (png_style){2, 1, PNG_COLOR_TYPE_GRAY_ALPHA, 8});
    assert_decodes(path, (uint8_t[]){255, 9}, 2, 1, 1, 0);
}

TEST(all_eight_orientations_in_both_byte_orders_come_out_upright)
{
    static const uint8_t stored[8][6] = {{0, 50, 100, 150, 200, 250}, {100, 50, 0, 250, 200, 150},
                                         {250, 200, 150, 100, 50, 0}, {150, 200, 250, 0, 50, 100},
                                         {0, 150, 50, 200, 100, 250}, {100, 250, 50, 200, 0, 150},
                                         {250, 100, 200, 50, 150, 0}, {150, 0, 200, 50, 250, 100}};
    const char *path = scratch_path("turned");
    for (int orientation = 1; orientation <= 8; orientation++)
        for (int big_endian = 0; big_endian < 2; big_endian++) {
            const uint8_t *exif = exif_block(orientation, big_endian);
            int width = orientation <= 4 ? 3 : 2, height = 6 / width;
            fixture_jpeg_styled(path, stored[orientation - 1],
                                (jpeg_style){width, height, 1, .marker = 1, exif, EXIF_SIZE});
            assert_decodes(path, stored[0], 3, 2, 1, 10);
            fixture_png_styled(path, stored[orientation - 1],
                               (png_style){width, height, PNG_COLOR_TYPE_GRAY, 8, .exif = exif + EXIF_START,
                                           .exif_size = EXIF_SIZE - EXIF_START});
            assert_decodes(path, stored[0], 3, 2, 1, 0);
        }
}

TEST(a_file_cut_off_anywhere_is_damaged)
{
    for (int kind = 0; kind < SAMPLE_KINDS; kind++) {
        size_t size;
        const uint8_t *bytes = sample_file(kind, &size);
        for (size_t kept = 0; kept < size; kept++) {
            assert_fails(decode_bytes(bytes, kept, &img, &err), VIT22_ERROR_DAMAGED, kept < 8 ? "" : "cut off");
            assert_fails(decode_check(bytes, kept, &err), VIT22_ERROR_DAMAGED, kept < 8 ? "" : "cut off");
        }
        assert_ok(decode_bytes(bytes, size + 1, &img, &err)); /* but bytes after the end do no harm */
    }
}

TEST(a_changed_byte_gives_an_image_or_a_clean_error_and_checking_agrees)
{
    for (int kind = 0; kind < SAMPLE_KINDS; kind++) {
        size_t size;
        uint8_t *bytes = sample_file(kind, &size);
        random_stream random = random_start(1, RANDOM_SYNTHETIC, kind, 0);
        for (size_t i = 0; i < size; i++) {
            uint8_t change = (uint8_t)(1 + random_below(&random, 255));
            bytes[i] ^= change;
            vit22_status checked = decode_check(bytes, size, &err) ? VIT22_OK : err.status;
            bool ok = decode_bytes(bytes, size, &img, &err);
            assert_int_equal(checked, ok ? VIT22_OK : err.status);
            if (ok)
                assert_true(img.channels == 1 || img.channels == 3);
            else
                assert_true(err.status == VIT22_ERROR_DAMAGED || err.status == VIT22_ERROR_UNSUPPORTED);
            bytes[i] ^= change;
        }
    }
}

TEST(what_is_no_image_is_named_for_what_it_is)
{
    static const char *const cases[][2] = {{"", "an empty file"},
                                           {"\xEF\xBB\xBF\r\n<!DOCTYPE html>", "a web page"},
                                           {"version https://git-lfs.github.com/spec/v1", "Git LFS"},
                                           {"\xFF\n..", "JPEG XL"},
                                           {"\xFFO\xFFQ", "JPEG 2000"},
                                           {"BMW parts list, in plain text", "something else"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_text(scratch_path("odd.jpg"), cases[i][0]);
        assert_fails(decode_file(scratch_path("odd.jpg"), &img, &err), VIT22_ERROR_DAMAGED, cases[i][1]);
        assert_contains(err.message, "odd.jpg");
    }
    assert_fails(decode_file(scratch_path("absent.jpg"), &img, &err), VIT22_ERROR_IO, "absent.jpg");
}

TEST(a_header_past_the_pixel_limit_is_refused_before_allocating)
{
    size_t size;
    uint8_t *jpeg = sample_file(0, &size);
    uint8_t *frame = memmem(jpeg, size, "\xFF\xC0", 2);
    assert_ok(frame);
    memset(frame + 5, 0xEA, 4);
    image_free(&img);
    assert_fails(decode_bytes(jpeg, size, &img, &err), VIT22_ERROR_DAMAGED, "60138 x 60138 is past the limit");
    assert_fails(decode_check(jpeg, size, &err), VIT22_ERROR_DAMAGED, "60138 x 60138 is past the limit");

    uint8_t *png = sample_file(2, &size);
    png_save_uint_32(png + 16, 2000000000);
    png_save_uint_32(png + 29, (png_uint_32)crc32(0, png + 12, 17));
    assert_fails(decode_bytes(png, size, &img, &err), VIT22_ERROR_DAMAGED, "2000000000 x 24 is past the limit");
    assert_null(img.pixels);
}

TEST(a_failed_allocation_never_passes_for_damage)
{
    for (int kind = 0; kind < SAMPLE_KINDS; kind++) {
        size_t size;
        const uint8_t *bytes = sample_file(kind, &size);
        for (int nth = 1;; nth++) {
            image_free(&img);
            fault_arm(FAULT_ALLOCATION, nth);
            bool ok = decode_bytes(bytes, size, &img, &err);
            if (fault_pending(FAULT_ALLOCATION))
                break;
            assert_fails(ok, VIT22_ERROR_MEMORY, "");
        }
        fault_arm(FAULT_ALLOCATION, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(grey_colour_and_progressive_files_decode_by_content),
        cmocka_unit_test(cmyk_and_ycck_become_rgb),
        cmocka_unit_test(scans_are_limited),
        cmocka_unit_test(a_colour_profile_is_ignored),
        cmocka_unit_test(png_depths_and_palettes_are_scaled_to_bytes),
        cmocka_unit_test(what_lies_under_transparent_pixels_does_not_show),
        cmocka_unit_test(all_eight_orientations_in_both_byte_orders_come_out_upright),
        cmocka_unit_test(a_file_cut_off_anywhere_is_damaged),
        cmocka_unit_test(a_changed_byte_gives_an_image_or_a_clean_error_and_checking_agrees),
        cmocka_unit_test(what_is_no_image_is_named_for_what_it_is),
        cmocka_unit_test(a_header_past_the_pixel_limit_is_refused_before_allocating),
        cmocka_unit_test(a_failed_allocation_never_passes_for_damage),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    image_free(&img);
    return failures;
}
