/* A sweep: trains every run of a grid, and keeps a table and a page of the results. */
#ifndef VIT22_TRAIN_SWEEP_H
#define VIT22_TRAIN_SWEEP_H

#include "train/sweep_results.h"

typedef struct {
    const options *options; /* that every run shares */
    const char *const *vary;
    size_t vary_count;
    const char *data_path, *folder;
    const vit22_observer *observer;
} sweep_request;

/* Checks every run before it writes anything, and carries on past those that diverge. `results` starts as {0}; free it
 * even if this fails. */
bool sweep_train(const sweep_request *request, sweep_results *results, vit22_error *err);

#endif
