/* How weights become integers, in every back end: with one scale for each row. A linear layer's input has one for each
 * group of columns in each row, found as the layer runs. formulas.h has the rounding of both. */
#ifndef VIT22_BACKEND_QUANTISE_H
#define VIT22_BACKEND_QUANTISE_H

#include "backend/operands.h"
#include "base/memory.h"

/* One row of a weight, on the host, as integers in ±127 that are bounded. Returns their scale, which is positive, or
 * else NaN if a value is not finite. */
float quantise_row(const float *values, int64_t count, int8_t *integers);

/* Whether no half of any group is longer than WEIGHT_LENGTH. Another writer's rows need not be. */
bool row_is_bounded(const int8_t *integers, int64_t count);

#endif
