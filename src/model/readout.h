/* What a forward pass has to show besides logits: its features, and where it looked. pass.h defines both. */
#ifndef VIT22_MODEL_READOUT_H
#define VIT22_MODEL_READOUT_H

#include "model/block.h"
#include "model/pass.h"
#include "model/pool.h"

typedef struct {
    tensor means;  /* [images, width] */
    tensor ones;   /* [1, width], which the caller fills before asking for attention */
    tensor shares; /* [images, patches] */
    /* The caller sets the rest. */
    const block_state *last_block;
    const pool_state *pool;
} readout_state;

readout_state readout_plan(plan *p);
/* Both write to the host, and spoil the state for a backward pass. */
void readout_features(backend *be, const network *net, const readout_state *s, feature_kind kind, float *features);
void readout_attention(backend *be, const network *net, const readout_state *s, float *shares);

#endif
