/* The matmul's inner loops. TILE_ROWS rows of the left side stay in L1 while the right side's panels stream past. */
#ifndef VIT22_KERNELS_LOOPS_MULTIPLY_H
#define VIT22_KERNELS_LOOPS_MULTIPLY_H

#include "kernels/loops/common.h"

#define NEVER_INLINE static __attribute__((noinline))

enum { UNROLL = LINE_FLOATS / FETCH_FLOATS };

ALWAYS_INLINE void add_step(int rows, int vecs, const float *column, int64_t row_step, const float *panel,
                            vec sums[TILE_ROWS][TILE_VECS])
{
    FOR_EACH_SUM(rows, vecs,
                 sums[i][j] = vec_fma(vec_set(column[i * row_step]), vec_load(panel + j * LANES), sums[i][j]));
}

/* One register tile, c, of `vecs` vectors across. `rows` and `vecs` are constants at every call. A core that is shared
 * with another thread is limited by instructions and not by multipliers, so whole tiles are unrolled far. */
ALWAYS_INLINE void multiply_tile(int rows, int vecs, left_operand a, right_operand b, int64_t depth, bool accumulate,
                                 tensor c)
{
    vec sums[TILE_ROWS][TILE_VECS];
    FOR_EACH_SUM(rows, vecs, if (j * LANES % LINE_FLOATS == 0) __builtin_prefetch(tensor_row(c, i) + j * LANES, 1));
    FOR_EACH_SUM(rows, vecs, sums[i][j] = vec_set(0));

    const float *column = a.data, *panel = b.data;
    int64_t k = 0;
    for (; rows == TILE_ROWS && vecs == TILE_VECS && k + UNROLL <= depth; k += UNROLL) {
        __builtin_prefetch(b.upcoming + k * FETCH_FLOATS, 0, 2);
#pragma GCC unroll 8
        for (int i = 0; i < UNROLL; i++, column += a.step, panel += PANEL_COLS)
            add_step(rows, vecs, column, a.row_step, panel, sums);
    }
#pragma GCC unroll 4
    for (; k < depth; k++, column += a.step, panel += PANEL_COLS)
        add_step(rows, vecs, column, a.row_step, panel, sums);

    int64_t last = c.cols - (int64_t)(vecs - 1) * LANES;
    if (accumulate)
        FOR_EACH_SUM(rows, vecs,
                     sums[i][j] = vec_add(sums[i][j], load(tensor_row(c, i) + j * LANES, j + 1 < vecs ? LANES : last)));
    FOR_EACH_SUM(rows, vecs, store(tensor_row(c, i) + j * LANES, sums[i][j], j + 1 < vecs ? LANES : last));
}

/* c is whole tiles. */
ALWAYS_INLINE void multiply_tiles(left_operand a, right_operand b, int64_t depth, bool accumulate, tensor c)
{
    for (int64_t row = 0; row < c.rows; row += TILE_ROWS, a.data += a.tile_step) {
        const float *upcoming = b.upcoming ? b.upcoming + row / TILE_ROWS * depth * FETCH_FLOATS : b.data;
        for (int64_t col = 0, at = 0; col < c.cols; col += PANEL_COLS, at += b.panel_step)
            multiply_tile(TILE_ROWS, TILE_VECS, a, (right_operand){b.data + at, 0, upcoming + at}, depth, accumulate,
                          (tensor){tensor_row(c, row) + col, TILE_ROWS, PANEL_COLS, c.stride});
    }
}

/* That loop for each layout of the left side, with what is known of its steps as constants. */
NEVER_INLINE void multiply_plain(left_operand a, right_operand b, int64_t depth, bool accumulate, tensor c)
{
    multiply_tiles((left_operand){a.data, a.tile_step, a.row_step, 1}, b, depth, accumulate, c);
}

NEVER_INLINE void multiply_packed(left_operand a, right_operand b, int64_t depth, bool accumulate, tensor c)
{
    multiply_tiles((left_operand){a.data, a.tile_step, 1, TILE_ROWS}, b, depth, accumulate, c);
}

NEVER_INLINE void multiply_transposed(left_operand a, right_operand b, int64_t depth, bool accumulate, tensor c)
{
    multiply_tiles((left_operand){a.data, a.tile_step, 1, a.step}, b, depth, accumulate, c);
}

/* `rows` rows of c, in tiles that are as wide as they can be. */
ALWAYS_INLINE void multiply_strip(int rows, left_operand a, right_operand b, int64_t depth, bool accumulate, tensor c)
{
    for (int64_t col = 0; col < c.cols;) {
        const float *start = b.data + col / PANEL_COLS * b.panel_step + col % PANEL_COLS;
        right_operand panel = {start, 0, start};
        int64_t vectors = ceil_div(c.cols - col, LANES);
        int vecs = vectors >= TILE_VECS ? TILE_VECS : vectors >= 2 ? 2 : 1;
        tensor tile = tensor_cols(c, col, size_min((int64_t)vecs * LANES, c.cols - col));
        if (vecs == TILE_VECS)
            multiply_tile(rows, TILE_VECS, a, panel, depth, accumulate, tile);
        else if (vecs == 2)
            multiply_tile(rows, 2, a, panel, depth, accumulate, tile);
        else
            multiply_tile(rows, 1, a, panel, depth, accumulate, tile);
        col += tile.cols;
    }
}

/* Any shape and any layout, a little more slowly. The last rows go as 4 + 1, and so on. */
NEVER_INLINE void multiply_edge(left_operand a, right_operand b, int64_t depth, bool accumulate, tensor c)
{
    int64_t row = 0;
    for (; row + TILE_ROWS <= c.rows; row += TILE_ROWS, a.data += a.tile_step)
        multiply_strip(TILE_ROWS, a, b, depth, accumulate, tensor_rows(c, row, TILE_ROWS));
#pragma GCC unroll 3
    for (int rows = 4; rows > 0; rows /= 2) {
        if (row + rows <= c.rows) {
            multiply_strip(rows, a, b, depth, accumulate, tensor_rows(c, row, rows));
            a.data += rows * a.row_step;
            row += rows;
        }
    }
}

static void multiply(left_operand a, right_operand b, int64_t depth, bool accumulate, tensor c)
{
    int64_t tiles = c.rows / TILE_ROWS, panels = c.cols / PANEL_COLS;
    int64_t rows = tiles * TILE_ROWS, cols = panels * PANEL_COLS;
    tensor whole = {c.data, rows, cols, c.stride};
    if (a.step == 1)
        multiply_plain(a, b, depth, accumulate, whole);
    else if (a.step == TILE_ROWS)
        multiply_packed(a, b, depth, accumulate, whole);
    else
        multiply_transposed(a, b, depth, accumulate, whole);

    if (cols < c.cols)
        multiply_edge(a, (right_operand){b.data + panels * b.panel_step, b.panel_step}, depth, accumulate,
                      (tensor){c.data + cols, rows, c.cols - cols, c.stride});
    if (rows < c.rows)
        multiply_edge((left_operand){a.data + tiles * a.tile_step, a.tile_step, a.row_step, a.step}, b, depth,
                      accumulate, tensor_rows(c, rows, c.rows - rows));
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
