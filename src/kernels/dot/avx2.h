/* AVX2's vpmaddubsw, whose weights are unsigned. scalar.h explains the names. */
#ifndef VIT22_KERNELS_DOT_AVX2_H
#define VIT22_KERNELS_DOT_AVX2_H

#include "kernels/vec/avx2.h"

#include "kernels/dot/lanes.h"

#define DOT_BITS 16
enum { DOT_OFFSET = 128 };

/* Given intrinsics, gcc copies and spills registers, which adds a fifth to the loop. */
static inline short_ivec ivec_dot(short_ivec sums, ivec terms, ivec weights)
{
    short_ivec products;
    __asm__("vpmaddubsw %3, %2, %1\n\tvpaddw %1, %0, %0" : "+v"(sums), "=v"(products) : "v"(weights), "v"(terms));
    return sums;
}

static inline ivec ivec_join(short_ivec sums)
{
    return (ivec)_mm256_madd_epi16((__m256i)sums, _mm256_set1_epi16(1));
}

#endif
