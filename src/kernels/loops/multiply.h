/* The matmul's inner loops. TILE_ROWS rows of the left side stay in L1 while the right side's panels stream past. */
#ifndef VIT22_KERNELS_LOOPS_MULTIPLY_H
#define VIT22_KERNELS_LOOPS_MULTIPLY_H

#include "kernels/loops/common.h"

/* One register tile, c, of `vecs` vectors across. `rows` and `vecs` are constants at every call. */
ALWAYS_INLINE void multiply_tile(int rows, int vecs, left_operand a, const float *panel, int64_t depth, bool accumulate,
                                 tensor c)
{
    vec sums[TILE_ROWS][TILE_VECS];
    FOR_EACH_SUM(rows, 1, __builtin_prefetch(tensor_row(c, i) + c.cols - 1, 1));
    FOR_EACH_SUM(rows, vecs, sums[i][j] = vec_set(0));

    const float *column = a.data;
#pragma GCC unroll 4
    for (int64_t k = 0; k < depth; k++, column += a.step, panel += PANEL_COLS) {
        FOR_EACH_SUM(rows, vecs, {
            sums[i][j] = vec_fma(vec_set(column[i * a.row_step]), vec_load(panel + j * LANES), sums[i][j]);
        });
    }

    FOR_EACH_SUM(rows, vecs, {
        float *to = tensor_row(c, i) + j * LANES;
        int64_t count = j + 1 < vecs ? LANES : c.cols - j * LANES;
        store(to, accumulate ? vec_add(sums[i][j], load(to, count)) : sums[i][j], count);
    });
}

/* `rows` rows of c. Columns past the last whole panel go a vector at a time. */
ALWAYS_INLINE void multiply_strip(int rows, left_operand a, right_operand b, int64_t depth, bool accumulate, tensor c)
{
    const float *panel = b.data;
    int64_t col = 0;
    for (; col + PANEL_COLS <= c.cols; col += PANEL_COLS, panel += b.panel_step)
        multiply_tile(rows, TILE_VECS, a, panel, depth, accumulate, (tensor){c.data + col, rows, PANEL_COLS, c.stride});
    for (; col < c.cols; col += LANES, panel += LANES)
        multiply_tile(rows, 1, a, panel, depth, accumulate, tensor_cols(c, col, size_min(LANES, c.cols - col)));
}

static void multiply(left_operand a, right_operand b, int64_t depth, bool accumulate, tensor c)
{
    int64_t row = 0;
    for (; row + TILE_ROWS <= c.rows; row += TILE_ROWS, a.data += a.tile_step)
        multiply_strip(TILE_ROWS, a, b, depth, accumulate, tensor_rows(c, row, TILE_ROWS));

        /* The last rows, as 4 + 1 and so on. */
#pragma GCC unroll 3
    for (int rows = 4; rows > 0; rows /= 2) {
        if (row + rows <= c.rows) {
            multiply_strip(rows, a, b, depth, accumulate, tensor_rows(c, row, rows));
            a.data += rows * a.row_step;
            row += rows;
        }
    }
}

static double spin(int64_t rounds, float *sink)
{
    enum { CHAINS = TILE_ROWS * TILE_VECS };
    vec chains[CHAINS], half = vec_set(*sink * 0 + 0.5F);
#pragma GCC unroll 24
    for (int i = 0; i < CHAINS; i++)
        chains[i] = vec_set((float)(i + 2));
    for (int64_t round = 0; round < rounds; round++) {
#pragma GCC unroll 24
        for (int i = 0; i < CHAINS; i++)
            chains[i] = vec_fma(chains[i], half, half);
    }
#pragma GCC unroll 24
    for (int i = 1; i < CHAINS; i++)
        chains[0] = vec_add(chains[0], chains[i]);
    *sink = vec_sum(chains[0]);
    return 2.0 * CHAINS * LANES * (double)rounds;
}

#endif
