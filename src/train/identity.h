/* What makes a run the same run: its resolved options and its data. */
#ifndef VIT22_TRAIN_IDENTITY_H
#define VIT22_TRAIN_IDENTITY_H

#include "data/dataset.h"
#include "train/options.h"

typedef struct {
    options options;
    data_fingerprint train, held_out; /* the second counts no samples if nothing is held out */
} run_identity;

/* As the keys "options" and "data" of an object. */
bool identity_put(json_t *object, const run_identity *identity, vit22_error *err);
bool identity_read(const json_t *object, run_identity *identity, vit22_error *err);

typedef enum {
    CARRY_ON, /* --resume: nothing that shapes the weights may change */
    BRANCH    /* --from: only what the optimiser's state and the place in the data depend on is fixed */
} continuation;

/* Gives `o` the earlier run's options where it has none. One that may not change, and has, is VIT22_ERROR_CONFLICT. */
bool identity_inherit_options(options *o, const run_identity *earlier, continuation how, vit22_error *err);
/* Once the data has been read and the options resolved: the same for the data, and for a length given in epochs. */
bool identity_check(const run_identity *now, const run_identity *earlier, continuation how, vit22_error *err);
/* The last of those checks, alone. */
bool identity_check_length(const recipe *now, int64_t earlier_steps, vit22_error *err);

#endif
