/* The ways of fitting that public checkpoints need, and the pictures that are made for people to see. */
#include <string.h>

#include "media/decode.h"
#include "media/encode.h"
#include "media/heat_map.h"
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

TEST(plain_bicubic_has_the_coefficient_minus_three_quarters_and_repeats_the_edge)
{
    /* Halfway between pixels its weights are -3/32, 19/32, 19/32 and -3/32. */
    image spike = {(uint8_t[]){64, 64, 64, 224, 64, 64, 64}, 7, 1, 1};
    resize_axis halfway = {1.5F, 5.5F, 4, 0, 4}, one = resize_span(0, 1, 1);
    assert_ok(image_resize(&spike, halfway, one, FILTER_PLAIN_BICUBIC, &result, &err));
    assert_result((uint8_t[]){49, 159, 159, 49}, 4);
    /* Halving reads the same four pixels, where Pillow's filter would widen to eight. */
    image edge = {(uint8_t[]){224, 64, 64, 64, 64, 64}, 6, 1, 1};
    assert_ok(image_resize(&edge, resize_span(0, 6, 3), one, FILTER_PLAIN_BICUBIC, &result, &err));
    assert_result((uint8_t[]){144, 64, 64}, 3);
}

TEST(widths_227_and_229_are_cropped_from_columns_1_and_2_as_in_transformers)
{
    preprocess recipe = preprocess_default(224, 1);
    assert_ok(field_set(field_find(preprocess_fields, "rounding"), &recipe, "down", &err));
    for (int width = 227, offset = 1; width <= 229; width += 2, offset++) {
        fill_source(width, 224, 1, 0);
        for (int i = 0; i < width * 224; i++)
            source.pixels[i] = (uint8_t)(i % width);
        assert_ok(preprocess_fit(&recipe, &source, &result, &err));
        assert_int_equal(result.pixels[0], offset);
        assert_int_equal(result.pixels[223], offset + 223);
    }
}

TEST(padding_centres_the_whole_image_on_the_mean_colour)
{
    preprocess recipe = {4, 3, FIT_PAD, 4, FILTER_BICUBIC, {0.2, 0.4, 1.5}, {1, 1, 1}};
    assert_ok(preprocess_fit(&recipe, &(image){(uint8_t[]){1, 2, 3, 4}, 4, 1, 1}, &result, &err));
    for (int y = 0; y < 4; y++)
        for (uint8_t x = 0; x < 4; x++) {
            const uint8_t inside[] = {x + 1, x + 1, x + 1}, border[] = {51, 102, 255};
            assert_memory_equal(image_at(&result, x, y), y == 1 ? inside : border, 3);
        }
}

TEST(a_long_strip_keeps_one_line_when_padded)
{
    preprocess recipe = preprocess_with_fit(preprocess_default(3, 1), FIT_PAD);
    fill_source(20, 10000, 1, 7);
    assert_ok(preprocess_fit(&recipe, &source, &result, &err));
    assert_result((uint8_t[]){128, 7, 128, 128, 7, 128, 128, 7, 128}, 9);
}

TEST(an_augmentations_region_keeps_its_shape_when_padded)
{
    preprocess recipe = preprocess_with_fit(preprocess_default(3, 1), FIT_PAD);
    fill_source(20, 20, 1, 7);
    assert_ok(preprocess_region(&recipe, &source, resize_span(2, 14, 3), resize_span(5, 9, 3), &result, &err));
    assert_result((uint8_t[]){128, 128, 128, 7, 7, 7, 128, 128, 128}, 9);
}

TEST(a_crop_larger_than_the_resize_has_a_black_border)
{
    preprocess recipe = preprocess_default(3, 1);
    recipe.resize = 2;
    assert_ok(preprocess_check(&recipe, &err));
    fill_source(10, 5, 1, 7);
    assert_ok(preprocess_fit(&recipe, &source, &result, &err));
    assert_result((uint8_t[]){7, 7, 7, 7, 7, 7, 0, 0, 0}, 9);
}

TEST(another_size_keeps_the_crops_share_and_another_fit_drops_its_margin)
{
    preprocess recipe = preprocess_default(224, 3);
    recipe.resize = 256;
    assert_int_equal(preprocess_with_size(recipe, 448).resize, 512);
    assert_int_equal(preprocess_with_fit(recipe, FIT_CROP).resize, 256);
    assert_int_equal(preprocess_with_fit(recipe, FIT_SQUASH).resize, 224);
    assert_int_equal(preprocess_with_fit(recipe, FIT_PAD).resize, 224);
}

TEST(every_byte_survives_scaling_and_a_png)
{
    for (int64_t channels = 1; channels <= 3; channels += 2) {
        preprocess recipe = {16, channels, FIT_CROP, 16, FILTER_BICUBIC, {0.485, 0.456, 0.406}, {0.229, 0.224, 0.225}};
        fill_source(16, 16, channels, 0);
        for (int i = 0; i < image_bytes(&source); i++)
            source.pixels[i] = (uint8_t)i;
        float input[16 * 16 * 3];
        text_buffer png = {0};
        preprocess_scale(&recipe, &source, input);
        assert_ok(preprocess_unscale(&recipe, input, &result, &err) && encode_png(&result, &png, &err));
        image_free(&result);
        assert_ok(decode_bytes((const uint8_t *)png.text, png.length, &result, &err));
        assert_result(source.pixels, image_bytes(&source));
        buffer_free(&png);
    }
}

static int lightness_at(int64_t x, int64_t y)
{
    return grey_of(image_at(&result, x, y));
}

TEST(heat_is_brightest_over_its_patch_and_fades_smoothly)
{
    /* 3 patches of 5 pixels and one pixel to spare, enlarged 14 times. The hot one is in row 0, column 2. */
    enum { ZOOM = 14, PATCH = 5 * ZOOM };
    fill_source(16, 16, 1, 100);
    assert_ok(heat_map_draw(&source, 5, (float[9]){[2] = 0.01F}, &result, &err));
    assert_int_equal(image_bytes(&result), 224 * 224 * 3);
    int cold = lightness_at(PATCH / 2, 5 * PATCH / 2);
    assert_true(lightness_at(5 * PATCH / 2, PATCH / 2) > cold + 120);
    assert_int_equal(lightness_at(223, PATCH / 2), cold);
    for (int x = 3 * PATCH / 2; x < 5 * PATCH / 2; x++)
        assert_in_range(lightness_at(x + 1, PATCH / 2) - lightness_at(x, PATCH / 2), 0, 5);
}

TEST(the_picture_shows_through_even_where_there_is_no_heat)
{
    fill_source(300, 300, 3, 0);
    image_at(&source, 7, 9)[1] = 250;
    assert_ok(heat_map_draw(&source, 100, (float[9]){0}, &result, &err));
    assert_int_equal(result.width, 300);
    assert_int_equal(image_at(&result, 7, 9)[1] - image_at(&result, 8, 9)[1], 100);
    assert_int_equal(image_at(&result, 7, 9)[0], image_at(&result, 8, 9)[0]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plain_bicubic_has_the_coefficient_minus_three_quarters_and_repeats_the_edge),
        cmocka_unit_test(widths_227_and_229_are_cropped_from_columns_1_and_2_as_in_transformers),
        cmocka_unit_test(padding_centres_the_whole_image_on_the_mean_colour),
        cmocka_unit_test(a_long_strip_keeps_one_line_when_padded),
        cmocka_unit_test(an_augmentations_region_keeps_its_shape_when_padded),
        cmocka_unit_test(a_crop_larger_than_the_resize_has_a_black_border),
        cmocka_unit_test(another_size_keeps_the_crops_share_and_another_fit_drops_its_margin),
        cmocka_unit_test(every_byte_survives_scaling_and_a_png),
        cmocka_unit_test(heat_is_brightest_over_its_patch_and_fades_smoothly),
        cmocka_unit_test(the_picture_shows_through_even_where_there_is_no_heat),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    image_free(&source);
    image_free(&result);
    return failures;
}
