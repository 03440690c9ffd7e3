#include "backend/quantise.h"

#include <string.h>

enum { RUN = 64 }; /* loops of a fixed length are the ones that compilers vectorise at -O2 */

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

static inline void round_values(const float *restrict values, int64_t count, float inverse, int8_t *restrict integers)
{
    for (int64_t i = 0; i < count; i++)
        integers[i] = (int8_t)(values[i] * inverse + INTEGER_ROUNDER - INTEGER_ROUNDER);
}

float quantise_row(const float *values, int64_t count, int8_t *integers)
{
    int64_t whole = count / RUN * RUN;
    int32_t bits = largest_bits(values + whole, count - whole, 0);
    for (int64_t first = 0; first < whole; first += RUN)
        bits = largest_bits(values + first, RUN, bits);
    float largest;
    memcpy(&largest, &bits, sizeof largest);

    quantiser q = quantiser_for(largest, BYTE_LIMIT);
    if (isnan(q.scale)) {
        memset(integers, 0, (size_t)count);
        return q.scale;
    }
    for (int64_t first = 0; first < whole; first += RUN)
        round_values(values + first, RUN, q.inverse, integers + first);
    round_values(values + whole, count - whole, q.inverse, integers + whole);
    return q.scale;
}
