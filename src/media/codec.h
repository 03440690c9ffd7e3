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
bool decode_webp(const uint8_t *bytes, size_t size, image *img, int *orientation, vit22_error *err);
bool decode_gif(const uint8_t *bytes, size_t size, image *img, int *orientation, vit22_error *err);
bool decode_tiff(const uint8_t *bytes, size_t size, image *img, int *orientation, vit22_error *err);
bool decode_bmp(const uint8_t *bytes, size_t size, image *img, int *orientation, vit22_error *err);
bool decode_pnm(const uint8_t *bytes, size_t size, image *img, int *orientation, vit22_error *err);
/* These two come out turned, and can leave only a mirroring to `orientation`. */
bool decode_heic(const uint8_t *bytes, size_t size, image *img, int *orientation, vit22_error *err);
bool decode_avif(const uint8_t *bytes, size_t size, image *img, int *orientation, vit22_error *err);

/* Notes may start with "P1" too, so this looks further. */
bool starts_as_pnm(const uint8_t *bytes, size_t size);

/* ---- What they share ---- */

/* What precedes an EXIF block in a JPEG, with the string's own zero. */
#define EXIF_HEADER "Exif\0"

/* `block` starts at that header or at its byte-order mark. One that is damaged or has no such tag leaves `orientation`
 * alone. */
bool exif_read_orientation(const uint8_t *block, size_t size, int *orientation, vit22_error *err);

/* In place, from CMYK with inverted inks to RGB. A fifth channel stays, as the last. */
void image_remove_black(image *img);
/* In place, blending on white by the last channel. */
void image_remove_alpha(image *img, bool premultiplied);

/* A sample of 0 to `most`, which is under 65536, as the nearest byte. */
static inline uint8_t scale_to_byte(uint32_t sample, uint32_t most)
{
    return sample >= most ? 255 : (uint8_t)(most == 255 ? sample : (sample * 255 + most / 2) / most);
}

static inline uint32_t little_endian_at(const uint8_t *bytes, int count)
{
    uint32_t value = 0;
    while (count-- > 0)
        value = value << 8 | bytes[count];
    return value;
}

static inline bool fail_cut_off(const char *format, vit22_error *err)
{
    return FAIL(err, VIT22_ERROR_DAMAGED, "the %s is cut off", format);
}

/* A library's failure: damage, or else a lack of memory, which must not pass for it. */
static inline bool fail_to_decode(const char *format, bool out_of_memory, const char *cause, vit22_error *err)
{
    return out_of_memory ? FAIL(err, VIT22_ERROR_MEMORY, "out of memory for decoding the %s", format)
                         : FAIL(err, VIT22_ERROR_DAMAGED, "the %s is damaged: %s", format, cause);
}

#endif
