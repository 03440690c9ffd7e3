#include "arguments.h"
#include "console.h"
#include "results.h"

static int run_train(const invocation *call)
{
    vit22_error err;
    vit22_train_result result = {.size = sizeof result};
    if (vit22_train(call->operands[0], call->output, call->options, &console_observer, &result, &err))
        return console_resumable_failure(&err, arguments_switch(call, "force"));

    results out = results_begin(call->json);
    result_count(&out, "steps", result.steps);
    result_number(&out, "loss", result.loss);
    if (call->json || result.split) {
        result_text(&out, "split", result.split);
        result_count(&out, "count", result.count);
        result_share(&out, "accuracy", result.accuracy);
    }
    result_count(&out, "skipped", result.skipped);
    result_text(&out, "verdict", result.verdict);
    result_number(&out, "seconds", result.seconds);
    result_number(&out, "images_per_s", result.images_per_s);
    result_share(&out, "mfu", result.mfu);
    result_text(&out, "output", call->output);
    results_end(&out);
    return EXIT_DONE;
}

const command train_command = {
    .name = "train",
    .bit = VIT22_COMMAND_TRAIN,
    .usage = "DATA -o RUN",
    .summary = "Train or fine-tune a model on labelled images or clips",
    .example = "vit22 train photos/ -o run --arch micro --epochs 5",
    .operand = "DATA",
    .output = "-o RUN",
    .takes_ranks = true,
    .run = run_train,
};
