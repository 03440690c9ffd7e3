/* Running a model whose blocks stay in its file: a pass reads each in turn into the same memory. One thread uses a
 * stream, and any number of streams can share a model. */
#ifndef VIT22_MODEL_STREAM_H
#define VIT22_MODEL_STREAM_H

#include "model/model.h"
#include "model/pass.h"

typedef struct block_stream block_stream;

/* What stream_new allocates: mostly one block's weights. */
int64_t stream_bytes(const architecture *arch, precision_kind in, int threads);

/* For a streamed image model, and a back end from model_open_backend. A pass cannot stop halfway, so a failed read sets
 * `failure`, and no result means anything once that is set. All three must outlive the stream. */
block_stream *stream_new(const model *m, backend *be, vit22_error *failure, vit22_error *err);
void stream_free(block_stream *s);

/* As pass_new, for passes whose forward reads the blocks. The last block stays for the read-outs. */
pass *stream_new_pass(block_stream *s, purpose use, int64_t capacity, vit22_error *err);

#endif
