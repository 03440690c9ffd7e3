/* Filling a network for inference with a model's weights, which go straight into the back end's own layout. */
#ifndef VIT22_MODEL_PREPARE_H
#define VIT22_MODEL_PREPARE_H

#include "model/model_file.h"

/* A network as network_new_prepared makes, with the file's weights. Each thread holds a few rows at a time beside it.
 * Of several faults in the file, the same one is reported at any thread count. */
network *prepare_network(backend *be, const model_file *file, precision_kind in, int threads, vit22_error *err);
/* The same with a depth of 0: the stem, the pool and the classifier. */
network *prepare_without_blocks(backend *be, const model_file *file, precision_kind in, int threads, vit22_error *err);

/* For filling the same tensors again and again, with no further allocation. */
typedef struct preparer preparer;

/* What its threads hold, if no matrix has more than `cols` columns. */
int64_t preparer_bytes(int64_t cols, int threads);
/* `places` are `count` neighbours in the table of `net`, which is prepared and must outlive the result. */
preparer *preparer_new(network *net, const param *places, int64_t count, int threads, vit22_error *err);
void preparer_free(preparer *job);
/* Fills each place with the file's tensor at the same index of `stored`, which has its shape. */
bool preparer_fill(preparer *job, const model_file *file, const param *stored, vit22_error *err);

#endif
