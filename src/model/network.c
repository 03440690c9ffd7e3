#include "model/network.h"

#include "base/memory.h"
#include "model/layout.h"

static bool allocate_slots(network *net, vit22_error *err)
{
    int64_t floats = layout_list_part(&net->arch, net->place, 0, NULL).largest_layer;
    for (int i = 0; i < 2 && net->place.shape.data > 1; i++)
        if (!(net->slots[i] = net->be->allocate(net->be, floats, err)) ||
            !(net->grad_slots[i] = net->be->allocate(net->be, floats, err)))
            return false;
    return true;
}

static bool allocate(network *net, purpose use, vit22_error *err)
{
    backend *be = net->be;
    if (!params_build_from(&net->arch, net->place, 0, &net->params, err))
        return false;
    if (net->prepared)
        net->params.floats = layout_list_prepared(be, &net->arch, net->precision, net->params.items).floats;
    net->blocks = mem_alloc((size_t)net->arch.depth, sizeof *net->blocks, err);
    if (!net->blocks)
        return false;
    net->weights = be->allocate(be, net->params.floats, err);
    if (!net->weights || use != FOR_TRAINING)
        return net->weights != NULL;
    if (!params_build_from(&net->arch, net->place, net->frozen, &net->trained, err))
        return false;
    net->trained_weights = net->weights + (net->params.floats - net->trained.floats);
    net->grads = be->allocate(be, net->trained.floats, err);
    return net->grads && allocate_slots(net, err);
}

static network *make(network wanted, purpose use, vit22_error *err)
{
    network *net = mem_alloc(1, sizeof *net, err);
    if (!net)
        return NULL;
    *net = wanted;
    if (!allocate(net, use, err)) {
        network_free(net);
        return NULL;
    }
    layout_bind(net);
    return net;
}

network *network_new(backend *be, const architecture *arch, purpose use, vit22_error *err)
{
    return make((network){*arch, .be = be, .place = {MESH_ALONE}}, use, err);
}

network *network_new_frozen(backend *be, const architecture *arch, int64_t frozen, vit22_error *err)
{
    return network_new_sharded(be, arch, frozen, (mesh_place){MESH_ALONE}, NULL, err);
}

network *network_new_sharded(backend *be, const architecture *arch, int64_t frozen, mesh_place place, ring *r,
                             vit22_error *err)
{
    return make((network){*arch, .be = be, .frozen = frozen, .place = place, .ring = r}, FOR_TRAINING, err);
}

network *network_new_prepared(backend *be, const architecture *arch, precision_kind in, vit22_error *err)
{
    return make((network){*arch, .be = be, .prepared = true, .precision = in, .place = {MESH_ALONE}}, FOR_INFERENCE,
                err);
}

void network_free(network *net)
{
    if (!net)
        return;
    float *buffers[] = {net->weights, net->grads, net->slots[0], net->slots[1], net->grad_slots[0], net->grad_slots[1]};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        if (buffers[i])
            net->be->release(net->be, buffers[i]);
    params_free(&net->trained);
    params_free(&net->params);
    mem_free(net->blocks);
    mem_free(net);
}
