#include "train/orthogonalise.h"

#include <math.h>

#include "base/memory.h"

int64_t orthogonalise_scratch_floats(int64_t rows, int64_t cols)
{
    int64_t side = size_min(rows, cols);
    return 2 * side * side + rows * cols;
}

/* X ← aX + (bA + cA²)X with A = XXᵀ, or the mirror image of that for a tall X, so that A is always the smaller square.
 */
void orthogonalise(backend *be, tensor x, float *scratch)
{
    const float a = 3.4445F, b = -4.7750F, c = 2.0315F;
    bool tall = x.rows > x.cols;
    int64_t side = tall ? x.cols : x.rows;
    tensor gram = tensor_of(scratch, side, side), polynomial = tensor_of(scratch + side * side, side, side);
    tensor change = tensor_of(scratch + 2 * side * side, x.rows, x.cols);

    op_scale(be, (float)(1 / fmax(sqrt(op_sum_squares(be, x)), 1e-7)), x, x);
    for (int step = 0; step < 5; step++) {
        op_matmul(be, (product){x, x, .transpose_a = tall, .transpose_b = !tall}, gram);
        op_matmul(be, (product){gram, gram}, polynomial);
        op_blend(be, b, gram, c, polynomial, polynomial);
        op_matmul(be, tall ? (product){x, polynomial} : (product){polynomial, x}, change);
        op_blend(be, a, x, 1, change, x);
    }
}
