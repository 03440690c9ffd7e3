/* AVX-512F. scalar.h explains the names. */
#ifndef VIT22_KERNELS_VEC_AVX512_H
#define VIT22_KERNELS_VEC_AVX512_H

#include <stdint.h>

#ifdef VIT22_SIMDE
#include "kernels/vec/avx512_emulated.h"
#else
#include <immintrin.h>
#endif

enum { LANES = 16, TILE_VECS = 4 };

typedef __m512 vec;

static inline __mmask16 first_lanes(int64_t count)
{
    return (__mmask16)((1U << count) - 1);
}
static inline vec vec_set(float x)
{
    return _mm512_set1_ps(x);
}
static inline vec vec_load(const float *from)
{
    return _mm512_loadu_ps(from);
}
static inline void vec_store(float *to, vec v)
{
    _mm512_storeu_ps(to, v);
}
static inline vec vec_load_part(const float *from, int64_t count)
{
    return _mm512_maskz_loadu_ps(first_lanes(count), from);
}
static inline void vec_store_part(float *to, vec v, int64_t count)
{
    _mm512_mask_storeu_ps(to, first_lanes(count), v);
}
static inline vec vec_add(vec a, vec b)
{
    return _mm512_add_ps(a, b);
}
static inline vec vec_sub(vec a, vec b)
{
    return _mm512_sub_ps(a, b);
}
static inline vec vec_mul(vec a, vec b)
{
    return _mm512_mul_ps(a, b);
}
static inline vec vec_div(vec a, vec b)
{
    return _mm512_div_ps(a, b);
}
static inline vec vec_fma(vec a, vec b, vec c)
{
    return _mm512_fmadd_ps(a, b, c);
}
static inline vec vec_sqrt(vec v)
{
    return _mm512_sqrt_ps(v);
}
static inline vec vec_minus_abs(vec v)
{
    return _mm512_castsi512_ps(_mm512_or_si512(_mm512_castps_si512(v), _mm512_set1_epi32(INT32_MIN)));
}
static inline vec vec_if_less(vec a, vec b, vec then, vec otherwise)
{
    return _mm512_mask_blend_ps(_mm512_cmp_ps_mask(a, b, _CMP_LT_OQ), otherwise, then);
}
static inline vec vec_zero_if_less(vec a, vec b, vec v)
{
    return vec_if_less(a, b, vec_set(0), v);
}
static inline vec vec_max(vec a, vec b)
{
    return _mm512_max_ps(a, b);
}
static inline vec vec_min(vec a, vec b)
{
    return _mm512_min_ps(a, b);
}
static inline vec vec_bits_to_exponent(vec v)
{
    return _mm512_castsi512_ps(_mm512_slli_epi32(_mm512_castps_si512(v), 23));
}
static inline float vec_sum(vec v)
{
    return _mm512_reduce_add_ps(v);
}

/* Interleaving the first eight rows with the last eight, four times over, is a transpose. */
static inline void vec_transpose(const float *from, int64_t from_stride, float *to, int64_t to_stride)
{
    const __m512i low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    const __m512i high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
    vec rows[2][LANES];
#pragma GCC unroll 16
    for (int64_t i = 0; i < LANES; i++)
        rows[0][i] = vec_load(from + i * from_stride);
#pragma GCC unroll 4
    for (int pass = 0; pass < 4; pass++) {
        const vec *in = rows[pass % 2];
        vec *out = rows[1 - pass % 2];
#pragma GCC unroll 8
        for (int64_t i = 0; i < LANES / 2; i++) {
            out[2 * i] = _mm512_permutex2var_ps(in[i], low, in[i + LANES / 2]);
            out[2 * i + 1] = _mm512_permutex2var_ps(in[i], high, in[i + LANES / 2]);
        }
    }
#pragma GCC unroll 16
    for (int64_t i = 0; i < LANES; i++)
        vec_store(to + i * to_stride, rows[0][i]);
}

#endif
