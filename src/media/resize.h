/* Resizing that gives Pillow's bytes: the filter widens with the scale, so shrinking does not alias. */
#ifndef VIT22_MEDIA_RESIZE_H
#define VIT22_MEDIA_RESIZE_H

#include "media/image.h"

typedef enum {
    FILTER_BILINEAR,
    FILTER_BICUBIC,      /* coefficient -0.5: Pillow's, and PyTorch's with antialiasing */
    FILTER_PLAIN_BICUBIC /* coefficient -0.75, never widened, with the edges repeated: PyTorch's without */
} resize_filter;

/* Along one axis: the source from `from` to `to` becomes `size` pixels, of which `count` are kept, from `first`. Only
 * the kept pixels are computed, so cropping a long strip costs no more than the crop. */
typedef struct {
    float from, to;
    int64_t size, first, count;
} resize_axis;

/* Keeps every pixel. */
static inline resize_axis resize_span(int64_t from, int64_t to, int64_t size)
{
    return (resize_axis){(float)from, (float)to, size, 0, size};
}

/* `to` must not be `from`. */
bool image_resize(const image *from, resize_axis x, resize_axis y, resize_filter filter, image *to, vit22_error *err);

#endif
