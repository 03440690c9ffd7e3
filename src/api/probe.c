#include "eval/probe/probe.h"

#include "api/boundary.h"
#include "api/handles.h"

static vit22_probe_result summarise(const probe_outcome *outcome)
{
    const scores *s = &outcome->reported;
    const char *split = outcome->reported_split == SPLIT_TRAIN ? "held-out" : split_name(outcome->reported_split);
    return (vit22_probe_result){
        .size = sizeof(vit22_probe_result),
        .classes = outcome->classes,
        .train_count = outcome->fitted,
        .validation_count = outcome->tuning,
        .skipped = outcome->skipped,
        .l2 = outcome->l2,
        .temperature = outcome->temperature,
        .split = s->count > 0 ? split : NULL,
        .count = s->count,
        .accuracy = s->accuracy,
        .accuracy_low = s->accuracy_low,
        .accuracy_high = s->accuracy_high,
        .balanced_accuracy = s->balanced_accuracy,
        .nll = s->nll,
        .ece = s->ece,
        .brier = s->brier,
    };
}

vit22_status vit22_probe(const vit22_model *the_model, const char *data, const char *output,
                         const vit22_options *given_options, const vit22_observer *observer, vit22_probe_result *result,
                         vit22_error *err)
{
    err = OR_SPARE(err);
    if (!(NEED(the_model) && NEED(data) && NEED(output) && SIZED_IF_GIVEN(observer) && SIZED_IF_GIVEN(result)))
        return err->status;
    options o = api_options(given_options);
    vit22_observer watcher = api_observer(observer);
    probe_options asked = {
        .running = api_predictor_options(&o),
        .shots = o.job.shots,
        .l2 = o.job.l2,
        .seed = (uint64_t)o.recipe.seed,
        .balance = o.job.balance,
        .strict = o.job.strict,
        .force = o.job.force,
        .cache_dir = o.job.cache_dir,
        .observer = &watcher,
    };
    asked.running.frames = options_frames(&o, &the_model->source->card);
    probe_outcome outcome;
    bool ok = probe_run(the_model->loaded, the_model->source, data, output, asked, &outcome, err);
    if (ok) {
        vit22_probe_result whole = summarise(&outcome);
        api_copy(result, &whole);
    }
    return api_status(ok, err);
}
