/* A residual branch: out = x + drop_path · scale · f(x). On the way back, one tensor dx comes in as the gradient of
 * `out` and leaves as that of `x`, and each activation that is no longer needed is overwritten by its own gradient. */
#ifndef VIT22_MODEL_BRANCH_H
#define VIT22_MODEL_BRANCH_H

#include "backend/backend.h"
#include "model/layers.h"
#include "model/plan.h"
#include "model/ring.h"

typedef struct {
    tensor x;         /* [images · tokens, width] */
    tensor out;       /* the same; or only each image's first token; or absent, if only the way back needs the branch */
    tensor drop_path; /* [1, images], or absent */
    embedding scale;  /* LayerScale, or absent */
    tensor unscaled;  /* f(x), where it is kept for the scale's gradient */
} branch;

/* The first token of each of `images` sequences. */
static inline tensor first_tokens(tensor tokens, int64_t images)
{
    return tokens.data ? (tensor){tokens.data, images, tokens.cols, tokens.rows / images * tokens.stride} : tokens;
}

/* Room for `unscaled`, if a block's branch needs it. */
tensor branch_plan(plan *p);
/* Ends the branch, where f(x) is the layer `last` applied to `hidden`. */
void branch_join(backend *be, const linear_layer *last, tensor hidden, branch b);
/* The gradient of f(x). It may be kept in `out`, which nothing reads again. */
tensor branch_gradient(backend *be, branch b, tensor dx);

#endif
