#include "console.h"

static int run_calibrate(const invocation *call)
{
    (void)call;
    return console_failure(&(vit22_error){VIT22_ERROR_UNSUPPORTED, "this command is not written yet"});
}

const command calibrate_command = {
    .name = "calibrate",
    .bit = VIT22_CALIBRATE,
    .usage = "-m MODEL DATA -o FILE",
    .summary = "Fit a model's temperature on held-out images",
    .example = "vit22 calibrate -m run held-out/ -o calibrated.safetensors",
    .operand = "DATA",
    .output = "-o FILE",
    .needs_model = true,
    .run = run_calibrate,
};
