/* Copying the sides of a product into the order in which the matmul reads them. */
#ifndef VIT22_KERNELS_LOOPS_PACK_H
#define VIT22_KERNELS_LOOPS_PACK_H

#include "kernels/loops/common.h"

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
            if (col + width <= from.cols) {
                for (int64_t k = 0; k < rows; k++) {
                    __builtin_prefetch(in + k * from.stride + ahead);
                    memcpy(out + k * width, in + k * from.stride, (size_t)width * sizeof(float));
                }
            } else {
                memset(out, 0, (size_t)(rows * width) * sizeof(float));
                for (int64_t k = 0; k < rows; k++)
                    FOR_EACH_VECTOR(from.cols - col,
                                    store(out + k * width + at, load(in + k * from.stride + at, count), count));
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
