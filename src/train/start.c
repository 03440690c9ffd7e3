#include "train/start.h"

#include <inttypes.h>
#include <string.h>

#include "base/machine.h"
#include "base/memory.h"
#include "base/observer.h"
#include "model/locate.h"
#include "train/replay.h"
#include "train/result.h"

enum { REPLAY_CHAIN_LIMIT = 64 };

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
    if (plan->start == START_BRANCH || plan->restarts_other)
        return FAIL_WITHIN(err, "cannot start from %s", plan->identity.options.job.from);
    return FAIL_WITHIN(err, "cannot resume %s", plan->folder.path);
}

const model_file *start_origin(const run_plan *plan)
{
    return plan->checkpoint ? plan->checkpoint->file : plan->model;
}

static bool changes_mesh(const run_plan *plan)
{
    options now = plan->identity.options;
    const char *earlier = plan->earlier.options.job.mesh;
    vit22_error told_later;
    if (!now.job.mesh[0])
        memcpy(now.job.mesh, earlier, sizeof now.job.mesh);
    return options_settle_mesh(&now, comm_size(plan->world), NULL, &told_later) && strcmp(now.job.mesh, earlier) != 0;
}

/* Another mesh changes the bits anyway, and what a rank holds, so it plans its memory afresh. */
static bool inherit_options(run_plan *plan, continuation how, vit22_error *err)
{
    options *o = &plan->identity.options, *earlier = &plan->earlier.options;
    if (changes_mesh(plan)) {
        earlier->recipe.micro_batch = size_min(o->recipe.micro_batch, earlier->recipe.batch);
        earlier->sources[option_find("micro-batch", err)] = SOURCE_DEFAULT;
        earlier->sources[option_find("recompute", err)] = SOURCE_DEFAULT;
    }
    return identity_inherit_options(o, &plan->earlier, how, err);
}

/* ---- --resume ---- */

/* Leaves the plan's checkpoint NULL if the folder has none. */
static bool open_last_checkpoint(run_plan *plan, const vit22_observer *observer, vit22_error *err)
{
    text_list paths = {0};
    bool ok = locate_checkpoints(plan->folder.path, &paths, err);
    if (ok && paths.count > 0) {
        plan->checkpoint = checkpoint_open_newest(&paths, plan->world, observer, err);
        ok = plan->checkpoint != NULL;
    }
    text_list_free(&paths);
    return ok;
}

static bool model_opens(const char *path, vit22_error *err)
{
    model_file *file = model_file_open(path, err);
    model_file_close(file);
    return file != NULL;
}

/* A result with no model is a divergence, or else the run was killed between writing the two and can go on. */
static bool find_ending(run_plan *plan, vit22_error *err)
{
    char *const *files = plan->folder.files;
    bool has_model = path_is_file(files[RUN_MODEL]);
    if (!has_model && !path_is_file(files[RUN_RESULT]))
        return true;
    if ((has_model && !model_opens(files[RUN_MODEL], err)) ||
        !result_read(files[RUN_RESULT], &plan->finished, &plan->earlier, err))
        return false;
    if (has_model || plan->finished.diverged)
        plan->start = START_FINISHED;
    return true;
}

/* Starting again overwrites the log, so it must be the same run that does. */
static bool inherit_from_first_attempt(run_plan *plan, vit22_error *err)
{
    const char *path = plan->folder.files[RUN_OPTIONS];
    if (!path_is_file(path))
        return plan->identity.options.job.force || run_folder_check_vacant(&plan->folder, err);
    if (!options_read(path, &plan->earlier.options, err) || !inherit_options(plan, CARRY_ON, err))
        return false;
    plan->promised_steps = plan->earlier.options.recipe.steps;
    return true;
}

static bool find_own_progress(run_plan *plan, const vit22_observer *observer, vit22_error *err)
{
    vit22_error fault;
    bool sound = find_ending(plan, &fault);
    if (plan->start == START_FINISHED)
        return true;
    bool mendable = !sound && (fault.status == VIT22_ERROR_DAMAGED || !path_is_file(plan->folder.files[RUN_RESULT]));
    if ((sound || mendable) && !open_last_checkpoint(plan, observer, err))
        return false;
    if (!plan->checkpoint)
        return sound ? inherit_from_first_attempt(plan, err) : FAIL(err, fault.status, "%s", fault.message);
    if (!sound)
        observe_warning(observer, "%s; finishing the run again from its last checkpoint", fault.message);
    plan->start = START_RESUME;
    return true;
}

/* ---- --from and -m ---- */

/* With no checkpoint to take, --from takes only the other run's options, and starts as that run did. */
static bool restart_other_run(run_plan *plan, const char *other, vit22_error *err)
{
    char *path = path_join(other, RUN_OPTIONS_NAME, err);
    bool ok = path && run_folder_check_spares(&plan->folder, path, err) &&
              (inherit_options(plan, BRANCH, err) || fail_to_continue(plan, err));
    mem_free(path);
    return ok;
}

/* A run that was itself a replay started where its own --from led. */
static bool open_branch(run_plan *plan, const vit22_observer *observer, vit22_error *err)
{
    char from[FIELD_TEXT_SIZE];
    memcpy(from, plan->identity.options.job.from, sizeof from);
    plan->start = START_BRANCH;
    for (int link = 0; from[0] != '\0'; link++) {
        if (link == REPLAY_CHAIN_LIMIT)
            return FAIL(err, VIT22_ERROR_CONFLICT, "%s is one of over %d runs that each start from the next", from,
                        link);
        if (!path_is_folder(from)) {
            plan->checkpoint = checkpoint_open(from, plan->world, err);
            return plan->checkpoint != NULL;
        }
        if (!replay_find(from, plan->world, observer, &plan->checkpoint, &plan->earlier, err))
            return false;
        if (plan->checkpoint)
            return true;
        if (!restart_other_run(plan, from, err))
            return false;
        memcpy(from, plan->earlier.options.job.from, sizeof from);
    }
    plan->start = START_FRESH;
    plan->restarts_other = true;
    return true;
}

static bool open_origin(run_plan *plan, const vit22_observer *observer, vit22_error *err)
{
    const job_options *job = &plan->identity.options.job;
    if (job->from[0] != '\0' && !open_branch(plan, observer, err))
        return false;
    if (!plan->checkpoint && job->model[0] != '\0') {
        plan->start = START_MODEL;
        import_wishes wishes = options_wishes(&plan->identity.options);
        if (job->frames > 0) /* the other options then describe the temporal transformer */
            wishes = (import_wishes){wishes.image_size, wishes.has_fit, wishes.fit};
        plan->model = import_model(job->model, wishes, observer, err);
        if (!plan->model)
            return false;
    }
    return !start_origin(plan) || run_folder_check_spares(&plan->folder, start_origin(plan)->path, err);
}

/* ---- Choosing and checking ---- */

bool start_choose(run_plan *plan, const vit22_observer *observer, vit22_error *err)
{
    options *o = &plan->identity.options;
    if (o->job.resume && plan->folder.exists && !find_own_progress(plan, observer, err))
        return fail_to_continue(plan, err);
    if (!o->job.resume && !o->job.force && !run_folder_check_vacant(&plan->folder, err))
        return false;
    if (plan->start == START_FRESH && !open_origin(plan, observer, err))
        return false;
    if (plan->checkpoint)
        plan->earlier = plan->checkpoint->identity;
    if (continues(plan) && !inherit_options(plan, continuation_of(plan), err))
        return fail_to_continue(plan, err);
    if (plan->world && o->sources[option_find("threads", err)] == SOURCE_CONFIG) /* perhaps of a whole host */
        o->job.threads = size_min(o->job.threads, machine_threads());
    o->job.threads = options_threads(o);
    /* A run that leaves its checkpoint's mesh has a warning of its own. */
    return options_settle_mesh(o, comm_size(plan->world), plan->checkpoint && changes_mesh(plan) ? NULL : observer,
                               err);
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

/* The rules for starting at a checkpoint hold at step 0 too. A run that never ended has no fingerprint of its data. */
static bool check_restart(const run_plan *plan, vit22_error *err)
{
    architecture arch = plan->earlier.options.shape;
    arch.classes = plan->card.arch.classes;
    arch.gelu = plan->card.arch.gelu;
    arch.norm_epsilon = plan->card.arch.norm_epsilon;
    arch.qk_norm = arch.qk_norm || plan->card.arch.qk_norm;
    return (plan->earlier.train.count == 0 || identity_check(&plan->identity, &plan->earlier, BRANCH, err)) &&
           options_adjust_architecture(&plan->identity.options, &arch, err);
}

bool start_check(const run_plan *plan, vit22_error *err)
{
    if (plan->promised_steps > 0 && !identity_check_length(&plan->identity.options.recipe, plan->promised_steps, err))
        return FAIL_WITHIN(err, "cannot resume %s", plan->folder.path);
    if (plan->restarts_other)
        return check_restart(plan, err) || fail_to_continue(plan, err);
    return !continues(plan) || check_continuation(plan, err) || fail_to_continue(plan, err);
}
