/* HEIC and AVIF. */
#include <stdio.h>
#include <string.h>

#include "fixtures/clips.h"
#include "media/image_files.h"

/* Colour is stored at half the size, so a pixel may have its neighbour's: one step of the slopes, and rounding. */
enum { WIDTH = 80, HEIGHT = 66, TOLERANCE = 8 };

TEST(all_eight_orientations_are_applied_once_at_any_depth)
{
    image upright = slopes(WIDTH, HEIGHT, 3);
    for (int orientation = 1; orientation <= 8; orientation++) {
        image stored = stored_as(&upright, orientation);
        for (int kind = 0; kind < 4; kind++)
            assert_shows(heif_file(&stored, (heif_style){kind & 1, kind & 2, .orientation = orientation}), upright,
                         TOLERANCE);
    }
}

static image flat(int channels, const uint8_t *pixel)
{
    image picture = slopes(WIDTH, HEIGHT, channels);
    for (int i = 0; i < WIDTH * HEIGHT; i++)
        memcpy(picture.pixels + i * channels, pixel, (size_t)channels);
    return picture;
}

TEST(straight_and_premultiplied_alpha_are_blended_on_white_at_any_depth)
{
    image straight = flat(4, (uint8_t[]){0, 100, 250, 102}), premultiplied = flat(4, (uint8_t[]){0, 40, 100, 102});
    image want = flat(3, (uint8_t[]){153, 193, 253});
    for (int kind = 0; kind < 8; kind++)
        assert_shows(heif_file(kind & 4 ? &premultiplied : &straight, (heif_style){kind & 1, kind & 2, kind & 4}), want,
                     2);
}

TEST(a_10_bit_avif_has_the_right_colours_in_either_range_and_matrix)
{
    static const char *const colours[][2] = {{"pc", "bt470bg"}, {"tv", "bt470bg"}, {"pc", "bt709"}, {"tv", "bt709"}};
    image want = flat(3, (uint8_t[]){200, 100, 50});
    heif_file(&want, (heif_style){true}); /* which skips a build without libheif */
    skip_without_video();
    const char *path = scratch_path("deep.avif");
    for (size_t i = 0; i < COUNT_OF(colours); i++) {
        char options[256];
        snprintf(options, sizeof options,
                 "-vf scale=out_range=%s:out_color_matrix=%s -color_range %s -colorspace %s -pix_fmt yuv420p10le "
                 "-cpu-used 8 -crf 4",
                 colours[i][0], colours[i][1], colours[i][0], colours[i][1]);
        write_clip_with(path, &want, 1, 1, options);
        assert_shows(file_at(path), want, 2);
    }
}

TEST(what_follows_the_boxes_is_ignored)
{
    static const char trailer[] = "MotionPhoto_Data, which is no box";
    image picture = slopes(WIDTH, HEIGHT, 3);
    image_file file = heif_file(&picture, (heif_style){0}),
               longer = {slopes(WIDTH, HEIGHT, 3).pixels, file.size + sizeof trailer};
    assert_true(longer.size <= (size_t)image_bytes(&picture));
    memcpy(longer.bytes, file.bytes, file.size);
    memcpy(longer.bytes + file.size, trailer, sizeof trailer);
    assert_shows(longer, picture, TOLERANCE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_eight_orientations_are_applied_once_at_any_depth),
        cmocka_unit_test(straight_and_premultiplied_alpha_are_blended_on_white_at_any_depth),
        cmocka_unit_test(a_10_bit_avif_has_the_right_colours_in_either_range_and_matrix),
        cmocka_unit_test(what_follows_the_boxes_is_ignored),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
