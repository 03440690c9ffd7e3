#include "data/mistakes.h"

#include <string.h>

#include "base/memory.h"
#include "base/observer.h"
#include "base/path.h"
#include "data/listing.h"

static bool list_subfolders(const dataset *data, const char *name, text_list *inner, vit22_error *err)
{
    char *folder = path_join(data->path, name, err);
    bool ok = folder && listing_add_folders(folder, inner, err);
    mem_free(folder);
    return ok;
}

static bool same_names(const text_list *a, const text_list *b)
{
    size_t same = 0;
    while (same < a->count && same < b->count && strcmp(a->items[same], b->items[same]) == 0)
        same++;
    return same == a->count && same == b->count;
}

static bool warn_of_unknown_splits(const dataset *data, const text_list *folders, const vit22_observer *observer,
                                   vit22_error *err)
{
    bool ok = true, alike = false;
    for (size_t i = 1; ok && !alike && folders->count <= SPLIT_COUNT + 1 && i < folders->count; i++) {
        const char *first = folders->items[i - 1], *second = folders->items[i];
        text_list a = {0}, b = {0};
        ok = list_subfolders(data, first, &a, err) && list_subfolders(data, second, &b, err);
        alike = ok && a.count >= 2 && same_names(&a, &b);
        if (alike)
            observe_warning(observer,
                            "%s: '%s' and '%s' are taken as classes, though they hold the same folders; if they are "
                            "splits, name them train, val or test",
                            data->path, first, second);
        text_list_free(&a);
        text_list_free(&b);
    }
    return ok;
}

bool dataset_warn_of_layout(const dataset *data, const vit22_observer *observer, vit22_error *err)
{
    for (size_t i = 0; i < data->remarks.count; i++)
        observe_warning(observer, "%s", data->remarks.items[i]);
    if (data->layout != LAYOUT_FOLDERS || !data->unsplit)
        return true;
    text_list folders = {0};
    bool ok = listing_add_folders(data->path, &folders, err) && warn_of_unknown_splits(data, &folders, observer, err);
    text_list_free(&folders);
    return ok;
}

bool dataset_check_trainable(const dataset *data, const vit22_observer *observer, vit22_error *err)
{
    const data_split *train = &data->splits[SPLIT_TRAIN];
    if (train->count == 0)
        return FAIL(err, VIT22_ERROR_DAMAGED, "%s: there is no training split", data->path);
    bool *trained = mem_alloc(data->classes.count, sizeof *trained, err);
    if (!trained)
        return false;
    for (int64_t i = 0; i < train->count; i++)
        trained[train->samples[i].label] = true;
    size_t untrained = 0, first = 0;
    for (size_t i = 0; i < data->classes.count; i++)
        if (!trained[i] && untrained++ == 0)
            first = i;
    mem_free(trained);

    if (data->classes.count - untrained < 2)
        return FAIL(err, VIT22_ERROR_DAMAGED, "%s: training needs at least two classes, and there is only '%s'",
                    data->path, data->classes.items[train->samples[0].label]);
    if (untrained > 0)
        observe_warning(
            observer, "%s: the model cannot learn %zu of the %zu classes, which have no training %s; the first is '%s'",
            data->path, untrained, data->classes.count, dataset_noun(data), data->classes.items[first]);
    return true;
}
