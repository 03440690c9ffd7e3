/* Finding tensors and reading their values. */
#include "format/safetensors.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/memory.h"
#include "format/safetensors_half.h"
#include "format/safetensors_header.h"

struct safetensors_reader {
    char *path;
    file_reader *file;
    safetensors_header header;
};

safetensors_reader *safetensors_open(const char *path, vit22_error *err)
{
    safetensors_reader *reader = mem_alloc(1, sizeof *reader, err);
    if (reader && (reader->path = text_copy(path, err)) && (reader->file = file_open(path, err)) &&
        safetensors_header_read(path, reader->file, &reader->header, err))
        return reader;
    safetensors_close(reader);
    return NULL;
}

void safetensors_close(safetensors_reader *reader)
{
    if (!reader)
        return;
    safetensors_header_free(&reader->header);
    file_close(reader->file);
    mem_free(reader->path);
    mem_free(reader);
}

const char *safetensors_path(const safetensors_reader *reader)
{
    return reader->path;
}

const char *safetensors_metadata(const safetensors_reader *reader, const char *key)
{
    return json_string_value(json_object_get(json_object_get(reader->header.json, METADATA_KEY), key));
}

int64_t safetensors_count(const safetensors_reader *reader)
{
    return reader->header.count;
}

const safetensors_tensor *safetensors_at(const safetensors_reader *reader, int64_t index)
{
    return &reader->header.tensors[index].tensor;
}

static int compare_name(const void *name, const void *t)
{
    return strcmp(name, ((const safetensors_tensor *)t)->name);
}

const safetensors_tensor *safetensors_find(const safetensors_reader *reader, const char *name)
{
    return bsearch(name, reader->header.tensors, (size_t)reader->header.count, sizeof(stored_tensor), compare_name);
}

const safetensors_tensor *safetensors_expect(const safetensors_reader *reader, const safetensors_tensor *wanted,
                                             vit22_error *err)
{
    const safetensors_tensor *t = safetensors_find(reader, wanted->name);
    if (t && t->rank == wanted->rank && memcmp(t->shape, wanted->shape, (size_t)t->rank * sizeof *t->shape) == 0)
        return t;
    if (t)
        error_set(err, VIT22_ERROR_DAMAGED, "%s: tensor \"%s\" should have the shape %s, but has %s", reader->path,
                  t->name, safetensors_shape_text(wanted).text, safetensors_shape_text(t).text);
    else
        error_set(err, VIT22_ERROR_DAMAGED, "%s: tensor \"%s\" is missing; use a file that holds the whole model",
                  reader->path, wanted->name);
    return NULL;
}

/* The halves land in the second half of `values`, and are widened from the front, which never overtakes them. */
static bool read_halves(const file_reader *file, int64_t offset, size_t count, bool bf16, float *values,
                        vit22_error *err)
{
    uint8_t *halves = (uint8_t *)values + 2 * count;
    if (!file_read_at(file, offset, halves, 2 * count, err))
        return false;
    for (size_t i = 0; i < count; i++) {
        uint32_t half = (uint32_t)(halves[2 * i] | halves[2 * i + 1] << 8);
        values[i] = bf16 ? float_of_bf16(half) : float_of_f16(half);
    }
    return true;
}

static bool check_range(const safetensors_reader *reader, const safetensors_tensor *t, int64_t first, int64_t count,
                        vit22_error *err)
{
    return (first >= 0 && count >= 0 && size_add(first, count) <= safetensors_elements(t)) ||
           FAIL(err, VIT22_ERROR_USAGE, "%s: asked for elements outside tensor \"%s\"", reader->path, t->name);
}

bool safetensors_read(const safetensors_reader *reader, const safetensors_tensor *t, int64_t first, int64_t count,
                      float *values, vit22_error *err)
{
    const stored_tensor *stored = (const stored_tensor *)t;
    int64_t start = reader->header.data_start + stored->begin;
    if (!check_range(reader, t, first, count, err))
        return false;
    if (strcmp(stored->type, "F32") == 0)
        return file_read_at(reader->file, start + 4 * first, values, 4 * (size_t)count, err);
    bool bf16 = strcmp(stored->type, "BF16") == 0;
    if (bf16 || strcmp(stored->type, "F16") == 0)
        return read_halves(reader->file, start + 2 * first, (size_t)count, bf16, values, err);
    return FAIL(err, VIT22_ERROR_UNSUPPORTED, "%s: tensor \"%s\" is of type %s; save it as F32, F16 or BF16",
                reader->path, t->name, stored->type);
}

bool safetensors_read_int8(const safetensors_reader *reader, const safetensors_tensor *t, int64_t first, int64_t count,
                           int8_t *values, vit22_error *err)
{
    int64_t start = reader->header.data_start + ((const stored_tensor *)t)->begin;
    return check_range(reader, t, first, count, err) &&
           file_read_at(reader->file, start + first, values, (size_t)count, err);
}

static bool compute_checksum(const file_reader *file, uLong *crc, vit22_error *err)
{
    enum { PIECE = 1 << 18 };
    uint8_t *piece = mem_alloc(PIECE, 1, err);
    bool ok = piece != NULL;
    for (int64_t at = CHECKED_START; ok && at < file_size(file); at += PIECE) {
        size_t size = (size_t)size_min(PIECE, file_size(file) - at);
        ok = file_read_at(file, at, piece, size, err);
        *crc = crc32_z(*crc, piece, size);
    }
    mem_free(piece);
    return ok;
}

bool safetensors_verify(const safetensors_reader *reader, vit22_error *err)
{
    const char *saved = safetensors_metadata(reader, CHECKSUM_KEY);
    if (!saved)
        return FAIL(err, VIT22_ERROR_DAMAGED, "%s: expected a checksum in its metadata, but found none", reader->path);
    uLong crc = 0;
    if (!compute_checksum(reader->file, &crc, err))
        return false;
    char found[CHECKSUM_DIGITS + 1];
    snprintf(found, sizeof found, "%08" PRIx32, (uint32_t)crc);
    return strcmp(saved, found) == 0 ||
           FAIL(err, VIT22_ERROR_DAMAGED, "%s: changed since it was saved: its checksum should be %s, but is %s",
                reader->path, saved, found);
}
