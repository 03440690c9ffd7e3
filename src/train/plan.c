#include "train/plan.h"

#include <string.h>

#include "base/machine.h"
#include "base/memory.h"
#include "base/observer.h"
#include "base/random.h"
#include "comm/agree.h"
#include "data/loader.h"
#include "data/mistakes.h"
#include "eval/clip_data.h"
#include "eval/seen.h"
#include "model/agree_on_model.h"
#include "train/fine_tuning.h"
#include "train/start.h"

/* ---- The model ---- */

/* Training goes on with a video model's own frames, but takes a probe that was fitted on clips as an image model. */
static bool settle_frames(run_plan *plan, vit22_error *err)
{
    options *o = &plan->identity.options;
    const model_file *origin = start_origin(plan);
    bool is_video = origin && card_is_video(&origin->card);
    if (is_video && o->job.frames <= 0)
        return options_set(o, "frames", text_of_real((double)origin->card.frames).text, err);
    plan->adds_temporal = o->job.frames > 0 && !is_video;
    if (o->job.frames <= 0)
        return o->job.views <= 1 || FAIL(err, VIT22_ERROR_USAGE, "--views is for clips, and needs --frames");
    return origin || plan->start == START_FINISHED ||
           FAIL(err, VIT22_ERROR_USAGE,
                "--frames needs -m MODEL, an image model that embeds the frames, such as hf:facebook/dinov2-small");
}

static dataset *open_clips(run_plan *plan, run_request request, vit22_error *err)
{
    const job_options *job = &plan->identity.options.job;
    predictor_options running = {(int)job->threads, .max_memory = job->max_memory, .frames = job->frames,
                                 .views = job->views};
    if (plan->identity.options.recipe.augment != AUGMENT_NONE) {
        error_set(err, VIT22_ERROR_USAGE,
                  "frames are embedded once, so --augment cannot change them; --views varies which are seen");
        return NULL;
    }
    if (plan->start == START_FINISHED && plan->finished.diverged) /* it has no model to embed with */
        return dataset_open_clips(request.data_path, (clip_embedder){0}, err);
    if (plan->start == START_FINISHED && !(plan->model = model_file_open(plan->folder.files[RUN_MODEL], err)))
        return NULL;
    clip_data_job clips = {start_origin(plan), NULL, running, job->cache_dir, request.observer};
    return clip_data_open(request.data_path, clips, err);
}

static bool open_data(run_plan *plan, run_request request, vit22_error *err)
{
    if (!settle_frames(plan, err))
        return false;
    if (plan->world && plan->identity.options.job.frames > 0)
        return FAIL(err, VIT22_ERROR_USAGE, "a video model trains in one process; start it without mpirun");
    if (request.data && plan->identity.options.job.frames > 0)
        return FAIL(err, VIT22_ERROR_USAGE, "a sweep over clips needs --frames in every run");
    plan->borrows_data = request.data != NULL;
    if (plan->identity.options.job.frames > 0)
        plan->data = open_clips(plan, request, err);
    else
        plan->data = request.data ? request.data : dataset_open(request.data_path, err);
    /* Whether it can be trained on is asked again, aloud, once its damaged files are out. */
    return plan->data && (plan->borrows_data || (dataset_warn_of_layout(plan->data, request.observer, err) &&
                                                 dataset_check_trainable(plan->data, NULL, err)));
}

/* A classifier is kept if it has the data's classes, in any order, and no others. */
static bool match_classes(run_plan *plan, vit22_error *err)
{
    const model_file *origin = start_origin(plan);
    size_t classes = plan->data->classes.count;
    plan->labels = mem_alloc(classes, sizeof *plan->labels, err);
    if (!plan->labels || (origin && !dataset_match_classes(plan->data, &origin->card.classes, plan->labels, err)))
        return false;
    plan->keeps_classifier = origin && !plan->adds_temporal && origin->card.classes.count == classes;
    for (size_t i = 0; i < classes; i++)
        plan->keeps_classifier = plan->keeps_classifier && plan->labels[i] >= 0;
    for (size_t i = 0; i < classes && !plan->keeps_classifier; i++)
        plan->labels[i] = (int64_t)i;
    return true;
}

static bool design_model(run_plan *plan, vit22_error *err)
{
    options *o = &plan->identity.options;
    const dataset *data = plan->data;
    const model_file *origin = start_origin(plan);
    if (!match_classes(plan, err))
        return false;
    model_card card = {.classes = plan->keeps_classifier ? origin->card.classes : data->classes, .temperature = 1};
    int64_t classes = (int64_t)card.classes.count;
    if (origin) {
        card.encoder = card_of_encoder(&origin->card).arch;
        card.frames = size_max(o->job.frames, 0);
        card.preprocess = origin->card.preprocess;
    }
    if (origin && plan->adds_temporal) {
        if (!options_temporal(o, &card.encoder, classes, &card.arch, err))
            return false;
    } else if (origin) {
        card.arch = origin->card.arch;
        card.arch.classes = o->shape.classes = classes;
        card.fitted = origin->card.fitted;
        if (o->job.from[0] != '\0' && options_given(o, "qk-norm") && o->shape.qk_norm)
            card.arch.qk_norm = true; /* a replay may add it, as a remedy */
        if (!options_adjust_architecture(o, &card.arch, err))
            return FAIL_WITHIN(err, "%s", origin->path);
    } else {
        shape_hints hints = {size_max(data->width, data->height), data->channels, classes};
        if (!options_architecture(o, hints, &card.arch, err))
            return false;
        card.preprocess = preprocess_default(card.arch.image_size, card.arch.channels);
    }
    if (origin && card.frames > 0 && options_given(o, "fit") && (fit_mode)o->job.fit != card.preprocess.fit)
        return FAIL(err, VIT22_ERROR_USAGE, "%s: its frames are embedded with --fit %s; leave it out", origin->path,
                    fit_mode_names[card.preprocess.fit]);
    if (options_given(o, "fit"))
        card.preprocess = preprocess_with_fit(card.preprocess, (fit_mode)o->job.fit);
    o->shape = card.arch;
    o->job.fit = (int)card.preprocess.fit;
    if (plan->adds_temporal)
        temporal_defaults(o);
    else if (plan->start == START_MODEL)
        fine_tuning_defaults(o, !plan->keeps_classifier);
    if (!preprocess_check(&card.preprocess, err) || !card_copy(&card, &plan->card, err))
        return false;
    sketches_forget(&plan->card.fitted, FITTED_TEMPERATURE);
    return true;
}

static bool fit_in_memory(run_plan *plan, vit22_error *err)
{
    options *o = &plan->identity.options;
    const dataset *data = plan->data;
    trainer_budget budget = {.threads = (int)o->job.threads, .max_memory = o->job.max_memory};
    int64_t per_sample = (int64_t)sizeof(data_sample) + data->width * data->height * data->channels +
                         clip_floats(data->clips.shape) * (int64_t)sizeof(float);
    for (int split = 0; split < SPLIT_COUNT; split++)
        budget.other = size_add(budget.other, size_mul(data->splits[split].count, per_sample));
    loader_options loading = {plan->card.preprocess, budget.threads, .augment = o->recipe.augment};
    budget.other = size_add(budget.other, loader_bytes(&loading));
    budget.other_per_image = evaluate_bytes(&plan->card.arch, 1);
    return backend_cpu_isa(NULL, err) && trainer_share_budget(plan->world, &budget, err) &&
           trainer_fit(&plan->card.arch, budget, &o->recipe, err);
}

/* ---- The data ---- */

static bool check_and_hold_out(run_plan *plan, const vit22_observer *observer, vit22_error *err)
{
    const options *o = &plan->identity.options;
    check_options check = {(int)o->job.threads, o->job.strict, observer, plan->world};
    if (!dataset_check(plan->data, SPLIT_TRAIN, check, err) || !dataset_check_trainable(plan->data, observer, err))
        return false;
    if (o->recipe.val_fraction > 0)
        return dataset_hold_out(plan->data, o->recipe.val_fraction, options_val_seed(o), err);
    return dataset_check(plan->data, plan->held_out, check, err);
}

static bool read_data(run_plan *plan, const vit22_observer *observer, vit22_error *err)
{
    options *o = &plan->identity.options;
    const dataset *data = plan->data;
    bool carve = o->recipe.val_fraction > 0, has_validation = data->splits[SPLIT_VALIDATION].count > 0;
    plan->held_out = carve || has_validation ? SPLIT_VALIDATION : SPLIT_TEST;
    if (!plan->borrows_data && !check_and_hold_out(plan, observer, err))
        return false;
    dataset_end_checks(plan->data);
    plan->identity.train = dataset_fingerprint(data, SPLIT_TRAIN);
    plan->identity.held_out = dataset_fingerprint(data, plan->held_out);
    recipe_resolve(&o->recipe, ceil_div(data->splits[SPLIT_TRAIN].count, o->recipe.batch));
    return true;
}

static bool warn_if_origin_saw_held_out(const run_plan *plan, const vit22_observer *observer, vit22_error *err)
{
    const data_split *split = &plan->data->splits[plan->held_out];
    if (plan->start != START_MODEL || split->count == 0)
        return true;
    sketch_overlap overlaps[FITTED_PARTS];
    if (!seen_measure(&plan->model->card, split->samples, split->count, overlaps, err))
        return false;
    if (overlaps[FITTED_WEIGHTS].notable)
        observe_warning(observer,
                        "%s was trained on %s of the held-out images, so the scores may flatter this run; "
                        "hold out images that it has not seen",
                        plan->model->path, seen_share_text(overlaps[FITTED_WEIGHTS]).text);
    return true;
}

static bool remember_data(run_plan *plan, vit22_error *err)
{
    const dataset *data = plan->data;
    return plan->start == START_FINISHED || plan->identity.options.recipe.steps == 0 ||
           seen_record(&plan->card, FITTED_WEIGHTS, data->splits[SPLIT_TRAIN].samples, data->splits[SPLIT_TRAIN].count,
                       err);
}

static bool check_decay(const recipe *r, vit22_error *err)
{
    bool head = r->weight_decay < 1;
    double decay = head ? r->head_weight_decay : r->weight_decay;
    return !r->independent_decay || decay < 1 ||
           FAIL(err, VIT22_ERROR_USAGE,
                "--%sweight-decay %s would wipe out the weights in one step: under --independent-decay on it must be "
                "below 1, and is usually 0.0001",
                head ? "head-" : "", text_of_real(decay).text);
}

static uint64_t hash_text(const char *text)
{
    return hash_bytes(0, text, strlen(text));
}

/* Each rank has made its own plan, from the files that it sees. */
static bool agree_on_plan(const run_plan *plan, vit22_error *err)
{
    const comm *world = plan->world;
    const data_fingerprint prints[] = {plan->identity.train, plan->identity.held_out};
    int64_t step = plan->checkpoint ? plan->checkpoint->state.step : 0;
    const char *isa = backend_cpu_isa(NULL, err);
    return !world || (isa && comm_agree_on(world, "where the run starts", (uint64_t)(step * 8 + plan->start), err) &&
                      agree_on_model(world, start_origin(plan), err) &&
                      comm_agree_on(world, "the data", hash_bytes(0, prints, sizeof prints), err) &&
                      comm_agree_on(world, "the kernel set, which VIT22_ISA can choose", hash_text(isa), err) &&
                      options_agree(&plan->identity.options, world, err));
}

static bool fill_plan(run_plan *plan, run_request request, vit22_error *err)
{
    plan->identity.options = *request.options;
    plan->world = request.world;
    if (!options_agree(request.options, plan->world, err) ||
        !comm_agree_on(plan->world, "the run's folder", hash_text(request.folder), err))
        return false;
    if (!request.data && !dataset_check_path(request.data_path, err))
        return false;
    if (!machine_allow_files(comm_size(plan->world), err)) /* for the final model, which is copied from the shards */
        return false;
    if (!run_folder_open(&plan->folder, request.folder, comm_rank(plan->world) == 0, err) ||
        !start_choose(plan, request.observer, err) || !check_decay(&plan->identity.options.recipe, err) ||
        !open_data(plan, request, err))
        return false;
    if (plan->start != START_FINISHED && (!design_model(plan, err) || !fit_in_memory(plan, err)))
        return false;
    return read_data(plan, request.observer, err) && start_check(plan, err) &&
           warn_if_origin_saw_held_out(plan, request.observer, err) && remember_data(plan, err) &&
           agree_on_plan(plan, err);
}

run_plan *plan_make(run_request request, vit22_error *err)
{
    run_plan *plan = mem_alloc(1, sizeof *plan, err);
    if (plan && fill_plan(plan, request, err))
        return plan;
    plan_free(plan);
    return NULL;
}

const model_file *plan_encoder(const run_plan *plan)
{
    return card_is_video(&plan->card) ? start_origin(plan) : NULL;
}

void plan_free(run_plan *plan)
{
    if (!plan)
        return;
    mem_free(plan->labels);
    card_free(&plan->card);
    if (!plan->borrows_data)
        dataset_close(plan->data);
    checkpoint_close(plan->checkpoint);
    model_file_close(plan->model);
    run_folder_close(&plan->folder);
    mem_free(plan);
}
