/* What sampled frames look like. */
#include <math.h>
#include <string.h>

#include "media/video_checks.h"

enum { ONE = 1 << 16 };

static image original, wanted;

static void draw_gradient(int width, int height)
{
    assert_ok(image_shape(&original, width, height, 3, &err));
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++)
            memcpy(image_at(&original, x, y), (const uint8_t[]){(uint8_t)(5 * x), (uint8_t)(7 * y), (uint8_t)(x * y)},
                   3);
}

static void set_matrix(const char *path, const int turn[4])
{
    size_t size;
    char *bytes = read_file(path, &size);
    uint8_t *matrix = find_tag(bytes, size, "tkhd") + 44;
    for (int i = 0; i < 4; i++)
        put_big_endian(matrix + 12 * (i / 2) + 4 * (i % 2), (uint32_t)(turn[i] * ONE));
    write_file(path, bytes, size);
}

/* Each clip is stored turned by one of ffmpeg's filters, with the matrix that undoes it. */
TEST(a_display_matrix_gives_the_upright_twin)
{
    skip_without_video();
    static const struct {
        const char *stored;
        int turn[4];
    } cases[] = {{"null", {1, 0, 0, 1}},
                 {"transpose=cclock", {0, 1, -1, 0}}, /* a phone held upright */
                 {"transpose=clock", {0, -1, 1, 0}},
                 {"hflip,vflip", {-1, 0, 0, -1}},
                 {"hflip", {-1, 0, 0, 1}},
                 {"vflip", {1, 0, 0, -1}},
                 {"transpose=cclock_flip", {0, 1, 1, 0}},
                 {"transpose=clock_flip", {0, -1, -1, 0}}};
    draw_gradient(48, 32);
    const char *upright = scratch_path("upright.mp4"), *turned = scratch_path("turned.mov");
    write_clip(upright, &original, 1, 10);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        run_ffmpeg("-i '%s' -vf %s -c:v png '%s'", upright, cases[i].stored, turned);
        set_matrix(turned, cases[i].turn);
        assert_ok(sample_clip(turned, 1, 1));
        assert_int_equal(worst_difference(&last_picture, &original), 0);
    }
}

TEST(pixels_are_made_square_before_the_turn)
{
    skip_without_video();
    static const char *const clips[][2] = {{"wide.ts", "-vf setsar=2 -pix_fmt yuv420p -c:v libx264"},
                                           {"wide.mkv", "-vf setsar=2 -c:v ffv1"},
                                           {"wide.mp4", "-vf setsar=2 -pix_fmt yuv420p"}};
    const char *path = NULL;
    for (size_t i = 0; i < COUNT_OF(clips); i++) {
        path = numbered_clip(clips[i][0], 3, 32, false, 10, clips[i][1]);
        assert_evenly_sampled(path, 3, 0, 3, 10);
        assert_int_equal(last_picture.width, 64);
        assert_int_equal(last_picture.height, 32);
    }
    set_matrix(path, (const int[]){0, 1, -1, 0});
    assert_ok(sample_clip(path, 1, 1));
    assert_int_equal(last_picture.width, 32);
    assert_int_equal(last_picture.height, 64);
}

typedef struct {
    const char *name;
    double red, blue; /* the weights in luma */
} colour_matrix;

/* Planar 4:2:0 of one colour, by the standards' own formulas. */
static void write_flat_yuv(const char *path, const uint8_t rgb[3], colour_matrix m, bool full, int bits)
{
    enum { AREA = 32 * 32 };
    double luma = (m.red * rgb[0] + (1 - m.red - m.blue) * rgb[1] + m.blue * rgb[2]) / 255;
    double chroma[] = {(rgb[2] / 255.0 - luma) / (2 - 2 * m.blue), (rgb[0] / 255.0 - luma) / (2 - 2 * m.red)};
    double unit = 1 << (bits - 8), top = (1 << bits) - 1;
    uint8_t bytes[AREA * 3], *at = bytes;
    for (int i = 0; i < AREA * 3 / 2; i++) {
        double level = i < AREA ? (full ? top * luma : (16 + 219 * luma) * unit)
                                : 128 * unit + (full ? top : 224 * unit) * chroma[i >= AREA * 5 / 4];
        long rounded = lround(level);
        *at++ = (uint8_t)rounded;
        if (bits > 8)
            *at++ = (uint8_t)(rounded >> 8);
    }
    write_file(path, bytes, (size_t)(at - bytes));
}

/* The wrong matrix or range would be at least 8 out. libswscale's fast path rounds down by up to 3. */
TEST(ranges_matrices_and_depths_give_the_right_colour)
{
    skip_without_video();
    static const uint8_t rgb[] = {30, 220, 60};
    static const colour_matrix matrices[] = {{"unknown", 0.299, 0.114},
                                             {"smpte170m", 0.299, 0.114},
                                             {"bt709", 0.2126, 0.0722},
                                             {"bt2020nc", 0.2627, 0.0593}};
    assert_ok(image_shape(&wanted, 32, 32, 3, &err));
    for (int64_t i = 0; i < image_bytes(&wanted); i++)
        wanted.pixels[i] = rgb[i % 3];
    const char *raw = scratch_path("flat.yuv");
    for (size_t m = 0; m < COUNT_OF(matrices); m++)
        for (int kind = 0; kind < 4; kind++) {
            bool full = kind % 2, deep = kind / 2;
            /* H.264 keeps these in its own stream, and FFV1 leaves them to the container. */
            const char *codec = (m + deep) % 2 ? "libx264 -qp 0" : "ffv1", *path = scratch_path("flat.mkv");
            write_flat_yuv(raw, rgb, matrices[m], full, deep ? 10 : 8);
            run_ffmpeg("-f rawvideo -video_size 32x32 -pixel_format %s -i '%s' -vf setparams=range=%s:colorspace=%s "
                       "-c:v %s '%s'",
                       deep ? "yuv420p10le" : "yuv420p", raw, full ? "pc" : "tv", matrices[m].name, codec, path);
            assert_ok(sample_clip(path, 1, 1));
            assert_in_range(worst_difference(&last_picture, &wanted), 0, 3);
        }
}

TEST(odd_and_tiny_sizes_are_whole)
{
    skip_without_video();
    static const int sizes[][2] = {{1, 1}, {2, 2}, {3, 5}, {28, 28}, {45, 31}, {50, 2}};
    const char *path = scratch_path("odd.mkv");
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        assert_ok(image_shape(&wanted, sizes[i][0], sizes[i][1], 3, &err));
        memset(wanted.pixels, 200, (size_t)image_bytes(&wanted));
        write_clip_with(path, &wanted, 1, 10, "-c:v ffv1 -pix_fmt yuv420p");
        assert_ok(sample_clip(path, 1, 1));
        assert_in_range(worst_difference(&last_picture, &wanted), 0, 3);
    }
}

TEST(what_is_transparent_is_blended_on_white)
{
    skip_without_video();
    static const uint8_t colours[][4] = {{255, 0, 0, 255}, {0, 0, 255, 0}, {0, 0, 0, 128}};
    static const uint8_t blended[][3] = {{255, 0, 0}, {255, 255, 255}, {127, 127, 127}};
    static const char *const clips[][2] = {
        {"clear.gif", "-vf 'split[a][b];[a]palettegen[p];[b][p]paletteuse=dither=none'"}, {"clear.mov", "-c:v png"}};
    for (int kinds = 2; kinds <= 3; kinds++) { /* a GIF has no half-clear pixels */
        assert_ok(image_shape(&original, 12, 12, 4, &err));
        assert_ok(image_shape(&wanted, 12, 12, 3, &err));
        for (int i = 0; i < 12 * 12; i++) {
            memcpy(original.pixels + 4 * i, colours[i % kinds], 4);
            memcpy(wanted.pixels + 3 * i, blended[i % kinds], 3);
        }
        const char *path = scratch_path("%s", clips[kinds - 2][0]);
        write_clip_with(path, (const image[]){original, original}, 2, 10, clips[kinds - 2][1]);
        assert_ok(sample_clip(path, 2, 1));
        assert_int_equal(worst_difference(&last_picture, &wanted), 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_display_matrix_gives_the_upright_twin),
        cmocka_unit_test(pixels_are_made_square_before_the_turn),
        cmocka_unit_test(ranges_matrices_and_depths_give_the_right_colour),
        cmocka_unit_test(odd_and_tiny_sizes_are_whole),
        cmocka_unit_test(what_is_transparent_is_blended_on_white),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
