/* AVX-VNNI's vpdpbusd, whose terms are unsigned. scalar.h explains the names. */
#ifndef VIT22_KERNELS_DOT_AVX2_VNNI_H
#define VIT22_KERNELS_DOT_AVX2_VNNI_H

#include "kernels/vec/avx2.h"

#include "kernels/dot/lanes.h"

#ifdef VIT22_SIMDE
#include <simde/x86/avx512/dpbusd.h>
#define DOT_BYTES simde_mm256_dpbusd_epi32
#else
#define DOT_BYTES _mm256_dpbusd_avx_epi32
#endif

#define DOT_TERMS 4
enum { DOT_OFFSET = 128 };

static inline void ivec_store_bytes(void *to, ivec v)
{
    ivec halves = (ivec)_mm256_shuffle_epi8((__m256i)v, _mm256_set1_epi32(0x0C080400));
    uint32_t bytes[] = {halves[0], halves[4]};
    memcpy(to, bytes, sizeof bytes);
}

static inline ivec ivec_dot(ivec sums, ivec terms, ivec weights)
{
    return (ivec)DOT_BYTES((__m256i)sums, (__m256i)terms, (__m256i)weights);
}

#endif
