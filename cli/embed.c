#include "console.h"

static int run_embed(const invocation *call)
{
    (void)call;
    return console_failure(&(vit22_error){VIT22_ERROR_UNSUPPORTED, "this command is not written yet"});
}

const command embed_command = {
    .name = "embed",
    .bit = VIT22_EMBED,
    .usage = "-m MODEL INPUT... -o X.npy",
    .summary = "Write images' features",
    .example = "vit22 embed -m hf:facebook/dinov2-small photos/ -o features.npy",
    .operand = "INPUT",
    .output = "-o X.npy",
    .many_operands = true,
    .needs_model = true,
    .run = run_embed,
};
