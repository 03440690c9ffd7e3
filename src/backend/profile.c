#include "backend/profile.h"

#include <stdlib.h>
#include <string.h>

#include "base/machine.h"
#include "base/memory.h"

typedef struct {
    backend interface;
    backend *inner;
    op_profile *profile;
    double started; /* the operation in hand */
} profiled_backend;

static backend *inner_of(backend *be)
{
    return ((profiled_backend *)be)->inner;
}

/* ---- Keeping count ---- */

static bool same_kind(const operation_kind *a, const operation_kind *b)
{
    return memcmp(a->shape, b->shape, sizeof a->shape) == 0 && a->direction == b->direction &&
           strcmp(a->name, b->name) == 0;
}

static profile_row *row_for(op_profile *profile, operation_kind kind)
{
    for (int i = 0; i < profile->count; i++)
        if (same_kind(&profile->rows[i].kind, &kind))
            return &profile->rows[i];
    if (profile->count < PROFILE_ROWS) {
        profile->count++;
        profile->rows[profile->count - 1].kind = profile->count < PROFILE_ROWS ? kind : (operation_kind){"other"};
    }
    return &profile->rows[profile->count - 1];
}

/* Starts the clock, and returns the back end to do the work. */
static backend *start(backend *be)
{
    ((profiled_backend *)be)->started = machine_seconds();
    return inner_of(be);
}

static void stop(backend *be, operation_kind kind, double flops)
{
    const profiled_backend *profiled = (profiled_backend *)be;
    double seconds = machine_seconds() - profiled->started;
    profile_row *row = row_for(profiled->profile, kind);
    row->calls++;
    row->seconds += seconds;
    row->flops += flops;
}

static int longest_first(const void *a, const void *b)
{
    double first = ((const profile_row *)a)->seconds, second = ((const profile_row *)b)->seconds;
    return (first < second) - (first > second);
}

void profile_sort(op_profile *profile)
{
    qsort(profile->rows, (size_t)profile->count, sizeof *profile->rows, longest_first);
}

/* ---- Operations that multiply matrices ---- */

static double product_flops(int64_t rows, int64_t depth, int64_t cols)
{
    return 2 * (double)rows * (double)depth * (double)cols;
}

static void stop_linear(backend *be, op_direction direction, tensor x, tensor y)
{
    stop(be, (operation_kind){"linear", direction, {x.rows, x.cols, y.cols}}, product_flops(x.rows, x.cols, y.cols));
}

static void timed_linear(backend *be, const linear_layer *layer, tensor x, tensor y, epilogue then)
{
    inner_of(be)->linear(start(be), layer, x, y, then);
    stop_linear(be, DIRECTION_FORWARD, x, y);
}

/* Its two products are asked for one at a time. The weight's comes first, since dx may overwrite x. */
static void timed_linear_backward(backend *be, const linear_layer *layer, tensor x, tensor dy, tensor dx, tensor slope)
{
    if (tensor_present(layer->weight_grad) || tensor_present(layer->bias_grad)) {
        inner_of(be)->linear_backward(start(be), layer, x, dy, (tensor){0}, (tensor){0});
        stop_linear(be, DIRECTION_WEIGHT_GRADIENT, x, dy);
    }
    if (tensor_present(dx)) {
        linear_layer fixed = *layer;
        fixed.weight_grad = fixed.bias_grad = (tensor){0};
        inner_of(be)->linear_backward(start(be), &fixed, x, dy, dx, slope);
        stop_linear(be, DIRECTION_INPUT_GRADIENT, x, dy);
    }
}

static void timed_matmul(backend *be, product p, tensor c)
{
    inner_of(be)->matmul(start(be), p, c);
    stop(be, (operation_kind){"matmul"}, product_flops(c.rows, p.transpose_a ? p.a.rows : p.a.cols, c.cols));
}

/* Two products go forward and four back. Scores that the way back computes again are not useful work. */
static void stop_attention(backend *be, op_direction direction, const attention_layer *layer, attention_inputs in)
{
    int64_t queries = in.q.rows / in.sequences, keys = in.k.rows / in.sequences;
    stop(be, (operation_kind){"attention", direction, {in.sequences * layer->heads, queries, keys}},
         (direction == DIRECTION_FORWARD ? 2 : 4) * product_flops(in.q.rows, in.q.cols, keys));
}

static void timed_attention(backend *be, const attention_layer *layer, attention_inputs in, tensor out, tensor stats)
{
    inner_of(be)->attention(start(be), layer, in, out, stats);
    stop_attention(be, DIRECTION_FORWARD, layer, in);
}

static void timed_attention_backward(backend *be, const attention_layer *layer, attention_inputs in, tensor d_out)
{
    inner_of(be)->attention_backward(start(be), layer, in, d_out);
    stop_attention(be, DIRECTION_BACKWARD, layer, in);
}

/* ---- Operations that pass over memory ---- */

static void timed_norm(backend *be, const norm_layer *layer, tensor x, tensor y)
{
    inner_of(be)->norm(start(be), layer, x, y);
    stop(be, (operation_kind){"norm", DIRECTION_FORWARD}, 0);
}

static void timed_norm_backward(backend *be, const norm_layer *layer, tensor x, tensor dy, tensor dx)
{
    inner_of(be)->norm_backward(start(be), layer, x, dy, dx);
    stop(be, (operation_kind){"norm", DIRECTION_BACKWARD}, 0);
}

static void timed_upload(backend *be, const float *host, tensor to)
{
    inner_of(be)->upload(start(be), host, to);
    stop(be, (operation_kind){"upload"}, 0);
}

static void timed_download(backend *be, tensor from, float *host)
{
    inner_of(be)->download(start(be), from, host);
    stop(be, (operation_kind){"download"}, 0);
}

static void timed_patchify(backend *be, patch_grid grid, tensor images, tensor patches)
{
    inner_of(be)->patchify(start(be), grid, images, patches);
    stop(be, (operation_kind){"patchify"}, 0);
}

static void timed_zero(backend *be, tensor t)
{
    inner_of(be)->zero(start(be), t);
    stop(be, (operation_kind){"zero"}, 0);
}

static void timed_blend(backend *be, float alpha, tensor a, float beta, tensor b, tensor out)
{
    inner_of(be)->blend(start(be), alpha, a, beta, b, out);
    stop(be, (operation_kind){"blend"}, 0);
}

static void timed_multiply(backend *be, tensor a, tensor b, tensor out)
{
    inner_of(be)->multiply(start(be), a, b, out);
    stop(be, (operation_kind){"multiply"}, 0);
}

static void timed_scale_rows(backend *be, tensor x, tensor scale, tensor out)
{
    inner_of(be)->scale_rows(start(be), x, scale, out);
    stop(be, (operation_kind){"scale_rows"}, 0);
}

static void timed_sum_rows(backend *be, tensor x, float factor, tensor total)
{
    inner_of(be)->sum_rows(start(be), x, factor, total);
    stop(be, (operation_kind){"sum_rows"}, 0);
}

static void timed_adamw(backend *be, const adamw_step *step, tensor grad, tensor weight, tensor m, tensor v)
{
    inner_of(be)->adamw(start(be), step, grad, weight, m, v);
    stop(be, (operation_kind){"adamw"}, 0);
}

static double timed_sum_squares(backend *be, tensor t)
{
    double sum = inner_of(be)->sum_squares(start(be), t);
    stop(be, (operation_kind){"sum_squares"}, 0);
    return sum;
}

/* ---- What is no part of a step, and so is not timed ---- */

static float *plain_allocate(backend *be, int64_t floats, vit22_error *err)
{
    return inner_of(be)->allocate(inner_of(be), floats, err);
}

static void plain_release(backend *be, float *memory)
{
    inner_of(be)->release(inner_of(be), memory);
}

static int64_t plain_prepared_floats(backend *be, int64_t out, int64_t in)
{
    return inner_of(be)->prepared_floats(inner_of(be), out, in);
}

static void plain_prepare_rows(backend *be, weight_run run, const float *values, float *memory)
{
    inner_of(be)->prepare_rows(inner_of(be), run, values, memory);
}

static int64_t plain_prepared_int8_floats(backend *be, int64_t out, int64_t in)
{
    return inner_of(be)->prepared_int8_floats(inner_of(be), out, in);
}

static void plain_prepare_int8_rows(backend *be, weight_run run, const int8_t *values, const float *scales,
                                    float *memory)
{
    inner_of(be)->prepare_int8_rows(inner_of(be), run, values, scales, memory);
}

static double plain_measure_peak(backend *be, double seconds)
{
    return inner_of(be)->measure_peak(inner_of(be), seconds);
}

static void close_both(backend *be)
{
    backend_close(inner_of(be));
    mem_free(be);
}

static const backend operations = {
    .close = close_both,
    .allocate = plain_allocate,
    .release = plain_release,
    .upload = timed_upload,
    .download = timed_download,
    .prepared_floats = plain_prepared_floats,
    .prepare_rows = plain_prepare_rows,
    .prepared_int8_floats = plain_prepared_int8_floats,
    .prepare_int8_rows = plain_prepare_int8_rows,
    .linear = timed_linear,
    .linear_backward = timed_linear_backward,
    .matmul = timed_matmul,
    .norm = timed_norm,
    .norm_backward = timed_norm_backward,
    .attention = timed_attention,
    .attention_backward = timed_attention_backward,
    .patchify = timed_patchify,
    .zero = timed_zero,
    .blend = timed_blend,
    .multiply = timed_multiply,
    .scale_rows = timed_scale_rows,
    .sum_rows = timed_sum_rows,
    .sum_squares = timed_sum_squares,
    .adamw = timed_adamw,
    .measure_peak = plain_measure_peak,
};

backend *backend_open_profiled(backend *inner, op_profile *profile, vit22_error *err)
{
    profiled_backend *profiled = mem_alloc(1, sizeof *profiled, err);
    if (!profiled) {
        backend_close(inner);
        return NULL;
    }
    *profiled = (profiled_backend){operations, inner, profile};
    profiled->interface.name = inner->name;
    profiled->interface.threads = inner->threads;
    return &profiled->interface;
}
