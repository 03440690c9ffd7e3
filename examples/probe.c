/* Fits a classifier on a frozen encoder, and then uses it: example_probe ENCODER PHOTOS OUTPUT IMAGE */
#include <stdio.h>

#include "vit22.h"

static vit22_status fit(const char *encoder_path, const char *photos, const char *output, vit22_error *err)
{
    vit22_model *encoder = NULL;
    vit22_probe_result result = {.size = sizeof result};
    if (!vit22_model_open(encoder_path, &encoder, err) &&
        !vit22_probe(encoder, photos, output, NULL, NULL, &result, err) && result.split)
        printf("%s accuracy %.3f\n", result.split, result.accuracy);
    vit22_model_close(encoder);
    return err->status;
}

static vit22_status classify(const char *model_path, const char *image, vit22_error *err)
{
    /* Pixels from memory, as a camera might give them: here a black frame, whose rows are padded. */
    static const uint8_t frame[48][64 * 3 + 16];
    vit22_pixels pixels = {sizeof pixels, &frame[0][0], 64, 48, sizeof frame[0], VIT22_LAYOUT_BGR};

    vit22_model *model = NULL;
    vit22_predictor *predictor = NULL;
    vit22_guess of_file, of_frame;
    if (!vit22_model_open(model_path, &model, err) && !vit22_predictor_new(model, NULL, &predictor, err) &&
        !vit22_predict_file(predictor, image, &of_file, 1, err) &&
        !vit22_predict_pixels(predictor, &pixels, &of_frame, 1, err))
        printf("file: %s %.3f\nframe: %s %.3f\n", of_file.label, of_file.probability, of_frame.label,
               of_frame.probability);
    vit22_predictor_free(predictor);
    vit22_model_close(model);
    return err->status;
}

int main(int argc, char **argv)
{
    if (argc != 5) {
        fputs("usage: example_probe ENCODER PHOTOS OUTPUT IMAGE\n", stderr);
        return 2;
    }
    vit22_error err;
    if (!fit(argv[1], argv[2], argv[3], &err) && !classify(argv[3], argv[4], &err))
        return 0;
    fprintf(stderr, "%s\n", err.message);
    return 1;
}
