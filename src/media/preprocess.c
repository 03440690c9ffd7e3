#include "media/preprocess.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"

enum { MAX_SIZE = 1 << 14 }; /* the side of a square of IMAGE_MAX_PIXELS */
enum { LEVELS = 256 };

const char *const fit_mode_names[] = {"crop", "squash", "pad", NULL};
static const char *const filter_names[] = {"bilinear", "bicubic", "plain-bicubic", NULL};
static const char *const rounding_names[] = {"even", "down", NULL};

const field preprocess_fields[] = {
    {"size", FIELD_INT, offsetof(preprocess, size), 1, MAX_SIZE, NULL, "side of the model's square input"},
    {"channels", FIELD_INT, offsetof(preprocess, channels), 1, 3, NULL, "1 for grey, 3 for RGB"},
    {"fit", FIELD_CHOICE, offsetof(preprocess, fit), 0, 0, fit_mode_names,
     "resize the shorter side, both, or the longer"},
    {"resize", FIELD_INT, offsetof(preprocess, resize), 1, MAX_SIZE, NULL, "length of a side before the centre crop"},
    {"filter", FIELD_CHOICE, offsetof(preprocess, filter), 0, 0, filter_names, "resizing filter"},
    {"rounding", FIELD_CHOICE, offsetof(preprocess, rounding), 0, 0, rounding_names, "of the centre crop's offset"},
    {NULL},
};

preprocess preprocess_default(int64_t size, int64_t channels)
{
    return (preprocess){size, channels, FIT_CROP, size, FILTER_BICUBIC, {0.5, 0.5, 0.5}, {0.5, 0.5, 0.5}};
}

preprocess preprocess_with_fit(preprocess recipe, fit_mode fit)
{
    if (fit != recipe.fit)
        recipe.resize = recipe.size;
    recipe.fit = fit;
    return recipe;
}

preprocess preprocess_with_size(preprocess recipe, int64_t size)
{
    recipe.resize = size_max(size_mul(recipe.resize, size) / recipe.size, 1);
    recipe.size = size;
    return recipe;
}

static float scaled(const preprocess *recipe, int64_t channel, float value)
{
    return (value - (float)(255 * recipe->mean[channel])) / (float)(255 * recipe->std[channel]);
}

bool preprocess_check(const preprocess *recipe, vit22_error *err)
{
    if (recipe->channels != 1 && recipe->channels != 3)
        return FAIL(err, VIT22_ERROR_USAGE, "channels must be 1 (grey) or 3 (RGB), not %" PRId64, recipe->channels);
    if (recipe->size < 1 || recipe->size > MAX_SIZE)
        return FAIL(err, VIT22_ERROR_USAGE, "the image size must be 1 to %d, not %" PRId64, MAX_SIZE, recipe->size);
    if (recipe->resize < 1 || recipe->resize > MAX_SIZE)
        return FAIL(err, VIT22_ERROR_USAGE, "resize must be 1 to %d, not %" PRId64, MAX_SIZE, recipe->resize);
    for (int64_t c = 0; c < recipe->channels; c++)
        if (!(recipe->std[c] > 0 && isfinite(recipe->std[c]) && isfinite(scaled(recipe, c, 0)) &&
              isfinite(scaled(recipe, c, 255))))
            return FAIL(err, VIT22_ERROR_USAGE, "pixels cannot be scaled with mean %s and std %s",
                        text_of_real(recipe->mean[c]).text, text_of_real(recipe->std[c]).text);
    return true;
}

bool preprocess_keeps(const preprocess *recipe, const image *img)
{
    return img->width == recipe->size && img->height == recipe->size && recipe->resize == recipe->size;
}

static bool resize_and_convert(const preprocess *recipe, const image *img, resize_axis x, resize_axis y, image *fitted,
                               vit22_error *err)
{
    if (img->channels == recipe->channels)
        return image_resize(img, x, y, recipe->filter, fitted, err);
    /* Both orders give the bytes of converting first, and resize only one channel. */
    image grey = {0};
    bool ok = recipe->channels == 1
                  ? image_convert(img, 1, &grey, err) && image_resize(&grey, x, y, recipe->filter, fitted, err)
                  : image_resize(img, x, y, recipe->filter, &grey, err) && image_convert(&grey, 3, fitted, err);
    image_free(&grey);
    return ok;
}

/* Centres `inner` in the recipe's square. An odd pixel of border goes after it. */
static bool add_border(const preprocess *recipe, const image *inner, image *fitted, vit22_error *err)
{
    int64_t size = recipe->size, channels = recipe->channels;
    if (!image_shape(fitted, size, size, channels, err))
        return false;
    for (int64_t c = 0; c < channels; c++) {
        uint8_t level = recipe->fit == FIT_PAD ? (uint8_t)lrint(255 * fmin(fmax(recipe->mean[c], 0), 1)) : 0;
        for (int64_t i = 0; i < size * size; i++)
            fitted->pixels[i * channels + c] = level;
    }
    int64_t left = (size - inner->width) / 2, top = (size - inner->height) / 2;
    for (int64_t y = 0; y < inner->height; y++)
        memcpy(image_at(fitted, left, top + y), image_at(inner, 0, y), (size_t)(inner->width * channels));
    return true;
}

static bool fill_square(const preprocess *recipe, const image *img, resize_axis x, resize_axis y, image *fitted,
                        vit22_error *err)
{
    if (x.count == recipe->size && y.count == recipe->size)
        return resize_and_convert(recipe, img, x, y, fitted, err);
    image inner = {0};
    bool ok = resize_and_convert(recipe, img, x, y, &inner, err) && add_border(recipe, &inner, fitted, err);
    image_free(&inner);
    return ok;
}

/* The length of `side` once the longer of the two sides is `longest`, rounded as timm's border mode rounds it. */
static int64_t padded_length(double side, double other_side, int64_t longest)
{
    return size_max(llrint(side / (fmax(side, other_side) / (double)longest)), 1);
}

bool preprocess_region(const preprocess *recipe, const image *img, resize_axis x, resize_axis y, image *fitted,
                       vit22_error *err)
{
    if (recipe->fit == FIT_PAD) {
        double width = x.to - x.from, height = y.to - y.from;
        x.size = x.count = padded_length(width, height, recipe->size);
        y.size = y.count = padded_length(height, width, recipe->size);
    }
    return fill_square(recipe, img, x, y, fitted, err);
}

/* Under FIT_CROP, every origin rounds the longer side down. */
static int64_t resized_length(const preprocess *recipe, int64_t side, int64_t other_side)
{
    if (recipe->fit == FIT_PAD)
        return padded_length((double)side, (double)other_side, recipe->resize);
    return recipe->fit == FIT_CROP ? recipe->resize * side / size_min(side, other_side) : recipe->resize;
}

static resize_axis centre_axis(const preprocess *recipe, int64_t side, int64_t other_side)
{
    int64_t resized = resized_length(recipe, side, other_side);
    int64_t kept = size_min(resized, recipe->size), spare = resized - kept;
    int64_t first = spare / 2 + (recipe->rounding == ROUNDING_EVEN && spare % 4 == 3);
    return (resize_axis){0, (float)side, resized, first, kept};
}

bool preprocess_fit(const preprocess *recipe, const image *img, image *fitted, vit22_error *err)
{
    if (preprocess_keeps(recipe, img))
        return image_convert(img, recipe->channels, fitted, err);
    return fill_square(recipe, img, centre_axis(recipe, img->width, img->height),
                       centre_axis(recipe, img->height, img->width), fitted, err);
}

void preprocess_scale(const preprocess *recipe, const image *fitted, float *input)
{
    const uint8_t *pixels = fitted->pixels;
    int64_t count = preprocess_floats(recipe);
    float table[3][LEVELS];
    for (int64_t c = 0; c < recipe->channels; c++)
        for (int level = 0; level < LEVELS; level++)
            table[c][level] = scaled(recipe, c, (float)level);
    if (recipe->channels == 1)
        for (int64_t i = 0; i < count; i++)
            input[i] = table[0][pixels[i]];
    else
        for (int64_t i = 0; i < count; i += 3) {
            input[i] = table[0][pixels[i]];
            input[i + 1] = table[1][pixels[i + 1]];
            input[i + 2] = table[2][pixels[i + 2]];
        }
}

bool preprocess_unscale(const preprocess *recipe, const float *input, image *fitted, vit22_error *err)
{
    if (!image_shape(fitted, recipe->size, recipe->size, recipe->channels, err))
        return false;
    for (int64_t i = 0; i < preprocess_floats(recipe); i++) {
        int64_t c = i % recipe->channels;
        fitted->pixels[i] = (uint8_t)lrint(255 * fmin(fmax(input[i] * recipe->std[c] + recipe->mean[c], 0), 1));
    }
    return true;
}

bool preprocess_image(const preprocess *recipe, const image *img, float *input, vit22_error *err)
{
    if (preprocess_keeps(recipe, img) && img->channels == recipe->channels) {
        preprocess_scale(recipe, img, input);
        return true;
    }
    image fitted = {0};
    bool ok = preprocess_fit(recipe, img, &fitted, err);
    if (ok)
        preprocess_scale(recipe, &fitted, input);
    image_free(&fitted);
    return ok;
}
