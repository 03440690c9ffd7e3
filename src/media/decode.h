/* Image files to upright pixels. The format is told from the content, never from the name.
 * A cut-off, empty, oversized or unrecognised file is VIT22_ERROR_DAMAGED; one whose decoder is missing is
 * VIT22_ERROR_UNSUPPORTED. These functions may run on many threads at once. */
#ifndef VIT22_MEDIA_DECODE_H
#define VIT22_MEDIA_DECODE_H

#include "media/image.h"

enum { IMAGE_MAX_FILE_BYTES = 1 << 30, IMAGE_SIGNATURE_BYTES = 32 };

/* The format that a file's first IMAGE_SIGNATURE_BYTES announce, such as "JPEG" or "WebP". NULL if it is no image's. */
const char *decode_format_name(const uint8_t *bytes, size_t size);

/* Every error names the path. */
bool decode_file(const char *path, image *img, vit22_error *err);
bool decode_bytes(const uint8_t *bytes, size_t size, image *img, vit22_error *err);
/* Finds the damage that decode_bytes would, with less work. */
bool decode_check(const uint8_t *bytes, size_t size, vit22_error *err);

#endif
