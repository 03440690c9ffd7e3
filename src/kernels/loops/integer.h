/* The integer matmul's inner loops, for the header in dot/ that was included before this one. A tile's integer sums
 * stay in registers for one group, and are then scaled and added to its totals, which stay in L1. */
#ifndef VIT22_KERNELS_LOOPS_INTEGER_H
#define VIT22_KERNELS_LOOPS_INTEGER_H

#include "kernels/integers.h"
#include "kernels/loops/common.h"
#include "kernels/loops/terms.h"

enum { STEP_BYTES = PANEL_COLS * QUAD, GROUP_BYTES = GROUP_QUADS * STEP_BYTES /* of a panel */ };

#if DOT_BITS == 16
typedef short_ivec dot_sums;

ALWAYS_INLINE dot_sums start_of(const term_group *terms)
{
    return (dot_sums)ivec_set(terms->short_starts);
}
#else
typedef ivec dot_sums;

ALWAYS_INLINE dot_sums start_of(const term_group *terms)
{
    return ivec_set(terms->start);
}

ALWAYS_INLINE ivec ivec_join(ivec sums)
{
    return sums;
}
#endif

ALWAYS_INLINE void add_step(int rows, const term_row *a, int64_t g, int64_t quad, const uint8_t *weights,
                            dot_sums sums[TILE_ROWS][TILE_VECS])
{
    ivec w[TILE_VECS];
    EACH(j, TILE_VECS) w[j] = ivec_load(weights + quad * STEP_BYTES + j * sizeof(ivec));
    FOR_EACH_SUM(rows, TILE_VECS, sums[i][j] = ivec_dot(sums[i][j], ivec_set(a[i].groups[g].quads[quad]), w[j]));
}

ALWAYS_INLINE void add_scaled(ivec sums, vec scale, float *totals)
{
    vec_store(totals, vec_fma(ivec_to_floats(sums), scale, vec_load(totals)));
}

/* Adds the products of each row's group `g` to `totals`, which is [rows, PANEL_COLS]. `rows` is a constant. A 16-bit
 * sum may wrap on the way, and ends exact if the weights are bounded. */
ALWAYS_INLINE void add_group(int rows, const term_row *a, int64_t g, const uint8_t *weights, float *totals)
{
    dot_sums sums[TILE_ROWS][TILE_VECS];
    FOR_EACH_SUM(rows, TILE_VECS, sums[i][j] = start_of(&a[i].groups[g]));
#pragma GCC unroll 1
    for (int64_t quad = 0; quad < GROUP_QUADS; quad += BUNDLE)
        EACH(k, BUNDLE) add_step(rows, a, g, quad + k, weights, sums);

    vec scale;
    FOR_EACH_SUM(rows, TILE_VECS, {
        if (j == 0)
            scale = vec_set(a[i].groups[g].scale);
        add_scaled(ivec_join(sums[i][j]), scale, totals + i * PANEL_COLS + j * LANES);
    });
}

/* The same for one row, where 16 bits might hold no more than a pair of products. */
ALWAYS_INLINE void add_unbounded_group(const term_group *terms, const uint8_t *weights, float *totals)
{
    ivec sums[TILE_VECS];
    EACH(j, TILE_VECS) sums[j] = ivec_set(terms->start);
    for (int64_t quad = 0; quad < GROUP_QUADS; quad++, weights += STEP_BYTES) {
        ivec four = ivec_set(terms->quads[quad]);
        EACH(j, TILE_VECS) sums[j] += ivec_join(ivec_dot((dot_sums){0}, four, ivec_load(weights + j * sizeof(ivec))));
    }
    EACH(j, TILE_VECS) add_scaled(sums[j], vec_set(terms->scale), totals + j * LANES);
}

/* Not inlined, or the compiler would try to keep the totals in registers too. */
__attribute__((noinline)) static void add_tile_group(const term_row *a, int64_t g, const uint8_t *weights,
                                                     float *totals)
{
    add_group(TILE_ROWS, a, g, weights, totals);
}

/* A tile of any height against b's first panel. */
static void add_tile(int64_t rows, const term_row *a, const weight_block *b, float *totals)
{
    bool sums_fit = DOT_BITS == 32 || b->bounded;
    int64_t together = rows == TILE_ROWS && sums_fit ? b->groups : 0;
    for (int64_t g = 0; g < together; g++)
        add_tile_group(a, g, b->data + g * GROUP_BYTES, totals);

    /* The rest, which is usually just the remainders, goes a row at a time. */
    for (int64_t i = 0; i < rows; i++) {
        for (int64_t g = together; g < a[i].count; g++) {
            const uint8_t *weights = b->data + (int64_t)a[i].groups[g].index * GROUP_BYTES;
            if (sums_fit)
                add_group(1, a + i, g, weights, totals + i * PANEL_COLS);
            else
                add_unbounded_group(&a[i].groups[g], weights, totals + i * PANEL_COLS);
        }
    }
}

ALWAYS_INLINE void multiply_tile(const term_row *a, const weight_block *b, bool accumulate, tensor c)
{
    _Alignas(64) float totals[TILE_ROWS * PANEL_COLS];
    FOR_EACH_SUM(TILE_ROWS, TILE_VECS, vec_store(totals + i * PANEL_COLS + j * LANES, vec_set(0)));
    for (int64_t i = 0; i < c.rows; i++)
        EACH(line, ceil_div(PANEL_COLS, LINE_FLOATS)) __builtin_prefetch(tensor_row(c, i) + line * LINE_FLOATS, 1);
    add_tile(c.rows, a, b, totals);
    const float *scales = b->scales;
    for (int64_t i = 0; i < c.rows; i++) {
        float *to = tensor_row(c, i);
        FOR_EACH_VECTOR(c.cols, {
            vec before = accumulate ? load(to + at, count) : vec_set(0);
            store(to + at, vec_fma(vec_load(totals + i * PANEL_COLS + at), vec_load(scales + at), before), count);
        });
    }
}

static void multiply(const term_row *a, const weight_block *b, bool accumulate, tensor c)
{
    weight_block panel = *b;
    for (int64_t col = 0; col < c.cols; col += PANEL_COLS, panel.data += b->panel_step, panel.scales += PANEL_COLS) {
        for (int64_t row = 0; row < c.rows; row += TILE_ROWS) {
            tensor strip = tensor_rows(c, row, size_min(TILE_ROWS, c.rows - row));
            if (col + PANEL_COLS <= c.cols && !accumulate) /* the usual case, compiled apart */
                multiply_tile(a + row, &panel, false, tensor_cols(strip, col, PANEL_COLS));
            else
                multiply_tile(a + row, &panel, accumulate, tensor_cols(strip, col, size_min(PANEL_COLS, c.cols - col)));
        }
    }
}

#endif
