/* Telling which kind of data set a path names. */
#include <string.h>

#include "base/memory.h"
#include "base/path.h"
#include "data/braces.h"
#include "data/shard.h"
#include "data/source.h"
#include "format/tar.h"
#include "format/text_file.h"

typedef enum { NAMES_FOLDER, NAMES_MANIFEST, NAMES_SHARD, NAMES_RANGE } path_meaning;

static bool judge_file(const char *path, const uint8_t *start, size_t size, path_meaning *meaning, vit22_error *err)
{
    static const char *const workbooks[] = {"xlsx", "xlsm", "xls", "ods", "numbers", NULL};
    *meaning =
        shard_is_plain(path) || shard_is_compressed(path) || tar_starts(start, size) ? NAMES_SHARD : NAMES_MANIFEST;
    if (*meaning == NAMES_SHARD)
        return true;
    const char *decompressor = size >= 4 && memcmp(start, "PK\3\4", 4) == 0 ? "unzip" : tar_decompressor(start, size);
    if (path_has_extension(path, workbooks))
        return FAIL(err, VIT22_ERROR_DAMAGED, "%s: a workbook cannot be read; save its sheet as CSV", path);
    if (decompressor)
        return FAIL(err, VIT22_ERROR_DAMAGED, "%s: it is compressed; unpack it with %s", path, decompressor);
    bool text = text_encoding_of(start, size) != TEXT_UTF8 || !memchr(start, 0, size) ||
                path_has_extension(path, (const char *[]){"csv", "tsv", NULL});
    return text ||
           FAIL(err, VIT22_ERROR_DAMAGED,
                "%s: expected a folder, a CSV or TSV manifest or a tar shard, found a file of another kind", path);
}

static bool find_meaning(const char *path, path_meaning *meaning, vit22_error *err)
{
    path_facts facts;
    if (!path_examine(path, &facts, err))
        return false;
    *meaning = facts.kind == PATH_FOLDER ? NAMES_FOLDER : NAMES_RANGE;
    if (facts.kind == PATH_FOLDER)
        return true;
    if (facts.kind == PATH_MISSING)
        return braces_present(path) || FAIL(err, VIT22_ERROR_IO, "%s: there is no such folder or file", path);
    file_reader *file = file_open(path, err);
    if (!file)
        return false;
    uint8_t start[TAR_BLOCK];
    size_t size = (size_t)size_min(file_size(file), sizeof start);
    bool ok = file_read_at(file, 0, start, size, err) && judge_file(path, start, size, meaning, err);
    file_close(file);
    return ok;
}

static bool add_named_shard(void *shards, const char *path, vit22_error *err)
{
    path_facts facts;
    return path_examine(path, &facts, err) &&
           (facts.kind != PATH_MISSING || FAIL(err, VIT22_ERROR_IO, "%s: there is no such shard", path)) &&
           text_list_add(shards, path, err);
}

static bool list_named_shards(const char *path, path_meaning meaning, text_list *shards, vit22_error *err)
{
    if (meaning == NAMES_RANGE)
        return braces_expand(path, add_named_shard, shards, err);
    return meaning != NAMES_SHARD || text_list_add(shards, path, err);
}

bool dataset_check_path(const char *path, vit22_error *err)
{
    path_meaning meaning;
    text_list shards = {0};
    bool ok = find_meaning(path, &meaning, err) && list_named_shards(path, meaning, &shards, err);
    text_list_free(&shards);
    return ok;
}

static bool has_samples(const dataset *data)
{
    return data->splits[SPLIT_TRAIN].count || data->splits[SPLIT_VALIDATION].count || data->splits[SPLIT_TEST].count;
}

static bool any_is_plain(const text_list *shards)
{
    for (size_t i = 0; i < shards->count; i++)
        if (shard_is_plain(shards->items[i]))
            return true;
    return false;
}

/* Class folders often lie beside the archive that they came from, and shards beside one folder of previews. */
static bool read_folder(dataset *data, text_list *shards, vit22_error *err)
{
    if (data->kind == MEDIA_IMAGES && !source_read_idx(data, err))
        return false;
    data->layout = has_samples(data) ? LAYOUT_IDX : LAYOUT_FOLDERS;
    if (data->layout == LAYOUT_IDX)
        return true;
    if (!source_read_folders(data, err))
        return false;
    if (data->classes.count >= 2 || (data->classes.count == 1 && data->kind == MEDIA_VIDEOS))
        return true;
    if (!shard_list_folder(data->path, shards, err))
        return false;
    if (shards->count == 0 || (data->classes.count == 1 && !any_is_plain(shards)))
        return true;
    if (data->classes.count == 1 && !source_remark(data, err, "%s: reading its tar shards, and not the folder '%s'",
                                                   data->path, data->classes.items[0]))
        return false;
    source_forget_samples(data);
    return source_read_shards(data, shards, true, err);
}

static bool fail_as_empty(const dataset *data, vit22_error *err)
{
    if (data->left_out > 0)
        return FAIL(err, VIT22_ERROR_DAMAGED, "%s: found no labelled %ss; %s", data->path, dataset_noun(data),
                    data->remarks.items[0]);
    const char *expected = "IDX files, tar shards, or a folder of images for each class; a manifest is given by its "
                           "own path; videos need --frames";
    if (data->layout == LAYOUT_MANIFEST)
        expected = "a row for each below the header";
    else if (data->layout == LAYOUT_SHARDS)
        expected = "members such as 1.jpg and 1.cls";
    else if (data->kind == MEDIA_VIDEOS)
        expected = "a folder of videos for each class";
    return FAIL(err, VIT22_ERROR_DAMAGED, "%s: found no labelled %ss; expected %s", data->path, dataset_noun(data),
                expected);
}

bool source_read(dataset *data, vit22_error *err)
{
    path_meaning meaning;
    text_list shards = {0};
    bool ok = find_meaning(data->path, &meaning, err) && list_named_shards(data->path, meaning, &shards, err);
    if (ok && meaning == NAMES_FOLDER)
        ok = read_folder(data, &shards, err);
    else if (ok)
        ok =
            meaning == NAMES_MANIFEST ? source_read_manifest(data, err) : source_read_shards(data, &shards, false, err);
    text_list_free(&shards);
    return ok && (has_samples(data) || fail_as_empty(data, err)) &&
           (meaning != NAMES_FOLDER || source_note_strays(data, err));
}
