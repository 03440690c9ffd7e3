/* Tar files in the WebDataset layout, where the members of a sample share their name up to its first dot. */
#ifndef VIT22_DATA_SHARD_H
#define VIT22_DATA_SHARD_H

#include "base/text.h"

/* By name: ".tar"; and ".tar.gz", ".tgz" and their like. */
bool shard_is_plain(const char *path);
bool shard_is_compressed(const char *path);

/* Appends the shards in a folder and in its folders that are named as splits, in natural order. A compressed one is
 * passed over only if the plain one lies beside it. */
bool shard_list_folder(const char *folder, text_list *shards, vit22_error *err);

/* A sample, or an orphan. */
typedef struct {
    const char *name; /* of the image or, if there is none, of a label's member */
    bool has_image;
    int64_t offset, size; /* of the image */
    const char *label;    /* NULL for an orphan */
    const char *trouble;  /* of an orphan, such as "it has no image" */
    bool replaced;        /* it is an image that a later one hides */
} shard_entry;

typedef bool entry_taker(void *context, const shard_entry *entry, vit22_error *err);

/* Offers each in the order of its first member, reading headers and labels but no image. It stops when `take` fails.
 * A shard that is cut off, broken, compressed or ambiguous is VIT22_ERROR_DAMAGED. Every error names the path. */
bool shard_read(const char *path, entry_taker *take, void *context, vit22_error *err);

#endif
