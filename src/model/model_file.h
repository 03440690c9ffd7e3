/* A model as one safetensors file. A checkpoint is the same with more flat buffers, more metadata and a checksum.
 * Tensors move a bounded piece at a time, and every error names the file. */
#ifndef VIT22_MODEL_MODEL_FILE_H
#define VIT22_MODEL_MODEL_FILE_H

#include "format/safetensors.h"
#include "model/card.h"
#include "model/network.h"

/* A flat buffer that is stored a tensor at a time, each under `prefix` and its parameter's name. */
typedef struct {
    const char *prefix; /* starts with "optimizer.", as "optimizer.m." does */
    float *buffer;      /* in the network's back end */
} stored_buffer;

typedef struct {
    const stored_buffer *buffers;
    int64_t buffer_count;
    const safetensors_note *metadata; /* keys other than "vit22" */
    int64_t metadata_count;
} checkpoint_extras;

/* Saves atomically, over anything at `path`. `extras` is NULL for a plain model. A value that is not finite is never
 * saved: that is VIT22_ERROR_DIVERGED. */
bool model_file_save(const char *path, const model_card *card, const network *net, const checkpoint_extras *extras,
                     vit22_error *err);

typedef struct {
    model_card card;
    safetensors_reader *tensors; /* for its path, a checkpoint's metadata and safetensors_verify */
} model_file;

/* Reads no weights, but checks that the file has the card's tensors, in their shapes, and no others of a model's. */
model_file *model_file_open(const char *path, vit22_error *err);
void model_file_close(model_file *file);

/* Each of these refuses a value that is not finite, and needs a network whose tensors have the file's shapes. The
 * network may add QK norm: its gains then start at one, and all else that belongs to it at zero. */
bool model_file_read_weights(const model_file *file, network *net, vit22_error *err);
/* All weights but the classifier's, which stay as they are and may be for any number of classes. */
bool model_file_read_encoder(const model_file *file, network *net, vit22_error *err);
bool model_file_read_buffer(const model_file *file, const network *net, stored_buffer into, vit22_error *err);

#endif
