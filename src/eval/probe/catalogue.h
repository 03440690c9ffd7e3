/* A data set's images as a probe sees them: known by content, and decoded or embedded only if they are needed. */
#ifndef VIT22_EVAL_PROBE_CATALOGUE_H
#define VIT22_EVAL_PROBE_CATALOGUE_H

#include "eval/feature_cache.h"
#include "eval/predictor.h"
#include "eval/probe/roles.h"

/* The samples of every split, one split after another. */
typedef struct {
    const dataset *data;
    check_options options;
    int64_t count;
    probe_image *images;
    bool *checked;
    int64_t skipped; /* damaged files, which are `unusable` */
} catalogue;

/* Reads every file, to hash it. The caller frees the catalogue, after a failure too. */
bool catalogue_open(const dataset *data, check_options options, catalogue *c, vit22_error *err);
void catalogue_free(catalogue *c);
const data_sample *catalogue_sample(const catalogue *c, int64_t index);

/* Decodes the images that have a role, unless they were checked before or are in the cache. Damaged ones are treated as
 * in dataset_check, and their roles must then be assigned again. */
bool catalogue_check(catalogue *c, const probe_roles *roles, const feature_cache *cache, vit22_error *err);

/* Fills features [roles->rows, width] from the cache, and computes and adds those that it lacks. */
bool catalogue_embed(const catalogue *c, const probe_roles *roles, feature_cache *cache, predictor *runs,
                     const examples *into, vit22_error *err);
/* The same for clips that have been through dataset_check: each row is the mean of its frames' vectors. */
bool catalogue_average_clips(const catalogue *c, const probe_roles *roles, const examples *into, vit22_error *err);

#endif
