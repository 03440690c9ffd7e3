/* The portable vector, which the compiler maps to whatever the target has. Every header here offers the same names. */
#ifndef VIT22_KERNELS_VEC_SCALAR_H
#define VIT22_KERNELS_VEC_SCALAR_H

#include <math.h>
#include <stdint.h>
#include <string.h>

enum {
    LANES = 4,
    TILE_VECS = 2 /* vectors across the matmul's register tile */
};

typedef float vec __attribute__((vector_size(16)));
typedef uint32_t vec_bits __attribute__((vector_size(16)));

static inline vec vec_set(float x)
{
    return (vec){x, x, x, x};
}
static inline vec vec_load(const float *from)
{
    vec v;
    memcpy(&v, from, sizeof v);
    return v;
}
static inline void vec_store(float *to, vec v)
{
    memcpy(to, &v, sizeof v);
}

/* The first `count` lanes, where 0 < count < LANES. The rest load as zero, and their memory is not touched. */
static inline vec vec_load_part(const float *from, int64_t count)
{
    return (vec){from[0], count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, 0};
}

static inline void vec_store_part(float *to, vec v, int64_t count)
{
    memcpy(to, &v, (size_t)count * sizeof(float));
}
static inline vec vec_add(vec a, vec b)
{
    return a + b;
}
static inline vec vec_sub(vec a, vec b)
{
    return a - b;
}
static inline vec vec_mul(vec a, vec b)
{
    return a * b;
}
static inline vec vec_div(vec a, vec b)
{
    return a / b;
}

/* a · b + c, fused where the hardware can. */
static inline vec vec_fma(vec a, vec b, vec c)
{
    return a * b + c;
}
static inline vec vec_sqrt(vec v)
{
    return (vec){sqrtf(v[0]), sqrtf(v[1]), sqrtf(v[2]), sqrtf(v[3])};
}
static inline vec vec_minus_abs(vec v)
{
    return (vec)((vec_bits)v | 0x80000000U);
}

/* a < b ? then : otherwise. */
static inline vec vec_if_less(vec a, vec b, vec then, vec otherwise)
{
    vec_bits less = (vec_bits)(a < b);
    return (vec)((less & (vec_bits)then) | (~less & (vec_bits)otherwise));
}

/* a < b ? 0 : v, which keeps a NaN. */
static inline vec vec_zero_if_less(vec a, vec b, vec v)
{
    return (vec)(~(vec_bits)(a < b) & (vec_bits)v);
}
static inline vec vec_max(vec a, vec b)
{
    return vec_if_less(a, b, b, a);
}
static inline vec vec_min(vec a, vec b)
{
    return vec_if_less(a, b, a, b);
}

/* Moves each lane's lowest bits into the exponent. */
static inline vec vec_bits_to_exponent(vec v)
{
    return (vec)((vec_bits)v << 23);
}
static inline float vec_sum(vec v)
{
    return (v[0] + v[2]) + (v[1] + v[3]);
}

/* Copies a square of LANES rows, transposed. */
static inline void vec_transpose(const float *from, int64_t from_stride, float *to, int64_t to_stride)
{
    for (int64_t i = 0; i < LANES; i++)
        for (int64_t j = 0; j < LANES; j++)
            to[j * to_stride + i] = from[i * from_stride + j];
}

#endif
