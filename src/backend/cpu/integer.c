/* The integer matmul's outer loops. The threads first quantise a slab of the input between them; then each task runs
 * some of its rows past one run of weights. An output adds its groups in order however the work is cut, so its bits
 * depend on neither the threads nor the batch. */
#include "backend/cpu/cpu.h"

#include <string.h>

#include "backend/quantise.h"

enum {
    STRIP_ROWS = 24,       /* of the output, still in L1 for the epilogue */
    TASKS_PER_THREAD = 12, /* so that threads of unequal speed end together */
    THREAD_WORTH = 1 << 19 /* multiply-adds */
};

/* A prepared weight is one of these for each run of its rows. */
typedef struct {
    float scales[PREPARED_RUN];
    bool bounded;
    uint8_t padding[63]; /* to a cache line */
    uint8_t panels[];
} prepared_run;

static int64_t run_floats(int64_t in)
{
    return ((int64_t)sizeof(prepared_run) + PREPARED_RUN * round_up(in, GROUP_COLS)) / (int64_t)sizeof(float);
}

int64_t cpu_prepared_int8_floats(backend *be, int64_t out, int64_t in)
{
    (void)be;
    return size_mul(ceil_div(out, PREPARED_RUN), run_floats(in));
}

/* One row's group, into its column of a panel that is `width` columns wide. */
static void lay_out_group(const int8_t *values, int64_t count, int offset, int64_t width, uint8_t *to)
{
    int8_t padded[GROUP_COLS];
    if (count < GROUP_COLS) {
        memset(padded, 0, sizeof padded);
        values = memcpy(padded, values, (size_t)count);
    }
    uint8_t quads[GROUP_QUADS][QUAD];
    for (int k = 0; k < GROUP_QUADS; k++) {
#pragma GCC unroll 4
        for (int i = 0; i < QUAD; i++)
            quads[k][i] = (uint8_t)(values[k + i * PAIR_GAP] + offset);
    }
#pragma GCC unroll 16
    for (int k = 0; k < GROUP_QUADS; k++)
        memcpy(to + k * width * QUAD, quads[k], QUAD);
}

void cpu_prepare_int8_rows(backend *be, weight_run run, const int8_t *values, const float *scales, float *memory)
{
    const cpu_backend *cpu = cpu_of(be);
    int64_t width = cpu->kernels->panel_cols, depth = round_up(run.in, GROUP_COLS);
    for (int64_t first = 0; first < run.count; first += PREPARED_RUN) {
        prepared_run *to = (prepared_run *)(memory + (run.first + first) / PREPARED_RUN * run_floats(run.in));
        int64_t rows = size_min(PREPARED_RUN, run.count - first);
        const int8_t *from = values + first * run.in;
        memcpy(to->scales, scales + first, (size_t)rows * sizeof(float));
        to->bounded = true;
        for (int64_t row = 0; row < rows; row++)
            to->bounded = to->bounded && row_is_bounded(from + row * run.in, run.in);
        for (int64_t panel = 0; panel < rows; panel += width)
            for (int64_t k = 0; k < run.in; k += GROUP_COLS)
                for (int64_t i = 0; i < size_min(width, rows - panel); i++)
                    lay_out_group(from + (panel + i) * run.in + k, run.in - k, cpu->integers->weight_offset, width,
                                  to->panels + panel * depth + k * width + i * QUAD);
    }
}

/* One stretch of some rows of the input. */
typedef struct {
    const cpu_backend *cpu;
    const gemm_job *job;
    span rows, stretch;
    term_row *terms; /* of each row */
    int64_t runs, row_parts;
} slab;

static void quantise_slab_row(void *context, int64_t row, int thread)
{
    (void)thread;
    const slab *s = context;
    const float *x = tensor_row(s->job->product.a, s->rows.first + row);
    s->cpu->integers->quantise(x + s->stretch.first, s->stretch.count, &s->terms[row]);
}

static weight_block weights_of(const slab *s, int64_t run)
{
    int64_t width = s->cpu->kernels->panel_cols, inputs = s->job->product.a.cols;
    const prepared_run *from = (const prepared_run *)(s->job->prepared + run * run_floats(inputs));
    return (weight_block){.data = from->panels + s->stretch.first * width,
                          .panel_step = width * round_up(inputs, GROUP_COLS),
                          .groups = ceil_div(s->stretch.count, GROUP_COLS),
                          .scales = from->scales,
                          .bounded = from->bounded};
}

static void multiply_task(void *context, int64_t index, int thread)
{
    (void)thread;
    const slab *s = context;
    const gemm_job *job = s->job;
    int64_t run = index % s->runs;
    span rows = sub_span(s->rows, TILE_ROWS, s->row_parts, index / s->runs);
    span cols = span_part(job->c.cols, PREPARED_RUN, s->runs, run);
    weight_block weights = weights_of(s, run);
    for (int64_t row = 0; row < rows.count; row += STRIP_ROWS) {
        span strip = {rows.first + row, size_min(STRIP_ROWS, rows.count - row)};
        s->cpu->integers->multiply(s->terms + (strip.first - s->rows.first), &weights, s->stretch.first > 0,
                                   tensor_block(job->c, strip, cols));
        if (s->stretch.first + s->stretch.count == job->product.a.cols)
            job->finish(s->cpu->kernels, job->context, strip, cols);
    }
}

static void multiply_slab(slab *s)
{
    int64_t work = s->rows.count * s->stretch.count * s->job->c.cols;
    int64_t useful = size_min(s->cpu->interface.threads, 1 + work / THREAD_WORTH);
    int threads = useful > 1 ? s->cpu->interface.threads : 1; /* a smaller team would end the other threads */
    int64_t wanted = useful > 1 ? ceil_div(useful * TASKS_PER_THREAD, s->runs) : 1;
    s->row_parts = size_min(wanted, ceil_div(s->rows.count, STRIP_ROWS));
    parallel_for(threads, s->rows.count, quantise_slab_row, s);
    parallel_for_uneven(threads, s->runs * s->row_parts, multiply_task, s);
}

/* The threads' scratch space is used as one. */
void integer_run(const cpu_backend *cpu, gemm_job job)
{
    slab s = {cpu, &job, .terms = (term_row *)cpu->scratch, .runs = ceil_div(job.c.cols, PREPARED_RUN)};
    int64_t room = cpu->interface.threads * cpu->scratch_floats * (int64_t)sizeof(float) / (int64_t)sizeof(term_row);
    int64_t parts = ceil_div(job.c.rows, room / TILE_ROWS * TILE_ROWS), inputs = job.product.a.cols;
    for (int64_t part = 0; part < parts; part++) {
        s.rows = span_part(job.c.rows, TILE_ROWS, parts, part);
        for (int64_t first = 0; first < inputs; first += STRETCH_COLS) {
            s.stretch = (span){first, size_min(STRETCH_COLS, inputs - first)};
            multiply_slab(&s);
        }
    }
}
