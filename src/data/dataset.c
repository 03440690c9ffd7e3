#include "data/dataset.h"

#include <string.h>

#include "base/memory.h"
#include "base/path.h"
#include "data/names.h"
#include "data/source.h"
#include "media/clip.h"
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
    if (data->kind == MEDIA_VIDEOS)
        return source_read_folders(data, err) &&
               (has_samples(data) ||
                FAIL(err, VIT22_ERROR_DAMAGED,
                     "%s: found no labelled clips; expected a folder of videos for each class", data->path));
    if (!source_read_idx(data, err) || (!has_samples(data) && !source_read_folders(data, err)))
        return false;
    return has_samples(data) ||
           FAIL(err, VIT22_ERROR_DAMAGED,
                "%s: found no labelled images; expected IDX files, or a folder of JPEG or PNG images for each class; "
                "videos need --frames",
                data->path);
}

static dataset *open_data(const char *path, media_kind kind, clip_embedder embedder, vit22_error *err)
{
    dataset *data = mem_alloc(1, sizeof *data, err);
    if (!data) {
        dataset_end_checks(&(dataset){.clips = embedder});
        return NULL;
    }
    *data = (dataset){text_copy(path, err), kind, embedder};
    data->store = mem_alloc(1, sizeof *data->store, err);
    if (data->path && data->store && read_sources(data, err))
        return data;
    dataset_close(data);
    return NULL;
}

dataset *dataset_open(const char *path, vit22_error *err)
{
    return open_data(path, MEDIA_IMAGES, (clip_embedder){0}, err);
}

dataset *dataset_open_clips(const char *path, clip_embedder embedder, vit22_error *err)
{
    return open_data(path, MEDIA_VIDEOS, embedder, err);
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
    if (data->kind == MEDIA_VIDEOS)
        return clip_middle_frame(sample->path, img, err);
    if (!sample->idx)
        return decode_file(sample->path, img, err);
    return image_shape(img, data->width, data->height, data->channels, err) &&
           idx_read(sample->idx, sample->item, 1, img->pixels, err);
}

void clip_copy_view(clip_shape shape, const float *vectors, int64_t view, float *to)
{
    for (int64_t i = 0; i < shape.frames; i++)
        memcpy(to + i * shape.width, vectors + (i * shape.views + view) * shape.width,
               (size_t)shape.width * sizeof *to);
}
