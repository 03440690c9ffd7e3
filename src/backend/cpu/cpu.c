/* Opening the CPU back end, its memory, and its measured peak. */
#include "backend/cpu/cpu.h"

#include <string.h>

#include "base/machine.h"

static int64_t scratch_floats(backend_limits limits)
{
    return size_max(gemm_scratch_floats(), attention_scratch_floats(limits.keys, limits.head_size));
}

static int64_t partial_floats(backend_limits limits)
{
    int64_t per_piece = size_max(norm_partial_floats(limits.width), size_mul(2, norm_partial_floats(limits.head_size)));
    return size_mul(MAX_PIECES, per_piece);
}

static int64_t all_floats(int threads, backend_limits limits)
{
    return size_add(size_mul(threads, scratch_floats(limits)), partial_floats(limits));
}

int64_t backend_cpu_bytes(int threads, backend_limits limits)
{
    return size_mul(all_floats(threads, limits), sizeof(float));
}

static float *cpu_allocate(backend *be, int64_t floats, vit22_error *err)
{
    (void)be;
    return mem_alloc_aligned((size_t)floats, sizeof(float), err);
}

static void cpu_release(backend *be, float *memory)
{
    (void)be;
    mem_free(memory);
}

static void copy_rows(tensor from, tensor to)
{
    for (int64_t row = 0; row < from.rows; row++)
        memcpy(tensor_row(to, row), tensor_row(from, row), (size_t)from.cols * sizeof(float));
}

static void cpu_upload(backend *be, const float *host, tensor to)
{
    (void)be;
    copy_rows(tensor_of((float *)host, to.rows, to.cols), to);
}

static void cpu_download(backend *be, tensor from, float *host)
{
    (void)be;
    copy_rows(from, tensor_of(host, from.rows, from.cols));
}

typedef struct {
    const cpu_backend *cpu;
    double deadline;
} peak_job;

/* Leaves its FLOPs at the start of its scratch space. */
static void spin_until_deadline(void *context, int64_t index, int thread)
{
    (void)thread;
    const peak_job *job = context;
    float sink = 0;
    double flops = 0;
    do
        flops += job->cpu->kernels->spin(10000, &sink);
    while (machine_seconds() < job->deadline);
    *cpu_scratch(job->cpu, (int)index) = (float)flops;
}

static double cpu_measure_peak(backend *be, double seconds)
{
    double start = machine_seconds(), flops = 0;
    peak_job job = {cpu_of(be), start + seconds};
    parallel_on_each(be->threads, spin_until_deadline, &job);
    double elapsed = machine_seconds() - start;
    for (int thread = 0; thread < be->threads; thread++)
        flops += *cpu_scratch(job.cpu, thread);
    return flops / elapsed;
}

static void cpu_close(backend *be)
{
    mem_free(cpu_of(be)->scratch);
    mem_free(be);
}

static const backend operations = {
    .close = cpu_close,
    .allocate = cpu_allocate,
    .release = cpu_release,
    .upload = cpu_upload,
    .download = cpu_download,
    .prepared_floats = cpu_prepared_floats,
    .prepare_rows = cpu_prepare_rows,
    .prepared_int8_floats = cpu_prepared_int8_floats,
    .prepare_int8_rows = cpu_prepare_int8_rows,
    .linear = cpu_linear,
    .linear_backward = cpu_linear_backward,
    .matmul = cpu_matmul,
    .norm = cpu_norm,
    .norm_backward = cpu_norm_backward,
    .attention = cpu_attention,
    .attention_backward = cpu_attention_backward,
    .patchify = cpu_patchify,
    .zero = cpu_zero,
    .blend = cpu_blend,
    .multiply = cpu_multiply,
    .scale_rows = cpu_scale_rows,
    .sum_rows = cpu_sum_rows,
    .sum_squares = cpu_sum_squares,
    .adamw = cpu_adamw,
    .measure_peak = cpu_measure_peak,
};

const char *backend_cpu_isa(const char *isa, vit22_error *err)
{
    const kernel_choice *kernels = kernels_choose(isa, err);
    return kernels ? kernels->name : NULL;
}

backend *backend_open_cpu(const char *isa, int threads, backend_limits limits, vit22_error *err)
{
    const kernel_choice *kernels = kernels_choose(isa, err);
    cpu_backend *cpu = kernels ? mem_alloc(1, sizeof *cpu, err) : NULL;
    if (!cpu)
        return NULL;
    *cpu = (cpu_backend){operations, kernels->floats, kernels->integers, .scratch_floats = scratch_floats(limits)};
    cpu->interface.name = kernels->name;
    cpu->interface.threads = threads;
    cpu->scratch = cpu_allocate(&cpu->interface, all_floats(threads, limits), err);
    if (!cpu->scratch) {
        mem_free(cpu);
        return NULL;
    }
    cpu->partials = cpu_scratch(cpu, threads);
    return &cpu->interface;
}
