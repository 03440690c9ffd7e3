/* What lies in a data set's folder, outside its layout. */
#include <inttypes.h>

#include "base/memory.h"
#include "base/path.h"
#include "data/shard.h"
#include "data/source.h"

static bool leave_out(dataset *data, const char *folder, int64_t count, const char *noun, const char *why,
                      vit22_error *err)
{
    data->left_out += count;
    return count == 0 || source_remark(data, err, "%s: left out %" PRId64 " %s%s %s", folder, count, noun,
                                       count == 1 ? "" : "s", why);
}

static bool note_loose_files(dataset *data, const char *folder, vit22_error *err)
{
    int64_t count = 0;
    return listing_count_own_files(folder, data->kind, &count, err) &&
           leave_out(data, folder, count, dataset_noun(data), "lying outside every class's folder", err);
}

static bool note_folder_beside_splits(dataset *data, const char *folder, vit22_error *err)
{
    bool shards = data->layout == LAYOUT_SHARDS;
    text_list found = {0};
    vit22_error trouble; /* a folder that is not used need not be readable */
    bool listed =
        shards ? shard_list_folder(folder, &found, &trouble) : listing_add_files(folder, data->kind, &found, &trouble);
    int64_t count = (int64_t)found.count;
    text_list_free(&found);
    if (!listed && trouble.status == VIT22_ERROR_MEMORY)
        return FAIL(err, trouble.status, "%s", trouble.message);
    return leave_out(data, folder, count, shards ? "shard" : dataset_noun(data),
                     "in a folder that is not named train, val or test", err);
}

bool source_note_strays(dataset *data, vit22_error *err)
{
    bool classes = data->layout == LAYOUT_FOLDERS;
    if (classes && !note_loose_files(data, data->path, err))
        return false;
    if (data->layout == LAYOUT_IDX || (classes && data->unsplit))
        return true;
    text_list names = {0};
    bool ok = listing_add_folders(data->path, &names, err);
    for (size_t i = 0; ok && i < names.count; i++) {
        split_kind kind;
        char *folder = path_join(data->path, names.items[i], err);
        ok = folder && (split_from_name(names.items[i], &kind) ? !classes || note_loose_files(data, folder, err)
                                                               : note_folder_beside_splits(data, folder, err));
        mem_free(folder);
    }
    text_list_free(&names);
    return ok;
}
