/* NEON's widening multiply-add, smlal. scalar.h explains the names. */
#ifndef VIT22_KERNELS_DOT_NEON_H
#define VIT22_KERNELS_DOT_NEON_H

#include "kernels/vec/neon.h"

#include "kernels/dot/lanes.h"

#define DOT_TERMS 2

/* The four lanes' first weights, then their second. */
static inline ivec ivec_widen(ivec quads, int pair)
{
    uint8x8_t order = {0, 4, 8, 12, 1, 5, 9, 13};
    return (ivec)vmovl_s8(vqtbl1_s8((int8x16_t)quads, vadd_u8(order, vdup_n_u8((uint8_t)(2 * pair)))));
}

static inline ivec ivec_dot(ivec sums, ivec terms, ivec weights)
{
    int32x4_t first = vmlal_laneq_s16((int32x4_t)sums, vget_low_s16((int16x8_t)weights), (int16x8_t)terms, 0);
    return (ivec)vmlal_high_laneq_s16(first, (int16x8_t)weights, (int16x8_t)terms, 1);
}

#endif
