#include "model/shard_files.h"

#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/machine.h"
#include "base/memory.h"
#include "base/path.h"
#include "model/parts.h"

#define MANIFEST_END ".safetensors"
#define PLACE_KEY "vit22.shard"

/* ---- Names ---- */

/* The value of SHARDS_KEY is the mesh and the stamp, as "2x4 00c0ffee00c0ffee". A shard's adds its rank. */
static short_text describe_save(mesh_shape shape, uint64_t stamp)
{
    short_text value;
    snprintf(value.text, sizeof value.text, "%.11s %016" PRIx64, mesh_to_text(shape).text, stamp);
    return value;
}

static short_text describe_shard(const char *save, int rank)
{
    short_text value;
    snprintf(value.text, sizeof value.text, "%.28s %d", save, rank);
    return value;
}

/* step-N.safetensors has its shards in step-N.shards-STAMP. */
static char *folder_for(const char *manifest, const char *save, vit22_error *err)
{
    size_t stem = strlen(manifest) - (text_ends_with(manifest, MANIFEST_END) ? strlen(MANIFEST_END) : 0);
    return text_format(err, "%.*s" SHARDS_MARK "%s", (int)stem, manifest, strchr(save, ' ') + 1);
}

static char *shard_path(const char *folder, int rank, vit22_error *err)
{
    return text_format(err, "%s/rank-%05d.safetensors", folder, rank);
}

static bool read_description(const char *save, mesh_shape *shape, vit22_error *err)
{
    short_text mesh = {{0}};
    size_t length = strcspn(save, " ");
    const char *stamp = save + length + (save[length] == ' ');
    memcpy(mesh.text, save, (size_t)size_min((int64_t)length, sizeof mesh.text - 1));
    return (strlen(stamp) == 16 && strspn(stamp, "0123456789abcdef") == 16 && mesh_from_text(mesh.text, shape, err)) ||
           FAIL(err, VIT22_ERROR_DAMAGED, "\"" SHARDS_KEY "\" must be a mesh and 16 hexadecimal digits");
}

/* ---- Saving ---- */

/* The weights come first, and then the extra buffers. */
static stored_buffer buffer_at(const shard_save *save, int64_t index)
{
    stored_buffer buffer = index == 0 ? (stored_buffer){"", save->net->weights} : save->extras->buffers[index - 1];
    buffer.params = buffer.params ? buffer.params : &save->net->params;
    return buffer;
}

static bool is_saved_here(const network *net, const param *p)
{
    return p->held_count > 0 && (net->place.model == 0 || !param_is_replicated(p));
}

static safetensors_saver *begin_shard(const shard_save *save, const char *path, const char *place, vit22_error *err)
{
    size_t most = (size_t)(save->net->params.count * (1 + save->extras->buffer_count));
    stored_name *names = mem_alloc(most, sizeof *names, err);
    safetensors_tensor *tensors = names ? mem_alloc(most, sizeof *tensors, err) : NULL;
    safetensors_contents contents = {tensors, 0, &(safetensors_note){PLACE_KEY, place}, 1, .checksum = true};
    for (int64_t b = 0; tensors && b <= save->extras->buffer_count; b++) {
        stored_buffer buffer = buffer_at(save, b);
        for (const param *p = buffer.params->items; p < buffer.params->items + buffer.params->count; p++) {
            const char *name = model_file_describe(p, buffer.prefix, &names[contents.tensor_count]).name;
            if (is_saved_here(save->net, p))
                tensors[contents.tensor_count++] = (safetensors_tensor){name, 1, {p->held_count}};
        }
    }
    safetensors_saver *saver = tensors ? safetensors_save_begin(path, &contents, err) : NULL;
    mem_free(tensors);
    mem_free(names);
    return saver;
}

static bool write_buffer(const shard_save *save, stored_buffer buffer, safetensors_saver *saver, float *piece,
                         vit22_error *err)
{
    for (const param *p = buffer.params->items; p < buffer.params->items + buffer.params->count; p++) {
        for (int64_t first = 0; is_saved_here(save->net, p) && first < p->held_count; first += PARAM_PIECE_FLOATS) {
            int64_t count = size_min(PARAM_PIECE_FLOATS, p->held_count - first);
            op_download(save->net->be, param_piece(p, buffer.buffer, first, count), piece);
            if (!all_finite(piece, count))
                return FAIL(err, VIT22_ERROR_DIVERGED, "%s: not saved, because %s%s holds a value that is not finite",
                            save->manifest, buffer.prefix, p->name);
            if (!safetensors_save_write(saver, piece, count, err))
                return false;
        }
    }
    return true;
}

bool shard_save_own(shard_save save, vit22_error *err)
{
    mesh_place place = save.net->place;
    int rank = place.data * place.shape.model + place.model;
    short_text described = describe_save(place.shape, save.stamp);
    char *folder = folder_for(save.manifest, described.text, err);
    char *path = folder && folder_make(folder, err) ? shard_path(folder, rank, err) : NULL;
    float *piece = path ? mem_alloc(PARAM_PIECE_FLOATS, sizeof *piece, err) : NULL;
    safetensors_saver *saver = piece ? begin_shard(&save, path, describe_shard(described.text, rank).text, err) : NULL;
    bool ok = saver != NULL;
    for (int64_t b = 0; ok && b <= save.extras->buffer_count; b++)
        ok = write_buffer(&save, buffer_at(&save, b), saver, piece, err);
    mem_free(piece);
    mem_free(path);
    mem_free(folder);
    if (ok)
        return safetensors_save_commit(saver, err);
    safetensors_save_abandon(saver);
    return false;
}

bool shard_save_manifest(shard_save save, vit22_error *err)
{
    text_buffer card = {0};
    short_text described = describe_save(save.net->place.shape, save.stamp);
    int64_t count = 2 + save.extras->metadata_count;
    safetensors_note *notes = mem_alloc((size_t)count, sizeof *notes, err);
    safetensors_saver *saver = NULL;
    if (notes && card_write(save.card, &card, err)) {
        notes[0] = (safetensors_note){MODEL_CARD_KEY, card.text};
        notes[1] = (safetensors_note){SHARDS_KEY, described.text};
        for (int64_t i = 2; i < count; i++)
            notes[i] = save.extras->metadata[i - 2];
        saver = safetensors_save_begin(save.manifest, &(safetensors_contents){NULL, 0, notes, count, true}, err);
    }
    buffer_free(&card);
    mem_free(notes);
    return saver && safetensors_save_commit(saver, err);
}

/* A manifest that is there but cannot be read keeps its shards, since the trouble may pass. */
static bool is_orphan(const char *shards, const char *mark, bool *orphan, vit22_error *err)
{
    vit22_error ignored;
    char *path = text_format(err, "%.*s" MANIFEST_END, (int)(mark - shards), shards);
    if (!path)
        return false;
    safetensors_reader *manifest = safetensors_open(path, &ignored);
    const char *save = manifest ? safetensors_metadata(manifest, SHARDS_KEY) : NULL;
    *orphan = manifest ? !save || !text_ends_with(save, mark + strlen(SHARDS_MARK)) : !path_is_file(path);
    safetensors_close(manifest);
    mem_free(path);
    return true;
}

static bool remove_shards(const char *shards, vit22_error *err)
{
    text_list names = {0};
    file_remove_abandoned(shards);
    bool ok = folder_list(shards, &names, err);
    for (size_t i = 0; ok && i < names.count; i++) {
        char *path = path_join(shards, names.items[i], err);
        ok = path && (!text_starts_with(names.items[i], "rank-") || file_remove(path, err));
        mem_free(path);
    }
    text_list_free(&names);
    folder_remove_if_empty(shards);
    return ok;
}

bool shards_remove_orphans(const char *folder, vit22_error *err)
{
    text_list names = {0};
    bool ok = folder_list(folder, &names, err);
    for (size_t i = 0; ok && i < names.count; i++) {
        if (!text_starts_with(names.items[i], "step-") || !strstr(names.items[i], SHARDS_MARK))
            continue;
        char *shards = path_join(folder, names.items[i], err);
        bool orphan = false;
        ok = shards && is_orphan(shards, strstr(path_name(shards), SHARDS_MARK), &orphan, err) &&
             (!orphan || !path_is_folder(shards) || remove_shards(shards, err));
        mem_free(shards);
    }
    text_list_free(&names);
    return ok;
}

/* ---- Reading ---- */

struct shard_set {
    const char *manifest, *save;
    mesh_shape shape;
    char *folder;
    safetensors_reader **shards; /* [ranks]; NULL until it is needed */
    pthread_mutex_t opening;
};

/* A link to a manifest has its shards beside the manifest itself. */
static char *find_folder(const shard_set *set, vit22_error *err)
{
    char real[PATH_MAX];
    char *folder = folder_for(set->manifest, set->save, err);
    if (!folder || path_is_folder(folder) || !realpath(set->manifest, real))
        return folder;
    mem_free(folder);
    return folder_for(real, set->save, err);
}

shard_set *shard_set_open(const safetensors_reader *manifest, const architecture *arch, vit22_error *err)
{
    shard_set *set = mem_alloc(1, sizeof *set, err);
    if (!set)
        return NULL;
    *set = (shard_set){safetensors_path(manifest), safetensors_metadata(manifest, SHARDS_KEY)};
    pthread_mutex_init(&set->opening, NULL);
    if (!read_description(set->save, &set->shape, err) || !mesh_check(set->shape, arch, err)) {
        err->status = VIT22_ERROR_DAMAGED;
        error_add_context(err, "%s", set->manifest);
    } else if (machine_allow_files(mesh_ranks(set->shape), err) && (set->folder = find_folder(set, err)) &&
               (set->shards = mem_alloc((size_t)mesh_ranks(set->shape), sizeof(safetensors_reader *), err))) {
        return set;
    }
    shard_set_close(set);
    return NULL;
}

void shard_set_close(shard_set *set)
{
    if (!set)
        return;
    for (int rank = 0; set->shards && rank < mesh_ranks(set->shape); rank++)
        safetensors_close(set->shards[rank]);
    pthread_mutex_destroy(&set->opening);
    mem_free(set->shards);
    mem_free(set->folder);
    mem_free(set);
}

static safetensors_reader *open_shard(const shard_set *set, int rank, vit22_error *err)
{
    char *path = shard_path(set->folder, rank, err);
    bool there = path && (path_is_file(path) ||
                          FAIL(err, VIT22_ERROR_DAMAGED,
                               "%s: its shard %s is missing; to keep a sharded checkpoint as one file, convert it",
                               set->manifest, path));
    safetensors_reader *shard = there ? safetensors_open(path, err) : NULL;
    const char *place = shard ? safetensors_metadata(shard, PLACE_KEY) : NULL;
    if (shard && (!place || strcmp(place, describe_shard(set->save, rank).text) != 0)) {
        error_set(err, VIT22_ERROR_DAMAGED, "%s: %s is not its shard of that rank", set->manifest, path);
        safetensors_close(shard);
        shard = NULL;
    }
    mem_free(path);
    return shard;
}

static const safetensors_reader *shard_of(shard_set *set, int rank, vit22_error *err)
{
    pthread_mutex_lock(&set->opening);
    if (!set->shards[rank])
        set->shards[rank] = open_shard(set, rank, err);
    const safetensors_reader *shard = set->shards[rank];
    pthread_mutex_unlock(&set->opening);
    return shard;
}

bool shard_set_read(shard_set *set, const char *prefix, const param *p, int64_t first, int64_t count, float *values,
                    vit22_error *err)
{
    stored_name name;
    model_file_describe(p, prefix, &name);
    int64_t part_floats = param_elements(p) / (param_is_replicated(p) ? 1 : set->shape.model);
    int64_t piece = mesh_piece_floats(part_floats, set->shape.data);
    for (int64_t done = 0, taken; done < count; done += taken) {
        element_run run = run_from_whole(p, set->shape.model, first + done);
        int64_t holder = run.part / piece, held = size_min(piece, part_floats - holder * piece);
        taken = size_min(size_min(run.count, count - done), held - run.part % piece);
        const safetensors_reader *shard = shard_of(set, (int)holder * set->shape.model + run.rank, err);
        const safetensors_tensor *t =
            shard ? safetensors_expect(shard, &(safetensors_tensor){name.text, 1, {held}}, err) : NULL;
        if (!t || !safetensors_read(shard, t, run.part % piece, taken, values + done, err))
            return false;
    }
    return true;
}

bool shard_set_verify(shard_set *set, int first, int step, vit22_error *err)
{
    for (int rank = first; rank < mesh_ranks(set->shape); rank += step) {
        const safetensors_reader *shard = shard_of(set, rank, err);
        if (!shard || !safetensors_verify(shard, err))
            return false;
    }
    return true;
}
