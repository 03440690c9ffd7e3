#include "model/model.h"

#include "base/memory.h"
#include "model/budget.h"

int64_t model_bytes(const architecture *arch)
{
    return 2 * params_bytes(arch);
}

static int64_t loading_bytes(const void *arch, int64_t images)
{
    (void)images;
    return model_bytes(arch);
}

static bool load(model *m, const model_file *file, vit22_error *err)
{
    if (!card_copy(&file->card, &m->card, err))
        return false;
    /* This back end holds the weights and runs no passes, so it needs next to no scratch space. */
    backend *be = backend_open_cpu(NULL, 1, (backend_limits){.width = 1, .keys = 1, .head_size = 1}, err);
    if (!be)
        return false;
    m->net = network_new(be, &m->card.arch, FOR_INFERENCE, err);
    if (!m->net) {
        backend_close(be);
        return false;
    }
    return model_file_read_weights(file, m->net, err) && network_prepare(m->net, err);
}

model *model_load(const model_file *file, int64_t max_memory, vit22_error *err)
{
    memory_job job = {.name = "loading this model", .images = 1, .bytes = loading_bytes, .context = &file->card.arch};
    if (!budget_check(&job, max_memory, err)) {
        error_add_context(err, "%s", file->path);
        return NULL;
    }
    model *m = mem_alloc(1, sizeof *m, err);
    if (m && load(m, file, err))
        return m;
    model_free(m);
    return NULL;
}

void model_free(model *m)
{
    if (!m)
        return;
    backend *be = m->net ? m->net->be : NULL;
    network_free(m->net);
    backend_close(be);
    card_free(&m->card);
    mem_free(m);
}

backend *model_open_backend(const model *m, int threads, vit22_error *err)
{
    return backend_open_cpu(m->net->be->name, threads, arch_backend_limits(&m->card.arch), err);
}
