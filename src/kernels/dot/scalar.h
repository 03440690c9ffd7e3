/* The portable dot product. Every header here offers one of two kinds, and says which by DOT_TERMS.
 * 2: a lane multiplies two 16-bit terms by two weights, which ivec_widen has made from bytes.
 * 4: a lane multiplies four bytes, each a term plus DOT_OFFSET, by four weights as they are stored. In place of
 *    ivec_widen there is ivec_store_bytes, which stores the low byte of each lane. */
#ifndef VIT22_KERNELS_DOT_SCALAR_H
#define VIT22_KERNELS_DOT_SCALAR_H

#include "kernels/vec/scalar.h"

#include "kernels/dot/lanes.h"

#define DOT_TERMS 2

/* The signed number in `bits` bits of each lane, from bit `first` up. */
static inline ivec signed_field(ivec v, int first, int bits)
{
    return (ivec)((signed_ivec)(v << (32 - first - bits)) >> (32 - bits));
}

/* The first (0) or second (1) pair of each lane's four bytes, in the form that ivec_dot wants. */
static inline ivec ivec_widen(ivec quads, int pair)
{
    return (signed_field(quads, 16 * pair, 8) & 0xFFFF) | signed_field(quads, 16 * pair + 8, 8) << 16;
}

/* Adds each lane's products to its sum, without saturating. `terms` is the same in every lane. */
static inline ivec ivec_dot(ivec sums, ivec terms, ivec weights)
{
    return sums + signed_field(terms, 0, 16) * signed_field(weights, 0, 16) +
           signed_field(terms, 16, 16) * signed_field(weights, 16, 16);
}

#endif
