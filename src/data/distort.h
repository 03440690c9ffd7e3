/* RandAugment's operations, each with the result of its counterpart in Pillow. */
#ifndef VIT22_DATA_DISTORT_H
#define VIT22_DATA_DISTORT_H

#include "media/image.h"

/* The comments say what `amount` means. Geometry is bilinear, about the centre, and uncovers black. */
typedef enum {
    DISTORT_NOTHING,
    DISTORT_AUTOCONTRAST,
    DISTORT_EQUALISE,
    DISTORT_POSTERISE,  /* the bits to keep */
    DISTORT_SOLARISE,   /* the level from which values are inverted */
    DISTORT_BRIGHTNESS, /* these four: a factor, with 1 for no change */
    DISTORT_CONTRAST,
    DISTORT_COLOUR,
    DISTORT_SHARPNESS,
    DISTORT_ROTATE,  /* degrees, anticlockwise */
    DISTORT_SHEAR_X, /* these two: a slope */
    DISTORT_SHEAR_Y,
    DISTORT_SHIFT_X, /* these two: a share of the side */
    DISTORT_SHIFT_Y,
    DISTORT_COUNT
} distortion;

/* `to` must not be `from`. */
bool image_distort(const image *from, distortion kind, double amount, image *to, vit22_error *err);

#endif
