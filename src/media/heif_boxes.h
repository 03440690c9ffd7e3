/* What libheif does not do with the boxes of a HEIC or AVIF file. */
#ifndef VIT22_MEDIA_HEIF_BOXES_H
#define VIT22_MEDIA_HEIF_BOXES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* By the lengths of the outermost boxes. */
bool heif_is_cut_off(const uint8_t *bytes, size_t size);

/* Blanks the boxes that mirror the picture, and returns the EXIF orientation that does their work. That is 0 unless
 * they agree, and follow the crop and the rotation as the standard demands. */
int heif_take_mirror(uint8_t *bytes, size_t size);

#endif
