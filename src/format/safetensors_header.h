/* The header of a safetensors file, for the reader and the writer. */
#ifndef VIT22_FORMAT_SAFETENSORS_HEADER_H
#define VIT22_FORMAT_SAFETENSORS_HEADER_H

#include "base/file.h"
#include "format/json.h"
#include "format/safetensors.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers move to and from the file as they lie in memory");

#define METADATA_KEY "__metadata__"
#define CHECKSUM_KEY "crc32"
/* A header with a checksum starts with this, and then the hexadecimal digits. */
#define CHECKSUM_PREFIX "{\"" METADATA_KEY "\": {\"" CHECKSUM_KEY "\": \""

enum {
    HEADER_START = 8,
    CHECKSUM_START = HEADER_START + sizeof CHECKSUM_PREFIX - 1,
    CHECKSUM_DIGITS = 8,
    CHECKED_START = CHECKSUM_START + CHECKSUM_DIGITS
};

typedef struct {
    safetensors_tensor tensor; /* first, so that a pointer to it is one to the whole */
    const char *type;
    int64_t begin, end; /* bytes from `data_start` */
} stored_tensor;

typedef struct {
    json_t *json;           /* owns the strings */
    stored_tensor *tensors; /* by name */
    int64_t count;
    int64_t data_start;
} safetensors_header;

/* Starts from {0}, and must be freed after a failure too. */
bool safetensors_header_read(const char *path, const file_reader *file, safetensors_header *header, vit22_error *err);
void safetensors_header_free(safetensors_header *header);

#endif
