/* Operations that only pass over memory once. */
#include <string.h>

#include "backend/cpu/cpu.h"

enum { PIECE_FLOATS = 4096 /* fewer are not worth a thread */ };

typedef struct piecewise piecewise;
struct piecewise {
    void (*run)(const piecewise *job, int64_t piece, const tensor *parts);
    tensor tensors[4]; /* of one shape, and cut alike; the first is present */
    bool by_cols;
    int64_t pieces;
    const kernel_set *kernels;
    float alpha, beta;
    const adamw_step *step;
    double *sums;
};

/* A power of two, which the usual thread counts divide. */
int64_t piece_count(tensor t)
{
    int64_t pieces = 1;
    while (pieces < MAX_PIECES && 2 * pieces * PIECE_FLOATS <= t.rows * t.cols)
        pieces *= 2;
    return pieces;
}

static void run_piece(void *context, int64_t piece, int thread)
{
    (void)thread;
    const piecewise *job = context;
    tensor parts[COUNT_OF(job->tensors)];
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        tensor t = job->tensors[i];
        span part = job->by_cols ? span_part(t.cols, 16, job->pieces, piece) : span_part(t.rows, 1, job->pieces, piece);
        parts[i] = job->by_cols ? tensor_cols(t, part.first, part.count) : tensor_rows(t, part.first, part.count);
    }
    job->run(job, piece, parts);
}

static void run_piecewise(backend *be, piecewise job)
{
    job.kernels = cpu_of(be)->kernels;
    job.pieces = job.pieces ? job.pieces : piece_count(job.tensors[0]);
    job.by_cols = job.by_cols || job.tensors[0].rows < job.pieces;
    parallel_for(be->threads, job.pieces, run_piece, &job);
}

static void zero_piece(const piecewise *job, int64_t piece, const tensor *parts)
{
    (void)job, (void)piece;
    for (int64_t row = 0; row < parts[0].rows; row++)
        memset(tensor_row(parts[0], row), 0, (size_t)parts[0].cols * sizeof(float));
}

void cpu_zero(backend *be, tensor t)
{
    run_piecewise(be, (piecewise){zero_piece, {t}});
}

static void blend_piece(const piecewise *job, int64_t piece, const tensor *parts)
{
    (void)piece;
    job->kernels->blend(job->alpha, parts[1], job->beta, parts[2], parts[0]);
}

void cpu_blend(backend *be, float alpha, tensor a, float beta, tensor b, tensor out)
{
    run_piecewise(be, (piecewise){blend_piece, {out, a, b}, .alpha = alpha, .beta = beta});
}

static void multiply_piece(const piecewise *job, int64_t piece, const tensor *parts)
{
    (void)piece;
    if (parts[0].data != parts[1].data)
        job->kernels->blend(1, parts[1], 0, (tensor){0}, parts[0]);
    job->kernels->multiply_into(parts[2], parts[0]);
}

void cpu_multiply(backend *be, tensor a, tensor b, tensor out)
{
    run_piecewise(be, (piecewise){multiply_piece, {out, a, b}});
}

static void sum_rows_piece(const piecewise *job, int64_t piece, const tensor *parts)
{
    (void)piece;
    job->kernels->sum_rows(parts[0], job->alpha, parts[1].data);
}

/* Each column is summed whole by one thread, so here the pieces may follow the thread count. */
void cpu_sum_rows(backend *be, tensor x, float factor, tensor total)
{
    int64_t pieces = size_min(be->threads, piece_count(x));
    run_piecewise(be, (piecewise){sum_rows_piece, {x, total}, .by_cols = true, .pieces = pieces, .alpha = factor});
}

static void sum_squares_piece(const piecewise *job, int64_t piece, const tensor *parts)
{
    job->sums[piece] = job->kernels->sum_squares(parts[0]);
}

double cpu_sum_squares(backend *be, tensor t)
{
    double sums[MAX_PIECES] = {0}, total = 0;
    run_piecewise(be, (piecewise){sum_squares_piece, {t}, .sums = sums});
    for (int i = 0; i < MAX_PIECES; i++)
        total += sums[i];
    return total;
}

static void adamw_piece(const piecewise *job, int64_t piece, const tensor *parts)
{
    (void)piece;
    job->kernels->adamw(job->step, parts[0], parts[1], parts[2], parts[3]);
}

void cpu_adamw(backend *be, const adamw_step *step, tensor grad, tensor weight, tensor m, tensor v)
{
    run_piecewise(be, (piecewise){adamw_piece, {grad, weight, m, v}, .step = step});
}

/* The last two know of images. */
typedef struct {
    const kernel_set *kernels;
    tensor in, out, scale;
    patch_grid grid;
} image_job;

static void scale_image(void *context, int64_t image, int thread)
{
    (void)thread;
    const image_job *job = context;
    int64_t rows = job->in.rows / job->scale.cols;
    job->kernels->blend(job->scale.data[image], tensor_rows(job->in, image * rows, rows), 0, (tensor){0},
                        tensor_rows(job->out, image * rows, rows));
}

void cpu_scale_rows(backend *be, tensor x, tensor scale, tensor out)
{
    image_job job = {cpu_of(be)->kernels, x, out, .scale = scale};
    parallel_for(be->threads, scale.cols, scale_image, &job);
}

static void gather_patch(void *context, int64_t row, int thread)
{
    (void)thread;
    const image_job *job = context;
    int64_t size = job->grid.size, channels = job->grid.channels, patch = job->grid.patch, side = size / patch;
    int64_t image = row / (side * side), index = row % (side * side);
    const float *corner = tensor_row(job->in, image) + (index / side * size + index % side) * patch * channels;
    float *to = tensor_row(job->out, row);
    for (int64_t c = 0; c < channels; c++)
        for (int64_t y = 0; y < patch; y++)
            for (int64_t x = 0; x < patch; x++)
                *to++ = corner[(y * size + x) * channels + c];
}

void cpu_patchify(backend *be, patch_grid grid, tensor images, tensor patches)
{
    image_job job = {.in = images, .out = patches, .grid = grid};
    parallel_for(be->threads, patches.rows, gather_patch, &job);
}
