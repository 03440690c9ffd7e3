/* Comparing the runs that different meshes make. A run is named by its folder within the scratch folder. */
#ifndef VIT22_TESTS_MESH_RUNS_H
#define VIT22_TESTS_MESH_RUNS_H

#include "mesh/job.h"

/* Everything that draws random numbers, and a batch that divides neither the data nor the ranks. */
#define MESH_RUN                                                                                                       \
    SMALL_RUN, "--depth=2", "--heads=4", "--batch=13", "--micro-batch=2", "--lr=0.003", "--augment=strong",            \
        "--drop-path=0.2", "--warmup=5", "--log-every=1"
#define TRAIN_TO(run, ...) "train", photos(), "-o", scratch_path("%s", run), __VA_ARGS__

/* Both logs have `steps` lines, which agree on all but speed: within 1e-4, or that share of a figure above 1. So do the
 * final models' logits. */
void assert_follows(const char *run, const char *other, size_t steps);
/* The same, to the bit. */
void assert_same_run(const char *run, const char *other, size_t steps);

#endif
