#include "train/sweep.h"
#include "api/boundary.h"
#include "api/handles.h"
#include "api/table.h"

static void add_combination(table_draft *draft, const sweep_results *results, int64_t run)
{
    const grid *g = &results->grid;
    seed_summary s = sweep_summarise(results, run);
    api_table_row(draft);
    for (int axis = 0; axis < g->key_count; axis++)
        api_table_text(draft, sweep_column(g->axes[axis].key).text, grid_value(g, axis, run));
    api_table_number(draft, "runs", (double)s.ended);
    api_table_number(draft, "diverged", (double)s.diverged);
    api_table_number(draft, "loss", s.loss.mean);
    api_table_number(draft, "loss_sd", s.loss.spread);
    api_table_number(draft, "accuracy", s.accuracy.mean);
    api_table_number(draft, "accuracy_sd", s.accuracy.spread);
    api_table_number(draft, "logit", s.logit.mean);
    api_table_number(draft, "entropy", s.entropy.mean);
    api_table_number(draft, "images_per_s", s.images_per_s.mean);
    api_table_number(draft, "sensitivity", sweep_sensitivity(results, run));
    api_table_text(draft, "verdict", verdict_name(s.verdict));
}

static bool hand_over(const sweep_results *results, vit22_sweep_result *result, vit22_table **table, vit22_error *err)
{
    const grid *g = &results->grid;
    vit22_sweep_result whole = {.size = sizeof whole, .runs = g->runs, .count = results->held_out};
    table_draft draft = {0};
    for (int64_t run = 0; run < g->runs; run++)
        whole.diverged += results->runs[run].result.diverged;
    for (int64_t run = 0; run < g->runs; run += g->seeds)
        add_combination(&draft, results, run);
    api_copy(result, &whole);
    return api_table_finish(&draft, table, err);
}

vit22_status vit22_sweep(const char *data, const char *folder, const char *const *vary, size_t vary_count,
                         const vit22_options *given_options, const vit22_observer *observer, vit22_sweep_result *result,
                         vit22_table **table, vit22_error *err)
{
    err = OR_SPARE(err);
    if (table)
        *table = NULL;
    bool ok = NEED(data) && NEED(folder) && SIZED_IF_GIVEN(observer) && SIZED_IF_GIVEN(result);
    for (size_t i = 0; ok && i < vary_count; i++)
        ok = NEED(vary) && NEED(vary[i]);
    if (!ok)
        return err->status;
    options o = api_options(given_options);
    vit22_observer watcher = api_observer(observer);
    sweep_results results = {0};
    ok = sweep_train(&(sweep_request){&o, vary, vary_count, data, folder, &watcher}, &results, err) &&
         hand_over(&results, result, table, err);
    sweep_results_free(&results);
    return api_status(ok, err);
}
