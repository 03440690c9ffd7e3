/* IDX files of unsigned bytes, as MNIST-style sets ship, gzipped or not. Every error names the file. */
#ifndef VIT22_FORMAT_IDX_H
#define VIT22_FORMAT_IDX_H

#include <stdint.h>

#include "base/error.h"

enum { IDX_RANK_LIMIT = 4, IDX_ITEM_LIMIT = 1 << 28 /* bytes */ };

typedef struct {
    int rank;                      /* 1 for labels, 3 for images */
    int64_t sizes[IDX_RANK_LIMIT]; /* sizes[0] counts the items; the others are at least 1 */
    int64_t item_bytes;            /* the product of the others */
} idx_shape;

typedef struct idx_file idx_file;

/* Checks that the file holds exactly what its header claims. A plain file stays on disk, whatever its size. A gzipped
 * one is unpacked into memory, and is refused as VIT22_ERROR_MEMORY if that would take more than `memory_limit`. */
idx_file *idx_open(const char *path, int64_t memory_limit, vit22_error *err);
void idx_close(idx_file *file);

idx_shape idx_shape_of(const idx_file *file);
/* Copies `count` items, from item `first`. Any number of threads may read at once. */
bool idx_read(const idx_file *file, int64_t first, int64_t count, uint8_t *bytes, vit22_error *err);

#endif
