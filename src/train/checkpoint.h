/* A checkpoint: a model file with the optimiser's buffers, the run's identity and state, and a checksum. */
#ifndef VIT22_TRAIN_CHECKPOINT_H
#define VIT22_TRAIN_CHECKPOINT_H

#include "model/model_file.h"
#include "train/identity.h"
#include "train/state.h"
#include "train/trainer.h"

typedef struct {
    const model_card *card;
    const trainer *trainer;
    const run_identity *identity;
    const run_state *state;
} checkpoint_contents;

bool checkpoint_save(const char *path, checkpoint_contents contents, vit22_error *err);
/* Removes all but the newest `keep` of a run's checkpoints up to `newest`. Any later ones are left alone. */
bool checkpoint_prune(const char *run, const char *newest, int64_t keep, vit22_error *err);

typedef struct {
    model_file *file;
    run_identity identity;
    run_state state;
    int64_t updates;
    short_text isa;
} checkpoint;

/* Reads the whole file to check it, but keeps no tensors. */
checkpoint *checkpoint_open(const char *path, vit22_error *err);
/* The last of these paths that opens, with a warning for each that does not. It is an error if none does. */
checkpoint *checkpoint_open_newest(const text_list *paths, const vit22_observer *observer, vit22_error *err);
void checkpoint_close(checkpoint *c);

/* The weights and the optimiser, into a trainer with the same tensors and kind of optimiser. */
bool checkpoint_restore(const checkpoint *c, trainer *t, vit22_error *err);

#endif
