/* All of the library's allocation, and size arithmetic that cannot wrap. */
#ifndef VIT22_BASE_MEMORY_H
#define VIT22_BASE_MEMORY_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* Zeroed. NULL, with `err` set, on failure or overflow; never NULL for a count of 0. */
void *mem_alloc(size_t count, size_t size, vit22_error *err);
/* The same, aligned to 64 bytes and, when large, on huge pages where the system has them. */
void *mem_alloc_aligned(size_t count, size_t size, vit22_error *err);
/* Makes the array at `*array_address` hold at least `needed` items, doubling. New items are not zeroed. It is
 * untouched on failure. */
bool mem_grow(void *array_address, size_t *capacity, size_t needed, size_t size, vit22_error *err);
void mem_free(void *block);

/* For non-negative sizes. They stick at INT64_MAX, which no memory check lets through. */
static inline int64_t size_add(int64_t a, int64_t b)
{
    int64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? INT64_MAX : sum;
}

static inline int64_t size_mul(int64_t a, int64_t b)
{
    int64_t result;
    return __builtin_mul_overflow(a, b, &result) ? INT64_MAX : result;
}

static inline int64_t size_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t size_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t ceil_div(int64_t a, int64_t b)
{
    return a / b + (a % b != 0);
}

static inline int64_t round_up(int64_t a, int64_t multiple)
{
    return size_mul(ceil_div(a, multiple), multiple);
}

#endif
