#include "model/model.h"

#include "base/memory.h"
#include "model/budget.h"
#include "model/layout.h"
#include "model/prepare.h"

/* A streamed model is run close to its limit, so its plan counts the program too: code, stacks and the file's header.
 */
enum { PROGRAM_BYTES = 16 << 20 };

int64_t model_bytes(const architecture *arch, precision_kind in)
{
    return layout_list_prepared(NULL, arch, in, NULL).floats * (int64_t)sizeof(float);
}

model_form model_form_of(const model *m)
{
    return (model_form){&m->card, m->net->precision, (m->encoder ? m->encoder : m)->streamed};
}

int64_t model_held_bytes(model_form form)
{
    architecture held = *card_image_arch(form.card);
    if (form.streamed)
        held.depth = 0;
    int64_t temporal = card_is_video(form.card) ? model_bytes(&form.card->arch, form.precision) : 0;
    return model_bytes(&held, form.precision) + temporal + (form.streamed ? PROGRAM_BYTES : 0);
}

static int64_t loading_bytes(const void *bytes, int64_t images)
{
    (void)images;
    return *(const int64_t *)bytes;
}

static bool load(model *m, const model_file *file, load_options options, vit22_error *err)
{
    if (!card_copy(&file->card, &m->card, err))
        return false;
    /* This back end holds the weights and runs no passes, so it needs next to no scratch space. */
    backend *be = backend_open_cpu(NULL, 1, (backend_limits){.width = 1, .keys = 1, .head_size = 1}, err);
    if (!be)
        return false;
    int threads = (int)size_max(options.threads, 1);
    m->streamed = options.streamed && !card_is_video(&file->card);
    if (m->streamed)
        m->source = *file;
    m->net = (m->streamed ? prepare_without_blocks : prepare_network)(be, file, options.precision, threads, err);
    if (!m->net)
        backend_close(be);
    return m->net != NULL;
}

static bool load_encoder(model *m, const model_file *file, load_options options, vit22_error *err)
{
    model_file part = model_file_encoder(file);
    return !card_is_video(&file->card) ||
           ((m->encoder = mem_alloc(1, sizeof *m->encoder, err)) && load(m->encoder, &part, options, err));
}

model *model_load(const model_file *file, load_options options, vit22_error *err)
{
    int64_t bytes = model_held_bytes((model_form){&file->card, options.precision, options.streamed});
    memory_job job = {.name = "loading this model", .images = 1, .bytes = loading_bytes, .context = &bytes};
    if (!budget_check(&job, options.max_memory, err)) {
        error_add_context(err, "%s", file->path);
        return NULL;
    }
    model *m = mem_alloc(1, sizeof *m, err);
    if (m && load(m, file, options, err) && load_encoder(m, file, options, err))
        return m;
    model_free(m);
    return NULL;
}

static void free_part(model *m)
{
    if (!m)
        return;
    backend *be = m->net ? m->net->be : NULL;
    network_free(m->net);
    backend_close(be);
    card_free(&m->card);
    mem_free(m);
}

void model_free(model *m)
{
    free_part(m ? m->encoder : NULL);
    free_part(m);
}

static bool draw(const void *state, const param *p, int64_t first, int64_t count, float *values, vit22_error *err)
{
    (void)state, (void)err;
    param_draw(p, 0, 0, first, count, 1, values);
    return true;
}

network *model_random_network(backend *be, const architecture *arch, precision_kind in, vit22_error *err)
{
    char name[] = "a new model";
    return prepare_network(be, &(model_file){{*arch}, name, {draw}}, in, be->threads, err);
}

backend *model_open_backend(const model *m, int threads, vit22_error *err)
{
    return backend_open_cpu(m->net->be->name, threads, arch_backend_limits(&m->card.arch), err);
}
