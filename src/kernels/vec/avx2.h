/* AVX2 with FMA. scalar.h explains the names. */
#ifndef VIT22_KERNELS_VEC_AVX2_H
#define VIT22_KERNELS_VEC_AVX2_H

#include <immintrin.h>
#include <stdint.h>

enum { LANES = 8, TILE_VECS = 2 };

typedef __m256 vec;

static inline vec vec_set(float x)
{
    return _mm256_set1_ps(x);
}
static inline vec vec_load(const float *from)
{
    return _mm256_loadu_ps(from);
}
static inline void vec_store(float *to, vec v)
{
    _mm256_storeu_ps(to, v);
}

static inline vec vec_load_part(const float *from, int64_t count)
{
    __m256i lane = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    return _mm256_maskload_ps(from, _mm256_cmpgt_epi32(_mm256_set1_epi32((int)count), lane));
}

/* A masked store takes dozens of cycles on AMD's cores. */
static inline void vec_store_part(float *to, vec v, int64_t count)
{
    __m128 rest = _mm256_castps256_ps128(v);
    if (count & 4) {
        _mm_storeu_ps(to, rest);
        rest = _mm256_extractf128_ps(v, 1);
        to += 4;
    }
    if (count & 2) {
        _mm_storeu_si64(to, _mm_castps_si128(rest));
        rest = _mm_movehl_ps(rest, rest);
        to += 2;
    }
    if (count & 1)
        _mm_store_ss(to, rest);
}

static inline vec vec_add(vec a, vec b)
{
    return _mm256_add_ps(a, b);
}
static inline vec vec_sub(vec a, vec b)
{
    return _mm256_sub_ps(a, b);
}
static inline vec vec_mul(vec a, vec b)
{
    return _mm256_mul_ps(a, b);
}
static inline vec vec_div(vec a, vec b)
{
    return _mm256_div_ps(a, b);
}
static inline vec vec_fma(vec a, vec b, vec c)
{
    return _mm256_fmadd_ps(a, b, c);
}
static inline vec vec_sqrt(vec v)
{
    return _mm256_sqrt_ps(v);
}
static inline vec vec_minus_abs(vec v)
{
    return _mm256_or_ps(v, vec_set(-0.0F));
}
static inline vec vec_if_less(vec a, vec b, vec then, vec otherwise)
{
    return _mm256_blendv_ps(otherwise, then, _mm256_cmp_ps(a, b, _CMP_LT_OQ));
}
static inline vec vec_zero_if_less(vec a, vec b, vec v)
{
    return _mm256_andnot_ps(_mm256_cmp_ps(a, b, _CMP_LT_OQ), v);
}
static inline vec vec_max(vec a, vec b)
{
    return _mm256_max_ps(a, b);
}
static inline vec vec_min(vec a, vec b)
{
    return _mm256_min_ps(a, b);
}
static inline vec vec_bits_to_exponent(vec v)
{
    return _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_castps_si256(v), 23));
}

static inline float vec_sum(vec v)
{
    __m128 four = _mm_add_ps(_mm256_castps256_ps128(v), _mm256_extractf128_ps(v, 1));
    __m128 two = _mm_add_ps(four, _mm_movehl_ps(four, four));
    return _mm_cvtss_f32(_mm_add_ss(two, _mm_movehdup_ps(two)));
}

/* Rows i and i + 4 are loaded into one register, so that no shuffle crosses its halves. */
static inline void vec_transpose(const float *from, int64_t from_stride, float *to, int64_t to_stride)
{
    for (int half = 0; half < 2; half++, from += 4, to += 4 * to_stride) {
        vec r0 = _mm256_loadu2_m128(from + 4 * from_stride, from);
        vec r1 = _mm256_loadu2_m128(from + 5 * from_stride, from + from_stride);
        vec r2 = _mm256_loadu2_m128(from + 6 * from_stride, from + 2 * from_stride);
        vec r3 = _mm256_loadu2_m128(from + 7 * from_stride, from + 3 * from_stride);
        vec low01 = _mm256_unpacklo_ps(r0, r1), high01 = _mm256_unpackhi_ps(r0, r1);
        vec low23 = _mm256_unpacklo_ps(r2, r3), high23 = _mm256_unpackhi_ps(r2, r3);
        vec_store(to, _mm256_shuffle_ps(low01, low23, 0x44));
        vec_store(to + to_stride, _mm256_shuffle_ps(low01, low23, 0xee));
        vec_store(to + 2 * to_stride, _mm256_shuffle_ps(high01, high23, 0x44));
        vec_store(to + 3 * to_stride, _mm256_shuffle_ps(high01, high23, 0xee));
    }
}

#endif
