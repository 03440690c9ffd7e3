/* GELU and its slope. Each form is x times a gate, which far from 0 is exactly 0 or 1 and has no slope. */
#ifndef VIT22_KERNELS_LOOPS_GELU_H
#define VIT22_KERNELS_LOOPS_GELU_H

#include "kernels/loops/common.h"

typedef struct {
    vec value, slope;
} gate;

/* σ(z), with z = x · (linear + cubic · x²). */
ALWAYS_INLINE void logistic_gates(int n, const vec *x, float linear, float cubic, gate *gates)
{
    vec tail[BUNDLE], upper[BUNDLE];
    EACH(i, n) tail[i] = vec_mul(vec_minus_abs(x[i]), vec_fma(vec_mul(x[i], x[i]), vec_set(cubic), vec_set(linear)));
    exp_of_negative(n, tail, tail);
    EACH(i, n) upper[i] = vec_div(vec_set(1), vec_add(vec_set(1), tail[i]));
    EACH(i, n)
    {
        vec lower = vec_mul(tail[i], upper[i]);
        vec dz = vec_fma(vec_mul(x[i], x[i]), vec_set(3 * cubic), vec_set(linear));
        gates[i] = (gate){vec_if_less(x[i], vec_set(0), lower, upper[i]), vec_mul(vec_mul(lower, upper[i]), dz)};
    }
}

/* The normal distribution function, by Abramowitz and Stegun's formula 26.2.17, within 7.5e-8. */
ALWAYS_INLINE void normal_gates(int n, const vec *x, gate *gates)
{
    static const float terms[] = {-1.821255978F, 1.781477937F, -0.356563782F, 0.319381530F, 0};
    vec bell[BUNDLE], t[BUNDLE], series[BUNDLE];
    EACH(i, n) bell[i] = vec_mul(vec_mul(x[i], x[i]), vec_set(-0.5F));
    exp_of_negative(n, bell, bell);
    EACH(i, n) t[i] = vec_div(vec_set(1), vec_fma(vec_minus_abs(x[i]), vec_set(-0.2316419F), vec_set(1)));
    EACH(i, n) series[i] = vec_set(1.330274429F);
#pragma GCC unroll 5
    for (size_t term = 0; term < COUNT_OF(terms); term++)
        EACH(i, n) series[i] = vec_fma(t[i], series[i], vec_set(terms[term]));
    EACH(i, n)
    {
        vec density = vec_mul(bell[i], vec_set(0.39894228F)), lower = vec_mul(series[i], density);
        gates[i] = (gate){vec_if_less(x[i], vec_set(0), lower, vec_sub(vec_set(1), lower)), density};
    }
}

/* `n` vectors of `count` lanes from column `at` of one row. */
ALWAYS_INLINE void gelu_vectors(gelu_form form, int n, int64_t count, int64_t at, const float *in, float *out,
                                float *slope)
{
    vec x[BUNDLE];
    gate gates[BUNDLE];
    EACH(i, n) x[i] = load(in + at + i * LANES, count);
    if (form == GELU_TANH) /* (1 + tanh(t)) / 2 is σ(2t) */
        logistic_gates(n, x, 1.59576912F, 1.59576912F * 0.044715F, gates);
    else if (form == GELU_SIGMOID)
        logistic_gates(n, x, 1.702F, 0, gates);
    else if (form == GELU_SILU)
        logistic_gates(n, x, 1, 0, gates);
    else
        normal_gates(n, x, gates);
    EACH(i, n) store(out + at + i * LANES, vec_mul(x[i], gates[i].value), count);
    if (slope)
        EACH(i, n) store(slope + at + i * LANES, vec_fma(x[i], gates[i].slope, gates[i].value), count);
}

ALWAYS_INLINE void gelu_rows(gelu_form form, tensor x, tensor y, tensor slope)
{
    const int64_t bundle_cols = (int64_t)BUNDLE * LANES;
    for (int64_t row = 0; row < x.rows; row++) {
        const float *in = tensor_row(x, row);
        float *out = tensor_row(y, row), *slopes = tensor_rows(slope, row, 1).data;
        int64_t at = 0;
        for (; at + bundle_cols <= x.cols; at += bundle_cols)
            gelu_vectors(form, BUNDLE, LANES, at, in, out, slopes);
        for (; at < x.cols; at += LANES)
            gelu_vectors(form, 1, x.cols - at, at, in, out, slopes);
    }
}

static void gelu(gelu_form form, tensor x, tensor y, tensor slope)
{
    if (form == GELU_TANH)
        gelu_rows(GELU_TANH, x, y, slope);
    else if (form == GELU_ERF)
        gelu_rows(GELU_ERF, x, y, slope);
    else if (form == GELU_SILU)
        gelu_rows(GELU_SILU, x, y, slope);
    else
        gelu_rows(GELU_SIGMOID, x, y, slope);
}

#endif
