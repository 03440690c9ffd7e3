/* AVX-512 VNNI's vpdpbusd, whose terms are unsigned. scalar.h explains the names. */
#ifndef VIT22_KERNELS_DOT_AVX512_VNNI_H
#define VIT22_KERNELS_DOT_AVX512_VNNI_H

#include "kernels/vec/avx512.h"

#include "kernels/dot/lanes.h"

#define DOT_TERMS 4
enum { DOT_OFFSET = 128 };

static inline void ivec_store_bytes(void *to, ivec v)
{
    typedef uint8_t byte_lanes __attribute__((vector_size(LANES)));
    byte_lanes bytes = __builtin_convertvector(v, byte_lanes);
    memcpy(to, &bytes, sizeof bytes);
}

static inline ivec ivec_dot(ivec sums, ivec terms, ivec weights)
{
    return (ivec)_mm512_dpbusd_epi32((__m512i)sums, (__m512i)terms, (__m512i)weights);
}

#endif
