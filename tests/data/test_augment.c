#include <stdlib.h>
#include <string.h>

#include "data/augment.h"
#include "data/distort.h"
#include "support/test.h"

static image source, result, spare;

static void augment(int64_t size, augment_level level, uint64_t seed)
{
    preprocess recipe = preprocess_default(size, 1);
    random_stream random = random_start(seed, RANDOM_AUGMENT, 0, 0);
    assert_ok(augment_image(&recipe, level, &source, &random, &result, &spare, &err));
    assert_true(result.width == size && result.height == size && result.channels == 1);
}

static void fill_source(int64_t width, int64_t height, int64_t channels, uint8_t value)
{
    assert_ok(image_shape(&source, width, height, channels, &err));
    memset(source.pixels, value, (size_t)image_bytes(&source));
}

TEST(a_flat_image_of_50_at_half_contrast_is_still_50)
{
    static const distortion kinds[] = {DISTORT_CONTRAST, DISTORT_COLOUR, DISTORT_SHARPNESS, DISTORT_AUTOCONTRAST,
                                       DISTORT_EQUALISE};
    for (int channels = 1; channels <= 3; channels += 2)
        for (size_t k = 0; k < COUNT_OF(kinds); k++) {
            fill_source(20, 20, channels, 50);
            assert_ok(image_distort(&source, kinds[k], 0.5, &result, &err));
            assert_memory_equal(result.pixels, source.pixels, image_bytes(&source));
        }
}

TEST(each_distortion_gives_the_values_of_its_definition)
{
    static const struct {
        distortion kind;
        double amount;
        uint8_t want[9];
    } cases[] = {
        {DISTORT_AUTOCONTRAST, 0, {0, 30, 60, 90, 255, 150, 180, 210, 240}},
        {DISTORT_POSTERISE, 3, {0, 0, 0, 32, 64, 32, 64, 64, 64}},
        {DISTORT_SOLARISE, 80, {10, 20, 30, 40, 160, 60, 70, 175, 165}},
        {DISTORT_BRIGHTNESS, 3, {30, 60, 90, 120, 255, 180, 210, 240, 255}},
        {DISTORT_CONTRAST, 2, {0, 0, 5, 25, 135, 65, 85, 105, 125}},
        {DISTORT_SHARPNESS, 0, {10, 20, 30, 40, 67, 60, 70, 80, 90}},
        {DISTORT_SHEAR_X, 1, {0, 10, 20, 40, 95, 60, 80, 90, 0}},
        {DISTORT_SHEAR_Y, 1, {0, 20, 60, 10, 95, 90, 40, 80, 0}},
        {DISTORT_SHIFT_X, 1.0 / 3, {20, 30, 0, 95, 60, 0, 80, 90, 0}},
        {DISTORT_SHIFT_Y, -1.0 / 3, {0, 0, 0, 10, 20, 30, 40, 95, 60}},
    };
    image ramp = {(uint8_t[]){10, 20, 30, 40, 95, 60, 70, 80, 90}, 3, 3, 1};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_ok(image_distort(&ramp, cases[i].kind, cases[i].amount, &result, &err));
        assert_memory_equal(result.pixels, cases[i].want, 9);
    }
    /* Pillow truncates, and cos 90° is not quite 0. */
    assert_ok(image_distort(&ramp, DISTORT_ROTATE, 90, &result, &err));
    for (int y = 0; y < 3; y++)
        for (int x = 0; x < 3; x++)
            assert_near(*image_at(&result, x, y), *image_at(&ramp, 2 - y, x), 1);
}

TEST(light_shifts_a_28_pixel_image_by_up_to_one_and_flips_it_without_blurring)
{
    fill_source(28, 28, 1, 0);
    *image_at(&source, 5, 10) = 200;
    bool reached[2][3][3] = {0};
    for (int seed = 0; seed < 1000; seed++) {
        augment(28, AUGMENT_LIGHT, seed);
        const uint8_t *dot = memchr(result.pixels, 200, 28 * 28);
        assert_ok(dot);
        int x = (int)(dot - result.pixels) % 28, dy = (int)(dot - result.pixels) / 28 - 10;
        int dx = (x < 14 ? x : 27 - x) - 5;
        assert_ok(abs(dx) <= 1 && abs(dy) <= 1);
        reached[x < 14][dx + 1][dy + 1] = true;
    }
    assert_null(memchr(reached, false, sizeof reached));
}

TEST(light_takes_a_large_crop_from_anywhere_in_a_photo)
{
    fill_source(200, 100, 1, 0);
    for (int i = 0; i < 200 * 100; i++)
        source.pixels[i] = (uint8_t)(i % 200);
    int flips = 0, at_left = 0, at_right = 0;
    for (int seed = 0; seed < 200; seed++) {
        augment(16, AUGMENT_LIGHT, seed);
        int first = result.pixels[0], last = result.pixels[15];
        assert_in_range(abs(last - first), 63, 110); /* 15/16 of a width of 69 to 116 */
        flips += first > last;
        at_left += first < 15 || last < 15;
        at_right += first > 185 || last > 185;
    }
    assert_in_range(flips, 70, 130);
    assert_true(at_left > 0 && at_right > 0);
}

TEST(only_strong_changes_tones_whatever_the_shape)
{
    static const int shapes[][2] = {{1, 1}, {500, 2}, {2, 500}, {8, 8}};
    for (size_t s = 0; s < COUNT_OF(shapes); s++) {
        fill_source(shapes[s][0], shapes[s][1], 3, 101);
        int changed = 0;
        for (int seed = 0; seed < 100; seed++) {
            augment(8, AUGMENT_LIGHT, seed);
            assert_int_equal(*image_at(&result, 4, 4), 101);
            augment(8, AUGMENT_STRONG, seed);
            changed += *image_at(&result, 4, 4) != 101;
        }
        assert_in_range(changed, 10, 50); /* two draws, of which 2 in 14 alter a flat image */
    }
}

TEST(a_mixs_weight_is_the_share_of_the_other_image)
{
    enum { FLOATS = 9 * 9 * 3 };
    preprocess recipe = preprocess_default(9, 3);
    float ones[FLOATS];
    for (int i = 0; i < FLOATS; i++)
        ones[i] = 1;
    int cuts = 0, blends = 0;
    for (int seed = 0; seed < 400; seed++) {
        random_stream random = random_start(seed, RANDOM_MIX, 0, 0);
        mix_plan plan = mix_draw(9, &random);
        float input[FLOATS] = {0};
        mix_apply(&recipe, plan, ones, input);
        double sum = 0;
        for (int i = 0; i < FLOATS; i++)
            sum += input[i];
        assert_near(sum / FLOATS, plan.weight, 1e-6);
        cuts += plan.cut;
        blends += !plan.cut && plan.weight > 0;
    }
    assert_in_range(cuts, 70, 130);
    assert_in_range(blends, 70, 130);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_flat_image_of_50_at_half_contrast_is_still_50),
        cmocka_unit_test(each_distortion_gives_the_values_of_its_definition),
        cmocka_unit_test(light_shifts_a_28_pixel_image_by_up_to_one_and_flips_it_without_blurring),
        cmocka_unit_test(light_takes_a_large_crop_from_anywhere_in_a_photo),
        cmocka_unit_test(only_strong_changes_tones_whatever_the_shape),
        cmocka_unit_test(a_mixs_weight_is_the_share_of_the_other_image),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    image_free(&source);
    image_free(&result);
    image_free(&spare);
    return failures;
}
