/* AVX-512 VNNI's vpdpbusd, whose weights are unsigned. scalar.h explains the names. */
#ifndef VIT22_KERNELS_DOT_AVX512_VNNI_H
#define VIT22_KERNELS_DOT_AVX512_VNNI_H

#include "kernels/vec/avx512.h"

#include "kernels/dot/lanes.h"

#define DOT_BITS 32
enum { DOT_OFFSET = 128 };

static inline ivec ivec_dot(ivec sums, ivec terms, ivec weights)
{
    return (ivec)_mm512_dpbusd_epi32((__m512i)sums, (__m512i)weights, (__m512i)terms);
}

#endif
