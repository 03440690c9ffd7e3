/* The members of tar shards as samples, which keep only where their bytes lie. */
#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "base/path.h"
#include "data/name_table.h"
#include "data/shard.h"
#include "data/source.h"

typedef struct {
    dataset *data;
    name_table labels;
    int64_t lone_images, replaced;
    const char *shard; /* being read */
    split_kind kind;   /* of that one */
} shards_reader;

/* ---- Splits ---- */

/* A bit for each split that it could be in: by its folder, unless that is the data set's own, or else by its name. */
static unsigned splits_of(const dataset *data, const char *shard, bool in_folder)
{
    const char *name = path_name(shard), *end = name > shard ? name - 1 : shard, *start = end;
    while (start > shard && start[-1] != '/')
        start--;
    char folder[16] = "";
    split_kind kind;
    memcpy(folder, start, end - start < (int64_t)sizeof folder ? (size_t)(end - start) : 0);
    bool own = in_folder && start < shard + strlen(data->path);
    return !own && split_from_name(folder, &kind) ? 1U << kind : splits_in_name(name);
}

/* Shards that were named, and are all alike, are in one piece, as a split's folder is when it is named. */
static bool is_unsplit(const dataset *data, const text_list *shards, bool in_folder)
{
    unsigned first = splits_of(data, shards->items[0], in_folder);
    for (size_t i = 1; i < shards->count; i++)
        if (splits_of(data, shards->items[i], in_folder) != first)
            return false;
    return !in_folder || __builtin_popcount(first) != 1;
}

static bool find_split(const dataset *data, const char *shard, bool in_folder, split_kind *kind, vit22_error *err)
{
    unsigned splits = data->unsplit ? 1U << SPLIT_TRAIN : splits_of(data, shard, in_folder);
    if (__builtin_popcount(splits) != 1)
        return FAIL(err, VIT22_ERROR_DAMAGED,
                    "%s: its name has %s, unlike other shards'; put one of train, val and test in it, or move it to a "
                    "folder of that name",
                    shard, splits ? "two splits" : "no split");
    *kind = (split_kind)__builtin_ctz(splits);
    return true;
}

/* ---- Samples ---- */

static bool take_entry(void *context, const shard_entry *entry, vit22_error *err)
{
    shards_reader *r = context;
    if (!entry->label) {
        r->lone_images += entry->has_image;
        r->replaced += entry->replaced;
        return source_leave_out(r->data, err, "left out %s/%s: %s", r->shard, entry->name, entry->trouble);
    }
    data_sample sample = {.item = entry->offset,
                          .identity = source_identity(entry->name, entry->size),
                          .shard = r->shard,
                          .size = entry->size};
    char *path = path_join(r->shard, entry->name, err);
    bool ok = path && (sample.path = source_keep_path(r->data, path, err)) &&
              name_table_add_normalised(&r->labels, entry->label, &sample.label, err) &&
              source_add_sample(r->data, r->kind, sample, err);
    mem_free(path);
    return ok;
}

static bool remark_on_orphans(const shards_reader *r, vit22_error *err)
{
    int64_t images = r->lone_images, labels = r->data->left_out - images - r->replaced;
    if (r->replaced > 0 &&
        !source_remark(r->data, err,
                       "%s: left out %" PRId64
                       " image%s whose name comes again; keep shards apart, or give each sample its own name",
                       r->data->path, r->replaced, r->replaced == 1 ? "" : "s"))
        return false;
    return images + labels == 0 ||
           source_remark(r->data, err,
                         "%s: left out %" PRId64 " image%s without a label and %" PRId64 " label%s without an image",
                         r->data->path, images, images == 1 ? "" : "s", labels, labels == 1 ? "" : "s");
}

static bool remark_on_captions(dataset *data, vit22_error *err)
{
    int64_t count = 0, classes = (int64_t)data->classes.count;
    for (split_kind kind = 0; kind < SPLIT_COUNT; kind++)
        count += data->splits[kind].count;
    return count < 10 || classes * 10 < count * 9 ||
           source_remark(data, err,
                         "%s: its %" PRId64 " images have %" PRId64
                         " labels; if those are captions, add a .cls for each",
                         data->path, count, classes);
}

bool source_read_shards(dataset *data, const text_list *shards, bool in_folder, vit22_error *err)
{
    if (data->kind == MEDIA_VIDEOS)
        return FAIL(err, VIT22_ERROR_UNSUPPORTED,
                    "%s: videos are not read from tar shards; unpack them, and list them in a manifest", data->path);
    shards_reader r = {data};
    data->layout = LAYOUT_SHARDS;
    data->unsplit = is_unsplit(data, shards, in_folder);
    bool ok = true;
    for (size_t i = 0; ok && i < shards->count; i++)
        ok = (r.shard = source_keep_path(data, shards->items[i], err)) &&
             find_split(data, r.shard, in_folder, &r.kind, err) && shard_read(r.shard, take_entry, &r, err);
    ok = ok && source_number_classes(data, &r.labels.names, err) && remark_on_orphans(&r, err) &&
         remark_on_captions(data, err);
    name_table_free(&r.labels);
    return ok;
}
