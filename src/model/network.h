/* An architecture with weights. Passes only read it, but for the gradients that a backward pass adds to. */
#ifndef VIT22_MODEL_NETWORK_H
#define VIT22_MODEL_NETWORK_H

#include "backend/backend.h"
#include "model/layers.h"
#include "model/params.h"

/* Diagnosis is inference whose passes gather attention statistics, as those for training always do. */
typedef enum { FOR_INFERENCE, FOR_TRAINING, FOR_DIAGNOSIS } purpose;

typedef struct {
    architecture arch;
    param_table params;
    backend *be;    /* borrowed; it owns the two buffers */
    float *weights; /* a flat buffer */

    /* From network_new_prepared. A matrix's place in `weights` then holds it as the back end laid it out, and its
     * layer's `weight` has a shape but no data. */
    bool prepared;
    precision_kind precision;

    /* For training. Frozen layers come first and have no gradients, so the rest have a table of their own. */
    int64_t frozen;         /* the stem, and then blocks */
    param_table trained;    /* with places in the next two, and in an optimiser's buffers */
    float *trained_weights; /* the tail of `weights` */
    float *grads;           /* the caller zeroes it between steps */

    /* On a mesh, the buffers above have what this rank holds. */
    mesh_place place;
    ring *ring;                      /* borrowed; NULL without a model axis */
    float *slots[2], *grad_slots[2]; /* with a data axis: for the even layers and the odd ones, in turn */

    stem_weights stem;
    block_weights *blocks;
    pool_weights pool;
    linear_layer classifier;
} network;

/* The weights start at zero. `be` must outlive the network. */
network *network_new(backend *be, const architecture *arch, purpose use, vit22_error *err);
/* One for training, but for its first `frozen` layers. */
network *network_new_frozen(backend *be, const architecture *arch, int64_t frozen, vit22_error *err);
/* One rank's share of that. */
network *network_new_sharded(backend *be, const architecture *arch, int64_t frozen, mesh_place place, ring *r,
                             vit22_error *err);
/* One for inference that holds each matrix only as the back end lays it out: see prepare.h. Passes must run on back
 * ends of the same name. */
network *network_new_prepared(backend *be, const architecture *arch, precision_kind in, vit22_error *err);
void network_free(network *net);

/* Each value depends on the seed, its tensor's name and its index alone. `head_bias` is from loss_initial_bias. */
bool network_initialise(network *net, uint64_t seed, float head_bias, vit22_error *err);
/* The same for the classifier alone. */
bool network_initialise_classifier(network *net, float head_bias, vit22_error *err);
/* Elements [first, first + count) of what network_initialise gives a tensor, on the host. */
void param_draw(const param *p, uint64_t seed, float head_bias, int64_t first, int64_t count, int threads,
                float *values);

#endif
