/* Between floats and the two 16-bit types. Narrowing rounds to the nearest value, and ties to the even one. */
#ifndef VIT22_FORMAT_SAFETENSORS_HALF_H
#define VIT22_FORMAT_SAFETENSORS_HALF_H

#include <math.h>
#include <stdint.h>
#include <string.h>

enum { HALF_MAGNITUDE = 0x7FFF, F16_INFINITY = 0x7C00, F16_NAN = 0x7E00, BF16_INFINITY = 0x7F80, BF16_NAN = 0x7FC0 };

static inline uint32_t bits_of_float(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float float_of_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline float float_of_bf16(uint32_t half)
{
    return float_of_bits(half << 16);
}

static inline float float_of_f16(uint32_t half)
{
    uint32_t exponent = half >> 10 & 0x1F, fraction = half & 0x3FF;
    float size = exponent == 0      ? (float)fraction * 0x1p-24F
                 : exponent == 0x1F ? float_of_bits(0x7F800000 | fraction << 13)
                                    : float_of_bits((exponent + 127 - 15) << 23 | fraction << 13);
    return half & 0x8000 ? -size : size;
}

/* A carry out of the fraction raises the exponent, which is the right answer. */
static inline uint16_t round_off(uint32_t bits, int dropped)
{
    return (uint16_t)((bits + (1U << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped);
}

static inline uint16_t bf16_of_float(float value)
{
    return isnan(value) ? BF16_NAN : round_off(bits_of_float(value), 16);
}

static inline uint16_t f16_of_float(float value)
{
    float size = fabsf(value);
    uint16_t half = isnan(value)      ? F16_NAN
                    : size >= 65520   ? F16_INFINITY
                    : size < 0x1p-14F ? (uint16_t)lrintf(size * 0x1p24F)
                                      : round_off(bits_of_float(size) - ((127 - 15) << 23), 13);
    return signbit(value) ? half | 0x8000 : half;
}

#endif
