/* Classifies image files: example_predict MODEL IMAGE... */
#include <stdio.h>

#include "vit22.h"

int main(int argc, char **argv)
{
    if (argc < 3) {
        fputs("usage: example_predict MODEL IMAGE...\n", stderr);
        return 2;
    }

    vit22_error err;
    vit22_model *model = NULL;
    vit22_predictor *predictor = NULL;
    int failed = vit22_model_open(argv[1], &model, &err) || vit22_predictor_new(model, NULL, &predictor, &err);
    for (int i = 2; i < argc && !failed; i++) {
        vit22_guess best;
        failed = vit22_predict_file(predictor, argv[i], &best, 1, &err) != VIT22_OK;
        if (!failed)
            printf("%s %.3f\n", best.label, best.probability);
    }
    if (failed)
        fprintf(stderr, "%s\n", err.message);

    vit22_predictor_free(predictor);
    vit22_model_close(model);
    return failed;
}
