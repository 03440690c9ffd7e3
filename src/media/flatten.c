/* From the channels that a file stores to grey or RGB. */
#include "base/memory.h"
#include "media/codec.h"

void image_remove_black(image *img)
{
    int64_t channels = img->channels, area = img->width * img->height;
    const uint8_t *in = img->pixels;
    uint8_t *out = img->pixels;
    for (int64_t i = 0; i < area; i++, in += channels) {
        int light = in[3];
        for (int c = 0; c < 3; c++)
            *out++ = (uint8_t)((in[c] * light + 127) / 255);
        if (channels > 4)
            *out++ = in[4];
    }
    img->channels--;
}

void image_remove_alpha(image *img, bool premultiplied)
{
    int64_t colours = img->channels - 1, area = img->width * img->height;
    const uint8_t *in = img->pixels;
    uint8_t *out = img->pixels;
    for (int64_t i = 0; i < area; i++, in += colours + 1) {
        uint8_t alpha = in[colours];
        for (int64_t c = 0; c < colours; c++)
            *out++ = premultiplied ? (uint8_t)size_min(in[c] + 255 - alpha, 255) : blend_on_white(in[c], alpha);
    }
    img->channels = colours;
}
