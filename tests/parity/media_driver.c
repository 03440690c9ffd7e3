/* Decodes an image, changes it as asked, and prints the result as a PGM or PPM, for test_media.py.
 *
 *     media_driver FILE
 *     media_driver FILE resize FILTER WIDTH HEIGHT LEFT TOP RIGHT BOTTOM
 *     media_driver FILE fit FILTER FIT SIZE RESIZE CHANNELS [ROUNDING]
 *     media_driver FILE distort KIND AMOUNT
 *
 * FILTER, FIT, ROUNDING and KIND are the values of their enums. */
#include <stdio.h>
#include <string.h>

#include "data/distort.h"
#include "media/decode.h"
#include "media/preprocess.h"

enum { MOST_NUMBERS = 7 };

static bool change(const image *img, const char *command, const double *n, image *out, vit22_error *err)
{
    if (strcmp(command, "resize") == 0)
        return image_resize(img, resize_span((int)n[3], (int)n[5], (int)n[1]),
                            resize_span((int)n[4], (int)n[6], (int)n[2]), (resize_filter)n[0], out, err);
    if (strcmp(command, "distort") == 0)
        return image_distort(img, (distortion)n[0], n[1], out, err);
    if (strcmp(command, "fit") != 0)
        return FAIL(err, VIT22_ERROR_USAGE, "unknown command %s", command);
    preprocess recipe = preprocess_default((int)n[2], (int)n[4]);
    recipe.filter = (resize_filter)n[0];
    recipe.fit = (fit_mode)n[1];
    recipe.resize = (int)n[3];
    recipe.rounding = (crop_rounding)n[5];
    return preprocess_check(&recipe, err) && preprocess_fit(&recipe, img, out, err);
}

int main(int argc, char **argv)
{
    double numbers[MOST_NUMBERS] = {0};
    if (argc < 2 || argc > 3 + MOST_NUMBERS)
        return 2;
    for (int i = 3; i < argc; i++)
        if (!text_to_real(argv[i], &numbers[i - 3]))
            return 2;
    vit22_error err;
    image img = {0}, changed = {0};
    const image *out = argc > 2 ? &changed : &img;
    bool ok = decode_file(argv[1], &img, &err) && (argc == 2 || change(&img, argv[2], numbers, &changed, &err));
    if (ok) {
        printf("P%d %d %d 255\n", out->channels == 1 ? 5 : 6, (int)out->width, (int)out->height);
        fwrite(out->pixels, 1, (size_t)image_bytes(out), stdout);
    } else {
        fprintf(stderr, "%s\n", err.message);
    }
    image_free(&img);
    image_free(&changed);
    return !ok;
}
