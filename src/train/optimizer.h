/* Turning a network's gradients into new weights, a parameter at a time. */
#ifndef VIT22_TRAIN_OPTIMIZER_H
#define VIT22_TRAIN_OPTIMIZER_H

#include "model/network.h"
#include "train/recipe.h"

enum { OPTIMIZER_BUFFER_LIMIT = 2 };

/* Starts as {0}. */
typedef struct {
    int buffer_count;
    float *buffers[OPTIMIZER_BUFFER_LIMIT]; /* laid out as the network's gradients */
    int64_t updates;                        /* so far; a skipped step is not one */
    float *scratch;                         /* Muon's, in the back end too */
} optimizer;

/* What optimizer_open would allocate. */
int64_t optimizer_bytes(const architecture *arch, int64_t gradient_bytes, optimizer_kind kind);
/* What a checkpoint puts before a parameter's name: "optimizer.m.". */
const char *optimizer_buffer_prefix(optimizer_kind kind, int buffer);

/* Close it even if this fails. */
bool optimizer_open(optimizer *opt, optimizer_kind kind, const network *net, vit22_error *err);
void optimizer_close(optimizer *opt, backend *be);

/* `schedule` multiplies the peak rate, and `grad_norm` decides the clipping. Returns NULL, or else a parameter that the
 * update has made non-finite; the network is then of no more use. */
const param *optimizer_update(optimizer *opt, const recipe *r, network *net, double schedule, double grad_norm);

#endif
