/* Copying the sides of a product into the order in which the matmul reads them. */
#ifndef VIT22_KERNELS_LOOPS_PACK_H
#define VIT22_KERNELS_LOOPS_PACK_H

#include "kernels/loops/common.h"

/* One row of a panel, padded with zeros to a whole vector, or to the panel's width if that is less. */
ALWAYS_INLINE void copy_to_panel(const float *in, int64_t cols, int64_t ahead, int64_t width, float *out)
{
#pragma GCC unroll 4
    for (int64_t at = 0; at < cols; at += LANES) {
        if (at % LINE_FLOATS == 0)
            __builtin_prefetch(in + ahead + at);
        if (cols == width && width % LANES != 0)
            memcpy(out + at, in + at, (size_t)size_min(LANES, width - at) * sizeof(float));
        else
            store(out + at, load(in + at, cols - at), width - at);
    }
}

/* Cuts `from` into panels of [rows, width]. A few rows go at a time, so that reads and writes both fill cache lines. */
ALWAYS_INLINE void cut_into_panels(tensor from, int64_t width, float *to)
{
    enum { GROUP = 8 };
    for (int64_t first = 0; first < from.rows; first += GROUP) {
        int64_t rows = size_min(GROUP, from.rows - first);
        int64_t ahead = first + rows + GROUP <= from.rows ? GROUP * from.stride : 0;
        for (int64_t col = 0; col < from.cols; col += width) {
            const float *in = tensor_row(from, first) + col;
            float *out = to + col * from.rows + first * width;
            int64_t cols = size_min(width, from.cols - col);
            for (int64_t k = 0; k < rows; k++, in += from.stride, out += width) {
                if (cols == width)
                    copy_to_panel(in, width, ahead, width, out);
                else
                    copy_to_panel(in, cols, ahead, width, out);
            }
        }
    }
}

static right_operand pack_right(tensor b, float *to)
{
    cut_into_panels(b, PANEL_COLS, to);
    return (right_operand){to, b.rows * PANEL_COLS};
}

static left_operand pack_left_transposed(tensor a, float *to)
{
    cut_into_panels(a, TILE_ROWS, to);
    return (left_operand){to, a.rows * TILE_ROWS, 1, TILE_ROWS};
}

static right_operand pack_right_transposed(tensor b, float *to)
{
    int64_t depth = b.cols;
    for (int64_t first = 0; first < b.rows; first += LANES) {
        const float *in = tensor_row(b, first);
        float *out = to + first / PANEL_COLS * PANEL_COLS * depth + first % PANEL_COLS;
        int64_t rows = size_min(LANES, b.rows - first), k = 0;
        int64_t ahead = first + rows + LANES <= b.rows ? LANES * b.stride : 0;
        for (; rows == LANES && k + LANES <= depth; k += LANES) {
            for (int64_t j = 0; k % LINE_FLOATS == 0 && j < LANES; j++)
                __builtin_prefetch(in + ahead + j * b.stride + k);
            vec_transpose(in + k, b.stride, out + k * PANEL_COLS, PANEL_COLS);
        }
        for (; k < depth; k++) {
            vec_store(out + k * PANEL_COLS, vec_set(0));
            for (int64_t j = 0; j < rows; j++)
                out[k * PANEL_COLS + j] = in[j * b.stride + k];
        }
    }
    return (right_operand){to, depth * PANEL_COLS};
}

#endif
