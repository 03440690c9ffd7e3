#include "media/image.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"

bool image_check_size(int64_t width, int64_t height, vit22_status status, vit22_error *err)
{
    if (width < 1 || height < 1)
        return FAIL(err, status, "an image of %" PRId64 " x %" PRId64 " has no pixels", width, height);
    if (width > IMAGE_MAX_SIDE || height > IMAGE_MAX_SIDE || width * height > IMAGE_MAX_PIXELS)
        return FAIL(err, status, "an image of %" PRId64 " x %" PRId64 " is past the limit of %d pixels, or %d a side",
                    width, height, IMAGE_MAX_PIXELS, IMAGE_MAX_SIDE);
    return true;
}

bool image_shape(image *img, int64_t width, int64_t height, int64_t channels, vit22_error *err)
{
    if (!image_check_size(width, height, VIT22_ERROR_DAMAGED, err))
        return false;
    int64_t bytes = width * height * channels;
    if (bytes > img->capacity) {
        image_free(img);
        img->pixels = mem_alloc((size_t)bytes, 1, err);
        if (!img->pixels)
            return false;
        img->capacity = bytes;
    }
    img->width = width;
    img->height = height;
    img->channels = channels;
    return true;
}

void image_free(image *img)
{
    if (img->capacity)
        mem_free(img->pixels);
    *img = (image){0};
}

bool image_convert(const image *from, int64_t channels, image *to, vit22_error *err)
{
    if (!image_shape(to, from->width, from->height, channels, err))
        return false;
    int64_t area = from->width * from->height;
    const uint8_t *in = from->pixels;
    uint8_t *out = to->pixels;
    if (channels == from->channels)
        memcpy(out, in, (size_t)image_bytes(from));
    else if (channels == 1)
        for (int64_t i = 0; i < area; i++)
            out[i] = grey_of(in + 3 * i);
    else
        for (int64_t i = 0; i < area; i++)
            memset(out + 3 * i, in[i], 3);
    return true;
}

static void copy_row(const uint8_t *in, pixel_layout layout, int64_t bytes, uint8_t *out)
{
    if (layout == PIXELS_BGR)
        for (int64_t i = 0; i < bytes; i += 3)
            for (int c = 0; c < 3; c++)
                out[i + c] = in[i + 2 - c];
    else if (layout == PIXELS_RGBA)
        for (int64_t i = 0; i < bytes; i += 4)
            for (int c = 0; c < 3; c++)
                *out++ = blend_on_white(in[i + c], in[i + 3]);
    else
        memcpy(out, in, (size_t)bytes);
}

bool image_from_pixels(pixel_buffer from, image *to, vit22_error *err)
{
    static const int pixel_bytes[] = {[PIXELS_GREY] = 1, [PIXELS_RGB] = 3, [PIXELS_BGR] = 3, [PIXELS_RGBA] = 4};
    if (!from.bytes)
        return FAIL(err, VIT22_ERROR_USAGE, "the pixels are NULL");
    if ((size_t)from.layout >= COUNT_OF(pixel_bytes))
        return FAIL(err, VIT22_ERROR_USAGE, "pixel layout %d is not grey, RGB, BGR or RGBA", (int)from.layout);
    if (!image_check_size(from.width, from.height, VIT22_ERROR_USAGE, err))
        return false;
    int64_t row_bytes = from.width * pixel_bytes[from.layout];
    int64_t stride = from.stride ? from.stride : row_bytes;
    if (stride < row_bytes || size_mul(stride, from.height) == INT64_MAX)
        return FAIL(err, VIT22_ERROR_USAGE, "a stride of %" PRId64 " is impossible for rows of %" PRId64 " bytes",
                    stride, row_bytes);
    if (!image_shape(to, from.width, from.height, from.layout == PIXELS_GREY ? 1 : 3, err))
        return false;
    for (int64_t y = 0; y < from.height; y++)
        copy_row(from.bytes + y * stride, from.layout, row_bytes, image_at(to, 0, y));
    return true;
}

bool image_orient(image *img, int orientation, vit22_error *err)
{
    /* How to get from an upright position to the stored one: swap the axes, then mirror. */
    static const struct {
        bool swap, mirror_x, mirror_y;
    } turns[] = {[2] = {0, 1, 0}, [3] = {0, 1, 1}, [4] = {0, 0, 1}, [5] = {1, 0, 0},
                 [6] = {1, 0, 1}, [7] = {1, 1, 1}, [8] = {1, 1, 0}};
    if (orientation < 2 || orientation > 8)
        return true;
    bool swap = turns[orientation].swap;
    image upright = {0};
    if (!image_shape(&upright, swap ? img->height : img->width, swap ? img->width : img->height, img->channels, err))
        return false;
    for (int64_t y = 0; y < img->height; y++) {
        int64_t v = turns[orientation].mirror_y ? img->height - 1 - y : y;
        for (int64_t x = 0; x < img->width; x++) {
            int64_t u = turns[orientation].mirror_x ? img->width - 1 - x : x;
            memcpy(image_at(&upright, swap ? v : u, swap ? u : v), image_at(img, x, y), (size_t)img->channels);
        }
    }
    image_swap(img, &upright);
    image_free(&upright);
    return true;
}
