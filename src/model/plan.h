/* Laying a pass's activations out in one buffer. A plan with no memory only measures. */
#ifndef VIT22_MODEL_PLAN_H
#define VIT22_MODEL_PLAN_H

#include "base/memory.h"
#include "model/arch.h"

typedef struct {
    const architecture *arch;
    int64_t images;
    int ranks; /* on the model axis, each with so many images */
    bool training, monitored;
    bool recomputes; /* in training, blocks keep only their inputs */
    int64_t frozen;  /* in training, the layers that have no way back: the stem, and then blocks */
    float *memory;
    int64_t floats; /* taken so far; sticks at INT64_MAX */
} plan;

/* Rows with no gaps, which can be reshaped. */
static inline tensor plan_dense(plan *p, int64_t rows, int64_t cols)
{
    tensor t = tensor_of(p->memory ? p->memory + p->floats : NULL, rows, cols);
    p->floats = size_add(p->floats, round_up(size_mul(rows, cols), 16));
    return t;
}

/* Rows that lie a multiple of 1 KiB apart compete for a few cache sets, so those get a cache line between them. */
static inline tensor plan_padded(plan *p, int64_t rows, int64_t cols)
{
    tensor t = plan_dense(p, rows, cols % 256 == 0 ? cols + 16 : cols);
    t.cols = cols;
    return t;
}

/* Between a layer that is split by its outputs and one that is split by its inputs, a rank has every rank's rows, and
 * its part of the columns. */
static inline tensor plan_split(plan *p, int64_t rows, int64_t cols)
{
    return plan_padded(p, size_mul(rows, p->ranks), cols / p->ranks);
}

/* The tokens of all the images. */
static inline int64_t plan_tokens(const plan *p)
{
    return size_mul(p->images, arch_tokens(p->arch));
}

#endif
