#include <math.h>
#include <stdio.h>

#include "arguments.h"
#include "console.h"
#include "table.h"

/* The profile's columns, in units that suit the eye. */
static const struct {
    const char *key;
    int width;
} text_columns[] = {{"operation", 20}, {"direction", 17}, {"shape", 18}};

static const struct {
    const char *key, *title;
    double factor;
    int decimals;
} number_columns[] = {{"calls", "calls", 1, 0},
                      {"seconds", "ms", 1e3, 2},
                      {"share", "% of step", 100, 1},
                      {"flops_per_s", "GFLOP/s", 1e-9, 1},
                      {"share_of_peak", "% of peak", 100, 1}};

enum { NUMBER_WIDTH = 11 };

static void print_operation(const vit22_table *profile, size_t row)
{
    for (size_t i = 0; i < COUNT_OF(text_columns); i++) {
        const char *text = vit22_table_text(profile, row, text_columns[i].key);
        printf("%-*s", text_columns[i].width, text ? text : "");
    }
    for (size_t i = 0; i < COUNT_OF(number_columns); i++) {
        double number = vit22_table_number(profile, row, number_columns[i].key);
        if (isnan(number))
            printf("%*s", NUMBER_WIDTH, "-");
        else
            printf("%*.*f", NUMBER_WIDTH, number_columns[i].decimals, number * number_columns[i].factor);
    }
    putchar('\n');
}

static void print_profile(const vit22_table *profile)
{
    putchar('\n');
    for (size_t i = 0; i < COUNT_OF(text_columns); i++)
        printf("%-*s", text_columns[i].width, text_columns[i].key);
    for (size_t i = 0; i < COUNT_OF(number_columns); i++)
        printf("%*s", NUMBER_WIDTH, number_columns[i].title);
    putchar('\n');
    for (size_t row = 0; row < vit22_table_rows(profile); row++)
        print_operation(profile, row);
}

static int run_bench(const invocation *call)
{
    vit22_error err;
    vit22_bench_result result = {.size = sizeof result};
    vit22_table *profile;
    if (vit22_bench(call->options, &console_observer, &result, &profile, &err))
        return console_failure(&err);

    results out = results_begin(call->json);
    result_text(&out, "work", arguments_switch(call, "infer") ? "inference" : "training");
    result_number(&out, "images_per_s", result.images_per_s);
    result_share(&out, "mfu", result.mfu);
    result_flops(&out, "peak_flops_per_s", result.peak_flops_per_s);
    result_count(&out, "parameters", result.parameters);
    result_count(&out, "batch", result.batch);
    result_count(&out, "micro_batch", result.micro_batch);
    result_switch(&out, "recompute", result.recompute);
    result_count(&out, "steps", result.steps);
    result_number(&out, "seconds", result.seconds);
    result_count(&out, "threads", result.threads);
    result_mesh(&out, result.data_ranks, result.model_ranks);
    if (!isnan(result.loss))
        result_number(&out, "loss", result.loss);
    result_bytes(&out, "peak_bytes", result.peak_bytes);
    result_text(&out, "precision", result.precision);
    result_text(&out, "isa", result.isa);
    if (profile && call->json)
        result_table(&out, "profile", profile);
    else if (profile)
        print_profile(profile);
    results_end(&out);
    vit22_table_free(profile);
    return EXIT_DONE;
}

const command bench_command = {
    .name = "bench",
    .bit = VIT22_COMMAND_BENCH,
    .usage = "--arch NAME | -m MODEL",
    .summary = "Time training or inference, beside the machine's measured peak",
    .example = "vit22 bench --arch tiny --profile",
    .takes_ranks = true,
    .run = run_bench,
};
