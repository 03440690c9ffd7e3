/* The CPU back end's parts. They cut operations into pieces that fit a cache, and share the pieces between threads.
 * Where pieces are summed, their bounds depend on the shapes alone, so the bits are the same at any thread count. */
#ifndef VIT22_BACKEND_CPU_CPU_H
#define VIT22_BACKEND_CPU_CPU_H

#include "backend/backend.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "kernels/kernels.h"

enum { MAX_PIECES = 64 /* of one sum */ };

typedef struct {
    backend interface;
    const kernel_set *kernels;
    const integer_set *integers;
    float *scratch; /* [threads, scratch_floats] */
    int64_t scratch_floats;
    float *partials; /* a row for each piece of a sum */
} cpu_backend;

static inline cpu_backend *cpu_of(backend *be)
{
    return (cpu_backend *)be;
}

static inline float *cpu_scratch(const cpu_backend *cpu, int thread)
{
    return cpu->scratch + thread * cpu->scratch_floats;
}

typedef struct {
    int64_t first, count;
} span;

/* The `index`th of `parts` nearly equal parts of `total`, which start at multiples of `unit`. */
static inline span span_part(int64_t total, int64_t unit, int64_t parts, int64_t index)
{
    int64_t units = ceil_div(total, unit);
    int64_t first = size_min(units * index / parts * unit, total);
    return (span){first, size_min(units * (index + 1) / parts * unit, total) - first};
}

/* The `index`th of `parts` parts of `whole`. */
static inline span sub_span(span whole, int64_t unit, int64_t parts, int64_t index)
{
    span part = span_part(whole.count, unit, parts, index);
    return (span){whole.first + part.first, part.count};
}

static inline span span_overlap(span a, span b)
{
    int64_t first = size_max(a.first, b.first);
    return (span){first, size_max(0, size_min(a.first + a.count, b.first + b.count) - first)};
}

static inline tensor tensor_block(tensor t, span rows, span cols)
{
    return tensor_cols(tensor_rows(t, rows.first, rows.count), cols.first, cols.count);
}

/* gemm.c. `finish` is given each block of c once its sums are complete, while it is still in cache. */
typedef struct {
    product product;
    tensor c;
    const float *prepared; /* optional: the right side, already packed */
    void (*finish)(const kernel_set *kernels, const void *context, span rows, span cols);
    const void *context;
} gemm_job;

/* How the output is cut into rectangles, one for each thread. */
typedef struct {
    int64_t row_parts, col_parts;
} gemm_grid;

int64_t gemm_scratch_floats(void);
gemm_grid gemm_choose_grid(const cpu_backend *cpu, const gemm_job *job, int64_t all_rows, int64_t depth);
void gemm_run(const cpu_backend *cpu, gemm_job job);

/* integer.c. It works within gemm's scratch space, at any size. The job must have `prepared` and `finish`. */
int64_t cpu_prepared_int8_floats(backend *be, int64_t out, int64_t in);
void cpu_prepare_int8_rows(backend *be, weight_run run, const int8_t *values, const float *scales, float *memory);
void integer_run(const cpu_backend *cpu, gemm_job job);

/* linear.c */
int64_t cpu_prepared_floats(backend *be, int64_t out, int64_t in);
void cpu_prepare_rows(backend *be, weight_run run, const float *values, float *memory);
void cpu_linear(backend *be, const linear_layer *layer, tensor x, tensor y, epilogue then);
void cpu_linear_backward(backend *be, const linear_layer *layer, tensor x, tensor dy, tensor dx, tensor slope);
void cpu_matmul(backend *be, product p, tensor c);

/* norm.c. A norm's partial gradients take `norm_partial_floats` of a piece's row: the gain's, then the bias's. */
static inline int64_t norm_partial_floats(int64_t width)
{
    return size_mul(2, round_up(width, 16));
}

row_norm norm_for_kernels(const norm_layer *layer);
row_norm_grads norm_start_partials(const norm_layer *layer, float *partial);
void norm_collect_partials(const cpu_backend *cpu, const norm_layer *layer, tensor partials);
void cpu_norm(backend *be, const norm_layer *layer, tensor x, tensor y);
void cpu_norm_backward(backend *be, const norm_layer *layer, tensor x, tensor dy, tensor dx);

/* attention.c */
int64_t attention_scratch_floats(int64_t keys, int64_t head_size);
void cpu_attention(backend *be, const attention_layer *layer, attention_inputs in, tensor out, tensor stats);
void cpu_attention_backward(backend *be, const attention_layer *layer, attention_inputs in, tensor d_out);

/* elementwise.c */
int64_t piece_count(tensor t);
void cpu_patchify(backend *be, patch_grid grid, tensor images, tensor patches);
void cpu_zero(backend *be, tensor t);
void cpu_blend(backend *be, float alpha, tensor a, float beta, tensor b, tensor out);
void cpu_multiply(backend *be, tensor a, tensor b, tensor out);
void cpu_scale_rows(backend *be, tensor x, tensor scale, tensor out);
void cpu_sum_rows(backend *be, tensor x, float factor, tensor total);
double cpu_sum_squares(backend *be, tensor t);
void cpu_adamw(backend *be, const adamw_step *step, tensor grad, tensor weight, tensor m, tensor v);

#endif
