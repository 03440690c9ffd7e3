/* What the loops share: walking a row, and the exponential. */
#ifndef VIT22_KERNELS_LOOPS_COMMON_H
#define VIT22_KERNELS_LOOPS_COMMON_H

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "kernels/kernels.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

enum { PANEL_COLS = TILE_VECS * LANES, LINE_FLOATS = 16 /* in a cache line */ };

/* Runs the statements for each vector of a row: at column `at`, of `count` lanes. They are compiled twice, so that the
 * whole vectors pay nothing for the partial one at the end. */
#define FOR_EACH_VECTOR(length, ...)                                                                                   \
    do {                                                                                                               \
        int64_t at = 0;                                                                                                \
        for (const int64_t count = LANES; at + LANES <= (length); at += LANES) {                                       \
            __VA_ARGS__;                                                                                               \
        }                                                                                                              \
        if (at < (length)) {                                                                                           \
            const int64_t count = (length)-at;                                                                         \
            __VA_ARGS__;                                                                                               \
        }                                                                                                              \
    } while (0)

ALWAYS_INLINE vec load(const float *from, int64_t count)
{
    return count >= LANES ? vec_load(from) : vec_load_part(from, count);
}

ALWAYS_INLINE void store(float *to, vec v, int64_t count)
{
    if (count >= LANES)
        vec_store(to, v);
    else
        vec_store_part(to, v, count);
}

/* exp(x) for x ≤ 0, as 2ⁿ · exp(r) with |r| ≤ ln(2)/2, where six Taylor terms leave 1.2e-7. Below -50 it is exactly 0,
 * which keeps slow denormals out of the products that follow. */
ALWAYS_INLINE vec exp_of_negative(vec x)
{
    const vec rounder = vec_set(0x1.8p23F + 127); /* adding it leaves n + 127 in the lowest bits */
    vec biased = vec_fma(x, vec_set(1.44269504F), rounder);
    vec r = vec_fma(vec_sub(biased, rounder), vec_set(-0.693147181F), x);
    vec series = vec_fma(r, vec_set(1.0F / 720), vec_set(1.0F / 120));
    series = vec_fma(r, series, vec_set(1.0F / 24));
    series = vec_fma(r, series, vec_set(1.0F / 6));
    series = vec_fma(r, series, vec_set(0.5F));
    series = vec_fma(r, series, vec_set(1));
    series = vec_fma(r, series, vec_set(1));
    return vec_zero_if_less(x, vec_set(-50), vec_mul(series, vec_bits_to_exponent(biased)));
}

#endif
