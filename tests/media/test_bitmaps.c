/* BMP and PNM. */
#include <stdio.h>

#include "media/image_files.h"

enum { PLAIN, RUNS_8, RUNS_4, MASKED, PNG = 5 };

static void skip_without_ffmpeg(void)
{
    if (CAN_DECODE_VIDEO)
        return;
    print_message("this build cannot read BMP and PNM\n");
    skip();
}

static image_file paletted(image_file rows, int width, int bits, int compression)
{
    static const uint8_t palette[] = {3, 2, 1, 0, 6, 5, 4, 0};
    return bmp_file(rows.bytes, rows.size, (bmp_style){width, 1, bits, compression, palette, sizeof palette});
}

TEST(a_bmp_of_any_depth_becomes_rgb)
{
    skip_without_ffmpeg();
    image want = ROW(3, 4, 5, 6, 1, 2, 3);
    assert_shows(paletted(FILE_OF("\x80\0\0\0"), 2, 1, PLAIN), want, 0);
    assert_shows(paletted(FILE_OF("\x10\0\0\0"), 2, 4, PLAIN), want, 0);
    assert_shows(paletted(FILE_OF("\1\0\0\0"), 2, 8, PLAIN), want, 0);
    assert_shows(paletted(FILE_OF("\1\1\1\0\0\0\0\1"), 2, 8, RUNS_8), want, 0);
    assert_shows(paletted(FILE_OF("\2\x10\0\0\0\1"), 2, 4, RUNS_4), want, 0);
    assert_shows(bmp_file((uint8_t[4]){0x00, 0x7E}, 4, (bmp_style){1, 1, 16}), ROW(3, 255, 132, 0), 0);
    static const uint8_t masks[] = {0, 0xF8, 0, 0, 0xE0, 0x07, 0, 0, 0x1F, 0, 0, 0};
    assert_shows(bmp_file((uint8_t[4]){0x00, 0xFC}, 4, (bmp_style){1, 1, 16, MASKED, masks, sizeof masks}),
                 ROW(3, 255, 130, 0), 0);
}

TEST(a_bmps_fourth_byte_is_not_alpha_if_it_is_always_zero)
{
    skip_without_ffmpeg();
    assert_shows(bmp_file((uint8_t[]){3, 2, 1, 0, 6, 5, 4, 0}, 8, (bmp_style){2, 1, 32}), ROW(3, 1, 2, 3, 4, 5, 6), 0);
}

TEST(a_bmp_may_run_from_the_top_down_misstate_its_length_or_be_os2s)
{
    skip_without_ffmpeg();
    image_file file = bmp_file((uint8_t[]){3, 2, 1, 0, 6, 5, 4, 0}, 8, (bmp_style){1, -2, 24});
    for (int length = 0; length <= 200; length += 200) {
        file.bytes[2] = (uint8_t)length;
        assert_shows(file, ((image){(uint8_t[]){1, 2, 3, 4, 5, 6}, 1, 2, 3}), 0);
    }
    assert_shows(FILE_OF("BM\36\0\0\0\0\0\0\0\32\0\0\0\14\0\0\0\1\0\1\0\1\0\30\0\3\2\1\0"), ROW(3, 1, 2, 3), 0);
}

TEST(runs_that_end_early_are_damage_and_an_embedded_png_is_refused_by_name)
{
    skip_without_ffmpeg();
    image_file runs = paletted(FILE_OF("\1\1\1\0\0\0\0\1"), 2, 8, RUNS_8);
    assert_fails(decode_file_bytes((image_file){runs.bytes, runs.size - 6}), VIT22_ERROR_DAMAGED, "cut off");
    assert_fails(decode_file_bytes(paletted(FILE_OF("\0\4\1\1"), 4, 8, RUNS_8)), VIT22_ERROR_DAMAGED, "BMP is damaged");
    assert_fails(decode_file_bytes(paletted(runs, 2, 8, PNG)), VIT22_ERROR_UNSUPPORTED, "compression 5");
}

TEST(all_six_kinds_of_pnm_are_read)
{
    skip_without_ffmpeg();
    assert_shows(FILE_OF("P1\n3 1\n10 1"), ROW(1, 0, 255, 0), 0);
    assert_shows(FILE_OF("P2 # grey\r\n3 1\r\n# 2 bits\r\n3\r\n0 1 3\r\n"), ROW(1, 0, 85, 255), 0);
    assert_shows(FILE_OF("P3\n1 1\n1000\n0\t500  1000\n"), ROW(3, 0, 128, 255), 0);
    assert_shows(FILE_OF("P4\n9 1\n\xA0\x80"), ROW(1, 0, 255, 0, 255, 255, 255, 255, 255, 0), 0);
    assert_shows(FILE_OF("P5\n3 1\n255\n\n# "), ROW(1, '\n', '#', ' '), 0);
    assert_shows(FILE_OF("P6\n1 1\n65535\n\x01\x2C\x80\x80\xFF\xFF"), ROW(3, 1, 128, 255), 0);
}

TEST(a_pnms_largest_value_is_white_whatever_it_is)
{
    skip_without_ffmpeg();
    for (int white = 1; white <= UINT16_MAX; white += white < 260 ? 1 : 2611) {
        int third = white / 3;
        char bytes[64];
        int size = snprintf(bytes, sizeof bytes, "P2 2 1 %d\n%d %d\n", white, third, white);
        image want = ROW(1, (uint8_t)((510 * third + white) / (2 * white)), 255);
        assert_shows(((image_file){(uint8_t *)bytes, (size_t)size}), want, 0);
        size = white > 255 ? snprintf(bytes, sizeof bytes, "P5 2 1 %d\n%c%c%c%c", white, third >> 8, third & 255,
                                      white >> 8, white & 255)
                           : snprintf(bytes, sizeof bytes, "P5 2 1 %d\n%c%c", white, third, white);
        assert_shows(((image_file){(uint8_t *)bytes, (size_t)size}), want, 0);
    }
}

TEST(a_pnm_with_an_impossible_header_is_damaged_and_notes_are_no_pnm)
{
    assert_fails(decode_file_bytes(FILE_OF("P5 1 1 0\n\0")), VIT22_ERROR_DAMAGED, "not from 1 to 65535");
    assert_fails(decode_file_bytes(FILE_OF("P5 1 1 65536\n\0\0")), VIT22_ERROR_DAMAGED, "not from 1 to 65535");
    assert_fails(decode_file_bytes(FILE_OF("P5 1 -1 255\n\0")), VIT22_ERROR_DAMAGED, "expected a number");
    assert_fails(decode_file_bytes(FILE_OF("P1 bugs to fix")), VIT22_ERROR_DAMAGED, "something else");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bmp_of_any_depth_becomes_rgb),
        cmocka_unit_test(a_bmps_fourth_byte_is_not_alpha_if_it_is_always_zero),
        cmocka_unit_test(a_bmp_may_run_from_the_top_down_misstate_its_length_or_be_os2s),
        cmocka_unit_test(runs_that_end_early_are_damage_and_an_embedded_png_is_refused_by_name),
        cmocka_unit_test(all_six_kinds_of_pnm_are_read),
        cmocka_unit_test(a_pnms_largest_value_is_white_whatever_it_is),
        cmocka_unit_test(a_pnm_with_an_impossible_header_is_damaged_and_notes_are_no_pnm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
