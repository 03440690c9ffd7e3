/* AVX-VNNI's vpdpbusd, whose weights are unsigned. scalar.h explains the names. */
#ifndef VIT22_KERNELS_DOT_AVX2_VNNI_H
#define VIT22_KERNELS_DOT_AVX2_VNNI_H

#include "kernels/vec/avx2.h"

#include "kernels/dot/lanes.h"

#define DOT_BITS 32
enum { DOT_OFFSET = 128 };

#ifdef VIT22_SIMDE
#include <simde/x86/avx512/dpbusd.h>
#define DOT_BYTES simde_mm256_dpbusd_epi32
#else
#define DOT_BYTES _mm256_dpbusd_avx_epi32
#endif

static inline ivec ivec_dot(ivec sums, ivec terms, ivec weights)
{
    return (ivec)DOT_BYTES((__m256i)sums, (__m256i)weights, (__m256i)terms);
}

#endif
