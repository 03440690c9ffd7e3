/* 8-bit images in memory. */
#ifndef VIT22_MEDIA_IMAGE_H
#define VIT22_MEDIA_IMAGE_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum { IMAGE_MAX_PIXELS = 1 << 28, IMAGE_MAX_SIDE = 1000000 };

/* Starts as {0}. Whatever fills an image reuses its memory; free it with image_free, after a failure too. */
typedef struct {
    uint8_t *pixels; /* [height, width, channels], without gaps */
    int64_t width, height;
    int64_t channels; /* 1 (grey) or 3 (RGB); only a decoder at work has others */
    int64_t capacity; /* bytes owned; 0 for a view of someone else's pixels, which is only read */
} image;

/* Fails with `status` for an empty size, or one past those limits. */
bool image_check_size(int64_t width, int64_t height, vit22_status status, vit22_error *err);
/* Sets the shape and leaves the pixels unspecified. A size past the limits above is VIT22_ERROR_DAMAGED. */
bool image_shape(image *img, int64_t width, int64_t height, int64_t channels, vit22_error *err);
void image_free(image *img);

static inline int64_t image_bytes(const image *img)
{
    return img->width * img->height * img->channels;
}

static inline uint8_t *image_at(const image *img, int64_t x, int64_t y)
{
    return img->pixels + (y * img->width + x) * img->channels;
}

static inline void image_swap(image *a, image *b)
{
    image was = *a;
    *a = *b;
    *b = was;
}

/* ITU-R 601 luma, rounded as Pillow rounds it. */
static inline uint8_t grey_of(const uint8_t rgb[static 3])
{
    return (uint8_t)((rgb[0] * 19595 + rgb[1] * 38470 + rgb[2] * 7471 + 0x8000) >> 16);
}

/* Copies `from` into `to` with 1 or 3 channels. */
bool image_convert(const image *from, int64_t channels, image *to, vit22_error *err);

typedef enum { PIXELS_GREY, PIXELS_RGB, PIXELS_BGR, PIXELS_RGBA } pixel_layout;

typedef struct {
    const uint8_t *bytes;
    int64_t width, height;
    int64_t stride; /* bytes from one row to the next; 0 means no gaps */
    pixel_layout layout;
} pixel_buffer;

/* Copies a caller's pixels, blending RGBA on white. An impossible size or stride is VIT22_ERROR_USAGE. */
bool image_from_pixels(pixel_buffer from, image *to, vit22_error *err);

/* One colour value of opacity `alpha`, on white. */
static inline uint8_t blend_on_white(uint8_t value, uint8_t alpha)
{
    return (uint8_t)((value * alpha + 255 * (255 - alpha) + 127) / 255);
}

/* Turns an image upright, given its EXIF orientation; anything but 2 to 8 leaves it alone. */
bool image_orient(image *img, int orientation, vit22_error *err);

#endif
