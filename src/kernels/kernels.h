/* Single-threaded vector loops that never allocate. They are written once, in loops/, over the vector header of each
 * instruction set, in vec/. An element's result never depends on where in a row or tile it lies. */
#ifndef VIT22_KERNELS_KERNELS_H
#define VIT22_KERNELS_KERNELS_H

#include "base/error.h"
#include "base/tensor.h"
#include "kernels/formulas.h"
#include "kernels/integers.h"

enum {
    TILE_ROWS = 6,      /* of the matmul's register tile, in every set */
    FETCH_FLOATS = 2,   /* a cache line in eight steps */
    MAX_PANEL_COLS = 64 /* every set's `panel_cols` divides this */
};

/* The left side of a product. Element (i, k) is at [i / TILE_ROWS · tile_step + i % TILE_ROWS · row_step + k · step].
 */
typedef struct {
    const float *data;
    int64_t tile_step, row_step, step;
} left_operand;

/* The right side, packed into panels of [depth, panel_cols]. The last is padded with zeros to a whole vector. */
typedef struct {
    const float *data;
    int64_t panel_step;
    /* Optional: panels that come next, with the same step. Each tile of rows brings a run of each into L2, of
     * FETCH_FLOATS for each step of the depth. */
    const float *upcoming;
} right_operand;

static inline left_operand left_of(tensor a)
{
    return (left_operand){a.data, TILE_ROWS * a.stride, a.stride, 1};
}

static inline left_operand left_of_transposed(tensor a)
{
    return (left_operand){a.data, TILE_ROWS, 1, a.stride};
}

typedef struct {
    const float *gain, *bias; /* the bias may be NULL */
    bool centred;
    float epsilon;
} row_norm;

typedef struct {
    float *gain, *bias; /* added to; the bias may be NULL */
    bool add_to_dx;
} row_norm_grads;

/* Attention scores lie a query to a column, so that softmax needs no sums across a vector. Rows are read and written
 * up to the next multiple of `lanes`. */
typedef struct {
    tensor scores;    /* [keys, queries] */
    float scale;      /* makes a score a logit */
    float cap;        /* 0 is off */
    float *cap_slope; /* optional, laid out as the scores: the cap's derivative */
} score_block;

typedef struct {
    float max, min;
    double entropy_sum;
} logit_summary;

typedef struct {
    int64_t lanes, panel_cols;

    /* Each fills `to`, and returns it as an operand. The right side is b, or bᵀ; the left is aᵀ. */
    right_operand (*pack_right)(tensor b, float *to);
    right_operand (*pack_right_transposed)(tensor b, float *to);
    left_operand (*pack_left_transposed)(tensor a, float *to);
    void (*multiply)(left_operand a, right_operand b, int64_t depth, bool accumulate, tensor c);

    /* `slope` is optional. Either output may be x. */
    void (*gelu)(gelu_form form, tensor x, tensor y, tensor slope);
    void (*norm)(const row_norm *norm, tensor x, tensor y);
    /* dx may be x. */
    void (*norm_backward)(const row_norm *norm, row_norm_grads grads, tensor x, tensor dy, tensor dx);
    /* Turns scores into probabilities, and folds them into `summary`, which may be NULL. */
    void (*softmax)(const score_block *block, logit_summary *summary);
    /* Given the block as softmax left it, turns the probabilities' gradient, laid out alike, into the scores'. */
    void (*softmax_backward)(const score_block *block, float *gradient);

    /* out = alpha · a + beta · b, where b is optional. */
    void (*blend)(float alpha, tensor a, float beta, tensor b, tensor out);
    void (*multiply_into)(tensor factor, tensor t);
    void (*sum_rows)(tensor x, float factor, float *total);
    double (*sum_squares)(tensor t);
    void (*adamw)(const adamw_step *step, tensor grad, tensor weight, tensor m, tensor v);

    /* Multiplies and adds in registers alone. Returns the FLOPs done; `sink` keeps the work from being dropped. */
    double (*spin)(int64_t rounds, float *sink);
} kernel_set;

extern const kernel_set kernels_scalar, kernels_avx2, kernels_avx512, kernels_neon;

/* What a name such as "avx512vnni" stands for. Both parts have the same panels. */
typedef struct {
    const char *name;
    const kernel_set *floats;
    const integer_set *integers;
} kernel_choice;

/* NULL means the set that VIT22_ISA names, or else the best that this CPU runs. */
const kernel_choice *kernels_choose(const char *name, vit22_error *err);

#endif
