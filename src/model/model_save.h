/* Writing a model file, a piece of a tensor at a time. */
#ifndef VIT22_MODEL_MODEL_SAVE_H
#define VIT22_MODEL_MODEL_SAVE_H

#include "model/model_file.h"

typedef struct {
    const stored_buffer *buffers;
    int64_t buffer_count;
    const safetensors_note *metadata; /* keys other than "vit22" */
    int64_t metadata_count;
} checkpoint_extras;

/* How a copy differs from its original. A zeroed one changes no value, and stores all as F32. */
typedef struct {
    const model_card *card;   /* in place of the original's, with the same tensors apart from a new classifier's */
    const float *head_weight; /* a new classifier, [card's classes, features], on the host; or NULL */
    const float *head_bias;   /* [card's classes]; set together with the weight */
    safetensors_type type;    /* of the floats */
    precision_kind precision; /* of the blocks' matrices */
    const network *net;       /* of the card's architecture, whose weights are saved in place of the original's */
    const checkpoint_extras *extras; /* in that network's back end; with them, the file gets a checksum */
} model_changes;

/* For before the long work: `path` can be written, and nothing is there unless `force` is set. */
bool model_save_check(const char *path, bool force, vit22_error *err);

/* Saves atomically, over anything at `path`, which may be the original itself. The original's optimiser state is left
 * behind. A value that is not finite is never saved: that is VIT22_ERROR_DIVERGED. `observer` may be NULL. */
bool model_save_copy(const model_file *original, model_changes changes, const char *path,
                     const vit22_observer *observer, vit22_error *err);
/* The same for a network. `encoder` holds a video model's other part, which stays as it is stored; else it is NULL. */
bool model_save(const char *path, const model_card *card, const network *net, const model_file *encoder,
                const checkpoint_extras *extras, vit22_error *err);

#endif
