/* What the reference back end's files share. Everything is computed in doubles and rounded once, when it is stored. */
#ifndef VIT22_BACKEND_REF_REF_H
#define VIT22_BACKEND_REF_REF_H

#include "backend/backend.h"

/* The gradients of a norm's gain and bias, while they are being summed over rows. */
typedef struct {
    double *gain, *bias;
} norm_sums;

typedef struct {
    backend base;
    double *scratch;                      /* holds all that follows */
    double *row, *d_row, *d_in;           /* one row of a norm */
    norm_sums sums[2];                    /* attention has two norms */
    double *q, *k, *dq, *dk, *dv;         /* [keys, head_size]: one head of one sequence, after its norms */
    double *logits, *weights, *d_weights; /* [keys]: one query */
} ref_backend;

static inline ref_backend *ref_of(backend *be)
{
    return (ref_backend *)be;
}

static inline float *element(tensor t, int64_t row, int64_t col)
{
    return tensor_row(t, row) + col;
}

static inline void add_to(float *total, double value)
{
    *total = (float)(*total + value);
}

static inline void load_row(tensor t, int64_t row, double *values)
{
    for (int64_t i = 0; i < t.cols; i++)
        values[i] = *element(t, row, i);
}

static inline void store_row(const double *values, tensor t, int64_t row)
{
    for (int64_t i = 0; i < t.cols; i++)
        *element(t, row, i) = (float)values[i];
}

/* The scale of `row`, where each of `scale.cols` equal runs of the `rows` rows has one. */
static inline double scale_of_row(tensor scale, int64_t rows, int64_t row)
{
    return scale.data[row / (rows / scale.cols)];
}

void ref_linear(backend *be, const linear_layer *layer, tensor x, tensor y, epilogue then);
void ref_linear_backward(backend *be, const linear_layer *layer, tensor x, tensor dy, tensor dx, tensor slope);
void ref_matmul(backend *be, product p, tensor c);

int64_t ref_prepared_int8_floats(backend *be, int64_t out, int64_t in);
void ref_prepare_int8_rows(backend *be, weight_run run, const int8_t *values, const float *scales, float *memory);
/* One of the `outputs` outputs of an integer layer, before its bias, for the single row x. */
double ref_integer_product(const linear_layer *layer, tensor x, int64_t outputs, int64_t output);

void ref_norm(backend *be, const norm_layer *layer, tensor x, tensor y);
void ref_norm_backward(backend *be, const norm_layer *layer, tensor x, tensor dy, tensor dx);
/* The same for one row of `gain.cols` doubles. Forward works in place; backward sets dx and adds to `sums`. */
void ref_norm_row(const norm_layer *layer, double *x);
void ref_norm_row_backward(const norm_layer *layer, const double *x, const double *dy, double *dx, norm_sums sums);
/* Adds the sums to the gradients that the layer has, and leaves them at zero for the next operation. */
void ref_norm_flush(const norm_layer *layer, norm_sums sums);

void ref_attention(backend *be, const attention_layer *layer, attention_inputs in, tensor out, tensor stats);
void ref_attention_backward(backend *be, const attention_layer *layer, attention_inputs in, tensor d_out);

void ref_patchify(backend *be, patch_grid grid, tensor images, tensor patches);
void ref_zero(backend *be, tensor t);
void ref_blend(backend *be, float alpha, tensor a, float beta, tensor b, tensor out);
void ref_multiply(backend *be, tensor a, tensor b, tensor out);
void ref_scale_rows(backend *be, tensor x, tensor scale, tensor out);
void ref_sum_rows(backend *be, tensor x, float factor, tensor total);
double ref_sum_squares(backend *be, tensor t);
void ref_adamw(backend *be, const adamw_step *step, tensor grad, tensor weight, tensor m, tensor v);

#endif
