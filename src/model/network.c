#include "model/network.h"

#include "base/memory.h"
#include "model/layout.h"

static bool allocate(network *net, purpose use, vit22_error *err)
{
    backend *be = net->be;
    if (!params_build(&net->arch, &net->params, err))
        return false;
    net->blocks = mem_alloc((size_t)net->arch.depth, sizeof *net->blocks, err);
    if (!net->blocks)
        return false;
    net->weights = be->allocate(be, net->params.floats, err);
    if (!net->weights || use != FOR_TRAINING)
        return net->weights != NULL;
    if (!params_build_from(&net->arch, net->frozen, &net->trained, err))
        return false;
    net->trained_weights = net->weights + (net->params.floats - net->trained.floats);
    net->grads = be->allocate(be, net->trained.floats, err);
    return net->grads != NULL;
}

static network *make(backend *be, const architecture *arch, purpose use, int64_t frozen, vit22_error *err)
{
    network *net = mem_alloc(1, sizeof *net, err);
    if (!net)
        return NULL;
    net->arch = *arch;
    net->be = be;
    net->frozen = frozen;
    if (!allocate(net, use, err)) {
        network_free(net);
        return NULL;
    }
    layout_bind(net);
    return net;
}

network *network_new(backend *be, const architecture *arch, purpose use, vit22_error *err)
{
    return make(be, arch, use, 0, err);
}

network *network_new_frozen(backend *be, const architecture *arch, int64_t frozen, vit22_error *err)
{
    return make(be, arch, FOR_TRAINING, frozen, err);
}

void network_free(network *net)
{
    if (!net)
        return;
    float *buffers[] = {net->weights, net->grads, net->prepared};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        if (buffers[i])
            net->be->release(net->be, buffers[i]);
    params_free(&net->trained);
    params_free(&net->params);
    mem_free(net->blocks);
    mem_free(net);
}

bool network_prepare(network *net, vit22_error *err)
{
    int64_t floats = 0;
    for (int64_t i = 0; i < net->params.count; i++)
        floats += layout_prepared_floats(net->be, &net->params.items[i]);
    if (floats == 0)
        return true;
    net->prepared = net->be->allocate(net->be, floats, err);
    if (!net->prepared)
        return false;
    layout_bind(net);
    return true;
}
