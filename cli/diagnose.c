#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "console.h"
#include "explain.h"
#include "inputs.h"
#include "table.h"

static void result_place(results *out, const char *key, int64_t place, int64_t least)
{
    result_number(out, key, place >= least ? (double)place : NAN);
}

static void print_json(const vit22_diagnosis *d, const vit22_table *table, const char *replay)
{
    results out = results_begin(true);
    result_text(&out, "verdict", d->verdict);
    result_text(&out, "symptom", d->symptom);
    if (!d->split)
        result_place(&out, "step", d->step, 1);
    result_place(&out, "layer", d->layer, 0);
    result_place(&out, "head", d->head, 0);
    result_text(&out, "cure", d->cure);
    result_number(&out, "largest_logit", d->largest_logit);
    result_number(&out, "lowest_entropy", d->lowest_entropy);
    result_switch(&out, "soft_capped", d->soft_capped);
    if (d->split) {
        result_text(&out, "split", d->split);
        result_count(&out, "count", d->count);
    } else {
        result_count(&out, "steps", d->steps);
        result_text(&out, "replay", replay);
    }
    result_table(&out, d->split ? "heads" : "layers", table);
    results_end(&out);
}

static void print_plain(const vit22_diagnosis *d, const vit22_table *table, const char *replay)
{
    results out = results_begin(false);
    printf("Verdict: %s\n\n", d->verdict);
    if (d->split)
        explain_model(d);
    else
        explain_run(d, table);
    result_table(&out, NULL, table);
    if (d->cure)
        printf("\nCure%s: train with %s\n", d->split ? ", when training it again from the start" : "", d->cure);
    if (replay)
        printf("To replay the run from before step %lld with the cure, on the same DATA:\n\n    %s\n",
               (long long)d->step, replay);
    results_end(&out);
}

static vit22_status diagnose(const invocation *call, vit22_diagnosis *d, vit22_table **table, vit22_error *err)
{
    if (!call->model[0])
        return vit22_diagnose_run(call->operands[0], &console_observer, d, table, err);
    vit22_model *model = NULL;
    bool failed = vit22_model_open_with(call->model, call->options, &console_observer, &model, err) ||
                  vit22_diagnose_model(model, call->operands[0], call->options, &console_observer, d, table, err);
    vit22_model_close(model);
    return failed ? err->status : VIT22_OK;
}

static int run_diagnose(const invocation *call)
{
    if (!call->model[0] && call->describes_model) {
        console_error("diagnose takes options for a model or its data, such as --split, only with -m MODEL");
        return EXIT_USAGE;
    }
    if (call->model[0] && check_data_exists(call->operands[0]) != EXIT_DONE)
        return EXIT_FAILED;
    vit22_error err;
    vit22_diagnosis d = {.size = sizeof d};
    vit22_table *table = NULL;
    if (diagnose(call, &d, &table, &err))
        return console_failure(&err);
    char *replay = replay_command(&d, call->operands[0]);
    if (call->json)
        print_json(&d, table, replay);
    else
        print_plain(&d, table, replay);
    free(replay);
    vit22_table_free(table);
    return EXIT_DONE;
}

const command diagnose_command = {
    .name = "diagnose",
    .bit = VIT22_COMMAND_DIAGNOSE,
    .usage = "RUN | -m MODEL DATA",
    .summary = "Explain a run's stability, or measure a model's attention",
    .example = "vit22 diagnose run",
    .operand = "RUN, or DATA with -m",
    .run = run_diagnose,
};
