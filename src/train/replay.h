/* Where --from RUN starts: before the run's first stability warning, so that a remedy can be tried on the same steps.
 */
#ifndef VIT22_TRAIN_REPLAY_H
#define VIT22_TRAIN_REPLAY_H

#include "train/checkpoint.h"

/* Opens the newest readable checkpoint from before the first warning, or of all if there was none. If the run warned
 * before any checkpoint, `*start` is NULL and `own` says what it was, to start again as it did. */
bool replay_find(const char *run, const comm *world, const vit22_observer *observer, checkpoint **start,
                 run_identity *own, vit22_error *err);

#endif
