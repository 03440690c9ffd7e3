#include "console.h"

static int run_probe(const invocation *call)
{
    (void)call;
    return console_failure(&(vit22_error){VIT22_ERROR_UNSUPPORTED, "this command is not written yet"});
}

const command probe_command = {
    .name = "probe",
    .bit = VIT22_PROBE,
    .usage = "-m MODEL DATA -o FILE",
    .summary = "Fit a calibrated classifier on a frozen encoder",
    .example = "vit22 probe -m hf:facebook/dinov2-small photos/ -o pets.safetensors",
    .operand = "DATA",
    .output = "-o FILE",
    .needs_model = true,
    .run = run_probe,
};
