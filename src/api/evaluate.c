#include <string.h>

#include "api/boundary.h"
#include "api/handles.h"
#include "data/mistakes.h"

static split_kind default_split(const dataset *data)
{
    if (data->splits[SPLIT_TEST].count)
        return SPLIT_TEST;
    return data->splits[SPLIT_VALIDATION].count ? SPLIT_VALIDATION : SPLIT_TRAIN;
}

const char *api_split_name(const dataset *data, split_kind split)
{
    return data->unsplit ? "all" : split_name(split);
}

static bool choose_split(const dataset *data, const char *name, split_kind *split, vit22_error *err)
{
    *split = default_split(data);
    if (!*name || strcmp(name, api_split_name(data, *split)) == 0)
        return true;
    if (!split_from_name(name, split))
        return FAIL(err, VIT22_ERROR_USAGE, "split must be train, validation or test, not '%s'", name);
    return data->splits[*split].count > 0 ||
           FAIL(err, VIT22_ERROR_USAGE, "%s has no %s split", data->path, split_name(*split));
}

dataset *api_open_split(const char *path, const options *o, const vit22_observer *observer, split_kind *split,
                        vit22_error *err)
{
    dataset *data = dataset_open(path, err);
    if (data && dataset_warn_of_layout(data, observer, err) && choose_split(data, o->job.split, split, err) &&
        dataset_check(data, *split, (check_options){options_threads(o), o->job.strict, observer}, err))
        return data;
    dataset_close(data);
    return NULL;
}

static vit22_eval_result summarise(const dataset *data, split_kind split, const evaluation *e)
{
    return (vit22_eval_result){
        .size = sizeof(vit22_eval_result),
        .split = api_split_name(data, split),
        .count = e->scores.count,
        .skipped = data->skipped + e->unknown_images,
        .accuracy = e->scores.accuracy,
        .balanced_accuracy = e->scores.balanced_accuracy,
        .nll = e->scores.nll,
        .ece = e->scores.ece,
        .brier = e->scores.brier,
    };
}

vit22_status vit22_evaluate(const vit22_model *the_model, const char *data, const vit22_options *given_options,
                            const vit22_observer *observer, vit22_eval_result *result, vit22_table **table,
                            vit22_error *err)
{
    (void)table;
    err = OR_SPARE(err);
    if (!(NEED(the_model) && NEED(data) && SIZED_IF_GIVEN(observer) && SIZED_IF_GIVEN(result)))
        return err->status;
    options o = api_options(given_options);
    vit22_observer watcher = api_observer(observer);
    predictor *runs = predictor_new(the_model->loaded, api_predictor_options(&o), err);
    split_kind split;
    dataset *set = runs ? api_open_split(data, &o, &watcher, &split, err) : NULL;
    evaluation e;
    bool ok = set && predictor_evaluate(runs, set, split, &watcher, &e, err);
    if (ok) {
        vit22_eval_result whole = summarise(set, split, &e);
        api_copy(result, &whole);
    }
    dataset_close(set);
    predictor_free(runs);
    return api_status(ok, err);
}
