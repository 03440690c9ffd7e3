#include "train/plan.h"

#include <inttypes.h>

#include "base/memory.h"
#include "eval/evaluate.h"
#include "model/locate.h"
#include "train/replay.h"
#include "train/result.h"

static continuation continuation_of(const run_plan *plan)
{
    return plan->start == START_BRANCH ? BRANCH : CARRY_ON;
}

static bool continues(const run_plan *plan)
{
    return plan->start != START_FRESH && plan->start != START_MODEL;
}

/* Names what the new command was compared with. */
static bool fail_to_continue(const run_plan *plan, vit22_error *err)
{
    if (plan->start == START_BRANCH)
        return FAIL_WITHIN(err, "cannot start from %s", plan->identity.options.job.from);
    return FAIL_WITHIN(err, "cannot resume %s", plan->folder.path);
}

/* The file that the weights come from, or NULL. */
static const model_file *origin_of(const run_plan *plan)
{
    return plan->checkpoint ? plan->checkpoint->file : plan->model;
}

/* ---- Where the run starts ---- */

static bool find_finished_run(run_plan *plan, vit22_error *err)
{
    plan->start = START_FINISHED;
    model_file *final = model_file_open(plan->folder.files[RUN_MODEL], err);
    bool ok = final && result_read(plan->folder.files[RUN_RESULT], &plan->finished, &plan->earlier, err);
    model_file_close(final);
    return ok || fail_to_continue(plan, err);
}

/* A result with no model is a divergence, or else the run was killed between writing the two and can go on. */
static bool find_diverged_run(run_plan *plan, vit22_error *err)
{
    const char *path = plan->folder.files[RUN_RESULT];
    if (path_is_file(path) && !result_read(path, &plan->finished, &plan->earlier, err))
        return fail_to_continue(plan, err);
    plan->start = plan->finished.diverged ? START_FINISHED : START_FRESH;
    return true;
}

/* Leaves the plan's checkpoint NULL if the folder has none. */
static bool open_last_checkpoint(run_plan *plan, const vit22_observer *observer, vit22_error *err)
{
    text_list paths = {0};
    bool ok = locate_checkpoints(plan->folder.path, &paths, err);
    if (ok && paths.count > 0) {
        plan->checkpoint = checkpoint_open_newest(&paths, observer, err);
        ok = plan->checkpoint != NULL;
    }
    text_list_free(&paths);
    return ok;
}

static bool find_own_progress(run_plan *plan, const vit22_observer *observer, vit22_error *err)
{
    if (!plan->folder.lock)
        return true;
    if (path_is_file(plan->folder.files[RUN_MODEL]))
        return find_finished_run(plan, err);
    if (!find_diverged_run(plan, err))
        return false;
    if (plan->start == START_FINISHED)
        return true;
    if (!open_last_checkpoint(plan, observer, err))
        return fail_to_continue(plan, err);
    plan->start = plan->checkpoint ? START_RESUME : START_FRESH;
    return true;
}

/* With no checkpoint to take, --from takes only the other run's options, and starts as that run did. */
static bool restart_other_run(run_plan *plan, vit22_error *err)
{
    options *o = &plan->identity.options;
    char *path = path_join(o->job.from, RUN_OPTIONS_NAME, err);
    bool ok = path && run_folder_check_spares(&plan->folder, path, err) &&
              (identity_inherit_options(o, &plan->earlier, BRANCH, err) || fail_to_continue(plan, err));
    mem_free(path);
    plan->start = START_FRESH;
    return ok;
}

static bool open_branch(run_plan *plan, const vit22_observer *observer, vit22_error *err)
{
    const char *from = plan->identity.options.job.from;
    plan->start = START_BRANCH;
    if (!path_is_folder(from)) {
        plan->checkpoint = checkpoint_open(from, err);
        return plan->checkpoint != NULL;
    }
    return replay_find(from, observer, &plan->checkpoint, &plan->earlier.options, err) &&
           (plan->checkpoint || restart_other_run(plan, err));
}

static bool open_origin(run_plan *plan, const vit22_observer *observer, vit22_error *err)
{
    const job_options *job = &plan->identity.options.job;
    if (job->from[0] != '\0' && !open_branch(plan, observer, err))
        return false;
    if (!plan->checkpoint && job->model[0] != '\0') {
        plan->start = START_MODEL;
        plan->model = locate_model(job->model, observer, err);
        if (!plan->model)
            return false;
    }
    return !origin_of(plan) || run_folder_check_spares(&plan->folder, safetensors_path(origin_of(plan)->tensors), err);
}

static bool choose_start(run_plan *plan, const vit22_observer *observer, vit22_error *err)
{
    options *o = &plan->identity.options;
    if (o->job.resume && !find_own_progress(plan, observer, err))
        return false;
    if (!o->job.resume && !o->job.force && !run_folder_check_vacant(&plan->folder, err))
        return false;
    if (plan->start == START_FRESH && !open_origin(plan, observer, err))
        return false;
    if (plan->checkpoint)
        plan->earlier = plan->checkpoint->identity;
    if (continues(plan) && !identity_inherit_options(o, &plan->earlier, continuation_of(plan), err))
        return fail_to_continue(plan, err);
    o->job.threads = options_threads(o);
    return true;
}

/* ---- The model ---- */

static bool open_data(run_plan *plan, run_request request, vit22_error *err)
{
    const char *path = request.data_path;
    plan->borrows_data = request.data != NULL;
    plan->data = request.data ? request.data : dataset_open(path, err);
    if (!plan->data)
        return false;
    if (plan->data->splits[SPLIT_TRAIN].count == 0)
        return FAIL(err, VIT22_ERROR_DAMAGED, "%s: there is no training split", path);
    if (plan->data->classes.count < 2)
        return FAIL(err, VIT22_ERROR_DAMAGED, "%s: training needs at least two classes, and there is only '%s'", path,
                    plan->data->classes.items[0]);
    return true;
}

/* A classifier is kept if it has the data's classes, in any order, and no others. */
static bool match_classes(run_plan *plan, vit22_error *err)
{
    const model_file *origin = origin_of(plan);
    size_t classes = plan->data->classes.count;
    plan->labels = mem_alloc(classes, sizeof *plan->labels, err);
    if (!plan->labels || (origin && !dataset_match_classes(plan->data, &origin->card.classes, plan->labels, err)))
        return false;
    plan->keeps_classifier = origin && origin->card.classes.count == classes;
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
    const model_file *origin = origin_of(plan);
    if (!match_classes(plan, err))
        return false;
    model_card card = {.classes = plan->keeps_classifier ? origin->card.classes : data->classes, .temperature = 1};
    int64_t classes = (int64_t)card.classes.count;
    if (origin) {
        card.arch = origin->card.arch;
        card.arch.classes = o->shape.classes = classes;
        card.preprocess = origin->card.preprocess;
        if (o->job.from[0] != '\0' && options_given(o, "qk-norm") && o->shape.qk_norm)
            card.arch.qk_norm = true; /* a replay may add it, as a remedy */
        if (!options_adjust_architecture(o, &card.arch, err))
            return FAIL_WITHIN(err, "%s", safetensors_path(origin->tensors));
    } else {
        shape_hints hints = {size_max(data->width, data->height), data->channels, classes};
        if (!options_architecture(o, hints, &card.arch, err))
            return false;
        card.preprocess = preprocess_default(card.arch.image_size, card.arch.channels);
    }
    o->shape = card.arch;
    return preprocess_check(&card.preprocess, err) && card_copy(&card, &plan->card, err);
}

static bool fit_in_memory(run_plan *plan, vit22_error *err)
{
    options *o = &plan->identity.options;
    const dataset *data = plan->data;
    trainer_budget budget = {.threads = (int)o->job.threads, .max_memory = o->job.max_memory};
    int64_t per_sample = (int64_t)sizeof(data_sample) + data->width * data->height * data->channels;
    for (int split = 0; split < SPLIT_COUNT; split++)
        budget.other = size_add(budget.other, size_mul(data->splits[split].count, per_sample));
    budget.other_per_image = evaluate_bytes(&plan->card.arch, 1);
    return backend_cpu_isa(NULL, err) && trainer_fit(&plan->card.arch, budget, &o->recipe, err);
}

/* ---- The data ---- */

static bool check_and_hold_out(run_plan *plan, const vit22_observer *observer, vit22_error *err)
{
    const options *o = &plan->identity.options;
    check_options check = {(int)o->job.threads, o->job.strict, observer};
    if (!dataset_check(plan->data, SPLIT_TRAIN, check, err))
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
    plan->identity.train = dataset_fingerprint(data, SPLIT_TRAIN);
    plan->identity.held_out = dataset_fingerprint(data, plan->held_out);
    recipe_resolve(&o->recipe, ceil_div(data->splits[SPLIT_TRAIN].count, o->recipe.batch));
    return true;
}

static bool check_continuation(const run_plan *plan, vit22_error *err)
{
    int64_t steps = plan->identity.options.recipe.steps;
    if (!identity_check(&plan->identity, &plan->earlier, continuation_of(plan), err))
        return false;
    if (plan->checkpoint && plan->checkpoint->state.step > steps)
        return FAIL(err, VIT22_ERROR_USAGE, "it is at step %" PRId64 ", past the end of a run of %" PRId64 " steps",
                    plan->checkpoint->state.step, steps);
    return true;
}

static bool fill_plan(run_plan *plan, run_request request, vit22_error *err)
{
    plan->identity.options = *request.options;
    if (!run_folder_open(&plan->folder, request.folder, err) || !choose_start(plan, request.observer, err) ||
        !open_data(plan, request, err))
        return false;
    if (plan->start != START_FINISHED && (!design_model(plan, err) || !fit_in_memory(plan, err)))
        return false;
    if (!read_data(plan, request.observer, err))
        return false;
    return !continues(plan) || check_continuation(plan, err) || fail_to_continue(plan, err);
}

run_plan *plan_make(run_request request, vit22_error *err)
{
    run_plan *plan = mem_alloc(1, sizeof *plan, err);
    if (plan && fill_plan(plan, request, err))
        return plan;
    plan_free(plan);
    return NULL;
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
