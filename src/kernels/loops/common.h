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

/* Repeats a statement for each of `n` vectors. An exponential is one long chain of dependent steps, longer than a core
 * looks ahead, so it is written a step at a time over a few vectors at once. `n` is a constant, at most BUNDLE. */
enum { BUNDLE = 4 };
#define EACH(i, n) _Pragma("GCC unroll 4") for (int64_t i = 0; i < (n); i++) /* NOLINT(bugprone-macro-parentheses) */

/* Runs the statements for row i and vector j of a tile. The loops' bounds are fixed so that clang, which unrolls before
 * it inlines, can still keep the sums in registers. */
#define FOR_EACH_SUM(rows, vecs, ...)                                                                                  \
    _Pragma("GCC unroll 6") for (int i = 0; i < TILE_ROWS; i++)                                                        \
    {                                                                                                                  \
        EACH(j, TILE_VECS)                                                                                             \
        {                                                                                                              \
            if (i < (rows) && j < (vecs)) {                                                                            \
                __VA_ARGS__;                                                                                           \
            }                                                                                                          \
        }                                                                                                              \
    }

/* exp(x) for x ≤ 0, as 2ⁿ · exp(r) with |r| ≤ ln(2)/2, where Taylor's series to r⁶ leaves 1.2e-7. Below -50 it is
 * exactly 0, which keeps slow denormals out of the products that follow. `out` may be x. */
ALWAYS_INLINE void exp_of_negative(int n, const vec *x, vec *out)
{
    static const float taylor[] = {1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1, 1};
    const vec rounder = vec_set(0x1.8p23F + 127); /* adding it leaves n + 127 in the lowest bits */
    vec biased[BUNDLE], r[BUNDLE], series[BUNDLE];
    EACH(i, n) biased[i] = vec_fma(x[i], vec_set(1.44269504F), rounder);
    EACH(i, n) r[i] = vec_fma(vec_sub(biased[i], rounder), vec_set(-0.693147181F), x[i]);
    EACH(i, n) series[i] = vec_set(1.0F / 720);
#pragma GCC unroll 6
    for (size_t term = 0; term < COUNT_OF(taylor); term++)
        EACH(i, n) series[i] = vec_fma(r[i], series[i], vec_set(taylor[term]));
    EACH(i, n) out[i] = vec_zero_if_less(x[i], vec_set(-50), vec_mul(series[i], vec_bits_to_exponent(biased[i])));
}

#endif
