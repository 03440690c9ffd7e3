/* A model as one safetensors file. A checkpoint is the same with more flat buffers, more metadata and a checksum.
 * Tensors move a bounded piece at a time, and every error names the file. An open model_file may also stand for
 * weights that are kept in some other form, such as another project's checkpoint. */
#ifndef VIT22_MODEL_MODEL_FILE_H
#define VIT22_MODEL_MODEL_FILE_H

#include "format/safetensors.h"
#include "model/card.h"
#include "model/network.h"

#define MODEL_CARD_KEY "vit22" /* in the metadata */

/* A flat buffer that is stored a tensor at a time, each under `prefix` and its parameter's name. */
typedef struct {
    const char *prefix;        /* starts with "optimizer.", as "optimizer.m." does */
    float *buffer;             /* in the network's back end */
    const param_table *params; /* those that it holds, with their places in it; NULL for all of the network's */
} stored_buffer;

typedef struct {
    char text[2 * PARAM_NAME_SIZE];
} stored_name;

/* A parameter as it is stored under a prefix. The result points into `name`. */
safetensors_tensor model_file_describe(const param *p, const char *prefix, stored_name *name);
bool all_finite(const float *values, int64_t count);

/* Where an open model's values come from. `read` is as model_file_read; `close` may be NULL. */
typedef struct {
    bool (*read)(const void *state, const param *p, int64_t first, int64_t count, float *values, vit22_error *err);
    void (*close)(void *state);
    void *state;
} weight_source;

typedef struct shard_set shard_set;

/* It owns every member, and model_file_close takes one that is only partly filled in. */
typedef struct {
    model_card card;
    char *path; /* of the file or folder that holds the weights */
    weight_source source;
    /* For a checkpoint's metadata, buffers and checksum. NULL unless the weights are a vit22 file's, as stored. */
    safetensors_reader *tensors;
    /* Borrowed from the source, if that is a vit22 file with a block's matrix in int8. Otherwise NULL. */
    const safetensors_reader *integers;
    shard_set *shards; /* if `tensors` is only a manifest: see shard_files.h */
} model_file;

/* Reads no weights, but checks that the file has the card's tensors, in their shapes, and no others of a model's. */
model_file *model_file_open(const char *path, vit22_error *err);
void model_file_close(model_file *file);
/* Reads a checkpoint through, and checks its checksums. Each of so many ranks does its share. */
bool model_file_verify(const model_file *file, int rank, int ranks, vit22_error *err);
/* The network that sees pixels, as a model with no classes. It borrows everything, and is not closed. */
model_file model_file_encoder(const model_file *file);

static inline precision_kind model_file_precision(const model_file *file)
{
    return file->integers ? PRECISION_INT8 : PRECISION_FP32;
}

/* Reads `count` elements, from element `first`, of a parameter of the card's architecture; integers are multiplied by
 * their scales. It refuses a value that is not finite. Any number of threads may read at once. */
bool model_file_read(const model_file *file, const param *p, int64_t first, int64_t count, float *values,
                     vit22_error *err);

/* Each of these refuses a value that is not finite, and needs a network whose tensors have the file's shapes. The
 * network may add QK norm: its gains then start at one, and all else that belongs to it at zero. */
bool model_file_read_weights(const model_file *file, network *net, vit22_error *err);
/* All weights but the classifier's, which stay as they are and may be for any number of classes. */
bool model_file_read_encoder(const model_file *file, network *net, vit22_error *err);
/* All weights but the matrices. */
bool model_file_read_vectors(const model_file *file, network *net, vit22_error *err);
/* Needs `tensors`. */
bool model_file_read_buffer(const model_file *file, const network *net, stored_buffer into, vit22_error *err);

#endif
