/* The portable dot product. In every header here, ivec_dot multiplies each lane's four terms by its four weights, which
 * are stored plus DOT_OFFSET, and adds the products to sums that wrap. DOT_BITS says how large those are.
 * 32: a lane is one sum.
 * 16: a lane is two sums, each of which takes a pair of products, and ivec_join adds the two as signed numbers. */
#ifndef VIT22_KERNELS_DOT_SCALAR_H
#define VIT22_KERNELS_DOT_SCALAR_H

#include "kernels/vec/scalar.h"

#include "kernels/dot/lanes.h"

#define DOT_BITS 16
enum { DOT_OFFSET = 0 };

typedef int16_t signed_short_ivec __attribute__((vector_size(4 * LANES)));

/* The first (0) or second (1) byte of each pair, with its sign. */
static inline short_ivec byte_of_pairs(ivec v, int which)
{
    return (short_ivec)((signed_short_ivec)((short_ivec)v << (8 - 8 * which)) >> 8);
}

static inline short_ivec ivec_dot(short_ivec sums, ivec terms, ivec weights)
{
    return sums + byte_of_pairs(terms, 0) * byte_of_pairs(weights, 0) +
           byte_of_pairs(terms, 1) * byte_of_pairs(weights, 1);
}

static inline ivec ivec_join(short_ivec sums)
{
    return (ivec)(((signed_ivec)((ivec)sums << 16) >> 16) + ((signed_ivec)sums >> 16));
}

#endif
