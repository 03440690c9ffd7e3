/* The safetensors format: eight bytes of length, a JSON header, then the tensors' bytes. Every error names the file. */
#ifndef VIT22_FORMAT_SAFETENSORS_H
#define VIT22_FORMAT_SAFETENSORS_H

#include "base/text.h"

enum { SAFETENSORS_RANK_LIMIT = 8, SAFETENSORS_TENSOR_LIMIT = 100000, SAFETENSORS_HEADER_LIMIT = 32000000 };

typedef struct {
    const char *name;
    int rank;
    int64_t shape[SAFETENSORS_RANK_LIMIT];
    bool int8; /* its type is I8 */
} safetensors_tensor;

int64_t safetensors_elements(const safetensors_tensor *t);
/* As "[3, 4]". */
short_text safetensors_shape_text(const safetensors_tensor *t);

/* ---- Reading, from any number of threads. What these return lives as long as the reader. ---- */

typedef struct safetensors_reader safetensors_reader;

/* Reads only the header, and checks it against the file's size. */
safetensors_reader *safetensors_open(const char *path, vit22_error *err);
void safetensors_close(safetensors_reader *reader);

const char *safetensors_path(const safetensors_reader *reader);
/* NULL if there is no such key. */
const char *safetensors_metadata(const safetensors_reader *reader, const char *key);
/* Tensors are numbered in the order of their names. */
int64_t safetensors_count(const safetensors_reader *reader);
const safetensors_tensor *safetensors_at(const safetensors_reader *reader, int64_t index);
/* NULL if there is no such tensor. */
const safetensors_tensor *safetensors_find(const safetensors_reader *reader, const char *name);
/* The reader's tensor with the name of `wanted`. It is VIT22_ERROR_DAMAGED if missing or of another shape. */
const safetensors_tensor *safetensors_expect(const safetensors_reader *reader, const safetensors_tensor *wanted,
                                             vit22_error *err);

/* Reads `count` elements, from element `first`, of a tensor that this reader gave out. F32, F16 and BF16 become
 * floats; any other type is VIT22_ERROR_UNSUPPORTED. */
bool safetensors_read(const safetensors_reader *reader, const safetensors_tensor *t, int64_t first, int64_t count,
                      float *values, vit22_error *err);
/* The same for a tensor that is `int8`. */
bool safetensors_read_int8(const safetensors_reader *reader, const safetensors_tensor *t, int64_t first, int64_t count,
                           int8_t *values, vit22_error *err);
/* Reads the whole file. It is VIT22_ERROR_DAMAGED unless it was saved with a checksum that still holds. */
bool safetensors_verify(const safetensors_reader *reader, vit22_error *err);

/* ---- Writing: atomically, in pieces, and with the same bytes for the same input ---- */

typedef enum { SAFETENSORS_F32, SAFETENSORS_BF16, SAFETENSORS_F16 } safetensors_type;

typedef struct {
    const char *key, *value; /* UTF-8 */
} safetensors_note;

/* Needed only until safetensors_save_begin returns. */
typedef struct {
    const safetensors_tensor *tensors;
    int64_t tensor_count;
    const safetensors_note *metadata;
    int64_t metadata_count;
    bool checksum;         /* starts the metadata with "crc32": the CRC-32 of all that follows it in the file */
    safetensors_type type; /* of every tensor that is not `int8` */
} safetensors_contents;

typedef struct safetensors_saver safetensors_saver;

safetensors_saver *safetensors_save_begin(const char *path, const safetensors_contents *contents, vit22_error *err);
/* The tensors' elements, in the order of `contents`, in pieces of any size. They are rounded to the nearest value of
 * the type, ties to even. A finite one that would become infinite is VIT22_ERROR_UNSUPPORTED. */
bool safetensors_save_write(safetensors_saver *saver, const float *values, int64_t count, vit22_error *err);
/* The same for the tensors that are `int8`. Those should come last, so that the others stay aligned. */
bool safetensors_save_write_int8(safetensors_saver *saver, const int8_t *values, int64_t count, vit22_error *err);
/* Either of these ends the save and frees the saver. Abandoning NULL does nothing. */
bool safetensors_save_commit(safetensors_saver *saver, vit22_error *err);
void safetensors_save_abandon(safetensors_saver *saver);

#endif
