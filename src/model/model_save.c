#include "model/model_save.h"

#include <math.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/observer.h"
#include "base/path.h"

typedef struct {
    const model_file *original;
    model_changes changes; /* with a card */
    const char *path;
    const vit22_observer *observer;
    param_table params; /* the copy's */
    safetensors_saver *saver;
    float *piece;
    int64_t done, total; /* parameters */
} copying;

bool model_save_check(const char *path, bool force, vit22_error *err)
{
    if (!force && path_is_file(path))
        return FAIL(err, VIT22_ERROR_CONFLICT, "%s exists already; --force replaces it", path);
    file_saver *trial = file_save_begin(path, err);
    file_save_abandon(trial);
    return trial != NULL;
}

static bool begin_file(copying *c, vit22_error *err)
{
    text_buffer card = {0};
    safetensors_tensor *tensors = mem_alloc((size_t)c->params.count, sizeof *tensors, err);
    if (tensors && card_write(c->changes.card, &card, err)) {
        for (int64_t i = 0; i < c->params.count; i++) {
            const param *p = &c->params.items[i];
            tensors[i] = (safetensors_tensor){.name = p->name, .rank = p->rank};
            memcpy(tensors[i].shape, p->shape, sizeof p->shape);
        }
        safetensors_note note = {"vit22", card.text};
        safetensors_contents contents = {tensors, c->params.count, &note, 1, .type = c->changes.type};
        c->saver = safetensors_save_begin(c->path, &contents, err);
    }
    mem_free(tensors);
    buffer_free(&card);
    return c->saver != NULL;
}

static bool read_piece(const copying *c, const param *p, int64_t first, int64_t count, vit22_error *err)
{
    if (!c->changes.head_weight || !param_in_classifier(p))
        return model_file_read(c->original, p, first, count, c->piece, err);
    const float *values = p->rank == 1 ? c->changes.head_bias : c->changes.head_weight;
    for (int64_t i = 0; i < count; i++) {
        c->piece[i] = values[first + i];
        if (!isfinite(c->piece[i]))
            return FAIL(err, VIT22_ERROR_DIVERGED, "%s: not saved, because %s holds a value that is not finite",
                        c->path, p->name);
    }
    return true;
}

static bool copy_tensor(copying *c, const param *p, vit22_error *err)
{
    for (int64_t first = 0; first < param_elements(p); first += PARAM_PIECE_FLOATS) {
        int64_t count = size_min(PARAM_PIECE_FLOATS, param_elements(p) - first);
        if (!observe_may_continue(c->observer, err) || !read_piece(c, p, first, count, err))
            return false;
        if (!safetensors_save_write(c->saver, c->piece, count, err))
            return err->status == VIT22_ERROR_UNSUPPORTED && FAIL_WITHIN(err, "tensor %s", p->name);
        c->done += count;
        observe_count(c->observer, "saving", c->done, c->total);
    }
    return true;
}

bool model_save_copy(const model_file *original, model_changes changes, const char *path,
                     const vit22_observer *observer, vit22_error *err)
{
    if (!changes.card)
        changes.card = &original->card;
    const architecture *arch = &changes.card->arch;
    copying c = {original, changes, path, observer, .total = params_total(arch)};
    c.piece = mem_alloc(PARAM_PIECE_FLOATS, sizeof(float), err);
    bool ok = c.piece && params_build(arch, &c.params, err) && begin_file(&c, err);
    for (int64_t i = 0; ok && i < c.params.count; i++)
        ok = copy_tensor(&c, &c.params.items[i], err);
    params_free(&c.params);
    mem_free(c.piece);
    if (ok)
        return safetensors_save_commit(c.saver, err);
    safetensors_save_abandon(c.saver);
    return false;
}
