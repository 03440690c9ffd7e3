#include "media/codec.h"

bool decode_tiff(const uint8_t *bytes, size_t size, image *img, int *orientation, vit22_error *err)
{
    (void)bytes, (void)size, (void)img, (void)orientation;
    return FAIL(err, VIT22_ERROR_UNSUPPORTED,
                "this build cannot read TIFF; install libtiff 4.5 or later (on Debian, libtiff-dev) and build again");
}
