#include "eval/calibrate.h"

#include <string.h>

#include "api/boundary.h"
#include "api/handles.h"
#include "base/memory.h"
#include "base/observer.h"
#include "base/path.h"
#include "data/mistakes.h"
#include "model/model_save.h"

/* Data in one piece may be a test split that was named directly. */
static bool warn_if_named_test(const dataset *data, const vit22_observer *observer, vit22_error *err)
{
    char *path = text_copy(data->path, err);
    if (!path)
        return false;
    for (size_t end = strlen(path); end > 1 && path[end - 1] == '/'; end--)
        path[end - 1] = '\0';
    if (splits_in_name(path_name(path)) == 1U << SPLIT_TEST)
        observe_warning(observer, "%s looks like a test split; once it has fitted the temperature, it is no fair test",
                        data->path);
    mem_free(path);
    return true;
}

static bool choose_split(const dataset *data, const vit22_observer *observer, split_kind *split, vit22_error *err)
{
    *split = data->unsplit ? SPLIT_TRAIN : SPLIT_VALIDATION;
    if (data->unsplit)
        return warn_if_named_test(data, observer, err);
    return data->splits[SPLIT_VALIDATION].count > 0 ||
           FAIL(err, VIT22_ERROR_USAGE,
                "%s has no validation split, and a temperature is never fitted on a training or test split; put "
                "a few hundred images that did not train the model in a split named val, give a folder of only "
                "those, or repeat the --val-fraction that training had; 'vit22 probe' calibrates as it fits",
                data->path);
}

/* With "val-fraction", the images are those that `train` holds out under the same options. */
static bool find_held_out(dataset *data, const options *o, const vit22_observer *observer, split_kind *split,
                          vit22_error *err)
{
    check_options check = {options_threads(o), o->job.strict, observer};
    if (o->recipe.val_fraction == 0)
        return choose_split(data, observer, split, err) && dataset_check(data, *split, check, err);
    *split = SPLIT_VALIDATION;
    return dataset_check(data, SPLIT_TRAIN, check, err) &&
           dataset_hold_out(data, o->recipe.val_fraction, options_val_seed(o), err);
}

static dataset *open_held_out(const vit22_model *m, const char *path, const options *o, const vit22_observer *observer,
                              split_kind *split, vit22_error *err)
{
    dataset *data = api_open_data(m, path, o, observer, err);
    if (data && dataset_warn_of_layout(data, observer, err) && find_held_out(data, o, observer, split, err))
        return data;
    dataset_close(data);
    return NULL;
}

static bool fit_and_save(const calibration_job *job, const model_file *source, const char *output,
                         vit22_calibrate_result *result, vit22_error *err)
{
    model_card card;
    temperature_fit fit;
    if (!card_copy(&source->card, &card, err))
        return false;
    model_changes changes = {&card, .precision = model_file_precision(source)};
    bool ok = calibrate(job, &card, &fit, err) && model_save_copy(source, changes, output, job->observer, err);
    if (ok)
        api_copy(result, &(vit22_calibrate_result){
                             .size = sizeof(vit22_calibrate_result),
                             .split = api_split_name(job->data, job->split),
                             .count = fit.count,
                             .skipped = job->data->skipped,
                             .temperature = fit.temperature,
                             .nll = fit.nll,
                             .uncalibrated_nll = fit.uncalibrated_nll,
                         });
    card_free(&card);
    return ok;
}

vit22_status vit22_calibrate(const vit22_model *the_model, const char *data, const char *output,
                             const vit22_options *given_options, const vit22_observer *observer,
                             vit22_calibrate_result *result, vit22_error *err)
{
    err = OR_SPARE(err);
    if (!(NEED(the_model) && NEED(data) && NEED(output) && SIZED_IF_GIVEN(observer) && SIZED_IF_GIVEN(result)))
        return err->status;
    options o = api_options(given_options);
    vit22_observer watcher = api_observer(observer);
    calibration_job job = {the_model->loaded, .max_memory = o.job.max_memory, .observer = &watcher};
    predictor *runs = NULL;
    dataset *set = NULL;
    bool ok = model_save_check(output, o.job.force, err) &&
              (runs = predictor_new(job.model, api_predictor_options(&o), err)) &&
              predictor_check_classifier(runs, err) &&
              (set = open_held_out(the_model, data, &o, &watcher, &job.split, err));
    if (ok) {
        job.with = predictor_evaluator(runs);
        job.data = set;
        ok = fit_and_save(&job, the_model->source, output, result, err);
    }
    dataset_close(set);
    predictor_free(runs);
    return api_status(ok, err);
}
