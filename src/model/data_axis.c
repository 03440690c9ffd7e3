#include "model/data_axis.h"

#include "base/memory.h"
#include "model/layout.h"

enum { NO_LAYER = -1, WEIGHTS_TAG = 0, GRADIENTS_TAG = 1 };

struct data_axis {
    const network *net;
    int rank, size;
    transfer weights, gradients;
    int64_t in_slot[2]; /* the layer that is there or on its way */
    int64_t collecting; /* the layer whose gradients are on their way */
    tensor arrivals;    /* [other ranks, the most that a rank holds of a layer] */
};

int64_t data_axis_bytes(const architecture *arch, mesh_shape shape)
{
    layout_size size = layout_list_part(arch, (mesh_place){shape}, 0, NULL);
    int64_t floats = 4 * size.largest_layer + (shape.data - 1) * size.largest_held_layer;
    return shape.data > 1 ? floats * (int64_t)sizeof(float) : 0;
}

data_axis *data_axis_new(const network *net, const comm *group, vit22_error *err)
{
    data_axis *axis = mem_alloc(1, sizeof *axis, err);
    if (!axis)
        return NULL;
    *axis = (data_axis){net, group->rank, group->size, .in_slot = {NO_LAYER, NO_LAYER}, .collecting = NO_LAYER};
    layout_size size = layout_list_part(&net->arch, net->place, 0, NULL);
    int64_t others = group->size - 1, messages = 2 * others * size.most_in_layer;
    int64_t floats = 2 * group->size * size.largest_held_layer;
    bool ok = transfer_open(&axis->weights, group, WEIGHTS_TAG, messages, floats, err) &&
              transfer_open(&axis->gradients, group, GRADIENTS_TAG, messages, floats, err);
    float *memory = ok ? net->be->allocate(net->be, others * size.largest_held_layer, err) : NULL;
    axis->arrivals = tensor_of(memory, others, size.largest_held_layer);
    if (memory)
        return axis;
    data_axis_free(axis);
    return NULL;
}

void data_axis_free(data_axis *axis)
{
    if (!axis)
        return;
    if (axis->arrivals.data)
        axis->net->be->release(axis->net->be, axis->arrivals.data);
    transfer_close(&axis->gradients);
    transfer_close(&axis->weights);
    mem_free(axis);
}

void data_axis_forget(data_axis *axis)
{
    axis->in_slot[0] = axis->in_slot[1] = NO_LAYER;
}

/* ---- Pieces ---- */

static param_table layer_of(const param_table *all, int64_t layer)
{
    param_table some = {all->items};
    while (some.items->layer < layer)
        some.items++;
    while (some.items + some.count < all->items + all->count && some.items[some.count].layer == layer)
        some.count++;
    return some;
}

static tensor piece_in_slot(const data_axis *axis, float *const slots[static 2], const param *p, int rank)
{
    int64_t piece = mesh_piece_floats(param_elements(p), axis->size), first = size_min(rank * piece, param_elements(p));
    return tensor_of(slots[p->layer % 2] + p->slot_offset + first, 1, size_min(piece, param_elements(p) - first));
}

/* Each rank starts with its neighbour, so that no one is sent to by all at once. */
static int rank_after(const data_axis *axis, int steps)
{
    return (axis->rank + steps) % axis->size;
}

/* ---- Weights ---- */

static void start_gathering(data_axis *axis, int64_t layer)
{
    const network *net = axis->net;
    if (axis->in_slot[layer % 2] == layer)
        return;
    axis->in_slot[layer % 2] = layer;
    param_table params = layer_of(&net->params, layer);
    for (const param *p = params.items; p < params.items + params.count; p++) {
        tensor held = param_piece(p, net->weights, 0, p->held_count);
        for (int step = 1; step < axis->size; step++) {
            int from = rank_after(axis, axis->size - step);
            tensor theirs = piece_in_slot(axis, net->slots, p, from);
            transfer_receive(&axis->weights, theirs.data, theirs.cols, from);
            transfer_send(&axis->weights, held.data, held.cols, rank_after(axis, step));
        }
        op_copy(net->be, held, piece_in_slot(axis, net->slots, p, axis->rank));
    }
}

static void fetch(void *context, int64_t layer, bool backward)
{
    data_axis *axis = context;
    const network *net = axis->net;
    int64_t next = backward ? layer - 1 : layer + 1;
    start_gathering(axis, layer);
    transfer_wait(&axis->weights);
    if (backward ? next >= net->frozen : next <= net->arch.depth + 1)
        start_gathering(axis, next);
    if (!backward)
        return;
    param_table params = layer_of(&net->params, layer);
    const param *last = &params.items[params.count - 1];
    op_zero(net->be, tensor_of(net->grad_slots[layer % 2], 1, last->slot_offset + param_elements(last)));
}

/* ---- Gradients ---- */

static tensor arrivals_for(const data_axis *axis, param_table layer, const param *p)
{
    return tensor_cols(axis->arrivals, p->offset - layer.items->offset, p->held_count);
}

/* The sum's order is fixed, whatever the order of arrival. */
static void finish_collecting(data_axis *axis)
{
    const network *net = axis->net;
    if (axis->collecting == NO_LAYER)
        return;
    transfer_wait(&axis->gradients);
    param_table params = layer_of(&net->trained, axis->collecting);
    for (const param *p = params.items; p < params.items + params.count; p++) {
        tensor held = param_piece(p, net->grads, 0, p->held_count);
        op_add(net->be, held, piece_in_slot(axis, net->grad_slots, p, axis->rank), held);
        op_sum_rows(net->be, arrivals_for(axis, params, p), 1, held);
    }
    axis->collecting = NO_LAYER;
}

static void collect(void *context, int64_t layer)
{
    data_axis *axis = context;
    finish_collecting(axis);
    axis->collecting = layer;
    param_table params = layer_of(&axis->net->trained, layer);
    for (const param *p = params.items; p < params.items + params.count; p++) {
        for (int step = 1; step < axis->size; step++) {
            tensor theirs = piece_in_slot(axis, axis->net->grad_slots, p, rank_after(axis, step));
            transfer_receive(&axis->gradients, tensor_row(arrivals_for(axis, params, p), step - 1), p->held_count,
                             rank_after(axis, axis->size - step));
            transfer_send(&axis->gradients, theirs.data, theirs.cols, rank_after(axis, step));
        }
    }
    if (layer == axis->net->frozen)
        finish_collecting(axis);
}

layer_supply data_axis_supply(data_axis *axis)
{
    return (layer_supply){fetch, collect, axis};
}
