/* AVX2's vpmaddwd. Its byte multiply, vpmaddubsw, would saturate at 255 · 127 · 2. scalar.h explains the names. */
#ifndef VIT22_KERNELS_DOT_AVX2_H
#define VIT22_KERNELS_DOT_AVX2_H

#include "kernels/vec/avx2.h"

#include "kernels/dot/lanes.h"

#define DOT_TERMS 2

/* Each byte is copied to both halves of a 16-bit number, and shifted down with its sign. */
static inline ivec ivec_widen(ivec quads, int pair)
{
    ivec order = (ivec){0, 4, 8, 12, 0, 4, 8, 12} * 0x01010101 + (pair ? 0x03030202 : 0x01010000);
    return (ivec)_mm256_srai_epi16(_mm256_shuffle_epi8((__m256i)quads, (__m256i)order), 8);
}

static inline ivec ivec_dot(ivec sums, ivec terms, ivec weights)
{
    return sums + (ivec)_mm256_madd_epi16((__m256i)terms, (__m256i)weights);
}

#endif
