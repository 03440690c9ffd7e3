/* GELU and its slope. Each form is x times a gate, which far from 0 is exactly 0 or 1 and has no slope. */
#ifndef VIT22_KERNELS_LOOPS_GELU_H
#define VIT22_KERNELS_LOOPS_GELU_H

#include "kernels/loops/common.h"

typedef struct {
    vec value, slope;
} gate;

/* σ(z), where z has the slope dz. */
ALWAYS_INLINE gate logistic_gate(vec z, vec dz)
{
    vec tail = exp_of_negative(vec_minus_abs(z));
    vec upper = vec_div(vec_set(1), vec_add(vec_set(1), tail));
    vec lower = vec_mul(tail, upper);
    return (gate){vec_if_less(z, vec_set(0), lower, upper), vec_mul(vec_mul(lower, upper), dz)};
}

/* The normal distribution function, by Abramowitz and Stegun's formula 26.2.17, within 7.5e-8. */
ALWAYS_INLINE gate normal_gate(vec x)
{
    vec density = vec_mul(exp_of_negative(vec_mul(vec_mul(x, x), vec_set(-0.5F))), vec_set(0.39894228F));
    vec t = vec_div(vec_set(1), vec_fma(vec_minus_abs(x), vec_set(-0.2316419F), vec_set(1)));
    vec series = vec_fma(t, vec_set(1.330274429F), vec_set(-1.821255978F));
    series = vec_fma(t, series, vec_set(1.781477937F));
    series = vec_fma(t, series, vec_set(-0.356563782F));
    series = vec_fma(t, series, vec_set(0.319381530F));
    vec lower = vec_mul(vec_mul(t, series), density);
    return (gate){vec_if_less(x, vec_set(0), lower, vec_sub(vec_set(1), lower)), density};
}

ALWAYS_INLINE gate gelu_gate(gelu_form form, vec x)
{
    if (form == GELU_ERF)
        return normal_gate(x);
    if (form == GELU_SIGMOID)
        return logistic_gate(vec_mul(x, vec_set(1.702F)), vec_set(1.702F));

    /* (1 + tanh(t)) / 2 is σ(2t). */
    const float linear = 1.59576912F, cubic = linear * 0.044715F;
    vec square = vec_mul(x, x);
    return logistic_gate(vec_mul(x, vec_fma(square, vec_set(cubic), vec_set(linear))),
                         vec_fma(square, vec_set(3 * cubic), vec_set(linear)));
}

ALWAYS_INLINE void gelu_rows(gelu_form form, tensor x, tensor y, tensor slope)
{
    for (int64_t row = 0; row < x.rows; row++) {
        const float *in = tensor_row(x, row);
        float *out = tensor_row(y, row);
        FOR_EACH_VECTOR(x.cols, {
            vec v = load(in + at, count);
            gate g = gelu_gate(form, v);
            store(out + at, vec_mul(v, g.value), count);
            if (tensor_present(slope))
                store(tensor_row(slope, row) + at, vec_fma(v, g.slope, g.value), count);
        });
    }
}

static void gelu(gelu_form form, tensor x, tensor y, tensor slope)
{
    if (form == GELU_TANH)
        gelu_rows(GELU_TANH, x, y, slope);
    else if (form == GELU_ERF)
        gelu_rows(GELU_ERF, x, y, slope);
    else
        gelu_rows(GELU_SIGMOID, x, y, slope);
}

#endif
