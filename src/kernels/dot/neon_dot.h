/* NEON's sdot. scalar.h explains the names. */
#ifndef VIT22_KERNELS_DOT_NEON_DOT_H
#define VIT22_KERNELS_DOT_NEON_DOT_H

#include "kernels/vec/neon.h"

#include "kernels/dot/lanes.h"

#define DOT_BITS 32
enum { DOT_OFFSET = 0 };

static inline ivec ivec_dot(ivec sums, ivec terms, ivec weights)
{
    return (ivec)vdotq_s32((int32x4_t)sums, (int8x16_t)terms, (int8x16_t)weights);
}

#endif
