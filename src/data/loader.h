/* Batches of model inputs, decoded in parallel as they are needed. What a position of a step's batch holds depends on
 * the seed, the step and the position alone: not on threads, slices or earlier calls. */
#ifndef VIT22_DATA_LOADER_H
#define VIT22_DATA_LOADER_H

#include "data/augment.h"
#include "data/dataset.h"

/* The wanted distribution is 1 - mix on `label`, plus `mix` on `other_label`. Unmixed, mix is 0 and the two agree. */
typedef struct {
    int64_t label, other_label;
    float mix;
} data_target;

typedef struct {
    preprocess recipe;
    int threads;
    /* For loader_fill only: */
    int64_t batch; /* the global batch */
    uint64_t seed;
    augment_level augment;
} loader_options;

typedef struct loader loader;

/* The inputs that its threads keep for decoding ahead and for mixing. */
int64_t loader_bytes(const loader_options *options);

/* The data set must outlive it, unchanged. An absent split is VIT22_ERROR_USAGE. It serves one caller at a time. */
loader *loader_open(const dataset *data, split_kind kind, const loader_options *options, vit22_error *err);
void loader_close(loader *ld);

/* Steps count from 0. Each epoch shuffles anew and holds every sample once, so its last batch may be smaller. */
int64_t loader_steps_per_epoch(const loader *ld);
int64_t loader_batch_size(const loader *ld, int64_t step);

/* Fills positions [first, first + count) of a step's batch: inputs [count, size, size, channels], targets [count].
 * The input of a clip is one of its views, [frames, width]. */
bool loader_fill(loader *ld, int64_t step, int64_t first, int64_t count, float *inputs, data_target *targets,
                 vit22_error *err);
/* For evaluation: the split's samples [first, first + count), in order and unaugmented. */
bool loader_fill_in_order(loader *ld, int64_t first, int64_t count, float *inputs, data_target *targets,
                          vit22_error *err);

#endif
