/* result.json: how a run finished or diverged, and what it was, so that --resume can answer with no checkpoint. */
#ifndef VIT22_TRAIN_RESULT_H
#define VIT22_TRAIN_RESULT_H

#include "train/identity.h"
#include "train/run.h"

bool result_save(const char *path, const run_result *result, const run_identity *identity, vit22_error *err);
/* The result comes back with no speed, as from a call that took no steps. */
bool result_read(const char *path, run_result *result, run_identity *identity, vit22_error *err);

#endif
