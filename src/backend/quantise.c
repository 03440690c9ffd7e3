#include "backend/quantise.h"

#include <string.h>

/* Rows go a half group at a time, and then their tail: loops of a fixed length are the ones vectorised at -O2. */

/* The bits of magnitudes are ordered as the magnitudes are, with infinity and NaN above all. */
static inline int32_t largest_bits(const float *values, int64_t count, int32_t largest)
{
    for (int64_t i = 0; i < count; i++) {
        int32_t bits;
        memcpy(&bits, values + i, sizeof bits);
        bits &= INT32_MAX;
        largest = bits > largest ? bits : largest;
    }
    return largest;
}

static inline int32_t gauged_squares(const float *values, int64_t count, float gauge)
{
    int32_t sum = 0;
    for (int64_t i = 0; i < count; i++) {
        int16_t whole = (int16_t)(values[i] * gauge + INTEGER_ROUNDER - INTEGER_ROUNDER);
        sum += whole * whole;
    }
    return sum;
}

static inline void round_values(const float *restrict values, int64_t count, float inverse, int8_t *restrict integers)
{
    for (int64_t i = 0; i < count; i++)
        integers[i] = (int8_t)(values[i] * inverse + INTEGER_ROUNDER - INTEGER_ROUNDER);
}

float quantise_row(const float *values, int64_t count, int8_t *integers)
{
    int64_t whole = count / HALF_COLS * HALF_COLS;
    int32_t bits = largest_bits(values + whole, count - whole, 0);
    for (int64_t first = 0; first < whole; first += HALF_COLS)
        bits = largest_bits(values + first, HALF_COLS, bits);
    float largest;
    memcpy(&largest, &bits, sizeof largest);
    if (!isfinite(largest)) {
        memset(integers, 0, (size_t)count);
        return NAN;
    }

    float gauge = gauge_for(largest);
    int64_t squares = gauged_squares(values + whole, count - whole, gauge);
    for (int64_t first = 0; first < whole; first += HALF_COLS)
        squares = size_max(squares, gauged_squares(values + first, HALF_COLS, gauge));

    quantiser q = quantiser_for(gauge, (float)squares, WEIGHT_LENGTH);
    for (int64_t first = 0; first < whole; first += HALF_COLS)
        round_values(values + first, HALF_COLS, q.inverse, integers + first);
    round_values(values + whole, count - whole, q.inverse, integers + whole);
    return q.scale;
}

static inline bool half_is_bounded(const int8_t *integers, int64_t count)
{
    int32_t sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += integers[i] * integers[i];
    return sum <= WEIGHT_LENGTH * WEIGHT_LENGTH;
}

bool row_is_bounded(const int8_t *integers, int64_t count)
{
    int64_t whole = count / HALF_COLS * HALF_COLS;
    for (int64_t first = 0; first < whole; first += HALF_COLS)
        if (!half_is_bounded(integers + first, HALF_COLS))
            return false;
    return half_is_bounded(integers + whole, count - whole);
}
