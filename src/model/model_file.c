#include "model/model_file.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "model/int8_file.h"

static const char card_key[] = MODEL_CARD_KEY;
static const char optimizer_prefix[] = "optimizer.";

typedef struct {
    char text[2 * PARAM_NAME_SIZE];
} stored_name;

/* The result points into `name`. */
static safetensors_tensor describe(const param *p, const char *prefix, stored_name *name)
{
    safetensors_tensor t = {.name = name->text, .rank = p->rank};
    snprintf(name->text, sizeof name->text, "%s%s", prefix, p->name);
    memcpy(t.shape, p->shape, sizeof p->shape);
    return t;
}

static const param_table *params_held(stored_buffer buffer, const network *net)
{
    return buffer.params ? buffer.params : &net->params;
}

static inline int count_finite(const float *values, int64_t count)
{
    int finite = 0;
    for (int64_t i = 0; i < count; i++)
        finite += fabsf(values[i]) <= FLT_MAX;
    return finite;
}

static bool all_finite(const float *values, int64_t count)
{
    enum { RUN = 256 }; /* compilers vectorise a loop of a fixed length */
    for (; count >= RUN; values += RUN, count -= RUN)
        if (count_finite(values, RUN) != RUN)
            return false;
    return count_finite(values, count) == count;
}

/* ---- Saving ---- */

typedef struct {
    const char *path;
    const network *net;
    checkpoint_extras extras;
    safetensors_saver *saver;
    float *piece;
} saving;

/* The weights come first, and then the extra buffers. */
static stored_buffer buffer_at(const saving *s, int64_t index)
{
    return index == 0 ? (stored_buffer){"", s->net->weights} : s->extras.buffers[index - 1];
}

static bool begin_save(saving *s, const char *card_json, bool checksum, vit22_error *err)
{
    int64_t count = 0, note_count = 1 + s->extras.metadata_count;
    for (int64_t b = 0; b <= s->extras.buffer_count; b++)
        count += params_held(buffer_at(s, b), s->net)->count;
    stored_name *names = mem_alloc((size_t)count, sizeof *names, err);
    safetensors_tensor *tensors = names ? mem_alloc((size_t)count, sizeof *tensors, err) : NULL;
    safetensors_note *notes = tensors ? mem_alloc((size_t)note_count, sizeof *notes, err) : NULL;
    if (notes) {
        for (int64_t b = 0, at = 0; b <= s->extras.buffer_count; b++) {
            const param_table *params = params_held(buffer_at(s, b), s->net);
            for (int64_t i = 0; i < params->count; i++, at++)
                tensors[at] = describe(&params->items[i], buffer_at(s, b).prefix, &names[at]);
        }
        notes[0] = (safetensors_note){card_key, card_json};
        for (int64_t i = 1; i < note_count; i++)
            notes[i] = s->extras.metadata[i - 1];
        safetensors_contents contents = {tensors, count, notes, note_count, checksum};
        s->saver = safetensors_save_begin(s->path, &contents, err);
    }
    mem_free(notes);
    mem_free(tensors);
    mem_free(names);
    return s->saver != NULL;
}

static bool save_tensor(const saving *s, const param *p, stored_buffer from, vit22_error *err)
{
    for (int64_t first = 0; first < param_elements(p); first += PARAM_PIECE_FLOATS) {
        int64_t count = size_min(PARAM_PIECE_FLOATS, param_elements(p) - first);
        op_download(s->net->be, param_piece(p, from.buffer, first, count), s->piece);
        if (!all_finite(s->piece, count))
            return FAIL(err, VIT22_ERROR_DIVERGED, "%s: not saved, because %s%s holds a value that is not finite",
                        s->path, from.prefix, p->name);
        if (!safetensors_save_write(s->saver, s->piece, count, err))
            return false;
    }
    return true;
}

static bool save_tensors(const saving *s, vit22_error *err)
{
    for (int64_t b = 0; b <= s->extras.buffer_count; b++) {
        const param_table *params = params_held(buffer_at(s, b), s->net);
        for (int64_t i = 0; i < params->count; i++)
            if (!save_tensor(s, &params->items[i], buffer_at(s, b), err))
                return false;
    }
    return true;
}

bool model_file_save(const char *path, const model_card *card, const network *net, const checkpoint_extras *extras,
                     vit22_error *err)
{
    saving s = {.path = path, .net = net, .extras = extras ? *extras : (checkpoint_extras){0}};
    text_buffer json = {0};
    s.piece = mem_alloc(PARAM_PIECE_FLOATS, sizeof(float), err);
    bool ok = s.piece && card_write(card, &json, err) && begin_save(&s, json.text, extras != NULL, err) &&
              save_tensors(&s, err);
    buffer_free(&json);
    mem_free(s.piece);
    if (ok)
        return safetensors_save_commit(s.saver, err);
    safetensors_save_abandon(s.saver);
    return false;
}

/* ---- Opening ---- */

static bool read_card(model_file *file, vit22_error *err)
{
    const char *path = file->path, *json = safetensors_metadata(file->tensors, card_key);
    if (!json)
        return FAIL(err, VIT22_ERROR_DAMAGED,
                    "%s: not a vit22 model: its metadata has no \"%s\" key. Another project's checkpoint needs its "
                    "config.json in the same folder",
                    path, card_key);
    return card_read(json, &file->card, err) || FAIL_WITHIN(err, "%s: model metadata", path);
}

static bool is_weight(const safetensors_reader *reader, const char *name)
{
    return !text_starts_with(name, optimizer_prefix) && !int8_file_is_scale(reader, name);
}

/* A stray tensor means that the metadata describes some other network, whose answers would be silently wrong. */
static bool check_no_strays(const safetensors_reader *reader, const param_table *params, vit22_error *err)
{
    int64_t weights = 0;
    for (int64_t i = 0; i < safetensors_count(reader); i++)
        weights += is_weight(reader, safetensors_at(reader, i)->name);
    for (int64_t i = 0; weights > params->count && i < safetensors_count(reader); i++) {
        const char *name = safetensors_at(reader, i)->name;
        if (is_weight(reader, name) && !params_find(params, name))
            return FAIL(err, VIT22_ERROR_DAMAGED, "%s: tensor %s is no part of the architecture in its metadata",
                        safetensors_path(reader), name);
    }
    return true;
}

static const safetensors_tensor *expect(const safetensors_reader *reader, const param *p, const char *prefix,
                                        vit22_error *err)
{
    stored_name name;
    safetensors_tensor wanted = describe(p, prefix, &name);
    return safetensors_expect(reader, &wanted, err);
}

static bool check_tensor(model_file *file, const param *p, vit22_error *err)
{
    const safetensors_tensor *t = expect(file->tensors, p, "", err);
    if (!t || !t->int8)
        return t != NULL;
    if (param_in_block(p, &file->card.arch))
        file->integers = file->tensors;
    return int8_file_check(file->tensors, p, err);
}

static bool check_tensors(model_file *file, vit22_error *err)
{
    param_table params = {0};
    bool ok = params_build(&file->card.arch, &params, err);
    for (int64_t i = 0; ok && i < params.count; i++)
        ok = check_tensor(file, &params.items[i], err);
    ok = ok && check_no_strays(file->tensors, &params, err);
    params_free(&params);
    return ok;
}

static bool read_stored(const void *reader, const param *p, int64_t first, int64_t count, float *values,
                        vit22_error *err)
{
    const safetensors_tensor *t = expect(reader, p, "", err);
    if (t && t->int8)
        return int8_file_read_floats(reader, p, first, count, values, err);
    return t && safetensors_read(reader, t, first, count, values, err);
}

model_file *model_file_open(const char *path, vit22_error *err)
{
    model_file *file = mem_alloc(1, sizeof *file, err);
    if (!file)
        return NULL;
    file->tensors = safetensors_open(path, err);
    file->source = (weight_source){.read = read_stored, .state = file->tensors};
    if (file->tensors && (file->path = text_copy(path, err)) && read_card(file, err) && check_tensors(file, err))
        return file;
    model_file_close(file);
    return NULL;
}

void model_file_close(model_file *file)
{
    if (!file)
        return;
    if (file->source.close)
        file->source.close(file->source.state);
    safetensors_close(file->tensors);
    mem_free(file->path);
    card_free(&file->card);
    mem_free(file);
}

/* ---- Reading ---- */

static bool check_finite(const model_file *file, const char *prefix, const param *p, const float *values, int64_t count,
                         vit22_error *err)
{
    return all_finite(values, count) ||
           FAIL(err, VIT22_ERROR_DAMAGED, "%s: tensor %s%s holds a value that is not finite", file->path, prefix,
                p->name);
}

bool model_file_read(const model_file *file, const param *p, int64_t first, int64_t count, float *values,
                     vit22_error *err)
{
    return file->source.read(file->source.state, p, first, count, values, err) &&
           check_finite(file, "", p, values, count, err);
}

static bool read_piece(const model_file *file, const char *prefix, const param *p, int64_t first, int64_t count,
                       float *values, vit22_error *err)
{
    if (!prefix[0])
        return model_file_read(file, p, first, count, values, err);
    const safetensors_tensor *t = expect(file->tensors, p, prefix, err);
    return t && safetensors_read(file->tensors, t, first, count, values, err) &&
           check_finite(file, prefix, p, values, count, err);
}

static bool read_tensor(const model_file *file, backend *be, const param *p, stored_buffer into, float *piece,
                        vit22_error *err)
{
    for (int64_t first = 0; first < param_elements(p); first += PARAM_PIECE_FLOATS) {
        int64_t count = size_min(PARAM_PIECE_FLOATS, param_elements(p) - first);
        if (!read_piece(file, into.prefix, p, first, count, piece, err))
            return false;
        op_upload(be, piece, param_piece(p, into.buffer, first, count));
    }
    return true;
}

static bool is_new_qk_norm(const model_file *file, const param *p)
{
    const segment *s = p->segments;
    return !file->card.arch.qk_norm && param_in_block(p, &file->card.arch) && s->axis == SHARD_NONE &&
           (s->role == ROLE_QUERY || s->role == ROLE_KEY);
}

static void start_tensor(const network *net, const param *p, stored_buffer into, float *piece)
{
    for (int64_t i = 0; i < param_elements(p); i++)
        piece[i] = into.buffer == net->weights && p->init == INIT_ONE ? 1 : 0;
    op_upload(net->be, piece, param_view(p, into.buffer));
}

/* `left_out` picks the parameters that are not read, or is NULL. */
static bool read_tensors(const model_file *file, const network *net, stored_buffer into,
                         bool (*left_out)(const param *), vit22_error *err)
{
    float *piece = mem_alloc(PARAM_PIECE_FLOATS, sizeof(float), err);
    bool ok = piece != NULL;
    const param_table *params = params_held(into, net);
    for (const param *p = params->items; ok && p < params->items + params->count; p++)
        if (is_new_qk_norm(file, p))
            start_tensor(net, p, into, piece);
        else if (!left_out || !left_out(p))
            ok = read_tensor(file, net->be, p, into, piece, err);
    mem_free(piece);
    return ok;
}

bool model_file_read_weights(const model_file *file, network *net, vit22_error *err)
{
    return read_tensors(file, net, (stored_buffer){"", net->weights}, NULL, err);
}

bool model_file_read_encoder(const model_file *file, network *net, vit22_error *err)
{
    return read_tensors(file, net, (stored_buffer){"", net->weights}, param_in_classifier, err);
}

bool model_file_read_vectors(const model_file *file, network *net, vit22_error *err)
{
    return read_tensors(file, net, (stored_buffer){"", net->weights}, param_is_matrix, err);
}

bool model_file_read_buffer(const model_file *file, const network *net, stored_buffer into, vit22_error *err)
{
    return read_tensors(file, net, into, NULL, err);
}
