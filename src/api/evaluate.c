#include <math.h>
#include <string.h>

#include "api/boundary.h"
#include "api/handles.h"
#include "api/table.h"
#include "api/together.h"
#include "base/observer.h"
#include "data/mistakes.h"
#include "eval/agreement.h"
#include "eval/clip_data.h"
#include "eval/seen.h"
#include "model/model_save.h"
#include "report/score_page.h"

static split_kind default_split(const dataset *data)
{
    if (data->splits[SPLIT_TEST].count)
        return SPLIT_TEST;
    return data->splits[SPLIT_VALIDATION].count ? SPLIT_VALIDATION : SPLIT_TRAIN;
}

const char *api_split_name(const dataset *data, split_kind split)
{
    return data->unsplit && split == SPLIT_TRAIN ? "all" : split_name(split);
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

dataset *api_open_data(const vit22_model *m, const char *path, const options *o, const vit22_observer *observer,
                       vit22_error *err)
{
    clip_data_job clips = {m->source, m->loaded, api_predictor_options(o), o->job.cache_dir, observer};
    return options_frames(o, &m->source->card) > 0 ? clip_data_open(path, clips, err) : dataset_open(path, err);
}

static dataset *open_split(const vit22_model *m, const char *path, const options *o, const vit22_observer *observer,
                           const comm *ranks, split_kind *split, vit22_error *err)
{
    dataset *data = api_open_data(m, path, o, observer, err);
    if (data && dataset_warn_of_layout(data, observer, err) && choose_split(data, o->job.split, split, err) &&
        dataset_check(data, *split, (check_options){options_threads(o), o->job.strict, observer, ranks}, err))
        return data;
    dataset_close(data);
    return NULL;
}

dataset *api_open_split(const vit22_model *m, const char *path, const options *o, const vit22_observer *observer,
                        split_kind *split, vit22_error *err)
{
    return open_split(m, path, o, observer, NULL, split, err);
}

/* ---- Scoring ---- */

typedef struct {
    const vit22_model *model;
    const vit22_observer *observer;
    const comm *ranks;
    predictor *runs;
    comparison *other; /* with "agreement" */
    evaluator with;
    bool unscored; /* it is only compared */
    dataset *data;
    split_kind split;
    seen_warning seen;
    full_evaluation full;
    confusion_table confusions;
} scoring;

static bool warn_if_seen(scoring *s, vit22_error *err)
{
    const data_split *split = &s->data->splits[s->split];
    sketch_overlap overlaps[FITTED_PARTS];
    if (!seen_measure(&s->model->loaded->card, split->samples, split->count, overlaps, err))
        return false;
    s->seen = seen_explain(overlaps);
    if (*s->seen.text)
        observe_warning(s->observer, "%s: %s", s->data->path, s->seen.text);
    else if (overlaps[FITTED_WEIGHTS].share > 0)
        observe_note(s->observer, "%s: %s of these images are copies of training images", s->data->path,
                     seen_share_text(overlaps[FITTED_WEIGHTS]).text);
    return true;
}

/* The data's own check compares the options that concern it. */
static bool agree_on_job(const scoring *s, const options *o, vit22_error *err)
{
    static const char *const names[] = {"split", "bins", "binning", "report", "agreement", NULL};
    if (!api_agree_on_options(s->ranks, o, names, err))
        return false;
    if (s->ranks && o->job.agreement)
        return FAIL(err, VIT22_ERROR_USAGE, "--agreement is measured in one process; start it without mpirun");
    return api_agree_on_model(s->ranks, s->model, err);
}

static bool start(scoring *s, const options *o, vit22_error *err)
{
    const vit22_model *m = s->model;
    predictor_options asked = api_predictor_options(o);
    if (!(s->runs = predictor_new(m->loaded, o->job.agreement ? comparison_options(m->loaded, asked) : asked, err)))
        return false;
    s->with = *predictor_evaluator(s->runs);
    s->with.ranks = s->ranks;
    /* A report is of scores. */
    if ((!o->job.agreement || *o->job.report) && !predictor_check_classifier(s->runs, err))
        return false;
    if (!o->job.agreement)
        return true;
    if (options_frames(o, &m->source->card) > 0)
        return FAIL(err, VIT22_ERROR_USAGE,
                    "--agreement is measured on images; give it the image model and some frames");
    if (model_file_precision(m->source) == PRECISION_INT8)
        observe_warning(s->observer,
                        "%s is stored in int8, so both precisions have its rounded weights; to measure what int8 "
                        "loses, use the float model that it came from",
                        m->source->path);
    s->other = comparison_start(m->loaded, m->source, &s->with, o->job.max_memory, err);
    return s->other != NULL;
}

/* Agreement needs no labels, so it goes on where scoring would stop for want of a class in common. */
static bool find_if_unscored(scoring *s, const options *o, vit22_error *err)
{
    const text_list *classes = &s->model->loaded->card.classes;
    if (!o->job.agreement || *o->job.report)
        return true;
    matching match = {0};
    s->unscored = classes->count == 0 || !matching_make(classes, s->data, s->split, NULL, &match, err);
    matching_free(&match);
    if (s->unscored && classes->count > 0 && err->status != VIT22_ERROR_CONFLICT)
        return false;
    if (s->unscored)
        observe_note(s->observer, "%s: the model has none of these classes, so it is not scored", s->data->path);
    return true;
}

static bool score(scoring *s, const char *data, const options *o, vit22_error *err)
{
    const model *m = s->model->loaded;
    binning bins = {o->job.bins, (binning_kind)o->job.binning};
    if (!start(s, o, err) || !(s->data = open_split(s->model, data, o, s->observer, s->ranks, &s->split, err)) ||
        !find_if_unscored(s, o, err))
        return false;
    if (s->unscored)
        return evaluate_batches(&s->with, s->data, s->split, s->observer, (batch_visitor){0}, err);
    return evaluate_in_full(&s->with, s->data, s->split, bins, s->observer, &s->full, err) && warn_if_seen(s, err) &&
           confusion_table_make(tally_answers(s->full.tally), s->full.summary.scores.count, m->card.arch.classes,
                                &s->confusions, err);
}

static bool write_report(const scoring *s, const char *path, vit22_error *err)
{
    const model_card *card = &s->model->loaded->card;
    findings found;
    score_page page = {
        .model = s->model->source->path,
        .data = s->data->path,
        .split = api_split_name(s->data, s->split),
        .names = &card->classes,
        .temperature = card->temperature,
        .binning = binning_name(s->full.bins),
        .seen = *s->seen.text ? s->seen.text : NULL,
        .damaged = s->data->skipped,
        .summary = &s->full.summary,
        .confusions = &s->confusions,
        .found = &found,
    };
    bool ok = findings_gather(&s->full, s->data, s->observer, &found, err) && score_page_save(&page, path, err);
    findings_free(&found);
    return ok;
}

static bool tabulate(const scoring *s, vit22_table **table, vit22_error *err)
{
    char *const *names = s->model->loaded->card.classes.items;
    table_draft draft = {0};
    for (int64_t i = 0; i < s->confusions.class_count; i++) {
        const class_result *c = &s->confusions.classes[i];
        api_table_row(&draft);
        api_table_number(&draft, "index", (double)c->index);
        api_table_text(&draft, "class", names[c->index]);
        api_table_number(&draft, "count", (double)c->count);
        api_table_number(&draft, "recall", c->recall);
        api_table_number(&draft, "precision", c->precision);
        api_table_number(&draft, "f1", c->f1);
        api_table_text(&draft, "taken_for", c->most_common.count > 0 ? names[c->most_common.guess] : NULL);
        api_table_number(&draft, "times", c->most_common.count > 0 ? (double)c->most_common.count : NAN);
    }
    return api_table_finish(&draft, table, err);
}

static vit22_eval_result summarise(const scoring *s)
{
    static const scores none = {.accuracy = NAN,
                                .accuracy_low = NAN,
                                .accuracy_high = NAN,
                                .top5_accuracy = NAN,
                                .balanced_accuracy = NAN,
                                .nll = NAN,
                                .ece = NAN,
                                .brier = NAN,
                                .uncalibrated = {NAN, NAN, NAN}};
    const scores *total = s->unscored ? &none : &s->full.summary.scores;
    agreement agreed = s->other ? comparison_result(s->other) : (agreement){0, NAN, NAN, NAN};
    return (vit22_eval_result){
        .size = sizeof(vit22_eval_result),
        .split = api_split_name(s->data, s->split),
        .count = total->count,
        .skipped = s->data->skipped + s->full.summary.unknown_images,
        .accuracy = total->accuracy,
        .accuracy_low = total->accuracy_low,
        .accuracy_high = total->accuracy_high,
        .top5_accuracy = total->top5_accuracy,
        .balanced_accuracy = total->balanced_accuracy,
        .temperature = s->model->loaded->card.temperature,
        .nll = total->nll,
        .ece = total->ece,
        .brier = total->brier,
        .uncalibrated_nll = total->uncalibrated.nll,
        .uncalibrated_ece = total->uncalibrated.ece,
        .uncalibrated_brier = total->uncalibrated.brier,
        .bins = binning_count(s->full.bins),
        .binning = binning_name(s->full.bins),
        .seen = *s->seen.text != '\0',
        .precision = precision_names[s->model->loaded->net->precision],
        .compared = agreed.count,
        .top_class_agreement = agreed.same_top_class,
        .mean_cosine = agreed.mean_cosine,
        .lowest_cosine = agreed.lowest_cosine,
    };
}

vit22_status vit22_evaluate(const vit22_model *the_model, const char *data, const vit22_options *given_options,
                            const vit22_observer *observer, vit22_eval_result *result, vit22_table **table,
                            vit22_error *err)
{
    err = OR_SPARE(err);
    if (table)
        *table = NULL;
    const comm *world = comm_world();
    if (!(NEED(the_model) && NEED(data) && SIZED_IF_GIVEN(observer) && SIZED_IF_GIVEN(result)))
        return api_status(comm_conclude(world, false, err), err);
    options o = api_options(given_options);
    vit22_observer watcher = api_observer(observer);
    const char *report = comm_rank(world) == 0 ? o.job.report : "";
    scoring s = {the_model, &watcher, world};
    bool ok = (!*report || model_save_check(report, o.job.force, err)) && agree_on_job(&s, &o, err) &&
              score(&s, data, &o, err) && (!table || tabulate(&s, table, err)) &&
              comm_agree(world, "the scores", true, err) && (!*report || write_report(&s, report, err));
    ok = comm_conclude(world, ok, err) && ok;
    if (ok) {
        vit22_eval_result whole = summarise(&s);
        api_copy(result, &whole);
    } else if (table) {
        vit22_table_free(*table);
        *table = NULL;
    }
    confusion_table_free(&s.confusions);
    full_evaluation_free(&s.full);
    dataset_close(s.data);
    comparison_free(s.other);
    predictor_free(s.runs);
    return api_status(ok, err);
}
