/* The integer matmul's outer loops. The threads first quantise a slab of the input between them; then each runs the
 * rows of its own rectangle past one block of weights at a time. An output adds its groups in order however the work
 * is cut, so its bits depend on neither the threads nor the batch.
 *
 * A prepared weight is its scales, up to a whole panel, and then its panels. */
#include "backend/cpu/cpu.h"

#include <string.h>

#include "backend/quantise.h"

enum {
    SLAB_GROUPS = 16,
    BLOCK_COLS = 128,                          /* a multiple of every panel's */
    BLOCK_ROWS = 408,                          /* the output's block, 204 kB, stays in L2 from group to group */
    STAGE_BYTES = 2 * GROUP_COLS * BLOCK_COLS, /* of each thread */
    STRIP_ROWS = 12                            /* of the output, still in L1 for the epilogue */
};

static int64_t scale_floats(const cpu_backend *cpu, int64_t out)
{
    return round_up(out, size_max(cpu->kernels->panel_cols, 16)); /* the panels then start on a cache line */
}

int64_t cpu_prepared_int8_floats(backend *be, int64_t out, int64_t in)
{
    const cpu_backend *cpu = cpu_of(be);
    return size_add(scale_floats(cpu, out), size_mul(round_up(out, cpu->kernels->panel_cols), ceil_div(in, QUAD)));
}

void cpu_prepare_int8_rows(backend *be, weight_run run, const int8_t *values, const float *scales, float *memory)
{
    enum { TOGETHER = 8 /* rows, which never straddle two panels */ };
    int64_t width = cpu_of(be)->kernels->panel_cols, depth = round_up(run.in, QUAD);
    int8_t *panels = (int8_t *)(memory + scale_floats(cpu_of(be), run.out));
    memcpy(memory + run.first, scales, (size_t)run.count * sizeof(float));
    for (int64_t first = 0; first < run.count; first += TOGETHER) {
        int64_t rows = size_min(TOGETHER, run.count - first), col = run.first + first, k = 0;
        const int8_t *from = values + first * run.in;
        int8_t *to = panels + col / width * width * depth + col % width * QUAD;
        for (; k + QUAD <= run.in; k += QUAD)
            for (int64_t i = 0; i < rows; i++)
                memcpy(to + k * width + i * QUAD, from + i * run.in + k, QUAD);
        for (int64_t i = 0; k < run.in && i < rows; i++)
            memcpy(to + k * width + i * QUAD, from + i * run.in + k, (size_t)(run.in - k));
    }
}

/* Some groups of some rows of the input. */
typedef struct {
    const cpu_backend *cpu;
    const gemm_job *job;
    int limit;
    int64_t group_count;
    span groups[SLAB_GROUPS], rows;
    quantised_group *quantised; /* [group_count, rows.count] */
    gemm_grid grid;
} slab;

static void quantise_slab_row(void *context, int64_t row, int thread)
{
    (void)thread;
    const slab *s = context;
    const float *x = tensor_row(s->job->product.a, s->rows.first + row);
    for (int64_t g = 0; g < s->group_count; g++)
        s->cpu->integers->quantise(x + s->groups[g].first, s->groups[g].count, s->limit,
                                   &s->quantised[g * s->rows.count + row]);
}

static weight_block weights_at(const slab *s, span group, span cols)
{
    const float *scales = s->job->prepared;
    const int8_t *panels = (const int8_t *)(scales + scale_floats(s->cpu, s->job->c.cols));
    int64_t width = s->cpu->kernels->panel_cols, depth = round_up(s->job->product.a.cols, QUAD);
    return (weight_block){.data = panels + cols.first * depth + group.first * width,
                          .panel_step = width * depth,
                          .quads = ceil_div(group.count, QUAD),
                          .scales = scales + cols.first};
}

static void multiply_block(const slab *s, span rows, span cols, int8_t *scratch)
{
    const integer_set *integers = s->cpu->integers;
    const gemm_job *job = s->job;
    for (int64_t g = 0; g < s->group_count; g++) {
        span group = s->groups[g];
        weight_block weights = integers->stage(weights_at(s, group, cols), cols.count, scratch);
        const quantised_group *left = &s->quantised[g * s->rows.count + rows.first - s->rows.first];
        for (int64_t row = 0; row < rows.count; row += STRIP_ROWS) {
            span strip = {rows.first + row, size_min(STRIP_ROWS, rows.count - row)};
            integers->multiply(left + row, s->limit, &weights, group.first > 0, tensor_block(job->c, strip, cols));
            if (group.first + group.count == job->product.a.cols)
                job->finish(s->cpu->kernels, job->context, strip, cols);
        }
    }
}

static void multiply_rectangle(void *context, int64_t index, int thread)
{
    const slab *s = context;
    span rows = sub_span(s->rows, TILE_ROWS, s->grid.row_parts, index / s->grid.col_parts);
    span cols = span_part(s->job->c.cols, s->cpu->kernels->panel_cols, s->grid.col_parts, index % s->grid.col_parts);
    int64_t row_blocks = ceil_div(rows.count, BLOCK_ROWS);
    for (int64_t block = 0; block < row_blocks; block++)
        for (int64_t col = 0; col < cols.count; col += BLOCK_COLS)
            multiply_block(s, sub_span(rows, TILE_ROWS, row_blocks, block),
                           (span){cols.first + col, size_min(BLOCK_COLS, cols.count - col)},
                           (int8_t *)s->cpu->scratch + (int64_t)thread * STAGE_BYTES);
}

/* The threads' scratch space is used as one: a stage for each, then the slab, which has room for 200 rows a thread. */
static void multiply_groups(slab *s, int64_t depth)
{
    int threads = s->cpu->interface.threads;
    int64_t room = threads * (s->cpu->scratch_floats * (int64_t)sizeof(float) - STAGE_BYTES);
    int64_t most_rows = room / (s->group_count * (int64_t)sizeof(quantised_group)) / TILE_ROWS * TILE_ROWS;
    int64_t parts = ceil_div(s->job->c.rows, most_rows);
    s->quantised = (quantised_group *)((int8_t *)s->cpu->scratch + (int64_t)threads * STAGE_BYTES);
    for (int64_t part = 0; part < parts; part++) {
        s->rows = span_part(s->job->c.rows, TILE_ROWS, parts, part);
        s->grid = gemm_choose_grid(s->cpu, s->job, s->rows.count, depth);
        parallel_for(threads, s->rows.count, quantise_slab_row, s);
        parallel_for(threads, s->grid.row_parts * s->grid.col_parts, multiply_rectangle, s);
    }
}

void integer_run(const cpu_backend *cpu, const linear_layer *layer, gemm_job job)
{
    slab s = {cpu, &job, activation_limit(layer)};
    int64_t inputs = job.product.a.cols, next = 0;
    while (next < inputs) {
        for (s.group_count = 0; s.group_count < SLAB_GROUPS && next < inputs; s.group_count++) {
            int64_t end = activation_group_end(layer, inputs, next);
            s.groups[s.group_count] = (span){next, end - next};
            next = end;
        }
        multiply_groups(&s, next - s.groups[0].first);
    }
}
