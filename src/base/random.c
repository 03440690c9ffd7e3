#include "base/random.h"

#include <math.h>

/* A stream is SplitMix64 (Steele, Lea and Flood, 2014): a counter that steps by an odd constant, then scrambled. */
static const uint64_t counter_step = 0x9e3779b97f4a7c15;

static uint64_t scramble(uint64_t x)
{
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
}

static uint64_t absorb(uint64_t hash, uint64_t word)
{
    return scramble((hash + counter_step) ^ word);
}

random_stream random_start(uint64_t seed, random_use use, uint64_t a, uint64_t b)
{
    return (random_stream){absorb(absorb(absorb(absorb(0, seed), use), a), b)};
}

uint64_t random_bits(random_stream *stream)
{
    stream->state += counter_step;
    return scramble(stream->state);
}

static double unit_of(uint64_t bits)
{
    return (double)(bits >> 11) * 0x1p-53;
}

double random_uniform(random_stream *stream)
{
    return unit_of(random_bits(stream));
}

void random_uniform_run(uint64_t seed, random_use use, uint64_t a, uint64_t first, int64_t count, double *values)
{
    uint64_t shared = absorb(absorb(absorb(0, seed), use), a);
    for (int64_t i = 0; i < count; i++)
        values[i] = unit_of(scramble(absorb(shared, first + (uint64_t)i) + counter_step));
}

int64_t random_below(random_stream *stream, int64_t limit)
{
    uint64_t range = (uint64_t)limit;
    uint64_t surplus = -range % range; /* 2^64 mod range: keeping these draws would favour small results */
    uint64_t bits = random_bits(stream);
    while (bits < surplus)
        bits = random_bits(stream);
    return (int64_t)(bits % range);
}

static double log_uniform(random_stream *stream)
{
    return log(1 - random_uniform(stream));
}

/* Box and Muller's transform. */
double random_normal(random_stream *stream)
{
    double radius = sqrt(-2 * log_uniform(stream));
    return radius * cos(2 * M_PI * random_uniform(stream));
}

/* The log of a Gamma(shape) draw, which itself underflows at small shapes. It is Marsaglia and Tsang's method for
 * shape + 1, times U^(1/shape). */
static double log_gamma_draw(random_stream *stream, double shape)
{
    double d = shape + 2.0 / 3;
    for (;;) {
        double x = random_normal(stream);
        double root = 1 + x / sqrt(9 * d);
        double v = root * root * root;
        if (v > 0 && log_uniform(stream) < x * x / 2 + d * (1 - v + log(v)))
            return log(d * v) + log_uniform(stream) / shape;
    }
}

double random_beta(random_stream *stream, double alpha)
{
    double log_x = log_gamma_draw(stream, alpha);
    double log_y = log_gamma_draw(stream, alpha);
    return 1 / (1 + exp(log_y - log_x));
}

static uint64_t little_endian(const uint8_t *bytes, size_t size)
{
    uint64_t word = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < size; i++)
        word |= (uint64_t)bytes[i] << (8 * i);
    return word;
}

uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
    const uint8_t *next = bytes;
    hash = absorb(hash, size);
    for (; size >= 8; size -= 8, next += 8)
        hash = absorb(hash, little_endian(next, 8));
    return absorb(hash, little_endian(next, size));
}
