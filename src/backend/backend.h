/* The seam between the model and the hardware: about twenty coarse operations on tensors that the back end owns.
 * Operations cannot fail and never allocate. They run in order, perhaps later; `download` and `sum_squares` wait.
 * Outputs must not overlap inputs unless a comment allows it. A back end serves one calling thread at a time, and its
 * results do not depend on how many threads it uses. */
#ifndef VIT22_BACKEND_BACKEND_H
#define VIT22_BACKEND_BACKEND_H

#include "backend/operands.h"
#include "base/error.h"

typedef struct backend backend;

struct backend {
    const char *name; /* "ref", or the kernel set: "avx2" */
    int threads;
    void (*poll)(void); /* optional: a matmul calls it between tiles, on the calling thread */
    void (*close)(backend *be);

    /* Zeroed floats. Back ends of one kind can read each other's memory, so threads can share a model's weights. */
    float *(*allocate)(backend *be, int64_t floats, vit22_error *err);
    void (*release)(backend *be, float *memory);
    /* The host's side has no gaps between rows. */
    void (*upload)(backend *be, const float *host, tensor to);
    void (*download)(backend *be, tensor from, float *host);

    /* For weights that will not change: lays one out in `memory`, for `linear_layer.prepared`. */
    int64_t (*prepared_floats)(backend *be, int64_t out, int64_t in);
    /* From the host, a run at a time. Threads may prepare different runs at once, in any order. */
    void (*prepare_rows)(backend *be, weight_run run, const float *values, float *memory);
    /* The same for integer arithmetic. Row i of the run stands for its values times scales[i]. */
    int64_t (*prepared_int8_floats)(backend *be, int64_t out, int64_t in);
    void (*prepare_int8_rows)(backend *be, weight_run run, const int8_t *values, const float *scales, float *memory);

    void (*linear)(backend *be, const linear_layer *layer, tensor x, tensor y, epilogue then);
    /* Adds the weight's and bias's gradients, where present, and sets dx = dy · weight, where present.
     * If x's last `slope.cols` columns came from a GELU, pass its kept slope: it is multiplied in place by those
     * columns of dx, and so becomes the gradient before the GELU. dx may be x. */
    void (*linear_backward)(backend *be, const linear_layer *layer, tensor x, tensor dy, tensor dx, tensor slope);
    void (*matmul)(backend *be, product p, tensor c);

    void (*norm)(backend *be, const norm_layer *layer, tensor x, tensor y);
    /* Adds to dx, which is usually the gradient of the residual stream. */
    void (*norm_backward)(backend *be, const norm_layer *layer, tensor x, tensor dy, tensor dx);

    /* `out` is shaped as q. `stats` is optional: see head_stat. */
    void (*attention)(backend *be, const attention_layer *layer, attention_inputs in, tensor out, tensor stats);
    /* Replaces q, k and v by their gradients. */
    void (*attention_backward)(backend *be, const attention_layer *layer, attention_inputs in, tensor d_out);

    /* images [n, size · size · channels], channels last → patches [n · per image, channels · patch · patch]. */
    void (*patchify)(backend *be, patch_grid grid, tensor images, tensor patches);

    void (*zero)(backend *be, tensor t);
    /* out = alpha · a + beta · b, or alpha · a when b is absent. `out` may be a or b. */
    void (*blend)(backend *be, float alpha, tensor a, float beta, tensor b, tensor out);
    /* out = a · b, element by element. `out` may be a. */
    void (*multiply)(backend *be, tensor a, tensor b, tensor out);
    /* out = x, with each of `scale.cols` equal runs of rows multiplied by its scale. `out` may be x. */
    void (*scale_rows)(backend *be, tensor x, tensor scale, tensor out);
    /* Adds `factor` times the sum of x's rows to the vector `total`. */
    void (*sum_rows)(backend *be, tensor x, float factor, tensor total);
    /* Not finite if any element is not; finite elements cannot overflow it. */
    double (*sum_squares)(backend *be, tensor t);

    void (*adamw)(backend *be, const adamw_step *step, tensor grad, tensor weight, tensor m, tensor v);

    /* FLOP/s of a register-only multiply-add loop on all threads, run for about `seconds`. */
    double (*measure_peak)(backend *be, double seconds);
};

/* Plain loops and double sums: the readable truth. */
backend *backend_open_ref(backend_limits limits, vit22_error *err);
/* `isa` names a kernel set. NULL means VIT22_ISA if that is set, and otherwise the best that this CPU runs. */
backend *backend_open_cpu(const char *isa, int threads, backend_limits limits, vit22_error *err);
/* The scratch space that it would allocate. */
int64_t backend_cpu_bytes(int threads, backend_limits limits);
/* The kernel set that it would use. An unknown name is a usage error, and one that the CPU lacks is unsupported. */
const char *backend_cpu_isa(const char *isa, vit22_error *err);

#define op_upload(be, ...) (be)->upload(be, __VA_ARGS__)
#define op_download(be, ...) (be)->download(be, __VA_ARGS__)
#define op_linear(be, ...) (be)->linear(be, __VA_ARGS__)
#define op_linear_backward(be, ...) (be)->linear_backward(be, __VA_ARGS__)
#define op_matmul(be, ...) (be)->matmul(be, __VA_ARGS__)
#define op_norm(be, ...) (be)->norm(be, __VA_ARGS__)
#define op_norm_backward(be, ...) (be)->norm_backward(be, __VA_ARGS__)
#define op_attention(be, ...) (be)->attention(be, __VA_ARGS__)
#define op_attention_backward(be, ...) (be)->attention_backward(be, __VA_ARGS__)
#define op_patchify(be, ...) (be)->patchify(be, __VA_ARGS__)
#define op_zero(be, ...) (be)->zero(be, __VA_ARGS__)
#define op_blend(be, ...) (be)->blend(be, __VA_ARGS__)
#define op_multiply(be, ...) (be)->multiply(be, __VA_ARGS__)
#define op_scale_rows(be, ...) (be)->scale_rows(be, __VA_ARGS__)
#define op_sum_rows(be, ...) (be)->sum_rows(be, __VA_ARGS__)
#define op_sum_squares(be, ...) (be)->sum_squares(be, __VA_ARGS__)
#define op_adamw(be, ...) (be)->adamw(be, __VA_ARGS__)

static inline void op_scale(backend *be, float factor, tensor x, tensor out)
{
    op_blend(be, factor, x, 0, (tensor){0}, out);
}

static inline void op_copy(backend *be, tensor x, tensor out)
{
    op_scale(be, 1, x, out);
}

static inline void op_add(backend *be, tensor a, tensor b, tensor out)
{
    op_blend(be, 1, a, 1, b, out);
}

static inline void backend_close(backend *be)
{
    if (be)
        be->close(be);
}

#endif
