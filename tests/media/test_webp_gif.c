#include <string.h>

#include "media/image_files.h"
#include "media/video.h"

enum { MARGIN = 2 };

static image with_white_margin(const image *picture)
{
    image canvas = slopes(picture->width + MARGIN, picture->height + MARGIN, 3);
    memset(canvas.pixels, 255, (size_t)image_bytes(&canvas));
    for (int y = 0; y < picture->height; y++)
        memcpy(image_at(&canvas, MARGIN, MARGIN + y), image_at(picture, 0, y), (size_t)picture->width * 3);
    return canvas;
}

TEST(a_webp_comes_out_upright_in_all_orientations_and_byte_orders_with_or_without_jpegs_header)
{
    image upright = slopes(3, 2, 3);
    for (int orientation = 1; orientation <= 8; orientation++)
        for (int big_endian = 0; big_endian < 2; big_endian++)
            for (int start = 0; start <= EXIF_START; start += EXIF_START) {
                image stored = stored_as(&upright, orientation);
                webp_style style = {false, exif_block(orientation, big_endian) + start, EXIF_SIZE - start};
                assert_shows(webp_file(&stored, style), upright, 0);
            }
}

TEST(an_animation_gives_its_first_frame_on_a_white_canvas)
{
    image first = slopes(5, 4, 3), want = with_white_margin(&first);
    assert_shows(webp_file(&first, (webp_style){.margin = MARGIN}), want, 0);
    assert_shows(gif_file(&first, (gif_style){.animated = true, .margin = MARGIN}), want, 0);
    image clear = ROW(4, 1, 2, 3, 0, 4, 5, 6, 255);
    want = with_white_margin(&ROW(3, 255, 255, 255, 4, 5, 6));
    assert_shows(webp_file(&clear, (webp_style){.margin = MARGIN}), want, 0);
    assert_shows(gif_file(&clear, (gif_style){.animated = true, .margin = MARGIN}), want, 0);
}

TEST(an_animation_that_is_cut_off_in_a_later_frame_is_damaged)
{
    image first = slopes(5, 4, 3);
    const image_file files[] = {webp_file(&first, (webp_style){.margin = MARGIN}),
                                gif_file(&first, (gif_style){.animated = true})};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        assert_fails(decode_file_bytes((image_file){files[i].bytes, files[i].size - 3}), VIT22_ERROR_DAMAGED,
                     "cut off");
}

TEST(an_interlaced_gif_of_any_height_is_put_in_order)
{
    for (int height = 1; height <= 15; height++) {
        image picture = slopes(2, height, 3);
        assert_shows(gif_file(&picture, (gif_style){.interlaced = true}), picture, 0);
    }
}

TEST(a_gifs_canvas_grows_to_hold_its_frame_and_its_palette_may_be_shared)
{
    assert_shows(FILE_OF("GIF87a\0\0\0\0\x80\0\0\7\10\11\xFF\xFF\xFF,\0\0\0\0\1\0\1\0\0\2\2D\1\0;"), ROW(3, 7, 8, 9),
                 0);
    assert_fails(decode_file_bytes(FILE_OF("GIF89a\1\0\1\0\0\0\0;")), VIT22_ERROR_DAMAGED, "no picture");
}

TEST(only_a_gif_that_moves_is_claimed_as_a_video_but_any_may_be_listed_as_one)
{
    const char *path = scratch_path("a.gif");
    image picture = slopes(5, 4, 3);
    for (int animated = 0; animated < 2; animated++) {
        image_file file = gif_file(&picture, (gif_style){.animated = animated});
        write_file(path, file.bytes, file.size);
        assert_int_equal(video_claims(path), animated);
        bool belongs = false;
        assert_ok(video_belongs_in_listing(path, &belongs, &err));
        assert_true(belongs);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_webp_comes_out_upright_in_all_orientations_and_byte_orders_with_or_without_jpegs_header),
        cmocka_unit_test(an_animation_gives_its_first_frame_on_a_white_canvas),
        cmocka_unit_test(an_animation_that_is_cut_off_in_a_later_frame_is_damaged),
        cmocka_unit_test(an_interlaced_gif_of_any_height_is_put_in_order),
        cmocka_unit_test(a_gifs_canvas_grows_to_hold_its_frame_and_its_palette_may_be_shared),
        cmocka_unit_test(only_a_gif_that_moves_is_claimed_as_a_video_but_any_may_be_listed_as_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
