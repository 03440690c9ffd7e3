/* The constants of the element-wise formulas, shared by the kernels and the back ends above them. */
#ifndef VIT22_KERNELS_FORMULAS_H
#define VIT22_KERNELS_FORMULAS_H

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

#endif
