/* NEON's sdot, whose terms are signed. scalar.h explains the names. */
#ifndef VIT22_KERNELS_DOT_NEON_DOT_H
#define VIT22_KERNELS_DOT_NEON_DOT_H

#include "kernels/vec/neon.h"

#include "kernels/dot/lanes.h"

#define DOT_TERMS 4
enum { DOT_OFFSET = 0 };

static inline void ivec_store_bytes(void *to, ivec v)
{
    uint16x4_t halves = vmovn_u32((uint32x4_t)v);
    uint8x8_t bytes = vmovn_u16(vcombine_u16(halves, halves));
    memcpy(to, &bytes, LANES);
}

static inline ivec ivec_dot(ivec sums, ivec terms, ivec weights)
{
    return (ivec)vdotq_s32((int32x4_t)sums, (int8x16_t)terms, (int8x16_t)weights);
}

#endif
