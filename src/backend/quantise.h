/* How floats become integers, in every back end. A weight has one scale for each row. A linear layer's input has one
 * for each group of columns in each row, found as the layer runs. formulas.h has the rounding. */
#ifndef VIT22_BACKEND_QUANTISE_H
#define VIT22_BACKEND_QUANTISE_H

#include "backend/operands.h"
#include "base/memory.h"

/* One row of a weight, on the host, as integers in ±127. Returns their scale, which is positive, or else NaN if a
 * value is not finite. */
float quantise_row(const float *values, int64_t count, int8_t *integers);

static inline int activation_limit(const linear_layer *layer)
{
    return layer->arithmetic == ARITHMETIC_WIDE ? WIDE_LIMIT : BYTE_LIMIT;
}

/* The end of the group that starts at column `first` of `inputs`. Groups start at multiples of four, as byte dot
 * products do, so a split elsewhere moves down to one. */
static inline int64_t activation_group_end(const linear_layer *layer, int64_t inputs, int64_t first)
{
    int64_t split = layer->split / 4 * 4;
    return size_min(first + GROUP_COLS, first < split ? size_min(split, inputs) : inputs);
}

#endif
