/* The step loop. */
#include "train/run.h"

#include <inttypes.h>
#include <math.h>

#include "base/machine.h"
#include "base/memory.h"
#include "base/observer.h"
#include "comm/agree.h"
#include "model/locate.h"
#include "model/model_save.h"
#include "train/journal.h"
#include "train/result.h"

enum { NON_FINITE_LIMIT = 10 };

static remedies remedies_in_use(const runner *run)
{
    return remedies_of(&run->plan->card.arch, &run->trainer->recipe);
}

/* ---- Checkpoints ---- */

static bool save_checkpoint(runner *run, vit22_error *err)
{
    if (run->saved)
        return true;
    const run_plan *plan = run->plan;
    char *path = locate_checkpoint(plan->folder.path, run->state.step, err);
    checkpoint_contents contents = {&plan->card, run->trainer, &plan->identity, &run->state, plan_encoder(plan)};
    if (!path || (run->log && !file_log_sync(run->log, err)) || !checkpoint_save(path, contents, err)) {
        mem_free(path);
        return false;
    }
    mem_free(run->checkpoint_path);
    run->checkpoint_path = path;
    run->saved = true;
    run->saved_at = machine_seconds();
    return !runner_leads(run) ||
           checkpoint_prune(plan->folder.path, &run->state, runner_options(run)->job.keep_checkpoints, err);
}

/* Weights that have stopped giving finite results must not push good checkpoints out. */
static bool checkpoint_due(const runner *run)
{
    interval every = options_checkpoint_interval(runner_options(run));
    bool timed_out = every.seconds > 0 && machine_seconds() - run->saved_at >= every.seconds;
    timed_out = comm_max(run->plan->world, timed_out) > 0;
    return run->non_finite_run == 0 && (timed_out || runner_at_multiple(run, every.steps));
}

/* ---- The loop ---- */

/* Shows the step to the rules. No step follows the last to show what its update did, so its weights are tried, and it
 * is false if they cannot be used. */
static bool examine_step(runner *run, int64_t batch)
{
    run_state *state = &run->state;
    if (state->step == 1 && runner_options(run)->job.model[0] != '\0' && !run->plan->adds_temporal)
        stability_set_baseline(&state->watch, run->trainer->monitor);
    stability_look_at_monitor(&state->watch, state->step, run->trainer->monitor, &run->plan->card.arch);
    if (!run->report.applied)
        stability_note_non_finite(&state->watch, state->step);
    if (!runner_at_end(run) || run->report.overflowed)
        return true;
    stability_watch after = state->watch;
    bool usable = trainer_try_weights(run->trainer, batch);
    stability_look_at_monitor(&after, state->step, run->trainer->monitor, &run->plan->card.arch);
    stability_adopt(&state->watch, after.first);
    return usable;
}

static bool watch_step(runner *run, int64_t batch, vit22_error *err)
{
    const step_report *report = &run->report;
    const run_state *state = &run->state;
    run->non_finite_run = report->applied ? 0 : run->non_finite_run + 1;
    bool usable = examine_step(run, batch);
    bool warned = stability_warn(&state->watch, state->step, report->applied ? NULL : report->trouble.text,
                                 remedies_in_use(run), run->observer);
    observe_progress(run->observer, (vit22_progress){.stage = "training",
                                                     state->step,
                                                     run->trainer->recipe.steps,
                                                     state_recent_loss(state),
                                                     pace_images_per_s(run->total)});
    if (run->non_finite_run == NON_FINITE_LIMIT)
        return FAIL(err, VIT22_ERROR_DIVERGED, "%d steps in a row were non-finite, the last in %s", NON_FINITE_LIMIT,
                    report->trouble.text);
    if (report->overflowed)
        return FAIL(err, VIT22_ERROR_DIVERGED, "its update overflowed in %s", report->overflowed->name);
    if (!usable)
        return FAIL(err, VIT22_ERROR_DIVERGED, "the final weights give values that are not finite");
    return journal_step(run, warned || !report->applied, err);
}

static bool take_step(runner *run, vit22_error *err)
{
    batch_source batch = runner_batch(run);
    step_report report;
    double start = machine_seconds();
    if (!trainer_step(run->trainer, run->state.step + 1, batch, run->observer, &report, err))
        return false;
    pace took = {batch.images, machine_seconds() - start};
    run->total = pace_add(run->total, took);
    run->since_line = pace_add(run->since_line, took);
    run->report = report;
    state_add_step(&run->state, report.loss, run->trainer->monitor);
    run->saved = false;
    return comm_agree(run->plan->world, "the step's log", watch_step(run, batch.images, err), err);
}

static bool train(runner *run, vit22_error *err)
{
    if (!journal_start(run, err))
        return false;
    while (!runner_at_end(run))
        if (!take_step(run, err) || (checkpoint_due(run) && !save_checkpoint(run, err)))
            return false;
    return comm_agree(run->plan->world, "the last step", journal_final_score(run, err) && save_checkpoint(run, err),
                      err);
}

/* ---- Ending ---- */

static bool record_result(const runner *run, bool diverged, run_result *result, vit22_error *err)
{
    const run_plan *plan = run->plan;
    const run_state *state = &run->state;
    const stability_watch *watch = &state->watch;
    bool scored = state->scored > 0 && !diverged, measured = watch->final_logit.step > 0;
    *result = (run_result){
        .steps = state->step,
        .loss = state_recent_loss(state),
        .split = scored ? split_name(plan->held_out) : NULL,
        .count = scored ? state->scored : 0,
        .accuracy = scored ? state->accuracy : NAN,
        .seconds = run->total.seconds,
        .images_per_s = pace_images_per_s(run->total),
        .mfu = runner_mfu(run, run->total),
        .diverged = diverged,
        .initial_loss = state->step > 0 ? state->initial_loss : NAN,
        .verdict = stability_verdict(watch),
        .first_warning = stability_first_step(watch),
        .largest_logit = measured ? watch->largest_logit.logit : NAN,
        .final_logit = measured ? watch->final_logit.logit : NAN,
        .final_entropy = measured ? watch->final_entropy.entropy : NAN,
    };
    return !runner_leads(run) || result_save(plan->folder.files[RUN_RESULT], result, &plan->identity, err);
}

static bool record_divergence(runner *run, run_result *result, vit22_error *err)
{
    stability_note_non_finite(&run->state.watch, run->state.step);
    return (!run->log || (journal_divergence(run, err) && file_log_sync(run->log, err))) &&
           record_result(run, true, result, err);
}

/* Saves what can be saved, and adds to the message where the run stands. */
static bool stop_early(runner *run, run_result *result, vit22_error *err)
{
    comm_agree(run->plan->world, "stopping", false, err);
    if (!comm_recover(run->plan->world))
        return false;
    vit22_error cause = *err;
    /* A failed allocation can leave a step without its line. */
    bool worth_saving =
        run->non_finite_run == 0 && cause.status != VIT22_ERROR_MEMORY && cause.status != VIT22_ERROR_DIVERGED;
    if (worth_saving && !save_checkpoint(run, err) && cause.status == VIT22_ERROR_CANCELLED)
        cause = *err;
    if (cause.status == VIT22_ERROR_DIVERGED && !record_divergence(run, result, err))
        cause = *err;
    bool diverged = cause.status == VIT22_ERROR_DIVERGED;
    return FAIL(err, cause.status, "training stopped after step %" PRId64 ": %s; %s%s%s%s", run->state.step,
                cause.message, run->checkpoint_path ? "the last checkpoint is " : "there is no checkpoint",
                run->checkpoint_path ? run->checkpoint_path : "", diverged ? "; --from replays the run: try " : "",
                diverged ? stability_cure(&run->state.watch, remedies_in_use(run)) : "");
}

/* On a mesh, no rank has the weights, so they pass from the last checkpoint's shards to the file a piece at a time. */
static bool save_model(const runner *run, vit22_error *err)
{
    const run_plan *plan = run->plan;
    const char *path = plan->folder.files[RUN_MODEL];
    if (!plan->world)
        return model_save(path, &plan->card, run->trainer->net, plan_encoder(plan), NULL, err);
    model_file *last = model_file_open(run->checkpoint_path, err);
    bool ok = last && model_save_copy(last, (model_changes){&plan->card}, path, NULL, err);
    model_file_close(last);
    return ok;
}

/* The model comes last: once it is there, the run is finished. */
static bool finish(const runner *run, run_result *result, vit22_error *err)
{
    if (run->non_finite_run > 0)
        observe_warning(
            run->observer, "the run ended on %" PRId64 " non-finite step%s, so the model is that of step %" PRId64,
            run->non_finite_run, run->non_finite_run == 1 ? "" : "s", run->state.step - run->non_finite_run);
    return record_result(run, false, result, err) && (!runner_leads(run) || save_model(run, err));
}

static bool carry_out(run_plan *plan, const vit22_observer *observer, run_result *result, vit22_error *err)
{
    runner run = {.plan = plan, .observer = observer};
    bool ok = runner_open(&run, err);
    if (ok) {
        ok = (train(&run, err) || stop_early(&run, result, err)) && finish(&run, result, err);
        journal_finish(&run, ok ? NULL : err);
    }
    runner_close(&run);
    return ok;
}

static bool recall(const run_plan *plan, const vit22_observer *observer, run_result *result, vit22_error *err)
{
    *result = plan->finished;
    if (result->diverged)
        return FAIL(err, VIT22_ERROR_DIVERGED,
                    "%s diverged at step %" PRId64 ", and would again; --from replays it with other options",
                    plan->folder.path, result->steps);
    observe_note(observer, "%s is finished already", plan->folder.path);
    return true;
}

bool run_train_request(run_request request, run_result *result, vit22_error *err)
{
    run_plan *plan = plan_make(request, err);
    bool ok = plan && (plan->start == START_FINISHED ? recall(plan, request.observer, result, err)
                                                     : carry_out(plan, request.observer, result, err));
    if (ok)
        result->skipped = plan->data->skipped;
    plan_free(plan);
    return comm_conclude(request.world, ok, err);
}

bool run_train(const options *o, const char *data_path, const char *folder, const vit22_observer *observer,
               run_result *result, vit22_error *err)
{
    return run_train_request((run_request){o, data_path, folder, observer, NULL, comm_world()}, result, err);
}
