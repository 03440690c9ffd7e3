/* A training run, from a data set to a folder with the model, its options, its log and its checkpoints. */
#ifndef VIT22_TRAIN_RUN_H
#define VIT22_TRAIN_RUN_H

#include "data/dataset.h"
#include "train/options.h"
#include "train/stability.h"

typedef struct {
    int64_t steps;
    double loss;       /* the mean of the last 50 steps; NaN if there were none */
    const char *split; /* static: "validation" or "test", whichever was scored; NULL if nothing was held out */
    int64_t count;     /* of that split */
    int64_t skipped;   /* damaged files */
    double accuracy;   /* on that split, from 0 to 1; NaN without one */
    double seconds;    /* spent in this call's steps; the next two are NaN if it took none */
    double images_per_s, mfu;

    bool diverged;       /* it stopped after `steps`, and has no model */
    double initial_loss; /* of step 1; NaN if there was none */
    verdict_kind verdict;
    int64_t first_warning; /* its step, or 0 */
    /* Over the blocks: the largest logit of all steps, and the worst layer's figures in the last finite one; or NaN. */
    double largest_logit, final_logit, final_entropy;
} run_result;

/* After VIT22_ERROR_CANCELLED or VIT22_ERROR_DIVERGED, the message says which checkpoint is there. The second
 * also fills `result` and leaves it in the folder, where --resume finds it and fails the same way without training. In
 * a job of several ranks, all of them train the run. */
bool run_train(const options *o, const char *data_path, const char *folder, const vit22_observer *observer,
               run_result *result, vit22_error *err);

typedef struct {
    const options *options;
    const char *data_path, *folder;
    const vit22_observer *observer;
    dataset *data;     /* or NULL, to read it from its path. Borrowed: checked, and held out as the options ask */
    const comm *world; /* the ranks that train together, or NULL */
} run_request;

/* The same, for a caller that makes many runs of one data set. */
bool run_train_request(run_request request, run_result *result, vit22_error *err);

#endif
