/* The constants of the element-wise formulas, shared by the kernels and the back ends above them. */
#ifndef VIT22_KERNELS_FORMULAS_H
#define VIT22_KERNELS_FORMULAS_H

#include <math.h>

typedef enum {
    GELU_TANH,    /* x/2 · (1 + tanh(√(2/π) · (x + 0.044715 x³))) */
    GELU_ERF,     /* x/2 · (1 + erf(x/√2)) */
    GELU_SIGMOID, /* x · σ(1.702 x) */
    GELU_SILU     /* x · σ(x): the gate of SwiGLU, computed as the GELUs are */
} gelu_form;

/* With g = grad · grad_scale:  m += (1 - β1)(g - m);  v += (1 - β2)(g² - v);
 * w = w · keep - rate · (m / correction1) / (√(v / correction2) + ε). */
typedef struct {
    double grad_scale; /* from clipping */
    double rate;
    double keep; /* what weight decay leaves */
    double beta1, beta2, epsilon;
    double correction1, correction2; /* 1 - β^step */
} adamw_step;

/* A group's sum of products is at most 256 · 8191 · 128 = 2²⁸ in size, so it is exact in 32 bits. */
enum { BYTE_LIMIT = 127, WIDE_LIMIT = 8191, GROUP_COLS = 256 };

/* x becomes the integer nearest to x · inverse, ties to even, and stands for that integer times `scale`. */
typedef struct {
    float scale, inverse;
} quantiser;

/* Takes ±largest to ±limit, so nothing is ever clipped. The floor keeps the inverse finite when all is zero. If
 * `largest` is not finite the scale is NaN, which spoils every result that these values touch. */
static inline quantiser quantiser_for(float largest, int limit)
{
    if (!isfinite(largest))
        return (quantiser){NAN, 0};
    float range = largest > 0x1p-100F ? largest : 0x1p-100F;
    return (quantiser){range / (float)limit, (float)limit / range};
}

/* Adding this rounds a small float, and leaves the integer in its lowest 22 bits. */
#define INTEGER_ROUNDER 0x1.8p23F

#endif
