/* Writing a model that is not in memory as one model file, a piece of a tensor at a time. */
#ifndef VIT22_MODEL_MODEL_SAVE_H
#define VIT22_MODEL_MODEL_SAVE_H

#include "model/model_file.h"

/* How a copy differs from its original. A zeroed one changes no value, and stores all as F32. */
typedef struct {
    const model_card *card;   /* in place of the original's, with the same tensors apart from a new classifier's */
    const float *head_weight; /* a new classifier, [card's classes, features], on the host; or NULL */
    const float *head_bias;   /* [card's classes]; set together with the weight */
    safetensors_type type;    /* of the floats */
    precision_kind precision; /* of the blocks' matrices */
} model_changes;

/* For before the long work: `path` can be written, and nothing is there unless `force` is set. */
bool model_save_check(const char *path, bool force, vit22_error *err);

/* Saves atomically, over anything at `path`, which may be the original itself. A checkpoint's optimiser state is left
 * behind. `observer` may be NULL. */
bool model_save_copy(const model_file *original, model_changes changes, const char *path,
                     const vit22_observer *observer, vit22_error *err);

#endif
