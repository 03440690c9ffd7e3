/* A model loaded for inference. It never changes, so threads can share it, each with its own back end and pass. */
#ifndef VIT22_MODEL_MODEL_H
#define VIT22_MODEL_MODEL_H

#include "model/model_file.h"

typedef struct model model;
struct model {
    model_card card;
    network *net;   /* prepared */
    model *encoder; /* of a video model's frames; else NULL */
    /* If it is streamed, `net` has no blocks, and stream.h reads them from `source`, which borrows everything. Of a
     * video model, only the encoder can be. */
    bool streamed;
    model_file source;
};

/* The most that a loaded model holds: its weights, once. */
int64_t model_bytes(const architecture *arch, precision_kind in);

/* How a model is held, or would be. */
typedef struct {
    const model_card *card;
    precision_kind precision;
    bool streamed; /* the blocks of the network that sees pixels */
} model_form;

model_form model_form_of(const model *m);
/* What stays in memory, with a video model's encoder. */
int64_t model_held_bytes(model_form form);

/* A zeroed one is for fp32, on one thread, within the machine's memory. */
typedef struct {
    precision_kind precision;
    int threads;
    int64_t max_memory;
    bool streamed;
} load_options;

/* The file may be closed afterwards, unless the model is streamed. A model past the memory limit is refused unread. */
model *model_load(const model_file *file, load_options options, vit22_error *err);
void model_free(model *m);

/* For timing: the network that a new model of seed 0 would load as. */
network *model_random_network(backend *be, const architecture *arch, precision_kind in, vit22_error *err);

/* A back end on which to run passes over `m->net`. The caller closes it. */
backend *model_open_backend(const model *m, int threads, vit22_error *err);

#endif
