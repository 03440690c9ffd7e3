/* Every loop, for the vector header included before this one. */
#ifndef VIT22_KERNELS_LOOPS_ALL_H
#define VIT22_KERNELS_LOOPS_ALL_H

#include "kernels/loops/elementwise.h"
#include "kernels/loops/gelu.h"
#include "kernels/loops/multiply.h"
#include "kernels/loops/norm.h"
#include "kernels/loops/pack.h"
#include "kernels/loops/softmax.h"

#define KERNEL_SET                                                                                                     \
    {                                                                                                                  \
        .lanes = LANES, .panel_cols = PANEL_COLS, .pack_right = pack_right,                                            \
        .pack_right_transposed = pack_right_transposed, .pack_left_transposed = pack_left_transposed,                  \
        .multiply = multiply, .gelu = gelu, .norm = norm_rows, .norm_backward = norm_rows_backward,                    \
        .softmax = softmax, .softmax_backward = softmax_backward, .blend = blend, .multiply_into = multiply_into,      \
        .sum_rows = sum_rows, .sum_squares = sum_squares, .adamw = adamw, .spin = spin,                                \
    }

#endif
