/* The transformer block, parallel or sequential. It knows sequences of vectors, and nothing of images. */
#ifndef VIT22_MODEL_BLOCK_H
#define VIT22_MODEL_BLOCK_H

#include "model/mlp.h"

/* Tensors have a row for each token. */
typedef struct {
    bool training;
    tensor y;
    tensor uqkv; /* [u, q, k, v] */
    tensor u;    /* after a forward pass for training, GELU's slope there */
    attention_inputs qkv;
    tensor both; /* [attended, hidden] */
    tensor attended, hidden;
} parallel_state;

typedef struct {
    tensor y;
    tensor projected; /* [q, k, v] */
    attention_inputs qkv;
    tensor attended;
    tensor middle; /* the residual stream between attention and the MLP */
    mlp_state mlp;
} sequential_state;

typedef struct {
    block_kind kind;
    union {
        parallel_state parallel;
        sequential_state sequential;
    };
    tensor unscaled[2]; /* for each branch */
    /* The caller sets the rest. */
    tensor x, out;
    tensor drop_path; /* [branches, images], or absent */
    tensor stats;     /* see head_stat; or absent */
} block_state;

static inline int64_t block_branches(block_kind kind)
{
    return kind == BLOCK_PARALLEL ? 1 : 2;
}

block_state block_plan(plan *p);
void block_forward(backend *be, const block_weights *w, const block_state *s);
/* For inference without statistics: computes only each sequence's first row of `out`, with the same bits. The state
 * still gets every token's q, k and v. */
void block_forward_first_tokens(backend *be, const block_weights *w, const block_state *s);
/* Fills the state again from `x`, after another block has used its memory. `out` and `stats` are left alone. */
void block_recompute(backend *be, const block_weights *w, const block_state *s);
/* Turns dx from the gradient of `out` into that of `x`, and uses up the state. */
void block_backward(backend *be, const block_weights *w, const block_state *s, tensor dx);

#endif
