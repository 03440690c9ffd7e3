/* Norms, by runs of rows. On the way back each run sums its own gain gradient, and those are added in order. */
#include <string.h>

#include "backend/cpu/cpu.h"

typedef struct {
    const cpu_backend *cpu;
    const norm_layer *layer;
    int64_t pieces;
    tensor x, y, dy, dx, partials;
} norm_job;

row_norm norm_for_kernels(const norm_layer *layer)
{
    return (row_norm){layer->gain.data, layer->bias.data, layer->centred, layer->epsilon};
}

row_norm_grads norm_start_partials(const norm_layer *layer, float *partial)
{
    int64_t floats = norm_partial_floats(layer->gain.cols);
    memset(partial, 0, (size_t)floats * sizeof(float));
    return (row_norm_grads){partial, tensor_present(layer->bias) ? partial + floats / 2 : NULL, false};
}

void norm_collect_partials(const cpu_backend *cpu, const norm_layer *layer, tensor partials)
{
    int64_t width = layer->gain.cols;
    if (tensor_present(layer->gain_grad))
        cpu->kernels->sum_rows(tensor_cols(partials, 0, width), 1, layer->gain_grad.data);
    if (tensor_present(layer->bias_grad))
        cpu->kernels->sum_rows(tensor_cols(partials, partials.cols / 2, width), 1, layer->bias_grad.data);
}

static tensor rows_of_piece(const norm_job *job, tensor t, int64_t piece)
{
    span rows = span_part(t.rows, 1, job->pieces, piece);
    return tensor_rows(t, rows.first, rows.count);
}

static void forward_piece(void *context, int64_t piece, int thread)
{
    (void)thread;
    const norm_job *job = context;
    row_norm norm = norm_for_kernels(job->layer);
    job->cpu->kernels->norm(&norm, rows_of_piece(job, job->x, piece), rows_of_piece(job, job->y, piece));
}

static void backward_piece(void *context, int64_t piece, int thread)
{
    (void)thread;
    const norm_job *job = context;
    row_norm norm = norm_for_kernels(job->layer);
    row_norm_grads grads = norm_start_partials(job->layer, tensor_row(job->partials, piece));
    grads.add_to_dx = true;
    job->cpu->kernels->norm_backward(&norm, grads, rows_of_piece(job, job->x, piece),
                                     rows_of_piece(job, job->dy, piece), rows_of_piece(job, job->dx, piece));
}

void cpu_norm(backend *be, const norm_layer *layer, tensor x, tensor y)
{
    norm_job job = {cpu_of(be), layer, size_min(x.rows, piece_count(x)), .x = x, .y = y};
    parallel_for(be->threads, job.pieces, forward_piece, &job);
}

void cpu_norm_backward(backend *be, const norm_layer *layer, tensor x, tensor dy, tensor dx)
{
    norm_job job = {cpu_of(be), layer, size_min(x.rows, piece_count(x)), .x = x, .dy = dy, .dx = dx};
    job.partials = tensor_of(job.cpu->partials, job.pieces, norm_partial_floats(x.cols));
    parallel_for(be->threads, job.pieces, backward_piece, &job);
    norm_collect_partials(job.cpu, layer, job.partials);
}
