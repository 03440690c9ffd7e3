#include "console.h"
#include "escape.h"
#include "inputs.h"
#include "results.h"

static void print_scores(results *out, const vit22_probe_result *result)
{
    result_text(out, "split", result->split);
    result_count(out, "count", result->count);
    result_accuracy(out, result->accuracy, result->accuracy_low, result->accuracy_high);
    result_share(out, "balanced_accuracy", result->balanced_accuracy);
    result_number(out, "nll", result->nll);
    result_number(out, "brier", result->brier);
    result_number(out, "ece", result->ece);
    result_text(out, "ece_bins", "15 of equal width");
    if (out->json) {
        result_count(out, "bins", 15);
        result_text(out, "binning", "width");
    }
}

static void print_result(const invocation *call, const vit22_probe_result *result)
{
    results out = results_begin(call->json);
    result_count(&out, "classes", result->classes);
    result_count(&out, "train_count", result->train_count);
    result_count(&out, "validation_count", result->validation_count);
    result_count(&out, "skipped", result->skipped);
    result_number(&out, "l2", result->l2);
    result_number(&out, "temperature", result->temperature);
    if (call->json || result->split)
        print_scores(&out, result);
    if (call->json) {
        result_text(&out, "output", call->output);
    } else {
        fputs("\nTo classify images:\n    vit22 predict -m ", stdout);
        write_shell_word(stdout, call->output);
        puts(" FILE_OR_FOLDER");
    }
    results_end(&out);
}

static int run_probe(const invocation *call)
{
    int status = check_output_is_new(call, call->output);
    if (status == EXIT_DONE)
        status = check_data_exists(call->operands[0]);
    if (status != EXIT_DONE)
        return status;
    vit22_error err;
    vit22_model *model = NULL;
    vit22_probe_result result = {.size = sizeof result};
    bool failed = vit22_model_open_with(call->model, call->options, &console_observer, &model, &err) ||
                  vit22_probe(model, call->operands[0], call->output, call->options, &console_observer, &result, &err);
    vit22_model_close(model);
    if (failed)
        return console_failure(&err);
    print_result(call, &result);
    return EXIT_DONE;
}

const command probe_command = {
    .name = "probe",
    .bit = VIT22_COMMAND_PROBE,
    .usage = "-m MODEL DATA -o FILE",
    .summary = "Fit a calibrated classifier on a frozen encoder",
    .example = "vit22 probe -m hf:facebook/dinov2-small photos/ -o pets.safetensors",
    .operand = "DATA",
    .output = "-o FILE",
    .needs_model = true,
    .run = run_probe,
};
