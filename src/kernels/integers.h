/* The loops of the integer matmul. They are written once, in loops/integer.h, over the dot product of each instruction
 * set, in dot/. Every set gives the same integer sums. formulas.h has the rounding. */
#ifndef VIT22_KERNELS_INTEGERS_H
#define VIT22_KERNELS_INTEGERS_H

#include "base/tensor.h"
#include "kernels/formulas.h"

/* A group's terms and weights lie in quads. Quad k has the group's columns k, k + 16, k + 32 and k + 48, which are a
 * pair from each half. */
enum { QUAD = 4, GROUP_QUADS = GROUP_COLS / QUAD };

typedef struct {
    uint32_t quads[GROUP_QUADS];
    float scale;
    uint32_t start, short_starts; /* cancel the weights' offset: in one sum of 32 bits, or in two of 16 */
    int32_t index;                /* of the weights' group that it meets */
} term_group;

/* A stretch of one row: its groups in order, then the remainders of those with outliers. */
typedef struct {
    term_group groups[STRETCH_GROUPS + STRETCH_GROUPS / OUTLIER_RATIO];
    int64_t count;
} term_row;

/* The weights that a stretch meets: panels of [groups, GROUP_QUADS, panel_cols, QUAD] bytes. */
typedef struct {
    const uint8_t *data;
    int64_t panel_step; /* in bytes */
    int64_t groups;
    const float *scales; /* of the columns, up to a whole panel */
    bool bounded;        /* no half is longer than WEIGHT_LENGTH; without byte dot products, others are slower */
} weight_block;

typedef struct {
    int weight_offset; /* added to each stored weight */
    /* `count` is at most STRETCH_COLS. */
    void (*quantise)(const float *x, int64_t count, term_row *to);
    /* `a` has a stretch for each row of c. */
    void (*multiply)(const term_row *a, const weight_block *b, bool accumulate, tensor c);
} integer_set;

extern const integer_set integers_scalar, integers_avx2, integers_avx2_vnni, integers_avx512, integers_avx512_vnni,
    integers_neon, integers_neon_dot;

#endif
