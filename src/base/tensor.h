/* A view of float rows. Only back ends and kernels look behind `data`: to the layers above it is an address. */
#ifndef VIT22_BASE_TENSOR_H
#define VIT22_BASE_TENSOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* {0} is an absent tensor, such as a bias that is switched off. */
typedef struct {
    float *data;
    int64_t rows, cols;
    int64_t stride; /* floats from one row to the next; 0 repeats a row, in inputs only */
} tensor;

static inline tensor tensor_of(float *data, int64_t rows, int64_t cols)
{
    return (tensor){data, rows, cols, cols};
}

static inline bool tensor_present(tensor t)
{
    return t.data != NULL;
}

static inline float *tensor_row(tensor t, int64_t row)
{
    return t.data + row * t.stride;
}

/* A slice of an absent tensor is absent. */
static inline tensor tensor_rows(tensor t, int64_t first, int64_t count)
{
    return t.data ? (tensor){tensor_row(t, first), count, t.cols, t.stride} : t;
}

static inline tensor tensor_cols(tensor t, int64_t first, int64_t count)
{
    return t.data ? (tensor){t.data + first, t.rows, count, t.stride} : t;
}

/* The same floats in `rows` rows. `t` must have no gaps. */
static inline tensor tensor_reshape(tensor t, int64_t rows)
{
    return t.data ? tensor_of(t.data, rows, t.rows * t.cols / rows) : t;
}

/* A one-row tensor seen `rows` times. */
static inline tensor tensor_repeat(tensor t, int64_t rows)
{
    return (tensor){t.data, rows, t.cols, 0};
}

#endif
