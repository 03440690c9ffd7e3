/* The constants of the element-wise formulas, shared by the kernels and the back ends above them. */
#ifndef VIT22_KERNELS_FORMULAS_H
#define VIT22_KERNELS_FORMULAS_H

#include <math.h>
#include <stdint.h>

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

/* Integers are multiplied a group of columns at a time: an input's terms by a row's weights. Each half of a group is
 * kept within a Euclidean length, so by Cauchy-Schwarz its sum of products fits in 16 bits. */
enum { GROUP_COLS = 64, HALF_COLS = 32, BYTE_LIMIT = 127, TERM_LENGTH = 146, WEIGHT_LENGTH = 224 };
_Static_assert(INT16_MAX >= TERM_LENGTH * WEIGHT_LENGTH, "a half's sum fits");

/* Columns this far apart in a half are a pair. The magnitudes of a pair of terms add up to 128 at most, so x86's byte
 * multiply, which adds two products in 16 bits, cannot saturate against any weights. */
enum { PAIR_GAP = HALF_COLS / 2 };

/* x becomes the integer nearest to x · inverse, ties to even, and stands for that integer times `scale`. */
typedef struct {
    float scale, inverse;
} quantiser;

/* Lengths are measured on values that are multiplied by this and rounded. Their squares are then whole numbers that
 * add up exactly in floats, in any order. The floor keeps it finite when all is zero. */
static inline float gauge_for(float peak)
{
    return 4.0F * BYTE_LIMIT / (peak > 0x1p-100F ? peak : 0x1p-100F);
}

/* The finest that keeps the gauge's peak within BYTE_LIMIT and a half within `length`, so nothing is ever clipped.
 * `squares` is the longest half's sum, as gauged. If that is NaN or the peak was infinite, the scale is NaN, which
 * spoils every result that these values touch. */
static inline quantiser quantiser_for(float gauge, float squares, int length)
{
    const float slack = 3; /* rounding changes a half's length by √32 / 2 at most */
    float shrink = ((float)length - slack) / (sqrtf(squares) + slack);
    float inverse = gauge * (shrink > 0.25F ? 0.25F : shrink);
    return (quantiser){inverse > 0 ? 1 / inverse : NAN, inverse};
}

/* A row of input is taken in stretches of this many groups. A group whose scale is over OUTLIER_RATIO times the mean of
 * the others in its stretch holds an outlier. What its rounding leaves over is quantised and multiplied too. */
enum { STRETCH_GROUPS = 64, STRETCH_COLS = STRETCH_GROUPS * GROUP_COLS, OUTLIER_RATIO = 4 };

/* The scale above which that is so, given the sum of all the groups' scales, in order. */
static inline float outlier_scale(float sum, int64_t groups)
{
    return sum * (OUTLIER_RATIO / (float)(groups - 1 + OUTLIER_RATIO));
}

/* Adding this rounds a small float, and leaves the integer in its lowest 22 bits. */
#define INTEGER_ROUNDER 0x1.8p23F

#endif
