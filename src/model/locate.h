/* Where a run folder keeps its models, and which file a user means by MODEL. */
#ifndef VIT22_MODEL_LOCATE_H
#define VIT22_MODEL_LOCATE_H

#include "model/model_file.h"

#define RUN_MODEL_NAME "model.safetensors"
#define RUN_CHECKPOINTS_NAME "checkpoints"

/* RUN/checkpoints/step-NNNNNNNN.safetensors. The caller frees it with mem_free. */
char *locate_checkpoint(const char *run, int64_t step, vit22_error *err);
/* Adds the paths of a run's checkpoints, oldest first. A run with no such folder has none. */
bool locate_checkpoints(const char *run, text_list *paths, vit22_error *err);
/* How many of those paths are from before `step`. */
size_t locate_checkpoints_before(const text_list *paths, int64_t step);

/* Opens a file; or in a run folder the final model, else the newest checkpoint whose checksum holds, with a warning for
 * each damaged one that it passes over. `observer` may be NULL. */
model_file *locate_model(const char *path, const vit22_observer *observer, vit22_error *err);

#endif
