#include "media/preprocess.h"

#include <inttypes.h>
#include <math.h>

#include "base/memory.h"
#include "media/decode.h"

enum { MAX_SIZE = 1 << 14 }; /* the side of a square of IMAGE_MAX_PIXELS */

static const char *const fit_names[] = {"crop", "squash", NULL};
static const char *const filter_names[] = {"bilinear", "bicubic", NULL};

const field preprocess_fields[] = {
    {"size", FIELD_INT, offsetof(preprocess, size), 1, MAX_SIZE, NULL, "side of the model's square input"},
    {"channels", FIELD_INT, offsetof(preprocess, channels), 1, 3, NULL, "1 for grey, 3 for RGB"},
    {"fit", FIELD_CHOICE, offsetof(preprocess, fit), 0, 0, fit_names, "resize the shorter side, or both sides"},
    {"resize", FIELD_INT, offsetof(preprocess, resize), 1, MAX_SIZE, NULL, "length of a side before the centre crop"},
    {"filter", FIELD_CHOICE, offsetof(preprocess, filter), 0, 0, filter_names, "resizing filter"},
    {NULL},
};

preprocess preprocess_default(int64_t size, int64_t channels)
{
    return (preprocess){size, channels, FIT_CROP, size, FILTER_BICUBIC, {0.5, 0.5, 0.5}, {0.5, 0.5, 0.5}};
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
    if (recipe->resize < recipe->size || recipe->resize > MAX_SIZE)
        return FAIL(err, VIT22_ERROR_USAGE, "resize must be %" PRId64 " (the image size) to %d, not %" PRId64,
                    recipe->size, MAX_SIZE, recipe->resize);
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

bool preprocess_region(const preprocess *recipe, const image *img, resize_axis x, resize_axis y, image *fitted,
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

/* As torchvision and timm do it: the longer side rounds down, and half a pixel of offset rounds to even. */
static resize_axis centre_axis(const preprocess *recipe, int64_t side, int64_t shorter_side)
{
    int64_t resized = recipe->fit == FIT_CROP ? recipe->resize * side / shorter_side : recipe->resize;
    int64_t spare = resized - recipe->size;
    return (resize_axis){0, (float)side, resized, spare / 2 + (spare % 4 == 3), recipe->size};
}

bool preprocess_fit(const preprocess *recipe, const image *img, image *fitted, vit22_error *err)
{
    if (preprocess_keeps(recipe, img))
        return image_convert(img, recipe->channels, fitted, err);
    int64_t shorter = size_min(img->width, img->height);
    return preprocess_region(recipe, img, centre_axis(recipe, img->width, shorter),
                             centre_axis(recipe, img->height, shorter), fitted, err);
}

void preprocess_scale(const preprocess *recipe, const image *fitted, float *input)
{
    const uint8_t *pixels = fitted->pixels;
    int64_t count = preprocess_floats(recipe), channels = recipe->channels;
    for (int64_t c = 0; c < channels; c++)
        for (int64_t i = c; i < count; i += channels)
            input[i] = scaled(recipe, c, pixels[i]);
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

bool preprocess_file(const preprocess *recipe, const char *path, float *input, vit22_error *err)
{
    image img = {0};
    bool ok = decode_file(path, &img, err) && preprocess_image(recipe, &img, input, err);
    image_free(&img);
    return ok;
}
