/* Vectors of 32-bit integers, as wide as those of the header in vec/ that was included before this one. */
#ifndef VIT22_KERNELS_DOT_LANES_H
#define VIT22_KERNELS_DOT_LANES_H

#include <stdint.h>
#include <string.h>

typedef uint32_t ivec __attribute__((vector_size(4 * LANES))); /* wraps */
typedef int32_t signed_ivec __attribute__((vector_size(4 * LANES)));
typedef uint16_t short_ivec __attribute__((vector_size(4 * LANES))); /* two to a lane; wraps */

static inline ivec ivec_set(uint32_t x)
{
    return (ivec){0} + x;
}
static inline ivec ivec_load(const void *from)
{
    ivec v;
    memcpy(&v, from, sizeof v);
    return v;
}
static inline void ivec_store(void *to, ivec v)
{
    memcpy(to, &v, sizeof v);
}
static inline vec ivec_to_floats(ivec v)
{
    return __builtin_convertvector((signed_ivec)v, vec);
}

/* Exchanges lanes that are `distance` apart, which is a constant power of two. */
static inline ivec ivec_swap(ivec v, int distance)
{
#ifdef __clang__
    ivec swapped = v;
#pragma GCC unroll 16
    for (int i = 0; i < LANES; i++)
        swapped[i] = v[i ^ distance];
    return swapped;
#else
    static const uint32_t lanes[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return __builtin_shuffle(v, ivec_load(lanes) ^ (uint32_t)distance);
#endif
}

#endif
