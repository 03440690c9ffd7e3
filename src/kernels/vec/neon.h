/* NEON on 64-bit Arm. scalar.h explains the names. */
#ifndef VIT22_KERNELS_VEC_NEON_H
#define VIT22_KERNELS_VEC_NEON_H

#include <arm_neon.h>
#include <stdint.h>

enum { LANES = 4, TILE_VECS = 4 };

typedef float32x4_t vec;

static inline vec vec_set(float x)
{
    return vdupq_n_f32(x);
}
static inline vec vec_load(const float *from)
{
    return vld1q_f32(from);
}
static inline void vec_store(float *to, vec v)
{
    vst1q_f32(to, v);
}

static inline vec vec_load_part(const float *from, int64_t count)
{
    return (vec){from[0], count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, 0};
}

static inline void vec_store_part(float *to, vec v, int64_t count)
{
    vst1q_lane_f32(to, v, 0);
    if (count > 1)
        vst1q_lane_f32(to + 1, v, 1);
    if (count > 2)
        vst1q_lane_f32(to + 2, v, 2);
}

static inline vec vec_add(vec a, vec b)
{
    return vaddq_f32(a, b);
}
static inline vec vec_sub(vec a, vec b)
{
    return vsubq_f32(a, b);
}
static inline vec vec_mul(vec a, vec b)
{
    return vmulq_f32(a, b);
}
static inline vec vec_div(vec a, vec b)
{
    return vdivq_f32(a, b);
}
static inline vec vec_fma(vec a, vec b, vec c)
{
    return vfmaq_f32(c, a, b);
}
static inline vec vec_sqrt(vec v)
{
    return vsqrtq_f32(v);
}
static inline vec vec_minus_abs(vec v)
{
    return vnegq_f32(vabsq_f32(v));
}
static inline vec vec_if_less(vec a, vec b, vec then, vec otherwise)
{
    return vbslq_f32(vcltq_f32(a, b), then, otherwise);
}
static inline vec vec_zero_if_less(vec a, vec b, vec v)
{
    return vreinterpretq_f32_u32(vbicq_u32(vreinterpretq_u32_f32(v), vcltq_f32(a, b)));
}
static inline vec vec_max(vec a, vec b)
{
    return vmaxq_f32(a, b);
}
static inline vec vec_min(vec a, vec b)
{
    return vminq_f32(a, b);
}
static inline vec vec_bits_to_exponent(vec v)
{
    return vreinterpretq_f32_u32(vshlq_n_u32(vreinterpretq_u32_f32(v), 23));
}
static inline float vec_sum(vec v)
{
    return vaddvq_f32(v);
}

static inline void vec_transpose(const float *from, int64_t from_stride, float *to, int64_t to_stride)
{
    float32x4x2_t even = vzipq_f32(vec_load(from), vec_load(from + 2 * from_stride));
    float32x4x2_t odd = vzipq_f32(vec_load(from + from_stride), vec_load(from + 3 * from_stride));
    for (int half = 0; half < 2; half++, to += 2 * to_stride) {
        vec_store(to, vzip1q_f32(even.val[half], odd.val[half]));
        vec_store(to + to_stride, vzip2q_f32(even.val[half], odd.val[half]));
    }
}

#endif
