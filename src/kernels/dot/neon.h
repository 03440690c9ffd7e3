/* NEON's widening multiply-add, smlal. scalar.h explains the names. */
#ifndef VIT22_KERNELS_DOT_NEON_H
#define VIT22_KERNELS_DOT_NEON_H

#include "kernels/vec/neon.h"

#include "kernels/dot/lanes.h"

#define DOT_BITS 16
enum { DOT_OFFSET = 0 };

/* The first byte of each pair, then the second of each. */
static inline int8x16_t split_pairs(ivec v)
{
    return vqtbl1q_s8((int8x16_t)v, (uint8x16_t){0, 2, 4, 6, 8, 10, 12, 14, 1, 3, 5, 7, 9, 11, 13, 15});
}

static inline short_ivec ivec_dot(short_ivec sums, ivec terms, ivec weights)
{
    int8x16_t a = split_pairs(terms), b = split_pairs(weights);
    return (short_ivec)vmlal_high_s8(vmlal_s8((int16x8_t)sums, vget_low_s8(a), vget_low_s8(b)), a, b);
}

static inline ivec ivec_join(short_ivec sums)
{
    return (ivec)vpaddlq_s16((int16x8_t)sums);
}

#endif
