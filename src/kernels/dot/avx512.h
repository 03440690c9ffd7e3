/* AVX-512BW's vpmaddwd, used as in avx2.h. scalar.h explains the names. */
#ifndef VIT22_KERNELS_DOT_AVX512_H
#define VIT22_KERNELS_DOT_AVX512_H

#include "kernels/vec/avx512.h"

#include "kernels/dot/lanes.h"

#define DOT_TERMS 2

static inline ivec ivec_widen(ivec quads, int pair)
{
    ivec starts = {0, 4, 8, 12, 0, 4, 8, 12, 0, 4, 8, 12, 0, 4, 8, 12};
    ivec order = starts * 0x01010101 + (pair ? 0x03030202 : 0x01010000);
    return (ivec)_mm512_srai_epi16(_mm512_shuffle_epi8((__m512i)quads, (__m512i)order), 8);
}

static inline ivec ivec_dot(ivec sums, ivec terms, ivec weights)
{
    return sums + (ivec)_mm512_madd_epi16((__m512i)terms, (__m512i)weights);
}

#endif
