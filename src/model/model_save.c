#include "model/model_save.h"

#include <math.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/observer.h"
#include "base/path.h"
#include "model/quantise.h"

typedef struct {
    const model_file *original;
    model_changes changes; /* with a card */
    const char *path;
    const vit22_observer *observer;
    param_table params; /* the copy's */
    safetensors_saver *saver;
    float *piece;
    int64_t done, total; /* parameters read */
} copying;

bool model_save_check(const char *path, bool force, vit22_error *err)
{
    if (!force && path_is_file(path))
        return FAIL(err, VIT22_ERROR_CONFLICT, "%s exists already; --force replaces it", path);
    file_saver *trial = file_save_begin(path, err);
    file_save_abandon(trial);
    return trial != NULL;
}

static bool is_int8(const copying *c, const param *p)
{
    return param_is_int8(p, &c->changes.card->arch, c->changes.precision);
}

/* An int8 matrix leaves its place to its scales, and follows all the floats, which so stay aligned. Returns how many
 * tensors there are. */
static int64_t list_tensors(const copying *c, scale_name *names, safetensors_tensor *tensors)
{
    int64_t count = c->params.count;
    for (int64_t i = 0; i < c->params.count; i++) {
        const param *p = &c->params.items[i];
        tensors[i] = (safetensors_tensor){.name = p->name, .rank = p->rank, .int8 = is_int8(c, p)};
        memcpy(tensors[i].shape, p->shape, sizeof p->shape);
        if (is_int8(c, p)) {
            tensors[count++] = tensors[i];
            tensors[i] = int8_file_scales(p, &names[i]);
        }
    }
    return count;
}

static bool begin_file(copying *c, vit22_error *err)
{
    text_buffer card = {0};
    scale_name *names = mem_alloc((size_t)c->params.count, sizeof *names, err);
    safetensors_tensor *tensors = names ? mem_alloc((size_t)c->params.count, 2 * sizeof *tensors, err) : NULL;
    if (tensors && card_write(c->changes.card, &card, err)) {
        safetensors_note note = {MODEL_CARD_KEY, card.text};
        safetensors_contents contents = {tensors, list_tensors(c, names, tensors), &note, 1, .type = c->changes.type};
        c->saver = safetensors_save_begin(c->path, &contents, err);
    }
    mem_free(tensors);
    mem_free(names);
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

static bool advance(copying *c, int64_t count, vit22_error *err)
{
    c->done += count;
    observe_count(c->observer, "saving", c->done, c->total);
    return observe_may_continue(c->observer, err);
}

static bool copy_floats(copying *c, const param *p, vit22_error *err)
{
    for (int64_t first = 0; first < param_elements(p); first += PARAM_PIECE_FLOATS) {
        int64_t count = size_min(PARAM_PIECE_FLOATS, param_elements(p) - first);
        if (!read_piece(c, p, first, count, err))
            return false;
        if (!safetensors_save_write(c->saver, c->piece, count, err))
            return err->status == VIT22_ERROR_UNSUPPORTED && FAIL_WITHIN(err, "tensor %s", p->name);
        if (!advance(c, count, err))
            return false;
    }
    return true;
}

static bool write_scales(void *context, int8_rows piece, vit22_error *err)
{
    copying *c = context;
    return safetensors_save_write(c->saver, piece.scales, piece.rows, err) && advance(c, piece.rows * piece.cols, err);
}

static bool write_integers(void *context, int8_rows piece, vit22_error *err)
{
    copying *c = context;
    return safetensors_save_write_int8(c->saver, piece.values, piece.rows * piece.cols, err) &&
           advance(c, piece.rows * piece.cols, err);
}

/* In the order of list_tensors, so an int8 matrix is read twice. */
static bool copy_tensors(copying *c, vit22_error *err)
{
    const param *all = c->params.items, *end = all + c->params.count;
    for (const param *p = all; p < end; p++)
        c->total += (is_int8(c, p) ? 2 : 1) * param_elements(p);
    for (const param *p = all; p < end; p++)
        if (!(is_int8(c, p) ? quantise_in_pieces(c->original, p, write_scales, c, err) : copy_floats(c, p, err)))
            return false;
    for (const param *p = all; p < end; p++)
        if (is_int8(c, p) && !quantise_in_pieces(c->original, p, write_integers, c, err))
            return false;
    return true;
}

bool model_save_copy(const model_file *original, model_changes changes, const char *path,
                     const vit22_observer *observer, vit22_error *err)
{
    if (!changes.card)
        changes.card = &original->card;
    copying c = {original, changes, path, observer};
    c.piece = mem_alloc(PARAM_PIECE_FLOATS, sizeof(float), err);
    bool ok =
        c.piece && params_build(&changes.card->arch, &c.params, err) && begin_file(&c, err) && copy_tensors(&c, err);
    params_free(&c.params);
    mem_free(c.piece);
    if (ok)
        return safetensors_save_commit(c.saver, err);
    safetensors_save_abandon(c.saver);
    return false;
}
