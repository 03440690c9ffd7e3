#include "import/shards.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/path.h"
#include "import/config.h"

#define SINGLE_NAME "model.safetensors"
#define INDEX_NAME SINGLE_NAME ".index.json"

enum { SHARD_LIMIT = 1000, NAME_SIZE = 256 };

/* ---- Which files ---- */

/* From the end, since a shard's tensors are mostly neighbours. */
static bool is_listed(const text_list *names, const char *name)
{
    for (size_t i = names->count; i > 0; i--)
        if (strcmp(names->items[i - 1], name) == 0)
            return true;
    return false;
}

static bool add_shard_name(const char *tensor, const char *name, text_list *names, vit22_error *err)
{
    if (!name || !name[0] || strpbrk(name, "/\\") || strcmp(name, "..") == 0)
        return FAIL(err, VIT22_ERROR_DAMAGED,
                    "the shard of tensor \"%s\" must be the name of a file in the same folder", tensor);
    if (is_listed(names, name))
        return true;
    if (names->count == SHARD_LIMIT)
        return FAIL(err, VIT22_ERROR_DAMAGED, "more shards than the limit of %d", SHARD_LIMIT);
    return text_list_add(names, name, err);
}

static bool check_count(int64_t tensors, vit22_error *err)
{
    return tensors <= SAFETENSORS_TENSOR_LIMIT ||
           FAIL(err, VIT22_ERROR_DAMAGED, "more tensors than the limit of %d", SAFETENSORS_TENSOR_LIMIT);
}

bool shards_read_index(const char *path, text_list *names, vit22_error *err)
{
    json_t *index = config_read(path, err);
    if (!index)
        return false;
    json_t *map = json_object_get(index, "weight_map");
    bool ok =
        json_object_size(map) > 0 || FAIL(err, VIT22_ERROR_DAMAGED, "expected a \"weight_map\" from tensors to shards");
    ok = ok && check_count((int64_t)json_object_size(map), err);
    for (void *at = json_object_iter(map); ok && at; at = json_object_iter_next(map, at))
        ok = add_shard_name(json_object_iter_key(at), json_string_value(json_object_iter_value(at)), names, err);
    json_decref(index);
    return ok || FAIL_WITHIN(err, "%s", path);
}

static bool is_pickle_name(const char *name)
{
    return text_ends_with(name, ".bin") || text_ends_with(name, ".pth") || text_ends_with(name, ".pt");
}

static bool explain_no_weights(const char *folder, vit22_error *err)
{
    text_list names = {0};
    if (folder_list(folder, &names, err)) {
        error_set(err, VIT22_ERROR_IO, "%s: has no " SINGLE_NAME " or " INDEX_NAME "; download the weights too",
                  folder);
        for (size_t i = 0; i < names.count && err->status == VIT22_ERROR_IO; i++)
            if (is_pickle_name(names.items[i]))
                error_set(err, VIT22_ERROR_UNSUPPORTED,
                          "%s: has no " SINGLE_NAME
                          ", and %s is a pickle, which is never loaded because it can run code; "
                          "download the model's safetensors, or save it as safetensors from its own library",
                          folder, names.items[i]);
    }
    text_list_free(&names);
    return false;
}

/* Fills in `s->path`, and lists the names of the files. */
static bool choose_files(shards *s, const char *folder, const char *file, text_list *names, vit22_error *err)
{
    char *single = path_join(folder, file ? file : SINGLE_NAME, err);
    char *index = single ? path_join(folder, INDEX_NAME, err) : NULL;
    bool ok = index != NULL, alone = ok && path_is_file(single);
    bool sharded = ok && path_is_file(index) && (!alone || strcmp(path_name(single), SINGLE_NAME) != 0);
    ok = ok && (!sharded || shards_read_index(index, names, err));
    if (ok && sharded && (!file || strcmp(file, INDEX_NAME) == 0 || is_listed(names, file))) {
        s->path = index;
        mem_free(single);
        return true;
    }
    s->path = single;
    mem_free(index);
    text_list_free(names);
    return ok && (alone ? text_list_add(names, path_name(single), err) : explain_no_weights(folder, err));
}

/* ---- Their tensors ---- */

static bool open_files(shards *s, const char *folder, const text_list *names, vit22_error *err)
{
    s->readers = mem_alloc(names->count, sizeof(safetensors_reader *), err);
    bool ok = s->readers != NULL;
    for (int64_t tensors = 0; ok && s->reader_count < names->count; s->reader_count++) {
        const char *name = names->items[s->reader_count];
        char *path = path_join(folder, name, err);
        ok = path &&
             (path_is_file(path) ||
              FAIL(err, VIT22_ERROR_IO, "%s: the shard %s is missing; download it into the same folder", s->path,
                   name)) &&
             (s->readers[s->reader_count] = safetensors_open(path, err));
        mem_free(path);
        if (ok)
            tensors += safetensors_count(s->readers[s->reader_count]);
        ok = ok && (check_count(tensors, err) || FAIL_WITHIN(err, "%s", s->path));
    }
    return ok;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const shard_tensor *)a)->tensor->name, ((const shard_tensor *)b)->tensor->name);
}

static bool list_tensors(shards *s, vit22_error *err)
{
    int64_t total = 0;
    for (size_t r = 0; r < s->reader_count; r++)
        total += safetensors_count(s->readers[r]);
    s->tensors = mem_alloc((size_t)total, sizeof *s->tensors, err);
    if (!s->tensors)
        return false;
    for (size_t r = 0; r < s->reader_count; r++)
        for (int64_t i = 0; i < safetensors_count(s->readers[r]); i++)
            s->tensors[s->count++] = (shard_tensor){safetensors_at(s->readers[r], i), s->readers[r]};
    qsort(s->tensors, s->count, sizeof *s->tensors, by_name);
    for (size_t i = 1; i < s->count; i++) {
        const shard_tensor *t = &s->tensors[i];
        if (by_name(t - 1, t) == 0)
            return FAIL(err, VIT22_ERROR_DAMAGED, "%s: tensor \"%s\" is in %s too; download the shards again",
                        safetensors_path(t->reader), t->tensor->name, path_name(safetensors_path(t[-1].reader)));
    }
    return true;
}

shards *shards_open(const char *folder, const char *file, vit22_error *err)
{
    text_list names = {0};
    shards *s = mem_alloc(1, sizeof *s, err);
    bool ok =
        s && choose_files(s, folder, file, &names, err) && open_files(s, folder, &names, err) && list_tensors(s, err);
    text_list_free(&names);
    if (!ok)
        shards_close(s);
    return ok ? s : NULL;
}

void shards_close(shards *s)
{
    if (!s)
        return;
    for (size_t i = 0; i < s->reader_count; i++)
        safetensors_close(s->readers[i]);
    mem_free((void *)s->readers);
    mem_free(s->tensors);
    mem_free(s->path);
    mem_free(s);
}

shard_tensor *shards_find(const shards *s, const char *prefix, const char *name)
{
    char whole[NAME_SIZE];
    snprintf(whole, sizeof whole, "%s%s", prefix, name);
    shard_tensor key = {&(safetensors_tensor){.name = whole}};
    return bsearch(&key, s->tensors, s->count, sizeof key, by_name);
}

shard_tensor *shards_need(const shards *s, const char *prefix, const char *name, vit22_error *err)
{
    shard_tensor *t = shards_find(s, prefix, name);
    if (!t)
        error_set(err, VIT22_ERROR_DAMAGED,
                  "%s: tensor \"%s%s\" is missing; download the whole model again, with its own " CONFIG_NAME, s->path,
                  prefix, name);
    return t;
}

bool shards_starts(const shards *s, const char *start)
{
    size_t low = 0, high = s->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(s->tensors[middle].tensor->name, start) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low < s->count && text_starts_with(s->tensors[low].tensor->name, start);
}

int64_t shards_length(const shards *s, const char *prefix, const char *name, int axis)
{
    const shard_tensor *t = shards_find(s, prefix, name);
    if (!t)
        return 0;
    int at = axis < 0 ? axis + t->tensor->rank : axis;
    return at >= 0 && at < t->tensor->rank ? t->tensor->shape[at] : 0;
}
