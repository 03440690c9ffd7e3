/* The one walk over an architecture's parameters. It counts them, lists them, or binds a network's layers to them. */
#ifndef VIT22_MODEL_LAYOUT_H
#define VIT22_MODEL_LAYOUT_H

#include "model/network.h"

typedef struct {
    int64_t tensors, elements;
    int64_t floats; /* the elements and the gaps that align them */
    /* The most that any one layer has: floats of its parts, floats that a rank holds of them, and tensors. */
    int64_t largest_layer, largest_held_layer, most_in_layer;
} layout_size;

/* Of the layers from `first_layer` on. `items` is NULL, or has room for all of the tensors. */
layout_size layout_list(const architecture *arch, int64_t first_layer, param *items);
/* The same for one rank of a mesh, which holds `floats` of its parts' `elements`. */
layout_size layout_list_part(const architecture *arch, mesh_place place, int64_t first_layer, param *items);
/* The same for all layers, with each matrix taking the room of its prepared form. With no `be`, that is the most that
 * any back end asks for. */
layout_size layout_list_prepared(backend *be, const architecture *arch, precision_kind in, param *items);
/* Points the network's layers at its buffers. */
void layout_bind(network *net);

#endif
