/* The step loop. */
#include "train/run.h"

#include <inttypes.h>
#include <math.h>

#include "base/machine.h"
#include "base/memory.h"
#include "base/observer.h"
#include "eval/evaluate.h"
#include "model/locate.h"
#include "train/metrics.h"
#include "train/result.h"
#include "train/runner.h"

enum { NON_FINITE_LIMIT = 10 };

static const options *options_of(const runner *run)
{
    return &run->plan->identity.options;
}

static bool at_end(const runner *run)
{
    return run->state.step == run->trainer->recipe.steps;
}

/* A period of 0 never comes round. */
static bool at_multiple(const runner *run, int64_t period)
{
    return period > 0 && run->state.step % period == 0;
}

/* ---- Speed ---- */

static double images_per_s(pace p)
{
    return p.images > 0 ? (double)p.images / p.seconds : NAN;
}

static double mfu(const runner *run, pace p)
{
    return images_per_s(p) * arch_training_flops(&run->plan->card.arch) / run->peak;
}

static pace pace_add(pace a, pace b)
{
    return (pace){a.images + b.images, a.seconds + b.seconds};
}

/* ---- Scores and the log ---- */

static bool score_due(const runner *run)
{
    return run->plan->identity.held_out.count > 0 && (at_end(run) || at_multiple(run, options_of(run)->job.eval_every));
}

static bool score(runner *run, vit22_error *err)
{
    if (run->state.scored > 0)
        return true;
    const run_plan *plan = run->plan;
    evaluator with = {&plan->card, run->trainer->pass, run->trainer->recipe.micro_batch, run->be->threads};
    evaluation result;
    if (!evaluate(&with, plan->data, plan->held_out, run->observer, &result, err))
        return false;
    run->state.scored = result.scores.count;
    run->state.accuracy = result.scores.accuracy;
    run->saved = false;
    if (!at_end(run))
        observe_note(run->observer, "step %" PRId64 ": %s accuracy %s%%", run->state.step, split_name(plan->held_out),
                     text_of_rounded(100 * run->state.accuracy, 4).text);
    return true;
}

static bool draft_line(runner *run, const step_report *report, vit22_error *err)
{
    run_state *state = &run->state;
    step_metrics metrics = {
        .step = state->step,
        .report = report,
        .arch = &run->plan->card.arch,
        .attention = state->monitor,
        .images_per_s = images_per_s(run->since_line),
        .mfu = mfu(run, run->since_line),
    };
    state->line = metrics_line(&metrics, err);
    monitor_reset(state->monitor);
    run->since_line = (pace){0};
    return state->line != NULL;
}

/* Scoring takes long enough to be interrupted, so a drafted line is part of the state until it is in the log. */
static bool publish_line(runner *run, vit22_error *err)
{
    run_state *state = &run->state;
    if (!state->line)
        return true;
    if (score_due(run) && !(score(run, err) && json_put(state->line, "accuracy", json_of_real(state->accuracy), err)))
        return false;
    if (!metrics_append(run->log, state->line, err))
        return false;
    json_decref(state->line);
    state->line = NULL;
    state->log_bytes = file_log_size(run->log);
    run->saved = false;
    return true;
}

/* ---- Checkpoints ---- */

static bool save_checkpoint(runner *run, vit22_error *err)
{
    if (run->saved)
        return true;
    const run_plan *plan = run->plan;
    char *path = locate_checkpoint(plan->folder.path, run->state.step, err);
    checkpoint_contents contents = {&plan->card, run->trainer, &plan->identity, &run->state};
    if (!path || !file_log_sync(run->log, err) || !checkpoint_save(path, contents, err)) {
        mem_free(path);
        return false;
    }
    mem_free(run->checkpoint_path);
    run->checkpoint_path = path;
    run->saved = true;
    run->saved_at = machine_seconds();
    return checkpoint_prune(plan->folder.path, path, options_of(run)->job.keep_checkpoints, err);
}

/* Weights that have stopped giving finite results must not push good checkpoints out. */
static bool checkpoint_due(const runner *run)
{
    interval every = options_checkpoint_interval(options_of(run));
    bool timed_out = every.seconds > 0 && machine_seconds() - run->saved_at >= every.seconds;
    return run->non_finite_run == 0 && (timed_out || at_multiple(run, every.steps));
}

/* ---- The loop ---- */

/* Whatever watches a run sees each step here, once it is in the state. */
static bool watch_step(runner *run, const step_report *report, vit22_error *err)
{
    int64_t step = run->state.step;
    run->non_finite_run = report->applied ? 0 : run->non_finite_run + 1;
    if (!report->applied)
        observe_warning(run->observer, "step %" PRId64 " was not applied: values stopped being finite in %s", step,
                        report->trouble.text);
    observe_progress(run->observer, (vit22_progress){"training", step, run->trainer->recipe.steps,
                                                     state_recent_loss(&run->state), images_per_s(run->total)});
    bool logged = !report->applied || at_end(run) || at_multiple(run, options_of(run)->job.log_every) || score_due(run);
    if (logged && !(draft_line(run, report, err) && publish_line(run, err)))
        return false;
    if (run->non_finite_run == NON_FINITE_LIMIT)
        return FAIL(err, VIT22_ERROR_DIVERGED, "%d steps in a row were non-finite, the last in %s", NON_FINITE_LIMIT,
                    report->trouble.text);
    return true;
}

static bool take_step(runner *run, step_report *report, vit22_error *err)
{
    batch_source batch = runner_batch(run);
    double start = machine_seconds();
    if (!trainer_step(run->trainer, run->state.step + 1, batch, run->observer, report, err))
        return false;
    pace took = {batch.images, machine_seconds() - start};
    run->total = pace_add(run->total, took);
    run->since_line = pace_add(run->since_line, took);
    state_add_step(&run->state, report->loss, run->trainer->monitor);
    run->saved = false;
    return true;
}

static bool train(runner *run, vit22_error *err)
{
    if (!publish_line(run, err))
        return false;
    while (!at_end(run)) {
        step_report report;
        if (!take_step(run, &report, err) || !watch_step(run, &report, err))
            return false;
        if (checkpoint_due(run) && !save_checkpoint(run, err))
            return false;
    }
    return (!score_due(run) || score(run, err)) && save_checkpoint(run, err);
}

/* ---- Ending ---- */

/* Saves what can be saved, and adds to the message where the run stands. */
static bool stop_early(runner *run, vit22_error *err)
{
    /* A failed allocation can leave a step without its line. */
    bool worth_saving = run->non_finite_run == 0 && err->status != VIT22_ERROR_MEMORY;
    vit22_error cause = *err;
    if (worth_saving && !save_checkpoint(run, err) && cause.status == VIT22_ERROR_CANCELLED)
        cause = *err;
    return FAIL(err, cause.status, "training stopped after step %" PRId64 ": %s; %s%s", run->state.step, cause.message,
                run->checkpoint_path ? "the last checkpoint is " : "there is no checkpoint",
                run->checkpoint_path ? run->checkpoint_path : "");
}

/* The model comes last: once it is there, the run is finished. */
static bool finish(const runner *run, run_result *result, vit22_error *err)
{
    const run_plan *plan = run->plan;
    bool scored = run->state.scored > 0;
    *result = (run_result){
        .steps = run->state.step,
        .loss = state_recent_loss(&run->state),
        .split = scored ? split_name(plan->held_out) : NULL,
        .count = run->state.scored,
        .accuracy = scored ? run->state.accuracy : NAN,
        .seconds = run->total.seconds,
        .images_per_s = images_per_s(run->total),
        .mfu = mfu(run, run->total),
    };
    return result_save(plan->folder.files[RUN_RESULT], result, &plan->identity, err) &&
           model_file_save(plan->folder.files[RUN_MODEL], &plan->card, run->trainer->net, NULL, err);
}

bool run_train(const options *o, const char *data_path, const char *folder, const vit22_observer *observer,
               run_result *result, vit22_error *err)
{
    run_plan *plan = plan_make((run_request){o, data_path, folder, observer}, err);
    if (!plan)
        return false;
    bool ok = true;
    if (plan->start == START_FINISHED) {
        observe_note(observer, "%s is finished already", folder);
        *result = plan->finished;
    } else {
        runner run = {.plan = plan, .observer = observer};
        ok = runner_open(&run, err) && (train(&run, err) || stop_early(&run, err)) && finish(&run, result, err);
        runner_close(&run);
    }
    plan_free(plan);
    return ok;
}
