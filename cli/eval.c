#include "console.h"
#include "results.h"

static int run_eval(const invocation *call)
{
    vit22_error err;
    vit22_model *model = NULL;
    vit22_eval_result result = {.size = sizeof result};
    bool failed = vit22_model_open_with(call->model, call->options, &console_observer, &model, &err) ||
                  vit22_evaluate(model, call->operands[0], call->options, &console_observer, &result, NULL, &err);
    vit22_model_close(model);
    if (failed)
        return console_failure(&err);

    results out = results_begin(call->json);
    result_text(&out, "split", result.split);
    result_count(&out, "count", result.count);
    result_count(&out, "skipped", result.skipped);
    result_share(&out, "accuracy", result.accuracy);
    result_share(&out, "balanced_accuracy", result.balanced_accuracy);
    result_number(&out, "nll", result.nll);
    result_number(&out, "brier", result.brier);
    result_number(&out, "ece", result.ece);
    result_text(&out, "ece_bins", "15 of equal width");
    results_end(&out);
    return EXIT_DONE;
}

const command eval_command = {
    .name = "eval",
    .bit = VIT22_EVAL,
    .usage = "-m MODEL DATA",
    .summary = "Score a model on labelled images",
    .example = "vit22 eval -m run photos/",
    .operand = "DATA",
    .needs_model = true,
    .run = run_eval,
};
