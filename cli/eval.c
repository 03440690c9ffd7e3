#include <inttypes.h>
#include <stdio.h>

#include "console.h"
#include "inputs.h"
#include "ranks.h"
#include "table.h"

enum { MOST_CLASSES_SHOWN = 20, WORST_CLASSES_SHOWN = 10 };

static void print_accuracy(results *out, const vit22_eval_result *result)
{
    result_accuracy(out, result->accuracy, result->accuracy_low, result->accuracy_high);
    result_share(out, "top5_accuracy", result->top5_accuracy);
    result_share(out, "balanced_accuracy", result->balanced_accuracy);
}

static void print_probabilities(results *out, const vit22_eval_result *result)
{
    char bins[64];
    snprintf(bins, sizeof bins, "%" PRId64 " of equal %s", result->bins, result->binning);
    result_number(out, "temperature", result->temperature);
    result_number(out, "nll", result->nll);
    result_number(out, "brier", result->brier);
    result_number(out, "ece", result->ece);
    if (out->json || result->temperature != 1) {
        result_number(out, "uncalibrated_nll", result->uncalibrated_nll);
        result_number(out, "uncalibrated_brier", result->uncalibrated_brier);
        result_number(out, "uncalibrated_ece", result->uncalibrated_ece);
    }
    result_text(out, "ece_bins", bins);
    if (out->json) {
        result_count(out, "bins", result->bins);
        result_text(out, "binning", result->binning);
        result_switch(out, "seen", result->seen);
    }
}

static void print_agreement(results *out, const vit22_eval_result *result)
{
    result_count(out, "compared", result->compared);
    result_share(out, "top_class_agreement", result->top_class_agreement);
    result_number(out, "mean_cosine", result->mean_cosine);
    result_number(out, "lowest_cosine", result->lowest_cosine);
}

/* The rows of lowest recall, lowest first. The table has at least that many. */
static void find_worst(const vit22_table *table, size_t worst[static WORST_CLASSES_SHOWN])
{
    for (size_t row = 0; row < vit22_table_rows(table); row++) {
        double recall = vit22_table_number(table, row, "recall");
        size_t place = row < WORST_CLASSES_SHOWN ? row : WORST_CLASSES_SHOWN;
        for (; place > 0 && vit22_table_number(table, worst[place - 1], "recall") > recall; place--)
            if (place < WORST_CLASSES_SHOWN)
                worst[place] = worst[place - 1];
        if (place < WORST_CLASSES_SHOWN)
            worst[place] = row;
    }
}

static void print_classes(results *out, const vit22_table *table)
{
    if (out->json || vit22_table_rows(table) <= MOST_CLASSES_SHOWN) {
        result_table(out, "per_class", table);
        return;
    }
    size_t worst[WORST_CLASSES_SHOWN] = {0};
    find_worst(table, worst);
    printf("\nThe %d of %zu classes with the lowest recall; --json lists them all:\n", WORST_CLASSES_SHOWN,
           vit22_table_rows(table));
    print_table_rows(table, worst, WORST_CLASSES_SHOWN);
}

static int check_paths(const invocation *call, char report[static VIT22_VALUE_SIZE])
{
    vit22_error err;
    if (vit22_options_get(call->options, "report", report, VIT22_VALUE_SIZE, &err))
        return console_failure(&err);
    int status = check_output_is_new(call, report);
    return status == EXIT_DONE ? check_data_exists(call->operands[0]) : status;
}

static int score(const invocation *call, vit22_eval_result *result, vit22_table **table)
{
    vit22_error err;
    vit22_model *model = NULL;
    int status = ranks_open_model(call, &model);
    if (status == EXIT_DONE &&
        vit22_evaluate(model, call->operands[0], call->options, &console_observer, result, table, &err))
        status = console_failure(&err);
    vit22_model_close(model);
    return status;
}

static int run_eval(const invocation *call)
{
    char report[VIT22_VALUE_SIZE];
    vit22_eval_result result = {.size = sizeof result};
    vit22_table *table = NULL;
    ranks_part();
    int status = ranks_meet(check_paths(call, report));
    if (status == EXIT_DONE)
        status = score(call, &result, &table);
    if (status != EXIT_DONE)
        return status;

    results out = results_begin(call->json);
    result_text(&out, "split", result.split);
    bool scored = result.count > 0 || call->json; /* JSON keeps its keys, with nulls */
    if (scored)
        result_count(&out, "count", result.count);
    result_count(&out, "skipped", result.skipped);
    if (scored) {
        result_text(&out, "precision", result.precision);
        print_accuracy(&out, &result);
        print_probabilities(&out, &result);
    }
    if (result.compared > 0)
        print_agreement(&out, &result);
    result_text(&out, "report", *report ? report : NULL);
    if (scored)
        print_classes(&out, table);
    results_end(&out);
    vit22_table_free(table);
    return EXIT_DONE;
}

const command eval_command = {
    .name = "eval",
    .bit = VIT22_COMMAND_EVAL,
    .usage = "-m MODEL DATA",
    .summary = "Score a model on labelled images",
    .example = "vit22 eval -m run more-photos/ --report scores.html",
    .operand = "DATA",
    .needs_model = true,
    .takes_ranks = true,
    .run = run_eval,
};
