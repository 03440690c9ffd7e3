#include "train/sweep_results.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/observer.h"
#include "train/folder.h"
#include "train/log_read.h"

void sweep_results_free(sweep_results *results)
{
    grid_free(&results->grid);
    mem_free(results->runs);
    *results = (sweep_results){0};
}

short_text sweep_column(const char *key)
{
    short_text name;
    snprintf(name.text, sizeof name.text, "%s", strcmp(key, "loss") == 0 ? "loss_kind" : key);
    for (char *dash = name.text; (dash = strchr(dash, '-'));)
        *dash = '_';
    return name;
}

/* ---- One run ---- */

static void add_point(run_curves *curves, const run_log *log, int64_t first, int64_t end)
{
    double loss = 0, logit = NAN, entropy = NAN;
    for (int64_t line = first; line < end; line++)
        loss += log->loss[line];
    for (int64_t i = first * log->layers; i < end * log->layers; i++) {
        logit = fmax(logit, log->layer_logit[i]);
        entropy = fmin(entropy, log->layer_entropy[i]);
    }
    int64_t at = curves->count++;
    curves->step[at] = log->steps[end - 1];
    curves->loss[at] = loss / (double)(end - first);
    curves->logit[at] = logit;
    curves->entropy[at] = entropy;
}

/* Steps over time, from a rate that each line gives for the steps since the one before. */
static double overall_rate(const run_log *log, const double *rates)
{
    double steps = 0, time = 0;
    for (int64_t line = 0; line < log->lines; line++) {
        double span = line > 0 ? log->steps[line] - log->steps[line - 1] : 1;
        if (line == 0 && log->lines > 1) /* a replay's first step is not known */
            span = fmin(log->steps[0], log->steps[1] - log->steps[0]);
        if (rates[line] > 0) {
            steps += span;
            time += span / rates[line];
        }
    }
    return steps > 0 ? steps / time : NAN;
}

static void take_log(sweep_run *run, const run_log *log)
{
    int64_t points = size_min(log->lines, CURVE_POINTS);
    for (int64_t i = 0; i < points; i++)
        add_point(&run->curves, log, i * log->lines / points, (i + 1) * log->lines / points);
    run->result.images_per_s = overall_rate(log, log->images_per_s);
    run->result.mfu = overall_rate(log, log->mfu);
}

bool sweep_record(sweep_run *run, const run_result *result, const char *folder, const vit22_observer *observer,
                  vit22_error *err)
{
    *run = (sweep_run){.ended = true, .result = *result};
    run_log log = {0};
    char *path = path_join(folder, RUN_METRICS_NAME, err);
    bool ok = path && log_read_more(&log, path, err);
    if (!ok && err->status != VIT22_ERROR_MEMORY) {
        observe_warning(observer, "%s; the run's curves will be incomplete", err->message);
        ok = true;
    }
    if (ok)
        take_log(run, &log);
    log_free(&log);
    mem_free(path);
    return ok;
}

/* ---- Over seeds ---- */

/* Welford's running mean and sum of squared deviations. */
typedef struct {
    double count, mean, squares;
} tally;

static void tally_add(tally *t, double value)
{
    double deviation = value - t->mean;
    t->mean += deviation / ++t->count;
    t->squares += deviation * (value - t->mean);
}

static estimate estimate_of(tally t)
{
    return (estimate){t.count > 0 ? t.mean : NAN, t.count > 1 ? sqrt(t.squares / (t.count - 1)) : NAN};
}

seed_summary sweep_summarise(const sweep_results *results, int64_t first_run)
{
    seed_summary summary = {0};
    tally loss = {0}, accuracy = {0}, logit = {0}, entropy = {0}, speed = {0}, capped = {0};
    for (int64_t run = first_run; run < first_run + results->grid.seeds; run++) {
        const run_result *r = &results->runs[run].result;
        if (!results->runs[run].ended)
            continue;
        summary.ended++;
        summary.diverged += r->diverged;
        summary.verdict = r->verdict > summary.verdict ? r->verdict : summary.verdict;
        tally_add(&capped, r->diverged ? r->initial_loss : fmin(r->loss, r->initial_loss));
        if (r->diverged)
            continue;
        tally_add(&loss, r->loss);
        tally_add(&accuracy, r->accuracy);
        tally_add(&logit, r->final_logit);
        tally_add(&entropy, r->final_entropy);
        tally_add(&speed, r->images_per_s);
    }
    summary.loss = estimate_of(loss);
    summary.accuracy = estimate_of(accuracy);
    summary.logit = estimate_of(logit);
    summary.entropy = estimate_of(entropy);
    summary.images_per_s = estimate_of(speed);
    summary.capped_loss = estimate_of(capped);
    return summary;
}

/* ---- Over rates ---- */

double sweep_sensitivity(const sweep_results *results, int64_t first_run)
{
    const grid *g = &results->grid;
    int lr = grid_find(g, "lr");
    if (lr == GRID_NO_KEY || g->axes[lr].values.count < 2)
        return NAN;
    double sum = 0, best = INFINITY, rates = (double)g->axes[lr].values.count;
    for (int64_t i = 0; i < (int64_t)g->axes[lr].values.count; i++) {
        double loss = sweep_summarise(results, grid_neighbour(g, lr, first_run, i)).capped_loss.mean;
        sum += loss;
        best = fmin(best, loss);
    }
    return sum / rates - best;
}
