#include "arguments.h"
#include "console.h"
#include "results.h"

static int run_bench(const invocation *call)
{
    vit22_error err;
    vit22_bench_result result = {.size = sizeof result};
    if (vit22_bench(call->options, &console_observer, &result, NULL, &err))
        return console_failure(&err);

    results out = results_begin(call->json);
    result_text(&out, "work", arguments_switch(call, "infer") ? "inference" : "training");
    result_number(&out, "images_per_s", result.images_per_s);
    result_share(&out, "mfu", result.mfu);
    result_flops(&out, "peak_flops_per_s", result.peak_flops_per_s);
    result_count(&out, "parameters", result.parameters);
    result_count(&out, "batch", result.batch);
    result_count(&out, "micro_batch", result.micro_batch);
    result_count(&out, "steps", result.steps);
    result_number(&out, "seconds", result.seconds);
    result_count(&out, "threads", result.threads);
    result_text(&out, "isa", result.isa);
    results_end(&out);
    return EXIT_DONE;
}

const command bench_command = {
    .name = "bench",
    .bit = VIT22_BENCH,
    .usage = "--arch NAME",
    .summary = "Time training or inference, beside the machine's measured peak",
    .example = "vit22 bench --arch tiny",
    .run = run_bench,
};
