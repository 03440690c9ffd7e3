/* Linear layers on the model axis. Each rank has its own images' tokens, and a part of the weight. A layer that is
 * split by its outputs gives this rank's outputs for every rank's tokens, and one that is split by its inputs takes
 * those and gives whole rows for this rank's tokens again. Slices of tokens travel round a ring while others are
 * multiplied. */
#ifndef VIT22_MODEL_RING_H
#define VIT22_MODEL_RING_H

#include "backend/backend.h"
#include "comm/comm.h"
#include "model/arch.h"

/* What ring_new would allocate, for so many images on each rank. */
int64_t ring_bytes(const architecture *arch, int ranks, int64_t images);
/* The back end and the group must outlive it. */
ring *ring_new(backend *be, const comm *group, const architecture *arch, int64_t images, vit22_error *err);
void ring_free(ring *r);

/* As op_linear and op_linear_backward, for a layer that may be split. */
void linear_forward(backend *be, const linear_layer *layer, tensor x, tensor y, epilogue then);
void linear_backward(backend *be, const linear_layer *layer, tensor x, tensor dy, tensor dx, tensor slope);

/* Replaces a tensor with no gaps by its sum over the ranks, with the same bits on all. */
void ring_sum(ring *r, tensor t);

#endif
