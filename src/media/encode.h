/* Pixels to an image file's bytes. This may run on many threads at once. */
#ifndef VIT22_MEDIA_ENCODE_H
#define VIT22_MEDIA_ENCODE_H

#include "base/text.h"
#include "media/image.h"

/* Appends a grey or RGB PNG to `bytes`, which the caller frees, after a failure too. */
bool encode_png(const image *img, text_buffer *bytes, vit22_error *err);

#endif
