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
/* The same for all layers, with each matrix taking the room of its prepared form. With no `be`, that is the most that
 * any back end asks for. */
layout_size layout_list_prepared(backend *be, const architecture *arch, precision_kind in, param *items);
/* Points the network's layers at its buffers. */
void layout_bind(network *net);

#endif
