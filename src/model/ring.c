#include "model/ring.h"

#include "base/memory.h"

/* Sums on their way take turns in the first two. */
enum { OUTGOING, OUTGOING_NEXT, INCOMING, SPARE_SLICES };

struct ring {
    backend *be;
    int rank, size;
    transfer passing;
    int64_t slice_floats;
    float *memory; /* the spare slices, one for each rank, and then every rank's logits */
};

static int64_t slice_floats(const architecture *arch, int64_t images)
{
    int64_t each = size_max(size_mul(arch_tokens(arch), arch->width), size_max(arch->classes, arch_features(arch)));
    return round_up(size_mul(images, each), 16);
}

int64_t ring_bytes(const architecture *arch, int ranks, int64_t images)
{
    int64_t slices = size_mul(SPARE_SLICES + ranks, slice_floats(arch, images));
    return ranks > 1 ? size_mul(size_add(slices, size_mul(size_mul(ranks, images), arch->classes)), sizeof(float)) : 0;
}

ring *ring_new(backend *be, const comm *group, const architecture *arch, int64_t images, vit22_error *err)
{
    ring *r = mem_alloc(1, sizeof *r, err);
    if (!r)
        return NULL;
    *r = (ring){be, group->rank, group->size, .slice_floats = slice_floats(arch, images)};
    if (transfer_open(&r->passing, group, 0, 2, 2 * r->slice_floats, err) &&
        (r->memory = be->allocate(be, ring_bytes(arch, r->size, images) / (int64_t)sizeof(float), err)))
        return r;
    ring_free(r);
    return NULL;
}

void ring_free(ring *r)
{
    if (!r)
        return;
    if (r->memory)
        r->be->release(r->be, r->memory);
    transfer_close(&r->passing);
    mem_free(r);
}

/* ---- The two ways round ---- */

typedef struct {
    ring *ring;
    linear_layer layer;
    tensor x, y, dx, slope; /* on the way back, y is its gradient */
    epilogue then;
} linear_job;

/* Works on one rank's tokens: it reads `slice` while gathering, and fills it while summing. */
typedef void (*slice_work)(const linear_job *job, int rank, tensor slice);

static float *room(const ring *r, int slice)
{
    return r->memory + slice * r->slice_floats;
}

static int rank_behind(const ring *r, int steps)
{
    return (r->rank + r->size - steps) % r->size;
}

static tensor rows_of(const ring *r, tensor all, int rank)
{
    return tensor_rows(all, rank * (all.rows / r->size), all.rows / r->size);
}

static void pass_on(ring *r, tensor outgoing, tensor incoming)
{
    transfer_receive(&r->passing, incoming.data, incoming.rows * incoming.cols, rank_behind(r, 1));
    transfer_send(&r->passing, outgoing.data, outgoing.rows * outgoing.cols, rank_behind(r, r->size - 1));
}

/* An all-gather into `memory`, whose result it returns. `work` may be NULL. */
static tensor while_gathering(const linear_job *job, tensor own, float *memory, slice_work work)
{
    ring *r = job->ring;
    tensor all = tensor_of(memory, r->size * own.rows, own.cols);
    op_copy(r->be, own, rows_of(r, all, r->rank));
    for (int step = 0; step < r->size; step++) {
        tensor slice = rows_of(r, all, rank_behind(r, step));
        if (step + 1 < r->size)
            pass_on(r, slice, rows_of(r, all, rank_behind(r, step + 1)));
        if (work)
            work(job, rank_behind(r, step), slice);
        transfer_wait(&r->passing);
    }
    return all;
}

/* A reduce-scatter. A slice's sum starts at the rank after its owner, and grows as it goes round. */
static void while_summing(const linear_job *job, tensor own, slice_work work)
{
    ring *r = job->ring;
    tensor incoming = tensor_of(room(r, INCOMING), own.rows, own.cols);
    for (int step = 1; step <= r->size; step++) {
        tensor sum = step == r->size ? own : tensor_of(room(r, OUTGOING + step % 2), own.rows, own.cols);
        work(job, rank_behind(r, step), sum);
        transfer_wait(&r->passing);
        if (step > 1)
            op_add(r->be, sum, incoming, sum);
        if (step < r->size)
            pass_on(r, sum, incoming);
    }
}

/* ---- What is done with a slice ---- */

static void multiply_gathered(const linear_job *job, int rank, tensor x)
{
    epilogue then = job->then;
    then.gelu_into = rows_of(job->ring, then.gelu_into, rank);
    op_linear(job->ring->be, &job->layer, x, rows_of(job->ring, job->y, rank), then);
}

static void multiply_for_sum(const linear_job *job, int rank, tensor y)
{
    op_linear(job->ring->be, &job->layer, rows_of(job->ring, job->x, rank), y, (epilogue){0});
}

/* The classifier reads only this rank's run of the features. */
static tensor own_inputs(const linear_job *job, tensor x)
{
    int64_t inputs = job->layer.weight.cols;
    return x.cols == inputs ? x : tensor_cols(x, job->ring->rank * inputs, inputs);
}

static void add_weight_gradient(const linear_job *job, int rank, tensor x)
{
    op_linear_backward(job->ring->be, &job->layer, own_inputs(job, x), rows_of(job->ring, job->y, rank), (tensor){0},
                       (tensor){0});
}

static void give_input_gradient(const linear_job *job, int rank, tensor dx)
{
    if (dx.cols > job->layer.weight.cols)
        op_zero(job->ring->be, dx);
    op_matmul(job->ring->be, (product){rows_of(job->ring, job->y, rank), job->layer.weight}, own_inputs(job, dx));
}

static void give_both_gradients(const linear_job *job, int rank, tensor dy)
{
    const ring *r = job->ring;
    op_linear_backward(r->be, &job->layer, rows_of(r, job->x, rank), dy, rows_of(r, job->dx, rank),
                       rows_of(r, job->slope, rank));
}

/* ---- Layers ---- */

/* The bias and the epilogue belong to the sum, and so are applied once, by the tokens' owner. */
static void finish_sum(backend *be, tensor bias, epilogue then, tensor y)
{
    if (tensor_present(bias))
        op_add(be, y, tensor_repeat(bias, y.rows), y);
    if (tensor_present(then.col_scale))
        op_multiply(be, y, tensor_repeat(then.col_scale, y.rows), y);
    if (tensor_present(then.row_scale))
        op_scale_rows(be, y, then.row_scale, y);
    if (tensor_present(then.residual))
        op_add(be, y, then.residual, y);
}

void linear_forward(backend *be, const linear_layer *layer, tensor x, tensor y, epilogue then)
{
    linear_job job = {layer->ring, *layer, x, y, .then = then};
    if (!job.ring) {
        op_linear(be, layer, x, y, then);
    } else if (layer->split == SPLIT_OUTPUTS) {
        while_gathering(&job, x, room(job.ring, SPARE_SLICES), multiply_gathered);
    } else {
        job.layer.bias = (tensor){0};
        if (layer->split == SPLIT_FEATURES)
            job.x = own_inputs(&job, while_gathering(&job, x, room(job.ring, SPARE_SLICES), NULL));
        while_summing(&job, y, multiply_for_sum);
        finish_sum(be, layer->bias, then, y);
    }
}

void linear_backward(backend *be, const linear_layer *layer, tensor x, tensor dy, tensor dx, tensor slope)
{
    linear_job job = {layer->ring, *layer, x, dy, dx, slope};
    if (!job.ring) {
        op_linear_backward(be, layer, x, dy, dx, slope);
        return;
    }
    if (layer->split != SPLIT_OUTPUTS && tensor_present(layer->bias_grad)) {
        op_sum_rows(be, dy, 1, layer->bias_grad);
        job.layer.bias_grad = (tensor){0};
    }
    if (layer->split == SPLIT_INPUTS) {
        while_gathering(&job, dy, room(job.ring, SPARE_SLICES), give_both_gradients);
        return;
    }
    if (layer->split == SPLIT_FEATURES)
        job.y = while_gathering(&job, dy, room(job.ring, SPARE_SLICES + job.ring->size), NULL);
    while_gathering(&job, x, room(job.ring, SPARE_SLICES), add_weight_gradient);
    while_summing(&job, dx, give_input_gradient);
}

void ring_sum(ring *r, tensor t)
{
    t = tensor_reshape(t, 1);
    for (int64_t first = 0; first < t.cols; first += r->slice_floats) {
        tensor piece = tensor_cols(t, first, size_min(r->slice_floats, t.cols - first));
        tensor all = while_gathering(&(linear_job){r}, piece, room(r, SPARE_SLICES), NULL);
        op_zero(r->be, piece);
        op_sum_rows(r->be, all, 1, piece);
    }
}
