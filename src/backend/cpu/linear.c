/* Linear layers, as matmuls with their element-wise work fused in. */
#include "backend/cpu/cpu.h"

int64_t cpu_prepared_floats(backend *be, int64_t out, int64_t in)
{
    return size_mul(round_up(out, cpu_of(be)->kernels->panel_cols), in);
}

_Static_assert(PREPARED_RUN % MAX_PANEL_COLS == 0, "a run is whole panels");

void cpu_prepare_rows(backend *be, weight_run run, const float *values, float *memory)
{
    tensor rows = tensor_of((float *)values, run.count, run.in);
    cpu_of(be)->kernels->pack_right_transposed(rows, memory + run.first * run.in);
}

typedef struct {
    const linear_layer *layer;
    tensor y;
    epilogue then;
} forward_job;

static void finish_forward(const kernel_set *kernels, const void *context, span rows, span cols)
{
    const forward_job *job = context;
    const linear_layer *layer = job->layer;
    const epilogue *then = &job->then;

    span biased = span_overlap(cols, (span){layer->bias_first, layer->bias.cols});
    if (tensor_present(layer->bias) && biased.count > 0) {
        tensor y = tensor_block(job->y, rows, biased);
        tensor bias = tensor_cols(layer->bias, biased.first - layer->bias_first, biased.count);
        kernels->blend(1, y, 1, tensor_repeat(bias, y.rows), y);
    }

    span activated = span_overlap(cols, (span){0, then->gelu_into.cols});
    if (tensor_present(then->gelu_into) && activated.count > 0) {
        tensor y = tensor_block(job->y, rows, activated);
        kernels->gelu(then->gelu, y, tensor_block(then->gelu_into, rows, activated),
                      then->keep_slope ? y : (tensor){0});
    }

    if (tensor_present(then->col_scale))
        kernels->multiply_into(tensor_repeat(tensor_cols(then->col_scale, cols.first, cols.count), rows.count),
                               tensor_block(job->y, rows, cols));

    if (!tensor_present(then->residual))
        return;
    bool scaled = tensor_present(then->row_scale);
    int64_t run = scaled ? job->y.rows / then->row_scale.cols : job->y.rows;
    for (int64_t group = rows.first / run; group * run < rows.first + rows.count; group++) {
        span part = span_overlap(rows, (span){group * run, run});
        tensor y = tensor_block(job->y, part, cols);
        kernels->blend(scaled ? then->row_scale.data[group] : 1, y, 1, tensor_block(then->residual, part, cols), y);
    }
}

void cpu_linear(backend *be, const linear_layer *layer, tensor x, tensor y, epilogue then)
{
    forward_job forward = {layer, y, then};
    gemm_job job = {.product = {x, layer->weight, .transpose_b = true},
                    .c = y,
                    .prepared = layer->prepared,
                    .finish = finish_forward,
                    .context = &forward};
    if (layer->arithmetic == ARITHMETIC_FLOAT)
        gemm_run(cpu_of(be), job);
    else
        integer_run(cpu_of(be), job);
}

typedef struct {
    tensor dx, slope;
} backward_job;

static void finish_backward(const kernel_set *kernels, const void *context, span rows, span cols)
{
    const backward_job *job = context;
    int64_t first = job->dx.cols - job->slope.cols;
    span gated = span_overlap(cols, (span){first, job->slope.cols});
    if (gated.count > 0)
        kernels->multiply_into(tensor_block(job->dx, rows, gated),
                               tensor_block(job->slope, rows, (span){gated.first - first, gated.count}));
}

void cpu_linear_backward(backend *be, const linear_layer *layer, tensor x, tensor dy, tensor dx, tensor slope)
{
    if (tensor_present(layer->bias_grad))
        cpu_sum_rows(be, tensor_cols(dy, layer->bias_first, layer->bias_grad.cols), 1, layer->bias_grad);
    if (tensor_present(layer->weight_grad))
        cpu_matmul(be, (product){dy, x, .transpose_a = true, .accumulate = true}, layer->weight_grad);
    if (tensor_present(dx)) {
        backward_job job = {dx, slope};
        gemm_run(cpu_of(be), (gemm_job){.product = {dy, layer->weight},
                                        .c = dx,
                                        .finish = tensor_present(slope) ? finish_backward : NULL,
                                        .context = &job});
    }
}

void cpu_matmul(backend *be, product p, tensor c)
{
    gemm_run(cpu_of(be), (gemm_job){.product = p, .c = c});
}
