/* Counter-based random numbers: a stream depends on its key alone, never on a thread or on what was drawn before. */
#ifndef VIT22_BASE_RANDOM_H
#define VIT22_BASE_RANDOM_H

#include <stddef.h>
#include <stdint.h>

/* Part of every key, so the values may never change. */
typedef enum {
    RANDOM_INIT = 1,
    RANDOM_SHUFFLE,
    RANDOM_SPLIT,
    RANDOM_AUGMENT,
    RANDOM_MIX,
    RANDOM_DROP_PATH,
    RANDOM_SYNTHETIC
} random_use;

typedef struct {
    uint64_t state;
} random_stream;

/* `a` and `b` are (step, sample) or (tensor, element). */
random_stream random_start(uint64_t seed, random_use use, uint64_t a, uint64_t b);
uint64_t random_bits(random_stream *stream);
double random_uniform(random_stream *stream); /* in [0, 1) */
/* The first of those from each stream whose `b` counts up from `first`, but faster. */
void random_uniform_run(uint64_t seed, random_use use, uint64_t a, uint64_t first, int64_t count, double *values);
int64_t random_below(random_stream *stream, int64_t limit);
double random_normal(random_stream *stream);
double random_beta(random_stream *stream, double alpha); /* Beta(alpha, alpha) */

/* A stable 64-bit hash, for keys and fingerprints. Chain it by passing the last result as `hash`; start from 0. */
uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size);

#endif
