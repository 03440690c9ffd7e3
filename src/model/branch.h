/* A residual branch: out = x + drop_path · f(x). On the way back, one tensor dx comes in as the gradient of `out` and
 * leaves as that of `x`, and each activation that is no longer needed is overwritten by its own gradient. */
#ifndef VIT22_MODEL_BRANCH_H
#define VIT22_MODEL_BRANCH_H

#include "backend/backend.h"

typedef struct {
    tensor x, out;    /* [images · tokens, width] */
    tensor drop_path; /* [1, images], or absent */
} branch;

/* Ends f's last linear operation. */
static inline epilogue branch_join(branch b)
{
    return (epilogue){.row_scale = b.drop_path, .residual = b.x};
}

/* The gradient of f(x). It may be kept in `out`, which nothing reads again. */
static inline tensor branch_gradient(backend *be, branch b, tensor dx)
{
    if (!tensor_present(b.drop_path))
        return dx;
    op_scale_rows(be, dx, b.drop_path, b.out);
    return b.out;
}

#endif
