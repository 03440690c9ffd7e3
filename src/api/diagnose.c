#include "train/diagnose.h"

#include <math.h>

#include "api/boundary.h"
#include "api/handles.h"
#include "api/table.h"

static void start_row(table_draft *draft, const diagnosis_row *row)
{
    api_table_row(draft);
    api_table_text(draft, "part", row->layer < 0 ? "pool" : "block");
    api_table_number(draft, "layer", row->layer < 0 ? NAN : (double)row->layer);
}

static bool tabulate_layers(const diagnosis *d, vit22_table **table, vit22_error *err)
{
    table_draft draft = {0};
    for (const diagnosis_row *row = d->rows; row < d->rows + d->row_count; row++) {
        start_row(&draft, row);
        api_table_number(&draft, "first_step", row->first_step > 0 ? (double)row->first_step : NAN);
        api_table_number(&draft, "logit", row->logit);
        api_table_number(&draft, "final_logit", row->final_logit);
        api_table_number(&draft, "entropy", row->entropy);
        api_table_number(&draft, "final_entropy", row->final_entropy);
        api_table_number(&draft, "qk_grad_norm", row->peak_qk_grad_norm);
        api_table_number(&draft, "final_qk_grad_norm", row->final_qk_grad_norm);
        api_table_text(&draft, "verdict", verdict_name(row->verdict));
    }
    return api_table_finish(&draft, table, err);
}

static bool tabulate_heads(const diagnosis *d, vit22_table **table, vit22_error *err)
{
    table_draft draft = {0};
    for (const diagnosis_row *row = d->rows; row < d->rows + d->row_count; row++) {
        start_row(&draft, row);
        api_table_number(&draft, "head", (double)row->head);
        api_table_number(&draft, "logit", row->logit);
        api_table_number(&draft, "entropy", row->entropy);
        api_table_text(&draft, "verdict", verdict_name(row->verdict));
    }
    return api_table_finish(&draft, table, err);
}

static void hand_over(const diagnosis *d, const char *split, vit22_diagnosis *result)
{
    api_copy(result, &(vit22_diagnosis){
                         .size = sizeof *result,
                         .verdict = verdict_name(d->verdict),
                         .cure = d->cure,
                         .symptom = d->first_symptom,
                         .step = d->first.step,
                         .layer = d->first.layer,
                         .head = d->first.head,
                         .largest_logit = d->largest_logit.logit,
                         .lowest_entropy = d->lowest_entropy.entropy,
                         .soft_capped = d->soft_capped,
                         .steps = d->steps,
                         .replayable = d->options_known,
                         .split = split,
                         .count = d->images,
                     });
}

vit22_status vit22_diagnose_run(const char *run, const vit22_observer *observer, vit22_diagnosis *result,
                                vit22_table **table, vit22_error *err)
{
    err = OR_SPARE(err);
    if (table)
        *table = NULL;
    if (!(NEED(run) && SIZED_IF_GIVEN(observer) && SIZED_IF_GIVEN(result)))
        return err->status;
    vit22_observer watcher = api_observer(observer);
    diagnosis d = {0};
    bool ok = diagnose_run(run, &watcher, &d, err) && tabulate_layers(&d, table, err);
    if (ok)
        hand_over(&d, NULL, result);
    diagnosis_free(&d);
    return api_status(ok, err);
}

vit22_status vit22_diagnose_model(const vit22_model *the_model, const char *data, const vit22_options *given_options,
                                  const vit22_observer *observer, vit22_diagnosis *result, vit22_table **table,
                                  vit22_error *err)
{
    err = OR_SPARE(err);
    if (table)
        *table = NULL;
    if (!(NEED(the_model) && NEED(data) && SIZED_IF_GIVEN(observer) && SIZED_IF_GIVEN(result)))
        return err->status;
    options o = api_options(given_options);
    vit22_observer watcher = api_observer(observer);
    if (options_frames(&o, &the_model->source->card) > 0 && !card_is_video(&the_model->source->card))
        return api_status(FAIL(err, VIT22_ERROR_USAGE,
                               "this model attends within frames alone, so diagnose it on images, with --frames 0"),
                          err);
    split_kind split;
    dataset *set = api_open_split(the_model, data, &o, &watcher, &split, err);
    diagnosis d = {0};
    bool ok = set && diagnose_model(the_model->loaded, api_predictor_options(&o), set, split, &watcher, &d, err) &&
              tabulate_heads(&d, table, err);
    if (ok)
        hand_over(&d, api_split_name(set, split), result);
    diagnosis_free(&d);
    dataset_close(set);
    return api_status(ok, err);
}
