/* From each sequence of tokens to one vector: features = projection(norm(pool(norm(x)))), with at most one norm. */
#ifndef VIT22_MODEL_POOL_H
#define VIT22_MODEL_POOL_H

#include "model/mlp.h"

typedef struct {
    tensor read, kv; /* a row for each token that is pooled */
    attention_inputs qkv;
    tensor attended;
    tensor z; /* the input of the MLP */
    mlp_state mlp;
} map_state;

/* A step that is left out has its input for its output. */
typedef struct {
    pool_kind kind;
    last_norm_place norm;
    int64_t count; /* of each sequence's tokens, the last so many are pooled */
    tensor x;      /* [images · tokens, width] */
    tensor y;      /* after a norm before the pool */
    map_state map;
    tensor pooled, d_pooled; /* [images, pooled width] */
    tensor normed;           /* after a norm after the pool */
    tensor features;         /* [images, features] */
    tensor stats;            /* the caller sets it: see head_stat; or absent */
} pool_state;

pool_state pool_plan(plan *p, tensor x);
void pool_forward(backend *be, const pool_weights *w, const pool_state *s);
/* `features` must have been replaced by their gradient. Sets dx, which is shaped as x, and uses up the state. */
void pool_backward(backend *be, const pool_weights *w, const pool_state *s, tensor dx);

/* The last `count` tokens of one of `images` sequences. */
static inline tensor last_tokens(tensor tokens, int64_t images, int64_t image, int64_t count)
{
    return tensor_rows(tokens, (image + 1) * (tokens.rows / images) - count, count);
}

/* Sets each row of `means` to the mean of the last `count` tokens of its sequence. */
void pool_average(backend *be, tensor tokens, int64_t count, tensor means);

#endif
