/* BMP and PNM files, which FFmpeg unpacks once their headers have been checked. */
#ifndef VIT22_MEDIA_BITMAP_H
#define VIT22_MEDIA_BITMAP_H

#include "media/image.h"

/* What FFmpeg is given: a mended header, then the rest of the file. */
typedef struct {
    bool is_bmp;
    const void *header, *rest;
    size_t header_size, rest_size;
    uint32_t white; /* the largest sample, or 0 for the largest that its bits hold */
} bitmap;

bool bitmap_unpack(bitmap file, image *img, vit22_error *err);

#endif
