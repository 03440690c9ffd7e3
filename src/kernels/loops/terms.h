/* Quantising the integer matmul's input, for the header in dot/ that was included before this one. A vector holds some
 * quads' first columns, and their others lie at each PAIR_GAP after it, so no value changes its lane. */
#ifndef VIT22_KERNELS_LOOPS_TERMS_H
#define VIT22_KERNELS_LOOPS_TERMS_H

#include "kernels/integers.h"
#include "kernels/loops/common.h"

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define FOR_EACH_QUAD_VECTOR(at) _Pragma("GCC unroll 4") for (int at = 0; at < GROUP_QUADS; at += LANES)
/* Combining a vector with its swap at each of these distances combines all its lanes. */
#define FOR_EACH_DISTANCE(d) _Pragma("GCC unroll 4") for (int d = LANES / 2; d > 0; d /= 2)
/* NOLINTEND(bugprone-macro-parentheses) */

/* The largest sum of a pair's magnitudes. It may pass over a NaN. */
ALWAYS_INLINE float peak_of(const float *x)
{
    vec least = vec_set(0);
    FOR_EACH_QUAD_VECTOR(at)
    {
        vec negative[QUAD];
        EACH(k, QUAD) negative[k] = vec_minus_abs(vec_load(x + k * PAIR_GAP + at));
        least = vec_min(least, vec_min(vec_add(negative[0], negative[1]), vec_add(negative[2], negative[3])));
    }
    FOR_EACH_DISTANCE(d) least = vec_min(least, (vec)ivec_swap((ivec)least, d));
    return -least[0];
}

/* Leaves the integers in the lowest bits. */
ALWAYS_INLINE vec scale_and_round(const float *x, float factor)
{
    return vec_add(vec_mul(vec_load(x), vec_set(factor)), vec_set(INTEGER_ROUNDER));
}

/* The longer half's sum of squares, as gauged. NaN if any value is not finite. */
ALWAYS_INLINE float squares_of(const float *x, float gauge)
{
    vec halves[2] = {vec_set(0), vec_set(0)};
    FOR_EACH_QUAD_VECTOR(at)
    {
        EACH(k, QUAD)
        {
            vec whole = vec_sub(scale_and_round(x + k * PAIR_GAP + at, gauge), vec_set(INTEGER_ROUNDER));
            halves[k / 2] = vec_fma(whole, whole, halves[k / 2]);
        }
    }
    float first = vec_sum(halves[0]), second = vec_sum(halves[1]);
    return (first > second ? first : second) + 0 * first; /* keeps a NaN in either */
}

ALWAYS_INLINE void round_group(const float *x, quantiser q, int64_t index, term_group *to)
{
    ivec sums = ivec_set(0); /* of each half, in 16 bits */
    FOR_EACH_QUAD_VECTOR(at)
    {
        ivec terms[QUAD];
        EACH(k, QUAD) terms[k] = (ivec)scale_and_round(x + k * PAIR_GAP + at, q.inverse);
        ivec firsts = (terms[0] & 0xFFFF) | terms[2] << 16, seconds = (terms[1] & 0xFFFF) | terms[3] << 16;
        ivec_store(to->quads + at, (firsts & 0x00FF00FF) | (seconds << 8 & 0xFF00FF00));
        sums = (ivec)((short_ivec)sums + (short_ivec)firsts + (short_ivec)seconds);
    }
    FOR_EACH_DISTANCE(d) sums = (ivec)((short_ivec)sums + (short_ivec)ivec_swap(sums, d));
    to->scale = q.scale;
    to->start = (uint32_t)(-DOT_OFFSET * ((int16_t)sums[0] + (int16_t)(sums[0] >> 16)));
    to->short_starts = ((ivec)((short_ivec)sums * (uint16_t)-DOT_OFFSET))[0];
    to->index = (int32_t)index;
}

static void round_remainder(const float *x, quantiser first, int64_t index, term_group *to)
{
    float rest[GROUP_COLS];
    for (int at = 0; at < GROUP_COLS; at += LANES) {
        vec whole = vec_sub(scale_and_round(x + at, first.inverse), vec_set(INTEGER_ROUNDER));
        vec_store(rest + at, vec_sub(vec_load(x + at), vec_mul(whole, vec_set(first.scale))));
    }
    float gauge = gauge_for(peak_of(rest));
    round_group(rest, quantiser_for(gauge, squares_of(rest, gauge), TERM_LENGTH), index, to);
}

/* A stage is a long chain of dependent steps, so it is run for every group before the next, and the chains overlap. */
static void quantise(const float *x, int64_t count, term_row *to)
{
    int64_t whole = count / GROUP_COLS, groups = ceil_div(count, GROUP_COLS);
    float padded[GROUP_COLS], gauges[STRETCH_GROUPS], squares[STRETCH_GROUPS], sum = 0;
    const float *from[STRETCH_GROUPS];
    quantiser q[STRETCH_GROUPS];
    if (whole < groups) {
        memset(padded, 0, sizeof padded);
        memcpy(padded, x + whole * GROUP_COLS, (size_t)(count % GROUP_COLS) * sizeof *x);
    }

    for (int64_t g = 0; g < groups; g++) {
        from[g] = g < whole ? x + g * GROUP_COLS : padded;
        gauges[g] = gauge_for(peak_of(from[g]));
    }
    for (int64_t g = 0; g < groups; g++)
        squares[g] = squares_of(from[g], gauges[g]);
    for (int64_t g = 0; g < groups; g++) {
        q[g] = quantiser_for(gauges[g], squares[g], TERM_LENGTH);
        sum += q[g].scale;
    }
    float outlier = outlier_scale(sum, groups);
    to->count = groups;
    for (int64_t g = 0; g < groups; g++) {
        round_group(from[g], q[g], g, &to->groups[g]);
        if (q[g].scale > outlier)
            round_remainder(from[g], q[g], g, &to->groups[to->count++]);
    }
}

#endif
