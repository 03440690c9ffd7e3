/* A checkpoint of a mesh: a file from each rank, in a folder, and beside that a manifest that is written last. The
 * manifest is a model file with no tensors, whose metadata names the folder. */
#ifndef VIT22_MODEL_SHARD_FILES_H
#define VIT22_MODEL_SHARD_FILES_H

#include "model/model_save.h"

#define SHARDS_KEY "vit22.shards"
#define SHARDS_MARK ".shards-" /* in the folder's name */

/* `stamp` tells this save from any other with different content, and is the same on every rank. */
typedef struct {
    const char *manifest; /* its path */
    uint64_t stamp;
    const model_card *card;
    const network *net;
    const checkpoint_extras *extras;
} shard_save;

/* Each saves atomically. The second must wait until every rank has done the first. */
bool shard_save_own(shard_save save, vit22_error *err);
bool shard_save_manifest(shard_save save, vit22_error *err);
/* Removes the folders of shards in `folder` that no manifest there names. */
bool shards_remove_orphans(const char *folder, vit22_error *err);

/* For a manifest, which must outlive it. Shards are opened as they are needed. */
shard_set *shard_set_open(const safetensors_reader *manifest, const architecture *arch, vit22_error *err);
void shard_set_close(shard_set *set);
/* Elements of a whole parameter, under a prefix. Any number of threads may read at once. */
bool shard_set_read(shard_set *set, const char *prefix, const param *p, int64_t first, int64_t count, float *values,
                    vit22_error *err);
/* Checks the checksum of every `step`th shard, from the `first`. */
bool shard_set_verify(shard_set *set, int first, int step, vit22_error *err);

#endif
