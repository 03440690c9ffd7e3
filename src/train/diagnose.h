/* Explaining a run's stability from its log, and measuring a model's attention on data. */
#ifndef VIT22_TRAIN_DIAGNOSE_H
#define VIT22_TRAIN_DIAGNOSE_H

#include "eval/predictor.h"
#include "train/log_read.h"

/* One block over a whole run, or one head on the data. A figure that is not known is NaN, and such a step 0. */
typedef struct {
    int64_t layer;        /* from 0; -1 for the pool */
    int64_t head;         /* from 0; -1 in a run's rows */
    verdict_kind verdict; /* of the row's layer */
    double logit;         /* the largest, absolute */
    double entropy;       /* a run's lowest, or a head's mean; nats */
    /* A run's only. */
    int64_t first_step; /* at which this layer passed a limit */
    double final_logit, final_entropy;
    double peak_qk_grad_norm, final_qk_grad_norm; /* the fall from one to the other is the vanishing gradient */
} diagnosis_row;

/* Starts as {0}. Free it even after a failure. For a model, every step is 0. */
typedef struct {
    verdict_kind verdict;
    const char *cure; /* static; NULL if healthy */
    bool soft_capped; /* the logits are the raw products under a cap */

    /* What went first. If healthy, the name is NULL, the step 0, and the layer and head -1. */
    const char *first_symptom; /* static: see symptom_name */
    sighting first;
    /* Over the blocks. The figures are NaN, and the layer -1, if none was finite. */
    sighting largest_logit, lowest_entropy;
    double pool_logit; /* the largest; NaN without an attention pool */

    diagnosis_row *rows; /* a run's layers, or a model's layers by heads; then the pool's, if it has attention */
    int64_t row_count;

    /* A run's only. */
    int64_t steps;      /* the last one logged */
    bool options_known; /* from run.json; without it the cure assumes that no remedy was on, and --from cannot replay */
    char *checkpoint;   /* the last from before the first symptom; NULL if healthy or if a replay starts at step 0 */

    int64_t images; /* a model's only */
} diagnosis;

/* What the rules make of a log, with the warnings that it records. */
stability_watch diagnose_log(const run_log *log);

/* `path` is a run's folder, or a log itself. */
bool diagnose_run(const char *path, const vit22_observer *observer, diagnosis *result, vit22_error *err);
/* The split must have been through dataset_check. Its labels are not used. */
bool diagnose_model(const model *m, predictor_options how, const dataset *data, split_kind split,
                    const vit22_observer *observer, diagnosis *result, vit22_error *err);
void diagnosis_free(diagnosis *result);

#endif
