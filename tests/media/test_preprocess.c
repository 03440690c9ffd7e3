#include <math.h>
#include <string.h>

#include "base/fault.h"
#include "media/preprocess.h"
#include "support/test.h"

static image source, result;

static void fill_source(int64_t width, int64_t height, int64_t channels, uint8_t value)
{
    assert_ok(image_shape(&source, width, height, channels, &err));
    memset(source.pixels, value, (size_t)image_bytes(&source));
}

static void assert_result(const uint8_t *want, int64_t bytes)
{
    assert_int_equal(image_bytes(&result), bytes);
    assert_memory_equal(result.pixels, want, bytes);
}

TEST(every_layout_of_a_callers_pixels_gives_the_same_image)
{
    const uint8_t want[] = {1, 2, 3, 255, 255, 255};
    assert_ok(image_from_pixels((pixel_buffer){want, 1, 2, 0, PIXELS_RGB}, &result, &err));
    assert_result(want, 6);
    const uint8_t padded[] = {3, 2, 1, 9, 9, 255, 255, 255};
    assert_ok(image_from_pixels((pixel_buffer){padded, 1, 2, 5, PIXELS_BGR}, &result, &err));
    assert_result(want, 6);
    assert_ok(
        image_from_pixels((pixel_buffer){(uint8_t[]){1, 2, 3, 255, 7, 7, 7, 0}, 2, 1, 8, PIXELS_RGBA}, &result, &err));
    assert_result(want, 6);
    assert_ok(image_from_pixels((pixel_buffer){padded, 2, 2, 3, PIXELS_GREY}, &result, &err));
    assert_result((uint8_t[]){3, 2, 9, 9}, 4);
}

TEST(impossible_pixels_are_refused)
{
    const uint8_t bytes[6] = {0};
    assert_fails(image_from_pixels((pixel_buffer){NULL, 1, 1}, &result, &err), VIT22_ERROR_USAGE, "NULL");
    assert_fails(image_from_pixels((pixel_buffer){bytes, 0, 1}, &result, &err), VIT22_ERROR_USAGE, "no pixels");
    assert_fails(image_from_pixels((pixel_buffer){bytes, INT64_MAX, 2}, &result, &err), VIT22_ERROR_USAGE, "limit");
    assert_fails(image_from_pixels((pixel_buffer){bytes, 2, 1, 5, PIXELS_RGB}, &result, &err), VIT22_ERROR_USAGE,
                 "stride of 5");
}

TEST(an_image_of_the_models_size_is_only_scaled_and_costs_no_allocation)
{
    preprocess recipe = preprocess_default(2, 1);
    float input[4];
    fault_arm(FAULT_ALLOCATION, 1);
    assert_ok(preprocess_image(&recipe, &(image){(uint8_t[]){0, 255, 51, 204}, 2, 2, 1}, input, &err));
    assert_true(fault_pending(FAULT_ALLOCATION));
    fault_arm(FAULT_ALLOCATION, 0);
    assert_memory_equal(input, ((float[]){-1, 1, -0.6F, 0.6F}), sizeof input);
}

TEST(each_channel_has_its_own_mean_and_deviation)
{
    preprocess recipe = {2, 3, FIT_CROP, 2, FILTER_BILINEAR, {0, 0.1, 0.6}, {1, 0.5, 0.25}};
    float input[12];
    assert_ok(preprocess_image(&recipe, &(image){(uint8_t[]){51}, 1, 1, 1}, input, &err));
    for (int i = 0; i < 12; i++)
        assert_near(input[i], i % 3 == 2 ? -1.6 : 0.2, 1e-6);
}

TEST(colour_becomes_grey_by_its_luma)
{
    preprocess recipe = preprocess_default(2, 1);
    image colours = {(uint8_t[]){255, 0, 0, 0, 255, 0, 0, 0, 255, 255, 255, 255}, 2, 2, 3};
    assert_ok(preprocess_fit(&recipe, &colours, &result, &err));
    assert_result((uint8_t[]){76, 150, 29, 255}, 4);
}

TEST(a_fine_checkerboard_shrinks_to_even_grey)
{
    fill_source(1000, 1000, 1, 0);
    for (int i = 0; i < 1000 * 1000; i++)
        source.pixels[i] = (i + i / 1000) % 2 * 255;
    preprocess recipe = preprocess_default(224, 1);
    for (recipe.filter = FILTER_BILINEAR; recipe.filter <= FILTER_BICUBIC; recipe.filter++) {
        assert_ok(preprocess_fit(&recipe, &source, &result, &err));
        for (int i = 0; i < 224 * 224; i++)
            assert_near(result.pixels[i], 127.5, 1);
    }
}

TEST(bicubic_has_the_coefficient_minus_a_half)
{
    /* Halfway between pixels its weights are -1/16, 9/16, 9/16 and -1/16. */
    image spike = {(uint8_t[]){64, 64, 64, 224, 64, 64, 64}, 7, 1, 1};
    assert_ok(
        image_resize(&spike, (resize_axis){1.5F, 5.5F, 4, 0, 4}, resize_span(0, 1, 1), FILTER_BICUBIC, &result, &err));
    assert_result((uint8_t[]){54, 154, 154, 54}, 4);
}

TEST(widths_227_and_229_are_both_cropped_from_column_2_as_in_timm)
{
    preprocess recipe = preprocess_default(224, 1);
    for (int width = 227; width <= 229; width += 2) {
        fill_source(width, 224, 1, 0);
        for (int i = 0; i < width * 224; i++)
            source.pixels[i] = (uint8_t)(i % width);
        assert_ok(preprocess_fit(&recipe, &source, &result, &err));
        assert_int_equal(result.pixels[0], 2);
        assert_int_equal(result.pixels[223], 225);
    }
}

TEST(cropping_loses_the_sides_and_squashing_keeps_them)
{
    image wide = {(uint8_t[]){240, 0, 240}, 3, 1, 1};
    preprocess recipe = preprocess_default(1, 1);
    assert_ok(preprocess_fit(&recipe, &wide, &result, &err));
    assert_result((uint8_t[]){0}, 1);
    recipe.fit = FIT_SQUASH;
    recipe.filter = FILTER_BILINEAR;
    assert_ok(preprocess_fit(&recipe, &wide, &result, &err));
    assert_result((uint8_t[]){240 * 4 / 7}, 1);
}

/* Resized whole before its crop, the longest of these would take 150 GB. */
TEST(a_dot_and_long_strips_fit)
{
    static const int shapes[][2] = {{1, 1}, {10000, 20}, {20, 10000}, {IMAGE_MAX_SIDE, 1}, {1, IMAGE_MAX_SIDE}};
    preprocess recipe = preprocess_default(224, 3);
    for (size_t s = 0; s < COUNT_OF(shapes); s++)
        for (recipe.fit = FIT_CROP; recipe.fit <= FIT_SQUASH; recipe.fit++) {
            fill_source(shapes[s][0], shapes[s][1], 1, 77);
            assert_ok(preprocess_fit(&recipe, &source, &result, &err));
            assert_int_equal(image_bytes(&result), 224 * 224 * 3);
            for (int i = 0; i < 224 * 224 * 3; i += 7)
                assert_int_equal(result.pixels[i], 77);
        }
}

TEST(impossible_recipes_are_refused)
{
    preprocess recipe = preprocess_default(8, 2);
    assert_fails(preprocess_check(&recipe, &err), VIT22_ERROR_USAGE, "not 2");
    recipe.channels = 3;
    assert_ok(preprocess_check(&recipe, &err));
    recipe.resize = 0;
    assert_fails(preprocess_check(&recipe, &err), VIT22_ERROR_USAGE, "resize must be 1");
    const double deviations[] = {0, -1, 1e-60, NAN, INFINITY};
    for (size_t i = 0; i < COUNT_OF(deviations); i++) {
        recipe = preprocess_default(8, 3);
        recipe.std[2] = deviations[i];
        assert_fails(preprocess_check(&recipe, &err), VIT22_ERROR_USAGE, "std");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_layout_of_a_callers_pixels_gives_the_same_image),
        cmocka_unit_test(impossible_pixels_are_refused),
        cmocka_unit_test(an_image_of_the_models_size_is_only_scaled_and_costs_no_allocation),
        cmocka_unit_test(each_channel_has_its_own_mean_and_deviation),
        cmocka_unit_test(colour_becomes_grey_by_its_luma),
        cmocka_unit_test(a_fine_checkerboard_shrinks_to_even_grey),
        cmocka_unit_test(bicubic_has_the_coefficient_minus_a_half),
        cmocka_unit_test(widths_227_and_229_are_both_cropped_from_column_2_as_in_timm),
        cmocka_unit_test(cropping_loses_the_sides_and_squashing_keeps_them),
        cmocka_unit_test(a_dot_and_long_strips_fit),
        cmocka_unit_test(impossible_recipes_are_refused),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    image_free(&source);
    image_free(&result);
    return failures;
}
