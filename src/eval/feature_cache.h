/* Feature vectors on disk, each under a 64-bit hash of what it was computed from. Jobs can share a cache, and trouble
 * with its files is never an error: what cannot be read is missing, and what cannot be written is a warning. */
#ifndef VIT22_EVAL_FEATURE_CACHE_H
#define VIT22_EVAL_FEATURE_CACHE_H

#include "base/error.h"

typedef struct feature_cache feature_cache;

/* `root` is "" for vit22's folder in the user's cache. `encoder` stands for all but the input that decides a vector:
 * see encoder_key.h. The observer, which may be NULL, must outlive the cache. Only an allocation can fail. */
feature_cache *feature_cache_open(const char *root, uint64_t encoder, int64_t width, const vit22_observer *observer,
                                  vit22_error *err);
/* Writes what is still waiting. */
void feature_cache_close(feature_cache *cache);

/* These two know what the cache held when it was opened. The first reads nothing, so the second may yet be false. */
bool feature_cache_has(const feature_cache *cache, uint64_t key);
bool feature_cache_read(feature_cache *cache, uint64_t key, float *vector);

/* Vectors wait until there are many, or until the first has waited for half a minute. */
void feature_cache_add(feature_cache *cache, uint64_t key, const float *vector);

#endif
