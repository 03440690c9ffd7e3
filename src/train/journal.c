#include "train/journal.h"

#include <inttypes.h>

#include "base/observer.h"
#include "eval/evaluate.h"
#include "train/metrics.h"

/* ---- The page, which is never worth a run ---- */

static void warn_of_page(runner *run, const vit22_error *fault)
{
    if (!run->page_failed)
        observe_warning(run->observer, "the report was not written: %s", fault->message);
    run->page_failed = true;
}

static void refresh_page(runner *run)
{
    vit22_error fault;
    if (run->log && !run_page_refresh(&run->page, &fault))
        warn_of_page(run, &fault);
}

void journal_finish(runner *run, const vit22_error *stop)
{
    vit22_error fault;
    if (run->log && !run_page_finish(&run->page, stop, &fault))
        warn_of_page(run, &fault);
}

/* ---- Scores ---- */

static bool score_due(const runner *run)
{
    return run->plan->identity.held_out.count > 0 &&
           (runner_at_end(run) || runner_at_multiple(run, runner_options(run)->job.eval_every));
}

static bool score(runner *run, vit22_error *err)
{
    if (run->state.scored > 0)
        return true;
    const run_plan *plan = run->plan;
    evaluator with = {&plan->card, run->trainer->pass, recipe_capacity(&run->trainer->recipe), run->be->threads,
                      .ranks = plan->world};
    evaluation result;
    if (!evaluate(&with, plan->data, plan->held_out, run->observer, &result, err))
        return false;
    run->state.scored = result.scores.count;
    run->state.accuracy = result.scores.accuracy;
    run->saved = false;
    if (!runner_at_end(run))
        observe_note(run->observer, "step %" PRId64 ": %s accuracy %s%%", run->state.step, split_name(plan->held_out),
                     text_of_rounded(100 * run->state.accuracy, 4).text);
    return true;
}

bool journal_final_score(runner *run, vit22_error *err)
{
    return !score_due(run) || score(run, err);
}

/* ---- Lines ---- */

static bool draft_line(runner *run, vit22_error *err)
{
    run_state *state = &run->state;
    step_metrics metrics = {
        .step = state->step,
        .report = &run->report,
        .arch = &run->plan->card.arch,
        .watch = &state->watch,
        .attention = state->monitor,
        .images_per_s = pace_images_per_s(run->since_line),
        .mfu = runner_mfu(run, run->since_line),
    };
    state->line = metrics_line(&metrics, err);
    monitor_reset(state->monitor);
    run->since_line = (pace){0};
    return state->line != NULL;
}

static bool append_line(runner *run, vit22_error *err)
{
    run_state *state = &run->state;
    if (run->log && !metrics_append(run->log, state->line, err))
        return false;
    json_decref(run->last_line.content);
    run->last_line = (logged_line){state->line, state->step, state->log_bytes};
    state->line = NULL;
    state->log_bytes = run->log ? file_log_size(run->log) : 0;
    run->saved = false;
    return true;
}

/* Scoring takes long enough to be interrupted, so a drafted line is part of the state until it is in the log. */
static bool publish_line(runner *run, vit22_error *err)
{
    run_state *state = &run->state;
    if (score_due(run) && !(score(run, err) && json_put(state->line, "accuracy", json_of_real(state->accuracy), err)))
        return false;
    return append_line(run, err);
}

bool journal_start(runner *run, vit22_error *err)
{
    refresh_page(run);
    return !run->state.line || publish_line(run, err);
}

bool journal_step(runner *run, bool notable, vit22_error *err)
{
    if (!notable && !runner_at_end(run) && !runner_at_multiple(run, runner_options(run)->job.log_every) &&
        !score_due(run))
        return true;
    if (!draft_line(run, err) || !publish_line(run, err))
        return false;
    refresh_page(run);
    return true;
}

static bool take_back_line(runner *run, vit22_error *err)
{
    file_log *shorter = file_log_open(run->plan->folder.files[RUN_METRICS], run->last_line.offset, err);
    if (!shorter)
        return false;
    file_log_close(run->log);
    run->log = shorter;
    run->state.log_bytes = run->last_line.offset;
    run->state.line = run->last_line.content;
    run->last_line = (logged_line){0};
    log_free(&run->page.log); /* it may have read that line */
    return true;
}

bool journal_divergence(runner *run, vit22_error *err)
{
    run_state *state = &run->state;
    bool logged = run->last_line.step == state->step;
    if (logged && json_object_get(run->last_line.content, "non_finite"))
        return true;
    if (!state->line && !(logged ? take_back_line(run, err) : draft_line(run, err)))
        return false;
    return (json_object_get(state->line, "non_finite") ||
            json_put(state->line, "non_finite", json_string("the updated weights"), err)) &&
           stability_put_warnings(state->line, &state->watch, state->step, err) && append_line(run, err);
}
