/* Trains a model: example_train DATA RUN [OPTION VALUE]..., as in "example_train photos run arch micro epochs 5". */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "vit22.h"

static void show_progress(void *stream, const vit22_progress *progress)
{
    if (!isnan(progress->loss) && progress->done % 10 == 0)
        fprintf(stream, "step %" PRId64 " of %" PRId64 ": loss %.4f\n", progress->done, progress->total,
                progress->loss);
}

int main(int argc, char **argv)
{
    if (argc < 3 || argc % 2 == 0) {
        fputs("usage: example_train DATA RUN [OPTION VALUE]...\n", stderr);
        return 2;
    }

    vit22_error err;
    vit22_options *options = NULL;
    vit22_status status = vit22_options_new(&options, &err);
    for (int i = 3; i < argc && status == VIT22_OK; i += 2)
        status = vit22_options_set(options, argv[i], argv[i + 1], &err);

    vit22_observer observer = {.size = sizeof observer, .user = stderr, .progress = show_progress};
    vit22_train_result result = {.size = sizeof result};
    if (status == VIT22_OK)
        status = vit22_train(argv[1], argv[2], options, &observer, &result, &err);

    if (status != VIT22_OK)
        fprintf(stderr, "%s\n", err.message);
    else if (result.split)
        printf("%s accuracy %.3f\n", result.split, result.accuracy);
    vit22_options_free(options);
    return status != VIT22_OK;
}
