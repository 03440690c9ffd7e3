/* Where a run starts: afresh, from a model, from another run, or where it stopped. */
#ifndef VIT22_TRAIN_START_H
#define VIT22_TRAIN_START_H

#include "train/plan.h"

/* Opens what the run starts from, and inherits its options. The plan has its options and its folder. */
bool start_choose(run_plan *plan, const vit22_observer *observer, vit22_error *err);
/* Once the data has been read and the options resolved: they must suit what the run continues. */
bool start_check(const run_plan *plan, vit22_error *err);

/* The file that the weights come from, or NULL. */
const model_file *start_origin(const run_plan *plan);

#endif
