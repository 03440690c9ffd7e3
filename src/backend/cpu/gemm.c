/* The matmul's outer loops. Each thread owns a rectangle of the output and shares nothing: it packs a block of the
 * right side into its own L2 and runs its rows past that. Packing costs about as much as eight rows of the product, so
 * a training step keeps no packed copy of its weights. */
#include "backend/cpu/cpu.h"

enum {
    BLOCK_DEPTH = 384,    /* a tile's rows of the left side then take 9 kB of L1 */
    BLOCK_FLOATS = 49152, /* of the right side: 192 kB of L2 */
    BLOCK_ROWS = 1020,    /* of the left side, in L3 */
    FINISH_ROWS = 12      /* of the output, still in L1 for the epilogue */
};

typedef struct {
    const cpu_backend *cpu;
    gemm_job job;
    int64_t depth;
    gemm_grid grid;
} gemm_plan;

int64_t gemm_scratch_floats(void)
{
    return BLOCK_FLOATS + BLOCK_ROWS * BLOCK_DEPTH;
}

static left_operand left_block(const gemm_plan *plan, span rows, span depth, float *scratch)
{
    const product *p = &plan->job.product;
    if (p->transpose_a && plan->job.c.cols <= plan->cpu->kernels->panel_cols) /* it is read only once */
        return left_of_transposed(tensor_block(p->a, depth, rows));
    if (p->transpose_a)
        return plan->cpu->kernels->pack_left_transposed(tensor_block(p->a, depth, rows), scratch);
    return left_of(tensor_block(p->a, rows, depth));
}

static right_operand right_block(const gemm_plan *plan, span depth, span cols, float *scratch)
{
    const kernel_set *kernels = plan->cpu->kernels;
    const product *p = &plan->job.product;
    if (plan->job.prepared)
        return (right_operand){plan->job.prepared + cols.first * plan->depth + depth.first * kernels->panel_cols,
                               plan->depth * kernels->panel_cols};
    if (p->transpose_b)
        return kernels->pack_right_transposed(tensor_block(p->b, cols, depth), scratch);
    return kernels->pack_right(tensor_block(p->b, depth, cols), scratch);
}

/* Prepared weights come straight from memory, so the next block of them is fetched while this one is multiplied. */
static const float *upcoming_block(const gemm_plan *plan, span depth, span cols, span block_cols)
{
    int64_t next_col = block_cols.first + block_cols.count, next_depth = depth.first + depth.count;
    if (!plan->job.prepared)
        return NULL;
    if (next_col < cols.first + cols.count)
        return right_block(plan, depth, (span){next_col}, NULL).data;
    return next_depth < plan->depth ? right_block(plan, (span){next_depth}, cols, NULL).data : NULL;
}

/* Adds one slice of the depth to a rectangle of the output. */
static void multiply_slice(const gemm_plan *plan, span rows, span cols, span depth, int thread)
{
    float *scratch = cpu_scratch(plan->cpu, thread);
    const kernel_set *kernels = plan->cpu->kernels;
    const gemm_job *job = &plan->job;
    bool accumulate = job->product.accumulate || depth.first > 0;
    bool finishing = job->finish && depth.first + depth.count == plan->depth;
    int64_t strip_rows = finishing || job->prepared ? FINISH_ROWS : rows.count;
    int64_t block_panels = BLOCK_FLOATS / kernels->panel_cols / size_max(depth.count, 1);
    int64_t blocks = ceil_div(ceil_div(cols.count, kernels->panel_cols), block_panels);

    left_operand left = left_block(plan, rows, depth, scratch + BLOCK_FLOATS);
    for (int64_t block = 0; block < blocks; block++) {
        if (thread == 0 && plan->cpu->interface.poll)
            plan->cpu->interface.poll();
        span block_cols = sub_span(cols, kernels->panel_cols, blocks, block);
        right_operand right = right_block(plan, depth, block_cols, scratch);
        const float *upcoming = upcoming_block(plan, depth, cols, block_cols);
        for (int64_t row = 0; row < rows.count; row += strip_rows) {
            span strip = {rows.first + row, size_min(strip_rows, rows.count - row)};
            left_operand strip_left = left;
            strip_left.data += row / TILE_ROWS * left.tile_step;
            int64_t fetched = row / TILE_ROWS * FETCH_FLOATS;
            right.upcoming = upcoming && fetched < kernels->panel_cols ? upcoming + fetched * depth.count : NULL;
            kernels->multiply(strip_left, right, depth.count, accumulate, tensor_block(job->c, strip, block_cols));
            if (finishing)
                job->finish(kernels, job->context, strip, block_cols);
        }
    }
}

static void multiply_rectangle(void *context, int64_t index, int thread)
{
    const gemm_plan *plan = context;
    tensor c = plan->job.c;
    span rows = span_part(c.rows, TILE_ROWS, plan->grid.row_parts, index / plan->grid.col_parts);
    span cols = span_part(c.cols, plan->cpu->kernels->panel_cols, plan->grid.col_parts, index % plan->grid.col_parts);
    int64_t row_blocks = ceil_div(rows.count, BLOCK_ROWS), slices = ceil_div(plan->depth, BLOCK_DEPTH);
    for (int64_t block = 0; block < row_blocks; block++)
        for (int64_t slice = 0; slice < slices; slice++)
            multiply_slice(plan, sub_span(rows, TILE_ROWS, row_blocks, block), cols,
                           span_part(plan->depth, 16, slices, slice), thread);
}

/* Chooses the grid of rectangles whose largest is cheapest, counting its products and what it must fetch and pack. */
gemm_grid gemm_choose_grid(const cpu_backend *cpu, const gemm_job *job, int64_t all_rows, int64_t depth)
{
    enum { PACK_COST = 16, READ_COST = 8, THREAD_WORTH = 1 << 17 /* multiply-adds */ };
    gemm_grid grid = {1, 1};
    int64_t threads = size_min(cpu->interface.threads, 1 + size_mul(all_rows * job->c.cols, depth) / THREAD_WORTH);
    int64_t row_cost = job->product.transpose_a ? PACK_COST : READ_COST;
    int64_t col_cost = job->prepared ? READ_COST : PACK_COST, best = INT64_MAX;
    for (int64_t row_parts = threads; row_parts >= 1; row_parts--) {
        int64_t col_parts = threads / row_parts;
        int64_t rows = round_up(ceil_div(all_rows, row_parts), TILE_ROWS);
        int64_t cols = round_up(ceil_div(job->c.cols, col_parts), cpu->kernels->panel_cols);
        int64_t cost = rows * cols + rows * row_cost + cols * col_cost;
        if (cost < best) {
            best = cost;
            grid = (gemm_grid){row_parts, col_parts};
        }
    }
    return grid;
}

void gemm_run(const cpu_backend *cpu, gemm_job job)
{
    int64_t depth = job.product.transpose_a ? job.product.a.rows : job.product.a.cols;
    gemm_plan plan = {cpu, job, depth, gemm_choose_grid(cpu, &job, job.c.rows, depth)};
    parallel_for(cpu->interface.threads, plan.grid.row_parts * plan.grid.col_parts, multiply_rectangle, &plan);
}
