#include "console.h"
#include "inputs.h"
#include "results.h"

static int run_calibrate(const invocation *call)
{
    int status = check_output_is_new(call, call->output);
    if (status == EXIT_DONE)
        status = check_data_exists(call->operands[0]);
    if (status != EXIT_DONE)
        return status;
    vit22_error err;
    vit22_model *model = NULL;
    vit22_calibrate_result result = {.size = sizeof result};
    bool failed =
        vit22_model_open_with(call->model, call->options, &console_observer, &model, &err) ||
        vit22_calibrate(model, call->operands[0], call->output, call->options, &console_observer, &result, &err);
    vit22_model_close(model);
    if (failed)
        return console_failure(&err);

    results out = results_begin(call->json);
    result_text(&out, "split", result.split);
    result_count(&out, "count", result.count);
    result_count(&out, "skipped", result.skipped);
    result_number(&out, "temperature", result.temperature);
    result_number(&out, "nll", result.nll);
    result_number(&out, "uncalibrated_nll", result.uncalibrated_nll);
    result_text(&out, "output", call->output);
    results_end(&out);
    return EXIT_DONE;
}

const command calibrate_command = {
    .name = "calibrate",
    .bit = VIT22_COMMAND_CALIBRATE,
    .usage = "-m MODEL DATA -o FILE",
    .summary = "Fit a model's temperature on held-out images",
    .example = "vit22 calibrate -m run held-out/ -o calibrated.safetensors",
    .operand = "DATA",
    .output = "-o FILE",
    .needs_model = true,
    .run = run_calibrate,
};
