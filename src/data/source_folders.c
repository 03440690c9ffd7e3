/* A folder for each class, either directly in the data set's folder or in one folder for each split. */
#include <string.h>

#include "base/memory.h"
#include "base/path.h"
#include "data/listing.h"
#include "data/names.h"
#include "data/source.h"

typedef struct {
    dataset *data;
    text_list folders; /* the class name of each folder that had images; labels index this until the end */
    split_kind kind;   /* of the folder being read */
    size_t name_start; /* where a path leaves that folder */
} folder_reader;

static bool add_sample(void *context, const char *path, int64_t size, vit22_error *err)
{
    folder_reader *reader = context;
    data_sample sample = {
        .path = source_keep_path(reader->data, path, err),
        .label = (int64_t)reader->folders.count,
        .identity = source_identity(path + reader->name_start, size),
    };
    return sample.path && source_add_sample(reader->data, reader->kind, sample, err);
}

static bool read_class(folder_reader *reader, const char *parent, const char *name, vit22_error *err)
{
    const data_split *split = &reader->data->splits[reader->kind];
    int64_t before = split->count;
    char *folder = path_join(parent, name, err);
    char *class_name = name_normalise(name, err);
    reader->name_start = folder ? strlen(folder) : 0;
    bool ok = folder && class_name && listing_visit_files(folder, reader->data->kind, add_sample, reader, err) &&
              (split->count == before || text_list_add(&reader->folders, class_name, err));
    mem_free(folder);
    mem_free(class_name);
    return ok;
}

static bool read_split(folder_reader *reader, split_kind kind, const char *folder, vit22_error *err)
{
    text_list names = {0};
    reader->kind = kind;
    bool ok = listing_add_folders(folder, &names, err);
    for (size_t i = 0; ok && i < names.count; i++)
        ok = read_class(reader, folder, names.items[i], err);
    text_list_free(&names);
    return ok;
}

static bool read_splits(folder_reader *reader, const char *const names[SPLIT_COUNT], vit22_error *err)
{
    bool ok = true;
    for (split_kind kind = 0; ok && kind < SPLIT_COUNT; kind++) {
        if (!names[kind])
            continue;
        char *folder = path_join(reader->data->path, names[kind], err);
        ok = folder && read_split(reader, kind, folder, err);
        mem_free(folder);
    }
    return ok;
}

static bool find_splits(const char *path, const text_list *folders, const char *names[SPLIT_COUNT], vit22_error *err)
{
    for (size_t i = 0; i < folders->count; i++) {
        split_kind kind;
        if (!split_from_name(folders->items[i], &kind))
            continue;
        if (names[kind])
            return FAIL(err, VIT22_ERROR_DAMAGED, "%s: both %s and %s could be the %s split; keep one", path,
                        names[kind], folders->items[i], split_name(kind));
        names[kind] = folders->items[i];
    }
    return true;
}

/* Two folders named as splits are splits. One alone is a class, as "train" is beside "bus", unless it has all the
 * images. */
static bool read_layout(folder_reader *reader, const text_list *folders, vit22_error *err)
{
    dataset *data = reader->data;
    const char *names[SPLIT_COUNT] = {0};
    if (!find_splits(data->path, folders, names, err))
        return false;
    if (!!names[SPLIT_TRAIN] + !!names[SPLIT_VALIDATION] + !!names[SPLIT_TEST] < 2) {
        if (!read_split(reader, SPLIT_TRAIN, data->path, err))
            return false;
        split_kind kind;
        data->unsplit = reader->folders.count != 1 || !split_from_name(reader->folders.items[0], &kind);
        if (data->unsplit)
            return true;
        source_forget_samples(data);
        text_list_free(&reader->folders);
    }
    return read_splits(reader, names, err);
}

bool source_read_folders(dataset *data, vit22_error *err)
{
    folder_reader reader = {.data = data};
    text_list folders = {0};
    bool ok = listing_add_folders(data->path, &folders, err) && read_layout(&reader, &folders, err) &&
              source_number_classes(data, &reader.folders, err);
    text_list_free(&folders);
    text_list_free(&reader.folders);
    return ok;
}
