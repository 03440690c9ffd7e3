/* What a sweep's runs came to: one at a time, over seeds, and over rates. */
#ifndef VIT22_TRAIN_SWEEP_RESULTS_H
#define VIT22_TRAIN_SWEEP_RESULTS_H

#include "train/grid.h"
#include "train/run.h"

enum { CURVE_POINTS = 120 };

/* A log, thinned. Each point covers some lines: their mean loss, and their worst layer's logit and entropy. */
typedef struct {
    int64_t count;
    double step[CURVE_POINTS], loss[CURVE_POINTS], logit[CURVE_POINTS], entropy[CURVE_POINTS];
} run_curves;

typedef struct {
    bool ended;        /* it finished or diverged; if not, the rest is 0 */
    run_result result; /* with the speed of the whole run, however often it was resumed */
    run_curves curves;
} sweep_run;

typedef struct {
    grid grid;
    sweep_run *runs;  /* [grid.runs] */
    int64_t held_out; /* validation images, the same for every run */
} sweep_results;

void sweep_results_free(sweep_results *results);

/* Notes how the run in `folder` ended, and reads its log. One that cannot be read costs only the curves and speed. */
bool sweep_record(sweep_run *run, const run_result *result, const char *folder, const vit22_observer *observer,
                  vit22_error *err);

/* The name of a varied option's column: "qk_norm"; or "loss_kind", since "loss" is a score. */
short_text sweep_column(const char *key);

/* The spread is the sample standard deviation. It is NaN with fewer than two values, and so is the mean with none. */
typedef struct {
    double mean, spread;
} estimate;

typedef struct {
    int64_t ended, diverged;
    verdict_kind verdict;                                  /* the worst */
    estimate loss, accuracy, logit, entropy, images_per_s; /* over the seeds that finished */
    estimate capped_loss; /* over all that ended: the lesser of the final and initial loss; the latter if it diverged */
} seed_summary;

/* Each takes a combination by its first run. */
seed_summary sweep_summarise(const sweep_results *results, int64_t first_run);
/* Over the combinations that differ from this one in "lr" alone: their mean capped loss, less the best. NaN unless
 * there are at least two, and each has a run that has ended. */
double sweep_sensitivity(const sweep_results *results, int64_t first_run);

#endif
