#include <string.h>

#include "media/image_files.h"

/* Values of TIFF's tags, since a build may lack libtiff's header. */
enum { WHITE_IS_ZERO, BLACK_IS_ZERO, RGB, PALETTE, CMYK = 5, YCBCR };
enum { PLAIN = 1, FAX = 4, LZW = 5, JPEG = 7, DEFLATE = 8, PACKBITS = 32773 };
enum { PREMULTIPLIED = 1, STRAIGHT };
enum { SIGNED = 2, FLOAT };

static const char *const modes[] = {"wl", "wb", "wl8", "wb8"};

TEST(strips_tiles_and_planes_give_the_same_picture_in_any_byte_order_and_compression)
{
    static const int compressions[] = {PLAIN, LZW, DEFLATE, PACKBITS};
    static const tiff_style layouts[] = {{.strip = 0}, {.strip = 1}, {.strip = 8}, {.tile = 16}, {.tile = 64}};
    image picture = slopes(37, 21, 3);
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        for (size_t j = 0; j < 2 * COUNT_OF(modes); j++) {
            tiff_style style = {37,
                                21,
                                3,
                                8,
                                RGB,
                                compressions[(i + j) % COUNT_OF(compressions)],
                                .tile = layouts[i].tile,
                                .strip = layouts[i].strip,
                                .in_planes = j % 2,
                                .mode = modes[j / 2]};
            assert_shows(tiff_file(picture.pixels, style), picture, 0);
        }
}

TEST(one_long_strip_is_read_by_rows)
{
    image picture = slopes(1500, 1000, 3);
    assert_shows(tiff_file(picture.pixels, (tiff_style){1500, 1000, 3, 8, RGB, LZW, .strip = 1000}), picture, 0);
}

TEST(every_depth_is_scaled_to_bytes)
{
    assert_shows(tiff_file((uint8_t[]){0xA0}, (tiff_style){3, 1, 1, 1, BLACK_IS_ZERO}), ROW(1, 255, 0, 255), 0);
    assert_shows(tiff_file((uint8_t[]){0xA0}, (tiff_style){3, 1, 1, 1, WHITE_IS_ZERO, FAX}), ROW(1, 0, 255, 0), 0);
    assert_shows(tiff_file((uint8_t[]){0x1B}, (tiff_style){4, 1, 1, 2, BLACK_IS_ZERO}), ROW(1, 0, 85, 170, 255), 0);
    assert_shows(tiff_file((uint8_t[]){0x1F}, (tiff_style){2, 1, 1, 4, BLACK_IS_ZERO, .tile = 16}), ROW(1, 17, 255), 0);
    assert_shows(tiff_file((uint8_t[]){0x80, 0x8F, 0xFF}, (tiff_style){2, 1, 1, 12, BLACK_IS_ZERO}), ROW(1, 128, 255),
                 0);
    const uint16_t deep[] = {100, 300, 0x8080, 65535, 0x1414, 0};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        assert_shows(tiff_file(deep, (tiff_style){6, 1, 1, 16, BLACK_IS_ZERO, .mode = modes[i]}),
                     ROW(1, 0, 1, 128, 255, 20, 0), 0);
        assert_shows(tiff_file(deep, (tiff_style){2, 1, 3, 16, RGB, LZW, .in_planes = true, .mode = modes[i]}),
                     ROW(3, 0, 1, 128, 255, 20, 0), 0);
    }
}

TEST(palettes_inks_and_ycbcr_become_rgb)
{
    const uint16_t palette[] = {0x0101, 0x0400, 0x0202, 0x0500, 0x0303, 0x0600};
    assert_shows(tiff_file((uint8_t[]){0x80}, (tiff_style){2, 1, 1, 1, PALETTE, .palette = palette}),
                 ROW(3, 4, 5, 6, 1, 2, 3), 0);
    assert_shows(tiff_file((uint8_t[]){0, 155, 255, 51}, (tiff_style){1, 1, 4, 8, CMYK}), ROW(3, 204, 80, 0), 0);
    assert_shows(tiff_file((uint16_t[]){0, 155 * 257, 65535, 51 * 257}, (tiff_style){1, 1, 4, 16, CMYK}),
                 ROW(3, 204, 80, 0), 0);
    assert_shows(tiff_file((uint8_t[]){124, 86, 182}, (tiff_style){1, 1, 3, 8, YCBCR}), ROW(3, 200, 100, 50), 1);
    image picture = slopes(37, 30, 3);
    assert_shows(tiff_file(picture.pixels, (tiff_style){37, 30, 3, 8, RGB, JPEG, .strip = 16}), picture, 4);
}

TEST(alpha_is_blended_on_white_beside_any_colours)
{
    assert_shows(tiff_file((uint8_t[]){9, 0, 100, 51}, (tiff_style){2, 1, 2, 8, BLACK_IS_ZERO, .alpha = STRAIGHT}),
                 ROW(1, 255, 224), 0);
    assert_shows(tiff_file((uint8_t[]){0, 20, 51, 51}, (tiff_style){1, 1, 4, 8, RGB, .alpha = PREMULTIPLIED}),
                 ROW(3, 204, 224, 255), 0);
    assert_shows(tiff_file((uint16_t[]){0, 100 * 257, 65535, 51 * 257},
                           (tiff_style){1, 1, 4, 16, RGB, .alpha = STRAIGHT, .in_planes = true}),
                 ROW(3, 204, 224, 255), 0);
    assert_shows(tiff_file((uint8_t[]){255, 155, 0, 0, 51}, (tiff_style){1, 1, 5, 8, CMYK, .alpha = STRAIGHT}),
                 ROW(3, 204, 224, 255), 0);
    const uint16_t palette[3 * 256] = {[1] = 0, [256 + 1] = 100 * 257, [512 + 1] = 65535};
    assert_shows(
        tiff_file((uint8_t[]){1, 51}, (tiff_style){1, 1, 2, 8, PALETTE, .alpha = STRAIGHT, .palette = palette}),
        ROW(3, 204, 224, 255), 0);
}

TEST(a_band_that_is_not_alpha_is_left_out)
{
    assert_shows(tiff_file((uint8_t[]){1, 2, 3, 0, 4, 5, 6, 0}, (tiff_style){2, 1, 4, 8, RGB}),
                 ROW(3, 1, 2, 3, 4, 5, 6), 0);
}

TEST(all_eight_orientations_in_both_byte_orders_come_out_upright)
{
    image upright = slopes(3, 2, 3), luma = slopes(3, 2, 3), grey = slopes(3, 2, 3);
    for (int i = 0; i < 6; i++) {
        memcpy(luma.pixels + 3 * i, (uint8_t[]){(uint8_t)(40 * i), 128, 128}, 3);
        memset(grey.pixels + 3 * i, 40 * i, 3);
    }
    for (int orientation = 1; orientation <= 8; orientation++)
        for (int big_endian = 0; big_endian < 2; big_endian++) {
            image stored = stored_as(&upright, orientation);
            tiff_style style = {
                stored.width, stored.height, 3, 8, RGB, .orientation = orientation, .mode = modes[big_endian]};
            assert_shows(tiff_file(stored.pixels, style), upright, 0);
            style.photometric = YCBCR; /* which libtiff converts, and would mirror */
            assert_shows(tiff_file(stored_as(&luma, orientation).pixels, style), grey, 0);
        }
}

TEST(the_first_page_is_read_and_a_cut_in_a_later_one_is_damage)
{
    image picture = slopes(9, 7, 3);
    image_file file = tiff_file(picture.pixels, (tiff_style){9, 7, 3, 8, RGB, .second_page = true});
    assert_shows(file, picture, 0);
    assert_fails(decode_file_bytes((image_file){file.bytes, file.size * 3 / 4}), VIT22_ERROR_DAMAGED, "cut off");
}

TEST(a_jpeg_strip_that_ends_early_is_damage)
{
    image picture = slopes(64, 64, 3);
    image_file file = tiff_file(picture.pixels, (tiff_style){64, 64, 3, 8, YCBCR, JPEG, .strip = 64});
    uint8_t *scan = memmem(file.bytes, file.size, "\xFF\xDA", 2);
    assert_ok(scan);
    scan[40] = 0xFF, scan[41] = 0xD9;
    assert_fails(decode_file_bytes(file), VIT22_ERROR_DAMAGED, "premature end");
}

TEST(samples_with_no_fixed_range_and_unknown_compressions_are_refused_by_name)
{
    tiff_style style = {1, 1, 1, 32, BLACK_IS_ZERO, .sample_format = FLOAT};
    assert_fails(decode_file_bytes(tiff_file((float[]){1}, style)), VIT22_ERROR_UNSUPPORTED, "32-bit floats");
    style.bits = 16, style.sample_format = SIGNED;
    assert_fails(decode_file_bytes(tiff_file((int16_t[]){1}, style)), VIT22_ERROR_UNSUPPORTED, "16-bit signed");
    image_file file = tiff_file((uint8_t[]){0}, (tiff_style){1, 1, 1, 8, BLACK_IS_ZERO, PLAIN});
    uint8_t *compression = memmem(file.bytes, file.size, "\3\1\3\0", 4);
    assert_ok(compression);
    compression[8] = 0x98, compression[9] = 0x87; /* JPEG 2000 */
    assert_fails(decode_file_bytes(file), VIT22_ERROR_UNSUPPORTED, "compression, number 34712");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(strips_tiles_and_planes_give_the_same_picture_in_any_byte_order_and_compression),
        cmocka_unit_test(one_long_strip_is_read_by_rows),
        cmocka_unit_test(every_depth_is_scaled_to_bytes),
        cmocka_unit_test(palettes_inks_and_ycbcr_become_rgb),
        cmocka_unit_test(alpha_is_blended_on_white_beside_any_colours),
        cmocka_unit_test(a_band_that_is_not_alpha_is_left_out),
        cmocka_unit_test(all_eight_orientations_in_both_byte_orders_come_out_upright),
        cmocka_unit_test(the_first_page_is_read_and_a_cut_in_a_later_one_is_damage),
        cmocka_unit_test(a_jpeg_strip_that_ends_early_is_damage),
        cmocka_unit_test(samples_with_no_fixed_range_and_unknown_compressions_are_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
