/* The reference back end: its memory and its table of operations. */
#include "backend/ref/ref.h"

#include <string.h>

#include "base/machine.h"
#include "base/memory.h"

static void ref_close(backend *be)
{
    mem_free(ref_of(be)->scratch);
    mem_free(be);
}

static float *ref_allocate(backend *be, int64_t floats, vit22_error *err)
{
    (void)be;
    return mem_alloc_aligned((size_t)floats, sizeof(float), err);
}

static void ref_release(backend *be, float *memory)
{
    (void)be;
    mem_free(memory);
}

static void ref_upload(backend *be, const float *host, tensor to)
{
    (void)be;
    for (int64_t row = 0; row < to.rows; row++)
        memcpy(tensor_row(to, row), host + row * to.cols, (size_t)to.cols * sizeof(float));
}

static void ref_download(backend *be, tensor from, float *host)
{
    (void)be;
    for (int64_t row = 0; row < from.rows; row++)
        memcpy(host + row * from.cols, tensor_row(from, row), (size_t)from.cols * sizeof(float));
}

static int64_t ref_prepared_floats(backend *be, int64_t out, int64_t in)
{
    (void)be;
    return size_mul(out, in);
}

/* Plain loops want a plain copy. */
static void ref_prepare_rows(backend *be, weight_run run, const float *values, float *memory)
{
    ref_upload(be, values, tensor_of(memory + run.first * run.in, run.count, run.in));
}

/* One chain of double multiply-adds, which is what these loops are made of. */
static double ref_measure_peak(backend *be, double seconds)
{
    enum { ROUND = 100000 };
    (void)be;
    volatile double kept = 1;
    double flops = 0, elapsed, start = machine_seconds();
    do {
        double sum = kept;
        for (int i = 0; i < ROUND; i++)
            sum = sum * 0.5 + 1;
        kept = sum;
        flops += 2 * ROUND;
        elapsed = machine_seconds() - start;
    } while (elapsed <= seconds);
    return flops / elapsed;
}

static const backend operations = {
    .name = "ref",
    .threads = 1,
    .close = ref_close,
    .allocate = ref_allocate,
    .release = ref_release,
    .upload = ref_upload,
    .download = ref_download,
    .prepared_floats = ref_prepared_floats,
    .prepare_rows = ref_prepare_rows,
    .prepared_int8_floats = ref_prepared_int8_floats,
    .prepare_int8_rows = ref_prepare_int8_rows,
    .linear = ref_linear,
    .linear_backward = ref_linear_backward,
    .matmul = ref_matmul,
    .norm = ref_norm,
    .norm_backward = ref_norm_backward,
    .attention = ref_attention,
    .attention_backward = ref_attention_backward,
    .patchify = ref_patchify,
    .zero = ref_zero,
    .blend = ref_blend,
    .multiply = ref_multiply,
    .scale_rows = ref_scale_rows,
    .sum_rows = ref_sum_rows,
    .sum_squares = ref_sum_squares,
    .adamw = ref_adamw,
    .measure_peak = ref_measure_peak,
};

static bool allocate_scratch(ref_backend *ref, backend_limits limits, vit22_error *err)
{
    int64_t row = size_max(limits.width, limits.head_size), head = size_mul(limits.keys, limits.head_size);
    const struct {
        double **array;
        int64_t size;
    } parts[] = {
        {&ref->row, row},
        {&ref->d_row, row},
        {&ref->d_in, row},
        {&ref->sums[0].gain, row},
        {&ref->sums[0].bias, row},
        {&ref->sums[1].gain, row},
        {&ref->sums[1].bias, row},
        {&ref->q, head},
        {&ref->k, head},
        {&ref->dq, head},
        {&ref->dk, head},
        {&ref->dv, head},
        {&ref->logits, limits.keys},
        {&ref->weights, limits.keys},
        {&ref->d_weights, limits.keys},
    };
    int64_t total = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        total = size_add(total, parts[i].size);
    ref->scratch = mem_alloc((size_t)total, sizeof(double), err);
    if (!ref->scratch)
        return false;
    double *next = ref->scratch;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        *parts[i].array = next;
        next += parts[i].size;
    }
    return true;
}

backend *backend_open_ref(backend_limits limits, vit22_error *err)
{
    ref_backend *ref = mem_alloc(1, sizeof *ref, err);
    if (!ref || !allocate_scratch(ref, limits, err)) {
        mem_free(ref);
        return NULL;
    }
    ref->base = operations;
    return &ref->base;
}
