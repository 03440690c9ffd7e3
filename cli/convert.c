#include "console.h"

static int run_convert(const invocation *call)
{
    (void)call;
    return console_failure(&(vit22_error){VIT22_ERROR_UNSUPPORTED, "this command is not written yet"});
}

const command convert_command = {
    .name = "convert",
    .bit = VIT22_CONVERT,
    .usage = "-m MODEL -o FILE",
    .summary = "Save a model as one file",
    .example = "vit22 convert -m hf:google/vit-base-patch16-224 --dtype bf16 -o vit.safetensors",
    .operand = NULL,
    .output = "-o FILE",
    .run = run_convert,
};
