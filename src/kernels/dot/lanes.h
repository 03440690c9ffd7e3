/* Vectors of 32-bit integers, as wide as those of the header in vec/ that was included before this one. */
#ifndef VIT22_KERNELS_DOT_LANES_H
#define VIT22_KERNELS_DOT_LANES_H

#include <stdint.h>
#include <string.h>

typedef uint32_t ivec __attribute__((vector_size(4 * LANES))); /* wraps */
typedef int32_t signed_ivec __attribute__((vector_size(4 * LANES)));
typedef uint16_t half_ivec __attribute__((vector_size(2 * LANES)));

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

/* The low 16 bits of each lane. */
static inline void ivec_store_halves(void *to, ivec v)
{
    half_ivec halves = __builtin_convertvector(v, half_ivec);
    memcpy(to, &halves, sizeof halves);
}

#endif
