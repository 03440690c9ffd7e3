/* The arguments of the back ends' operations. Vectors are tensors of one row. Gradients of weights are absent unless
 * the model is training, and are always added to, so that micro-batches accumulate. */
#ifndef VIT22_BACKEND_OPERANDS_H
#define VIT22_BACKEND_OPERANDS_H

#include "base/tensor.h"
#include "kernels/formulas.h"

/* How a linear layer multiplies. Integers need int8 weights, and quantise x as formulas.h describes. */
typedef enum { ARITHMETIC_FLOAT, ARITHMETIC_INTEGER } arithmetic_kind;

/* How ranks share a layer, which back ends do not look at: see model/ring.h. The classifier is split by its inputs, but
 * is given whole features. */
typedef enum { SPLIT_OUTPUTS, SPLIT_INPUTS, SPLIT_FEATURES } split_way;
typedef struct ring ring;

/* y = x · weightᵀ + bias. */
typedef struct {
    tensor weight, weight_grad; /* [out, in] */
    tensor bias, bias_grad;     /* optional; covers `bias.cols` outputs, from `bias_first` */
    int64_t bias_first;
    const void *prepared;       /* optional: the weight as the back end laid it out; forward then needs no `weight` */
    arithmetic_kind arithmetic; /* unless float, `prepared` is from `prepare_int8_rows` */
    ring *ring;                 /* NULL unless the weight is one rank's part */
    split_way split;
} linear_layer;

enum { PREPARED_RUN = 64 };

/* Rows of a weight [out, in] on the host, without gaps. `first` is a multiple of PREPARED_RUN, and so is `count`
 * unless they are the last. */
typedef struct {
    int64_t out, in;
    int64_t first, count;
} weight_run;

/* What a linear operation does after the bias, while its output is still in cache. {0} does nothing. */
typedef struct {
    gelu_form gelu;
    tensor gelu_into; /* receives the GELU of the first `gelu_into.cols` outputs; may be those outputs */
    bool keep_slope;  /* those outputs are then replaced by GELU's slope, for the way back; not with the above */
    tensor row_scale; /* [1, groups]: scales each of that many equal runs of rows (drop-path); only with `residual` */
    tensor residual;  /* added last; must not overlap the output */
    tensor col_scale; /* [1, outputs]: scales each output (LayerScale), after any GELU and before the residual */
} epilogue;

/* y = x / rms(x) · gain + bias, row by row. A centred norm (LayerNorm) first subtracts the row's mean. */
typedef struct {
    tensor gain, gain_grad;
    tensor bias, bias_grad; /* optional */
    bool centred;
    float epsilon;
} norm_layer;

/* softmax(cap(q_norm(q) · k_norm(k)ᵀ / √head_size)) · v, for each head of each sequence. */
typedef struct {
    int64_t heads;
    norm_layer q_norm, k_norm; /* each of one head's size, shared by the heads; off when the gain is absent */
    float soft_cap;            /* c in c · tanh(logit / c); 0 is off */
} attention_layer;

typedef struct {
    int64_t sequences;
    tensor q;    /* [sequences · queries, width] */
    tensor k, v; /* [sequences · keys, width] */
} attention_inputs;

/* Attention describes each head of each sequence with these, in a tensor [sequences, heads · HEAD_STAT_COUNT]. */
typedef enum {
    HEAD_LOGIT_MAX, /* the largest signed logit, before any cap */
    HEAD_LOGIT_MIN,
    HEAD_ENTROPY, /* the mean over queries, in nats; NaN if any logit was NaN or overflowed upwards */
    HEAD_STAT_COUNT
} head_stat;

/* c = a · b, with either read as its transpose. */
typedef struct {
    tensor a, b;
    bool transpose_a, transpose_b;
    bool accumulate; /* adds to c */
} product;

typedef struct {
    int64_t size, channels, patch; /* images are square; pixels past the last whole patch are unused */
} patch_grid;

/* The largest operations that a back end will be given, from which it sizes its scratch space once. */
typedef struct {
    int64_t width;     /* of any norm */
    int64_t keys;      /* per sequence; no sequence has more queries than this */
    int64_t head_size; /* of any attention */
} backend_limits;

#endif
