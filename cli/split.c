#include "console.h"
#include "results.h"

static int run_split(const invocation *call)
{
    vit22_error err;
    vit22_split_result result = {.size = sizeof result};
    if (vit22_split(call->operands[0], call->output, call->options, &console_observer, &result, &err))
        return console_failure(&err);

    results out = results_begin(call->json);
    result_count(&out, "train_count", result.train_count);
    result_count(&out, "validation_count", result.validation_count);
    result_count(&out, "test_count", result.test_count);
    result_count(&out, "skipped", result.skipped);
    result_count(&out, "duplicates", result.duplicates);
    result_count(&out, "groups", result.groups);
    result_text(&out, "output", call->output);
    results_end(&out);
    return EXIT_DONE;
}

const command split_command = {
    .name = "split",
    .bit = VIT22_COMMAND_SPLIT,
    .usage = "DATA -o FILE.csv",
    .summary = "Write a stratified split that keeps duplicates and groups together",
    .example = "vit22 split photos/ -o photos.csv --group 'patient[0-9]+'",
    .operand = "DATA",
    .output = "-o FILE.csv",
    .run = run_split,
};
