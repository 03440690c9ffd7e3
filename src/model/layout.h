/* The one walk over an architecture's parameters. It counts them, lists them, or binds a network's layers to them. */
#ifndef VIT22_MODEL_LAYOUT_H
#define VIT22_MODEL_LAYOUT_H

#include "model/network.h"

typedef struct {
    int64_t tensors, elements;
    int64_t floats; /* the elements and the gaps that align them */
} layout_size;

/* Of the layers from `first_layer` on. `items` is NULL, or has room for all of the tensors. */
layout_size layout_list(const architecture *arch, int64_t first_layer, param *items);
/* Points the network's layers at its buffers, and fills `net->prepared` if there is one. */
void layout_bind(network *net);
/* The room that this parameter takes in `net->prepared`. */
int64_t layout_prepared_floats(backend *be, const param *p);

#endif
