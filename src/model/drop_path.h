/* Stochastic depth: in training, an image may skip a residual branch, which is scaled up for those that take it. */
#ifndef VIT22_MODEL_DROP_PATH_H
#define VIT22_MODEL_DROP_PATH_H

#include "model/arch.h"

typedef struct {
    double rate; /* the last block's, below 1. It rises linearly from 0 at the first */
    uint64_t seed;
    int64_t step;
    int64_t first; /* the first image's position in the step's whole batch */
} drop_path_draw;

/* One for each parallel block, and two for each sequential one. */
int64_t drop_path_branches(const architecture *arch);
/* Fills scales [branches, images] for pass_forward. */
void drop_path_scales(const architecture *arch, drop_path_draw draw, int64_t images, float *scales);

#endif
