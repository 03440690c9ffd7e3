#include "data/dataset.h"

#include "base/memory.h"
#include "base/path.h"
#include "data/names.h"
#include "data/source.h"
#include "media/decode.h"

static const char *const split_names[SPLIT_COUNT][4] = {{"train"}, {"validation", "val", "valid"}, {"test"}};

const char *split_name(split_kind kind)
{
    return split_names[kind][0];
}

bool split_from_name(const char *name, split_kind *kind)
{
    for (split_kind k = 0; k < SPLIT_COUNT; k++)
        if (name_is_among(name, split_names[k])) {
            *kind = k;
            return true;
        }
    return false;
}

const char *source_keep_path(dataset *data, const char *path, vit22_error *err)
{
    text_list *paths = &data->store->paths;
    return text_list_add(paths, path, err) ? paths->items[paths->count - 1] : NULL;
}

static bool has_samples(const dataset *data)
{
    return data->splits[SPLIT_TRAIN].count || data->splits[SPLIT_VALIDATION].count || data->splits[SPLIT_TEST].count;
}

bool dataset_check_path(const char *path, vit22_error *err)
{
    path_facts facts;
    if (!path_examine(path, &facts, err))
        return false;
    if (facts.kind == PATH_MISSING)
        return FAIL(err, VIT22_ERROR_IO, "%s: there is no such folder", path);
    return facts.kind == PATH_FOLDER ||
           FAIL(err, VIT22_ERROR_DAMAGED, "%s: expected a folder of IDX files or of class folders, found a file", path);
}

static bool read_sources(dataset *data, vit22_error *err)
{
    if (!dataset_check_path(data->path, err))
        return false;
    if (!source_read_idx(data, err) || (!has_samples(data) && !source_read_folders(data, err)))
        return false;
    return has_samples(data) ||
           FAIL(err, VIT22_ERROR_DAMAGED,
                "%s: found no labelled images; expected IDX files, or a folder of JPEG or PNG images for each class",
                data->path);
}

dataset *dataset_open(const char *path, vit22_error *err)
{
    dataset *data = mem_alloc(1, sizeof *data, err);
    if (!data)
        return NULL;
    data->path = text_copy(path, err);
    data->store = mem_alloc(1, sizeof *data->store, err);
    if (data->path && data->store && read_sources(data, err))
        return data;
    dataset_close(data);
    return NULL;
}

void dataset_close(dataset *data)
{
    if (!data)
        return;
    for (split_kind kind = 0; kind < SPLIT_COUNT; kind++)
        mem_free(data->splits[kind].samples);
    if (data->store) {
        for (split_kind kind = 0; kind < SPLIT_COUNT; kind++)
            idx_close(data->store->images[kind]);
        text_list_free(&data->store->paths);
    }
    text_list_free(&data->classes);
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

bool dataset_image(const dataset *data, const data_sample *sample, image *img, vit22_error *err)
{
    if (!sample->idx)
        return decode_file(sample->path, img, err);
    return image_shape(img, data->width, data->height, data->channels, err) &&
           idx_read(sample->idx, sample->item, 1, img->pixels, err);
}
