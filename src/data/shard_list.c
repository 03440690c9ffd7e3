/* Finding shards by their names. */
#include "data/shard.h"

#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "base/path.h"
#include "data/dataset.h"

static const char *const compressed_endings[] = {".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".tar.zst", ".tar.lz4"};

bool shard_is_plain(const char *path)
{
    return path_has_extension(path, (const char *[]){"tar", NULL});
}

/* The length of what precedes a compressed shard's ending, or 0. */
static size_t stem_length(const char *path)
{
    size_t length = strlen(path);
    for (size_t i = 0; i < COUNT_OF(compressed_endings); i++) {
        size_t ending = strlen(compressed_endings[i]);
        if (length > ending && strcasecmp(path + length - ending, compressed_endings[i]) == 0)
            return length - ending;
    }
    return 0;
}

bool shard_is_compressed(const char *path)
{
    return stem_length(path) > 0;
}

static bool add_if_shard(const char *path, text_list *shards, vit22_error *err)
{
    if (!shard_is_compressed(path))
        return !shard_is_plain(path) || path_is_folder(path) || text_list_add(shards, path, err);
    char *plain = text_format(err, "%.*s.tar", (int)stem_length(path), path);
    bool ok = plain && (path_is_file(plain) || path_is_folder(path) || text_list_add(shards, path, err));
    mem_free(plain);
    return ok;
}

static bool add_shards(const char *folder, bool enters_splits, text_list *shards, vit22_error *err)
{
    text_list names = {0};
    bool ok = folder_list(folder, &names, err);
    for (size_t i = 0; ok && i < names.count; i++) {
        if (listing_is_junk(names.items[i]))
            continue;
        char *path = path_join(folder, names.items[i], err);
        split_kind kind;
        if (path && enters_splits && split_from_name(names.items[i], &kind) && path_is_folder(path))
            ok = add_shards(path, false, shards, err);
        else
            ok = path && add_if_shard(path, shards, err);
        mem_free(path);
    }
    text_list_free(&names);
    return ok;
}

bool shard_list_folder(const char *folder, text_list *shards, vit22_error *err)
{
    return add_shards(folder, true, shards, err);
}
