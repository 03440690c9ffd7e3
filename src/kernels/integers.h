/* The loops of the integer matmul. They are written once, in loops/integer.h, over the dot product of each instruction
 * set, in dot/. Every set gives the same integer sums. */
#ifndef VIT22_KERNELS_INTEGERS_H
#define VIT22_KERNELS_INTEGERS_H

#include "base/tensor.h"
#include "kernels/formulas.h"

enum { QUAD = 4 /* weights that lie together, down the depth */ };

/* A group of columns of one row, in the form that its set multiplies. */
typedef struct {
    unsigned char terms[2 * GROUP_COLS];
    float scale;
} quantised_group;

/* The weights that one group meets: panels of [quads, panel_cols, QUAD] bytes. */
typedef struct {
    const int8_t *data;
    int64_t panel_step; /* in bytes */
    int64_t quads;
    const float *scales;   /* of the columns, up to a whole panel */
    const int8_t *offsets; /* a set's own, from `stage` */
} weight_block;

typedef struct {
    /* `count` is at most GROUP_COLS. `limit` is BYTE_LIMIT or WIDE_LIMIT, and `multiply` must be given the same. */
    void (*quantise)(const float *x, int64_t count, int limit, quantised_group *to);
    /* Makes `cols` columns of a block ready for `multiply`. `scratch` has two bytes for each weight of its panels. */
    weight_block (*stage)(weight_block b, int64_t cols, int8_t *scratch);
    /* `a` has a group for each row of c. */
    void (*multiply)(const quantised_group *a, int limit, const weight_block *b, bool accumulate, tensor c);
} integer_set;

extern const integer_set integers_scalar, integers_avx2, integers_avx2_vnni, integers_avx512, integers_avx512_vnni,
    integers_neon, integers_neon_dot;

#endif
