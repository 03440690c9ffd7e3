/* The tensors of a downloaded checkpoint, whether in one safetensors file or in several under an index. */
#ifndef VIT22_IMPORT_SHARDS_H
#define VIT22_IMPORT_SHARDS_H

#include "format/safetensors.h"

typedef struct {
    const safetensors_tensor *tensor;
    const safetensors_reader *reader; /* that holds it */
    bool used;
} shard_tensor;

typedef struct {
    char *path; /* of the one file, or of the index */
    safetensors_reader **readers;
    size_t reader_count;
    shard_tensor *tensors; /* in the order of their names */
    size_t count;
} shards;

/* Opens the folder's model.safetensors, else the shards of its model.safetensors.index.json. `file` is NULL, or the
 * name of a file to use in their place; that of the index or of a shard stands for all shards. */
shards *shards_open(const char *folder, const char *file, vit22_error *err);
void shards_close(shards *s);
/* Adds the names of the files that an index lists, once each. The caller frees them, after a failure too. */
bool shards_read_index(const char *path, text_list *names, vit22_error *err);

/* The tensor whose name is `prefix` and then `name`. NULL if there is none. */
shard_tensor *shards_find(const shards *s, const char *prefix, const char *name);
/* The same, but a missing one is VIT22_ERROR_DAMAGED. */
shard_tensor *shards_need(const shards *s, const char *prefix, const char *name, vit22_error *err);
/* Whether any name starts so. */
bool shards_starts(const shards *s, const char *start);
/* A tensor's length along an axis, which counts from the end if negative. 0 if there is no such tensor or axis. */
int64_t shards_length(const shards *s, const char *prefix, const char *name, int axis);

#endif
