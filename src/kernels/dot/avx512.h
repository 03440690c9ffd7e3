/* AVX-512BW's vpmaddubsw, whose weights are unsigned. scalar.h explains the names. */
#ifndef VIT22_KERNELS_DOT_AVX512_H
#define VIT22_KERNELS_DOT_AVX512_H

#include "kernels/vec/avx512.h"

#include "kernels/dot/lanes.h"

#define DOT_BITS 16
enum { DOT_OFFSET = 128 };

/* In assembly, as in avx2.h. */
static inline short_ivec ivec_dot(short_ivec sums, ivec terms, ivec weights)
{
#ifdef VIT22_SIMDE
    return sums + (short_ivec)_mm512_maddubs_epi16((__m512i)weights, (__m512i)terms);
#else
    short_ivec products;
    __asm__("vpmaddubsw %3, %2, %1\n\tvpaddw %1, %0, %0" : "+v"(sums), "=v"(products) : "v"(weights), "v"(terms));
    return sums;
#endif
}

static inline ivec ivec_join(short_ivec sums)
{
    return (ivec)_mm512_madd_epi16((__m512i)sums, _mm512_set1_epi16(1));
}

#endif
