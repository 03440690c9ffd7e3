#include "model/model_save.h"

#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/observer.h"
#include "base/path.h"
#include "model/quantise.h"

typedef struct {
    const model_file *original;
    model_changes changes; /* with a card */
    checkpoint_extras extras;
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
    return param_is_int8(p, card_image_arch(c->changes.card), c->changes.precision);
}

static const param_table *params_held(const copying *c, const stored_buffer *buffer)
{
    return buffer->params ? buffer->params : &c->changes.net->params;
}

/* The weights, then the extra buffers. An int8 matrix leaves its place to its scales, and follows all the floats, which
 * so stay aligned. Returns how many tensors there are. */
static int64_t list_tensors(const copying *c, stored_name *names, safetensors_tensor *tensors)
{
    const param *all = c->params.items, *end = all + c->params.count;
    int64_t count = 0;
    for (const param *p = all; p < end; p++, count++)
        tensors[count] = is_int8(c, p) ? int8_file_scales(p, &names[count]) : model_file_describe(p, "", &names[count]);
    for (int64_t b = 0; b < c->extras.buffer_count; b++) {
        const param_table *held = params_held(c, &c->extras.buffers[b]);
        for (int64_t i = 0; i < held->count; i++, count++)
            tensors[count] = model_file_describe(&held->items[i], c->extras.buffers[b].prefix, &names[count]);
    }
    for (const param *p = all; p < end; p++)
        if (is_int8(c, p)) {
            tensors[count] = model_file_describe(p, "", &names[count]);
            tensors[count++].int8 = true;
        }
    return count;
}

static bool begin_file(copying *c, vit22_error *err)
{
    text_buffer card = {0};
    size_t most = (size_t)(c->params.count * (2 + c->extras.buffer_count));
    int64_t note_count = 1 + c->extras.metadata_count;
    stored_name *names = mem_alloc(most, sizeof *names, err);
    safetensors_tensor *tensors = names ? mem_alloc(most, sizeof *tensors, err) : NULL;
    safetensors_note *notes = tensors ? mem_alloc((size_t)note_count, sizeof *notes, err) : NULL;
    if (notes && card_write(c->changes.card, &card, err)) {
        notes[0] = (safetensors_note){MODEL_CARD_KEY, card.text};
        for (int64_t i = 1; i < note_count; i++)
            notes[i] = c->extras.metadata[i - 1];
        safetensors_contents contents = {tensors,    list_tensors(c, names, tensors), notes,
                                         note_count, c->changes.extras != NULL,       c->changes.type};
        c->saver = safetensors_save_begin(c->path, &contents, err);
    }
    mem_free(notes);
    mem_free(tensors);
    mem_free(names);
    buffer_free(&card);
    return c->saver != NULL;
}

/* `from` has no buffer for weights that are not the network's. */
static bool read_piece(const copying *c, const param *p, stored_buffer from, int64_t first, int64_t count,
                       vit22_error *err)
{
    const float *head = p->rank == 1 ? c->changes.head_bias : c->changes.head_weight;
    if (from.buffer)
        op_download(c->changes.net->be, param_piece(p, from.buffer, first, count), c->piece);
    else if (head && param_in_classifier(p))
        memcpy(c->piece, head + first, (size_t)count * sizeof *head);
    else
        return model_file_read(c->original, p, first, count, c->piece, err);
    return all_finite(c->piece, count) ||
           FAIL(err, VIT22_ERROR_DIVERGED, "%s: not saved, because %s%s holds a value that is not finite", c->path,
                from.prefix, p->name);
}

static bool advance(copying *c, int64_t count, vit22_error *err)
{
    c->done += count;
    observe_count(c->observer, "saving", c->done, c->total);
    return observe_may_continue(c->observer, err);
}

static bool copy_floats(copying *c, const param *p, stored_buffer from, vit22_error *err)
{
    for (int64_t first = 0; first < param_elements(p); first += PARAM_PIECE_FLOATS) {
        int64_t count = size_min(PARAM_PIECE_FLOATS, param_elements(p) - first);
        if (!read_piece(c, p, from, first, count, err))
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

static bool copy_weights(copying *c, const param *p, vit22_error *err)
{
    if (is_int8(c, p))
        return quantise_in_pieces(c->original, p, write_scales, c, err);
    bool in_network = c->changes.net && p->temporal == card_is_video(c->changes.card);
    return copy_floats(c, p, (stored_buffer){"", in_network ? c->changes.net->weights : NULL}, err);
}

static bool copy_buffer(copying *c, const stored_buffer *buffer, vit22_error *err)
{
    const param_table *held = params_held(c, buffer);
    for (int64_t i = 0; i < held->count; i++)
        if (!copy_floats(c, &held->items[i], *buffer, err))
            return false;
    return true;
}

/* In the order of list_tensors, so an int8 matrix is read twice. */
static bool copy_tensors(copying *c, vit22_error *err)
{
    const param *all = c->params.items, *end = all + c->params.count;
    bool ok = true;
    for (const param *p = all; p < end; p++)
        c->total += (is_int8(c, p) ? 2 : 1) * param_elements(p);
    for (const param *p = all; ok && p < end; p++)
        ok = copy_weights(c, p, err);
    for (int64_t b = 0; ok && b < c->extras.buffer_count; b++)
        ok = copy_buffer(c, &c->extras.buffers[b], err);
    for (const param *p = all; ok && p < end; p++)
        ok = !is_int8(c, p) || quantise_in_pieces(c->original, p, write_integers, c, err);
    return ok;
}

bool model_save_copy(const model_file *original, model_changes changes, const char *path,
                     const vit22_observer *observer, vit22_error *err)
{
    if (!changes.card)
        changes.card = &original->card;
    copying c = {original, changes, changes.extras ? *changes.extras : (checkpoint_extras){0}, path, observer};
    c.piece = mem_alloc(PARAM_PIECE_FLOATS, sizeof(float), err);
    bool ok = c.piece && card_params(changes.card, &c.params, err) && begin_file(&c, err) && copy_tensors(&c, err);
    params_free(&c.params);
    mem_free(c.piece);
    if (ok)
        return safetensors_save_commit(c.saver, err);
    safetensors_save_abandon(c.saver);
    return false;
}

bool model_save(const char *path, const model_card *card, const network *net, const model_file *encoder,
                const checkpoint_extras *extras, vit22_error *err)
{
    precision_kind in = encoder ? model_file_precision(encoder) : PRECISION_FP32;
    return model_save_copy(encoder, (model_changes){card, .precision = in, .net = net, .extras = extras}, path, NULL,
                           err);
}
