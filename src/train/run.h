/* A training run, from a data set to a folder with the model, its options, its log and its checkpoints. */
#ifndef VIT22_TRAIN_RUN_H
#define VIT22_TRAIN_RUN_H

#include "train/options.h"

typedef struct {
    int64_t steps;
    double loss;       /* the mean of the last 50 steps; NaN if there were none */
    const char *split; /* static: "validation" or "test", whichever was scored; NULL if nothing was held out */
    int64_t count;     /* of that split */
    double accuracy;   /* on that split, from 0 to 1; NaN without one */
    double seconds;    /* spent in this call's steps; the next two are NaN if it took none */
    double images_per_s, mfu;
} run_result;

/* After VIT22_ERROR_CANCELLED or VIT22_ERROR_DIVERGED, the message says which checkpoint is there. */
bool run_train(const options *o, const char *data_path, const char *folder, const vit22_observer *observer,
               run_result *result, vit22_error *err);

#endif
