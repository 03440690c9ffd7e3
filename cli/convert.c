#include <sys/stat.h>

#include "console.h"
#include "results.h"

static vit22_status describe_file(const char *path, vit22_description *model, vit22_error *err)
{
    vit22_options *options = NULL;
    bool failed = vit22_options_new(&options, err) || vit22_options_set(options, "model", path, err) ||
                  vit22_describe(options, NULL, model, err);
    vit22_options_free(options);
    return failed ? err->status : VIT22_OK;
}

static int run_convert(const invocation *call)
{
    vit22_error err;
    vit22_description model = {.size = sizeof model};
    char dtype[VIT22_VALUE_SIZE];
    if (vit22_options_get(call->options, "dtype", dtype, sizeof dtype, &err) ||
        vit22_convert(call->output, call->options, &console_observer, &err) ||
        describe_file(call->output, &model, &err))
        return console_failure(&err);

    struct stat file;
    results out = results_begin(call->json);
    result_text(&out, "output", call->output);
    result_count(&out, "parameters", model.parameters);
    if (stat(call->output, &file) == 0)
        result_bytes(&out, "bytes", file.st_size);
    result_text(&out, "dtype", dtype);
    results_end(&out);
    return EXIT_DONE;
}

const command convert_command = {
    .name = "convert",
    .bit = VIT22_COMMAND_CONVERT,
    .usage = "(-m MODEL | --arch NAME) -o FILE",
    .summary = "Save a model as one file",
    .example = "vit22 convert -m hf:google/vit-base-patch16-224 --dtype bf16 -o vit.safetensors",
    .operand = NULL,
    .output = "-o FILE",
    .run = run_convert,
};
