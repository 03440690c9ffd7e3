#include "media/codec.h"

bool decode_heic(const uint8_t *bytes, size_t size, image *img, int *orientation, vit22_error *err)
{
    (void)bytes, (void)size, (void)img, (void)orientation;
    return FAIL(
        err, VIT22_ERROR_UNSUPPORTED,
        "this build cannot read HEIC and AVIF; install libheif 1.15 or later (on Debian, libheif-dev) and build "
        "again");
}

bool decode_avif(const uint8_t *bytes, size_t size, image *img, int *orientation, vit22_error *err)
{
    return decode_heic(bytes, size, img, orientation, err);
}
