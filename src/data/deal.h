/* Dealing samples to splits, each class in the wanted shares, without parting those that belong together. */
#ifndef VIT22_DATA_DEAL_H
#define VIT22_DATA_DEAL_H

#include "data/dataset.h"

typedef struct {
    int64_t label;
    int64_t bundle;    /* samples with the same one go to the same split */
    uint64_t identity; /* with the seed, it decides the bundle's turn */
    split_kind split;  /* the result */
} dealt_sample;

typedef struct {
    int64_t classes;
    double validation, test; /* shares; training gets the rest */
    uint64_t seed;
} deal_options;

/* Every class gets a training sample. Without bundles, its parts that are held out are within one sample of their
 * shares. A split that is wanted but would be empty is VIT22_ERROR_USAGE. */
bool deal(dealt_sample *samples, int64_t count, deal_options options, vit22_error *err);

#endif
