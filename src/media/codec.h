/* The decoders behind decode.h. Each leaves the pixels as they are stored, and sets `orientation` if the file has one.
 */
#ifndef VIT22_MEDIA_CODEC_H
#define VIT22_MEDIA_CODEC_H

#include "media/image.h"

bool decode_jpeg(const uint8_t *bytes, size_t size, image *img, int *orientation, vit22_error *err);
/* Fails on the same files, but gives an eighth of the width and height: all of the data is read, and little is drawn.
 */
bool skim_jpeg(const uint8_t *bytes, size_t size, image *img, int *orientation, vit22_error *err);
bool decode_png(const uint8_t *bytes, size_t size, image *img, int *orientation, vit22_error *err);

/* What precedes an EXIF block in a JPEG, with the string's own zero. */
#define EXIF_HEADER "Exif\0"

/* `block` starts at its byte-order mark. One that is damaged or has no such tag leaves `orientation` alone. */
bool exif_read_orientation(const uint8_t *block, size_t size, int *orientation, vit22_error *err);

#endif
