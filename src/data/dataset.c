#include "data/dataset.h"

#include <string.h>

#include "base/memory.h"
#include "data/names.h"
#include "data/source.h"

static const char *const split_names[SPLIT_COUNT][4] = {{"train"}, {"validation", "val", "valid"}, {"test"}};

const char *split_name(split_kind kind)
{
    return split_names[kind][0];
}

bool split_from_name(const char *name, split_kind *kind)
{
    for (split_kind k = 0; k < SPLIT_COUNT; k++)
        if (text_is_among(name, split_names[k])) {
            *kind = k;
            return true;
        }
    return false;
}

unsigned splits_in_name(const char *name)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    unsigned splits = 0;
    while (*(name += strcspn(name, letters))) {
        size_t length = strspn(name, letters);
        char word[16] = "";
        split_kind kind;
        if (split_from_name(memcpy(word, name, length < sizeof word ? length : 0), &kind))
            splits |= 1U << kind;
        name += length;
    }
    return splits;
}

static dataset *open_data(const char *path, dataset blank, vit22_error *err)
{
    dataset *data = mem_alloc(1, sizeof *data, err);
    if (!data) {
        dataset_end_checks(&blank);
        return NULL;
    }
    *data = blank;
    data->path = text_copy(path, err);
    data->store = mem_alloc(1, sizeof *data->store, err);
    if (data->path && data->store && source_read(data, err))
        return data;
    dataset_close(data);
    return NULL;
}

dataset *dataset_open(const char *path, vit22_error *err)
{
    return open_data(path, (dataset){.kind = MEDIA_IMAGES}, err);
}

dataset *dataset_open_clips(const char *path, clip_embedder embedder, vit22_error *err)
{
    return open_data(path, (dataset){.kind = MEDIA_VIDEOS, .clips = embedder}, err);
}

dataset *dataset_open_for_survey(const char *path, media_kind kind, vit22_error *err)
{
    return open_data(path, (dataset){.kind = kind, .keeps_missing = true}, err);
}

const char *dataset_noun(const dataset *data)
{
    return data->kind == MEDIA_VIDEOS ? "clip" : "image";
}

void dataset_end_checks(dataset *data)
{
    if (data->clips.close)
        data->clips.close(data->clips.context);
    data->clips = (clip_embedder){data->clips.shape};
}

void dataset_close(dataset *data)
{
    if (!data)
        return;
    dataset_end_checks(data);
    for (split_kind kind = 0; kind < SPLIT_COUNT; kind++)
        mem_free(data->splits[kind].samples);
    if (data->store) {
        for (split_kind kind = 0; kind < SPLIT_COUNT; kind++) {
            idx_close(data->store->images[kind]);
            mem_free(data->store->vectors[kind]);
        }
        text_list_free(&data->store->paths);
        text_list_free(&data->store->groups);
        text_list_free(&data->store->absences);
    }
    text_list_free(&data->classes);
    text_list_free(&data->remarks);
    mem_free(data->store);
    mem_free(data->path);
    mem_free(data);
}

bool dataset_match_classes(const dataset *data, const text_list *names, int64_t *indices, vit22_error *err)
{
    for (size_t label = 0; label < data->classes.count; label++)
        indices[label] = -1;
    for (size_t i = 0; i < names->count; i++) {
        char *name = name_normalise(names->items[i], err);
        if (!name)
            return false;
        int64_t label = name_find_sorted(&data->classes, name);
        if (label >= 0 && indices[label] < 0)
            indices[label] = (int64_t)i;
        mem_free(name);
    }
    return true;
}

void clip_copy_view(clip_shape shape, const float *vectors, int64_t view, float *to)
{
    for (int64_t i = 0; i < shape.frames; i++)
        memcpy(to + i * shape.width, vectors + (i * shape.views + view) * shape.width,
               (size_t)shape.width * sizeof *to);
}
