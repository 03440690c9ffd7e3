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
    const model_file *encoder; /* see model_save */
} checkpoint_contents;

/* On a mesh, every rank calls it, and saves its own shard. */
bool checkpoint_save(const char *path, checkpoint_contents contents, vit22_error *err);
/* Removes a run's checkpoints up to the state's step, but for the newest `keep` and the one that a replay would start
 * from. Any later ones are left alone. */
bool checkpoint_prune(const char *run, const run_state *state, int64_t keep, vit22_error *err);

typedef struct {
    model_file *file;
    run_identity identity;
    run_state state;
    int64_t updates;
    short_text isa;
} checkpoint;

/* Reads the whole file to check it, but keeps no tensors. The ranks of `world`, which may be NULL, share that. */
checkpoint *checkpoint_open(const char *path, const comm *world, vit22_error *err);
/* The last of these paths that opens, with a warning for each that does not. It is an error if none does. */
checkpoint *checkpoint_open_newest(const text_list *paths, const comm *world, const vit22_observer *observer,
                                   vit22_error *err);
void checkpoint_close(checkpoint *c);

/* The weights and the optimiser, into a trainer with the same kind of optimiser and the same tensors, but for a QK
 * norm that is new. */
bool checkpoint_restore(const checkpoint *c, trainer *t, vit22_error *err);

#endif
