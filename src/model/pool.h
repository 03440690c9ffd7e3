/* From each sequence of tokens to one vector of features, through the last norm. */
#ifndef VIT22_MODEL_POOL_H
#define VIT22_MODEL_POOL_H

#include "model/mlp.h"

typedef struct {
    pool_kind kind;
    tensor features; /* [images, width] */
    tensor pooled;   /* [images, width]: the mean token, or the input of the attention pool's MLP */
    tensor d_pooled; /* the mean token's gradient */
    /* Attention pooling only. */
    tensor y, kv; /* a row for each token */
    attention_inputs qkv;
    tensor attended;
    mlp_state mlp;
    /* The caller sets the rest. */
    tensor x;     /* [images · tokens, width], with no gaps */
    tensor stats; /* see head_stat; or absent */
} pool_state;

pool_state pool_plan(plan *p);
void pool_forward(backend *be, const pool_weights *w, const pool_state *s);
/* `features` must have been replaced by their gradient. Sets dx, which is shaped as x, and uses up the state. */
void pool_backward(backend *be, const pool_weights *w, const pool_state *s, tensor dx);

#endif
