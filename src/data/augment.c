#include "data/augment.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "data/distort.h"

const char *const augment_level_names[] = {"none", "light", "strong", NULL};

enum { DISTORTIONS_PER_IMAGE = 2 };

static const int64_t pixels_per_shift[] = {[AUGMENT_LIGHT] = 28, [AUGMENT_STRONG] = 14};
static const double least_crop_area[] = {[AUGMENT_LIGHT] = 0.64, [AUGMENT_STRONG] = 0.35};
static const double most_crop_stretch = 4.0 / 3;
static const double mixed_share = 0.5, mixup_alpha = 0.8, cutmix_alpha = 1;

/* An amount is `middle`, plus or minus `swing`: magnitude 9 on RandAugment's scale of 30. */
static const struct {
    double middle, swing;
} amounts[DISTORT_COUNT] = {
    [DISTORT_POSTERISE] = {7, 0},   [DISTORT_SOLARISE] = {178.5, 0}, [DISTORT_BRIGHTNESS] = {1, 0.27},
    [DISTORT_CONTRAST] = {1, 0.27}, [DISTORT_COLOUR] = {1, 0.27},    [DISTORT_SHARPNESS] = {1, 0.27},
    [DISTORT_ROTATE] = {0, 9},      [DISTORT_SHEAR_X] = {0, 0.09},   [DISTORT_SHEAR_Y] = {0, 0.09},
    [DISTORT_SHIFT_X] = {0, 0.136}, [DISTORT_SHIFT_Y] = {0, 0.136},
};

static bool coin(random_stream *random)
{
    return random_below(random, 2);
}

static double between(random_stream *random, double low, double high)
{
    return low + (high - low) * random_uniform(random);
}

/* The same as padding with black and cropping. It keeps small images sharp, which resizing would not. */
static bool shift_at_random(augment_level level, const image *from, random_stream *random, image *to, vit22_error *err)
{
    if (!image_shape(to, from->width, from->height, from->channels, err))
        return false;
    int64_t size = from->width, reach = size / pixels_per_shift[level];
    int64_t dx = random_below(random, 2 * reach + 1) - reach;
    int64_t dy = random_below(random, 2 * reach + 1) - reach;
    int64_t left = size_max(dx, 0), right = size_min(size + dx, size);
    memset(to->pixels, 0, (size_t)image_bytes(to));
    for (int64_t y = size_max(dy, 0); y < size_min(size + dy, size); y++)
        memcpy(image_at(to, left, y), image_at(from, left - dx, y - dy), (size_t)((right - left) * to->channels));
    return true;
}

static resize_axis place_at_random(double length, int64_t side, int64_t size, random_stream *random)
{
    int64_t pixels = size_min(size_max(llround(length), 1), side);
    int64_t first = random_below(random, side - pixels + 1);
    return resize_span(first, first + pixels, size);
}

/* A box anywhere in the image, somewhat smaller than the largest that fitting could take, and of nearly its shape. */
static bool crop_at_random(const preprocess *recipe, augment_level level, const image *img, random_stream *random,
                           image *fitted, vit22_error *err)
{
    int64_t shorter = size_min(img->width, img->height);
    double width = (double)(recipe->fit == FIT_CROP ? shorter : img->width);
    double height = (double)(recipe->fit == FIT_CROP ? shorter : img->height);
    double area = between(random, least_crop_area[level], 1);
    double stretch = pow(most_crop_stretch, between(random, -1, 1));
    resize_axis x = place_at_random(width * sqrt(area * stretch), img->width, recipe->size, random);
    resize_axis y = place_at_random(height * sqrt(area / stretch), img->height, recipe->size, random);
    return preprocess_region(recipe, img, x, y, fitted, err);
}

static void mirror(image *img)
{
    int64_t channels = img->channels;
    for (int64_t y = 0; y < img->height; y++) {
        uint8_t *left = image_at(img, 0, y), *right = image_at(img, img->width - 1, y);
        for (; left < right; left += channels, right -= channels)
            for (int64_t c = 0; c < channels; c++) {
                uint8_t was = left[c];
                left[c] = right[c];
                right[c] = was;
            }
    }
}

static bool rand_augment(image *img, random_stream *random, image *spare, vit22_error *err)
{
    for (int i = 0; i < DISTORTIONS_PER_IMAGE; i++) {
        distortion kind = (distortion)random_below(random, DISTORT_COUNT);
        double amount = amounts[kind].middle + (coin(random) ? 1 : -1) * amounts[kind].swing;
        if (!image_distort(img, kind, amount, spare, err))
            return false;
        image_swap(img, spare);
    }
    return true;
}

bool augment_image(const preprocess *recipe, augment_level level, const image *img, random_stream *random,
                   image *fitted, image *spare, vit22_error *err)
{
    bool ok = preprocess_keeps(recipe, img)
                  ? preprocess_fit(recipe, img, spare, err) && shift_at_random(level, spare, random, fitted, err)
                  : crop_at_random(recipe, level, img, random, fitted, err);
    if (ok && coin(random))
        mirror(fitted);
    return ok && (level != AUGMENT_STRONG || rand_augment(fitted, random, spare, err));
}

/* The box is cut off at the edges, so the weight is what is left of it. */
static mix_plan draw_cut(int64_t size, random_stream *random)
{
    int64_t side = llround((double)size * sqrt(random_beta(random, cutmix_alpha)));
    int64_t left = random_below(random, size) - side / 2;
    int64_t top = random_below(random, size) - side / 2;
    mix_plan plan = {.cut = true,
                     .left = size_max(left, 0),
                     .top = size_max(top, 0),
                     .right = size_min(left + side, size),
                     .bottom = size_min(top + side, size)};
    plan.weight = (float)((plan.right - plan.left) * (plan.bottom - plan.top)) / (float)(size * size);
    return plan;
}

mix_plan mix_draw(int64_t size, random_stream *random)
{
    if (random_uniform(random) >= mixed_share)
        return (mix_plan){0};
    if (coin(random))
        return draw_cut(size, random);
    /* A sample stays the greater part of its own position. */
    double weight = random_beta(random, mixup_alpha);
    return (mix_plan){.weight = (float)fmin(weight, 1 - weight)};
}

void mix_apply(const preprocess *recipe, mix_plan plan, const float *other, float *input)
{
    if (!plan.cut) {
        for (int64_t i = 0; i < preprocess_floats(recipe); i++)
            input[i] += plan.weight * (other[i] - input[i]);
        return;
    }
    for (int64_t y = plan.top; y < plan.bottom; y++) {
        int64_t start = (y * recipe->size + plan.left) * recipe->channels;
        memcpy(input + start, other + start, (size_t)((plan.right - plan.left) * recipe->channels) * sizeof *input);
    }
}
