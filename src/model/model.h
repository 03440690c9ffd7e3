/* A model loaded for inference. It never changes, so threads can share it, each with its own back end and pass. */
#ifndef VIT22_MODEL_MODEL_H
#define VIT22_MODEL_MODEL_H

#include "model/model_file.h"

typedef struct {
    model_card card;
    network *net; /* prepared */
} model;

/* What a loaded model holds: its weights, and their prepared copy. */
int64_t model_bytes(const architecture *arch);

/* The file may be closed afterwards. A model past `max_memory` (0: the machine's) is refused unread. */
model *model_load(const model_file *file, int64_t max_memory, vit22_error *err);
void model_free(model *m);

/* A back end on which to run passes over `m->net`. The caller closes it. */
backend *model_open_backend(const model *m, int threads, vit22_error *err);

#endif
