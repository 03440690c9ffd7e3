/* The recipe that turns any image into a model's input. Every model carries its own. */
#ifndef VIT22_MEDIA_PREPROCESS_H
#define VIT22_MEDIA_PREPROCESS_H

#include "base/field.h"
#include "media/resize.h"

/* Which side becomes `resize` pixels long. Then the centre is taken, and a side that falls short gets a border. */
typedef enum {
    FIT_CROP,   /* the shorter; a border is black */
    FIT_SQUASH, /* each; a border is black */
    FIT_PAD     /* the longer; a border has the mean colour */
} fit_mode;

/* In that order, then NULL. */
extern const char *const fit_mode_names[];

/* Where the centre starts when an odd number of pixels is spare. */
typedef enum {
    ROUNDING_EVEN, /* torchvision and timm: of 3 spare pixels, 2 go before; of 5, 2 */
    ROUNDING_DOWN  /* transformers: of 3, 1; of 5, 2 */
} crop_rounding;

typedef struct {
    int64_t size;     /* the input is square */
    int64_t channels; /* 1 or 3 */
    fit_mode fit;
    int64_t resize;
    resize_filter filter;
    double mean[3], std[3]; /* input = (pixel / 255 - mean) / std; the first `channels` of each count */
    crop_rounding rounding;
} preprocess;

/* Every member but `mean` and `std`, which a model file stores as lists of `channels` numbers. */
extern const field preprocess_fields[];

/* For a model trained here: an image of its own size is taken as it is, and scaled to [-1, 1]. */
preprocess preprocess_default(int64_t size, int64_t channels);
/* The recipe with another fit, which then keeps as much of the image as it can. Its own fit changes nothing. */
preprocess preprocess_with_fit(preprocess recipe, fit_mode fit);
/* The recipe for another input size, which keeps the same share of the image. */
preprocess preprocess_with_size(preprocess recipe, int64_t size);
/* An impossible recipe is VIT22_ERROR_USAGE. The functions below need one that has passed. */
bool preprocess_check(const preprocess *recipe, vit22_error *err);

static inline int64_t preprocess_floats(const preprocess *recipe)
{
    return recipe->size * recipe->size * recipe->channels;
}

/* Writes the input, [size, size, channels]. An image that has that shape already costs no allocation. */
bool preprocess_image(const preprocess *recipe, const image *img, float *input, vit22_error *err);

/* The two halves of preprocess_image, for augmentation to go between. */
bool preprocess_fit(const preprocess *recipe, const image *img, image *fitted, vit22_error *err);
void preprocess_scale(const preprocess *recipe, const image *fitted, float *input);
/* The picture that an input was scaled from. */
bool preprocess_unscale(const preprocess *recipe, const float *input, image *fitted, vit22_error *err);

/* True if fitting would leave the image's geometry as it is. */
bool preprocess_keeps(const preprocess *recipe, const image *img);
/* Resizes a region to the recipe's size, with its filter and channels. Under FIT_PAD the region keeps its shape. */
bool preprocess_region(const preprocess *recipe, const image *img, resize_axis x, resize_axis y, image *fitted,
                       vit22_error *err);

#endif
