#include "model/model_file.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "model/int8_file.h"
#include "model/parts.h"
#include "model/shard_files.h"

static const char card_key[] = MODEL_CARD_KEY;
static const char optimizer_prefix[] = "optimizer.";

safetensors_tensor model_file_describe(const param *p, const char *prefix, stored_name *name)
{
    safetensors_tensor t = {.name = name->text, .rank = p->rank};
    snprintf(name->text, sizeof name->text, "%s%s", prefix, p->name);
    memcpy(t.shape, p->shape, sizeof p->shape);
    return t;
}

static inline int count_finite(const float *values, int64_t count)
{
    int finite = 0;
    for (int64_t i = 0; i < count; i++)
        finite += fabsf(values[i]) <= FLT_MAX;
    return finite;
}

bool all_finite(const float *values, int64_t count)
{
    enum { RUN = 256 }; /* compilers vectorise a loop of a fixed length */
    for (; count >= RUN; values += RUN, count -= RUN)
        if (count_finite(values, RUN) != RUN)
            return false;
    return count_finite(values, count) == count;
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
    safetensors_tensor wanted = model_file_describe(p, prefix, &name);
    return safetensors_expect(reader, &wanted, err);
}

static bool check_tensor(model_file *file, const param *p, vit22_error *err)
{
    const safetensors_tensor *t = expect(file->tensors, p, "", err);
    if (!t || !t->int8)
        return t != NULL;
    if (param_is_int8(p, card_image_arch(&file->card), PRECISION_INT8))
        file->integers = file->tensors;
    return int8_file_check(file->tensors, p, err);
}

static bool check_tensors(model_file *file, vit22_error *err)
{
    param_table params = {0};
    bool ok = card_params(&file->card, &params, err);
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

static bool read_sharded(const void *shards, const param *p, int64_t first, int64_t count, float *values,
                         vit22_error *err)
{
    return shard_set_read((shard_set *)shards, "", p, first, count, values, err);
}

static bool find_tensors(model_file *file, vit22_error *err)
{
    if (!safetensors_metadata(file->tensors, SHARDS_KEY))
        return check_tensors(file, err);
    file->shards = shard_set_open(file->tensors, &file->card.arch, err);
    file->source = (weight_source){.read = read_sharded, .state = file->shards};
    return file->shards != NULL;
}

model_file *model_file_open(const char *path, vit22_error *err)
{
    model_file *file = mem_alloc(1, sizeof *file, err);
    if (!file)
        return NULL;
    file->tensors = safetensors_open(path, err);
    file->source = (weight_source){.read = read_stored, .state = file->tensors};
    if (file->tensors && (file->path = text_copy(path, err)) && read_card(file, err) && find_tensors(file, err))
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
    shard_set_close(file->shards);
    safetensors_close(file->tensors);
    mem_free(file->path);
    card_free(&file->card);
    mem_free(file);
}

bool model_file_verify(const model_file *file, int rank, int ranks, vit22_error *err)
{
    return (rank > 0 || safetensors_verify(file->tensors, err)) &&
           (!file->shards || shard_set_verify(file->shards, rank, ranks, err));
}

model_file model_file_encoder(const model_file *file)
{
    return (model_file){card_of_encoder(&file->card),
                        file->path,
                        {file->source.read, NULL, file->source.state},
                        .integers = file->integers};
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
    if (file->shards)
        return shard_set_read(file->shards, prefix, p, first, count, values, err) &&
               check_finite(file, prefix, p, values, count, err);
    const safetensors_tensor *t = expect(file->tensors, p, prefix, err);
    return t && safetensors_read(file->tensors, t, first, count, values, err) &&
           check_finite(file, prefix, p, values, count, err);
}

static bool read_tensor(const model_file *file, backend *be, const param *p, stored_buffer into, float *piece,
                        vit22_error *err)
{
    param whole = param_whole(p);
    element_run run;
    for (int64_t done = 0; done < p->held_count; done += run.count) {
        run = run_of_held(p, done);
        if (!read_piece(file, into.prefix, &whole, run.whole, run.count, piece, err))
            return false;
        op_upload(be, piece, param_piece(p, into.buffer, done, run.count));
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
    const param_table *params = into.params ? into.params : &net->params;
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
