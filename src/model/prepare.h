/* Filling a network for inference with a model's weights, which go straight into the back end's own layout. */
#ifndef VIT22_MODEL_PREPARE_H
#define VIT22_MODEL_PREPARE_H

#include "model/model_file.h"

/* A network as network_new_prepared makes, with the file's weights. Each thread holds a few rows at a time beside it.
 * Of several faults in the file, the same one is reported at any thread count. */
network *prepare_network(backend *be, const model_file *file, precision_kind in, int threads, vit22_error *err);

#endif
