/* The MLP as a branch of its own, in a sequential block and in the attention pool. */
#ifndef VIT22_MODEL_MLP_H
#define VIT22_MODEL_MLP_H

#include "model/branch.h"

typedef struct {
    bool training;
    tensor y;         /* [rows, width] */
    tensor uv;        /* [u, v] */
    tensor u;         /* [rows, MLP width]; after a forward pass for training, the activation's slope there */
    tensor v;         /* the same size under SwiGLU, and otherwise absent */
    tensor activated; /* gelu(u) or silu(u) */
    tensor hidden;    /* that, times any v */
} mlp_state;

mlp_state mlp_plan(plan *p, int64_t rows, bool gated);
/* The same state, with only its first rows. */
mlp_state mlp_shorten(mlp_state s, int64_t rows);
void mlp_forward(backend *be, const mlp_weights *w, const mlp_state *s, branch b);
void mlp_backward(backend *be, const mlp_weights *w, const mlp_state *s, branch b, tensor dx);

#endif
