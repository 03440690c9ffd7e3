/* Writing a file whose tensors are of one floating type, or I8. */
#include "format/safetensors.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <zlib.h>

#include "base/memory.h"
#include "format/safetensors_half.h"
#include "format/safetensors_header.h"

static const struct {
    const char *name;
    int64_t bytes;
} types[] = {[SAFETENSORS_F32] = {"F32", 4}, [SAFETENSORS_BF16] = {"BF16", 2}, [SAFETENSORS_F16] = {"F16", 2}};

struct safetensors_saver {
    char *path;
    file_saver *file;
    int64_t expected, written; /* elements */
    safetensors_type type;
    bool checksum;
    uLong crc;
};

static json_t *list_of(const int64_t *sizes, int count)
{
    json_t *list = json_array();
    for (int i = 0; i < count; i++)
        if (json_array_append_new(list, json_integer(sizes[i])) != 0) {
            json_decref(list);
            return NULL;
        }
    return list;
}

static bool put_metadata(json_t *header, const safetensors_contents *contents, vit22_error *err)
{
    if (!contents->checksum && contents->metadata_count == 0)
        return true;
    json_t *metadata = json_object();
    bool ok = json_put(header, METADATA_KEY, metadata, err) &&
              (!contents->checksum || json_put(metadata, CHECKSUM_KEY, json_string("00000000"), err));
    for (int64_t i = 0; ok && i < contents->metadata_count; i++) {
        safetensors_note note = contents->metadata[i];
        if (json_object_get(metadata, note.key))
            return FAIL(err, VIT22_ERROR_USAGE, "the metadata key \"%s\" is given twice", note.key);
        ok = json_put(metadata, note.key, json_string(note.value), err);
    }
    return ok;
}

/* Puts it after the `*bytes` that came before, and counts it. */
static bool put_tensor(json_t *header, const safetensors_tensor *t, safetensors_type type, int64_t *bytes,
                       vit22_error *err)
{
    if (json_object_get(header, t->name))
        return FAIL(err, VIT22_ERROR_USAGE, "the tensor \"%s\" is given twice", t->name);
    int64_t first = *bytes;
    *bytes = size_add(first, size_mul(safetensors_elements(t), t->int8 ? 1 : types[type].bytes));
    const int64_t offsets[] = {first, *bytes};
    json_t *entry = json_object();
    return json_put(header, t->name, entry, err) &&
           json_put(entry, "dtype", json_string(t->int8 ? "I8" : types[type].name), err) &&
           json_put(entry, "shape", list_of(t->shape, t->rank), err) &&
           json_put(entry, "data_offsets", list_of(offsets, 2), err);
}

/* Spaces pad it, so that the data is aligned for readers that map the file. */
static bool compose_header(const safetensors_contents *contents, text_buffer *text, int64_t *elements, vit22_error *err)
{
    json_t *header = json_object();
    bool ok = put_metadata(header, contents, err);
    for (int64_t i = 0, bytes = 0; ok && i < contents->tensor_count; i++) {
        ok = put_tensor(header, &contents->tensors[i], contents->type, &bytes, err);
        *elements = size_add(*elements, safetensors_elements(&contents->tensors[i]));
    }
    json_write(text, header, JSON_ONE_LINE);
    json_decref(header);
    buffer_format(text, "%*s", (int)(-text->length % 8), "");
    if (!ok || !buffer_check(text, err))
        return false;
    return (contents->tensor_count <= SAFETENSORS_TENSOR_LIMIT && text->length <= SAFETENSORS_HEADER_LIMIT) ||
           FAIL(err, VIT22_ERROR_UNSUPPORTED, "it would be past the limit of %d tensors or of %d bytes of header",
                SAFETENSORS_TENSOR_LIMIT, SAFETENSORS_HEADER_LIMIT);
}

static bool write_header(safetensors_saver *saver, const safetensors_contents *contents, vit22_error *err)
{
    enum { UNCHECKED = CHECKED_START - HEADER_START };
    text_buffer text = {0};
    bool ok = compose_header(contents, &text, &saver->expected, err) || FAIL_WITHIN(err, "%s", saver->path);
    uint64_t length = text.length;
    ok = ok && (saver->file = file_save_begin(saver->path, err)) &&
         file_save_write(saver->file, &length, sizeof length, err) &&
         file_save_write(saver->file, text.text, text.length, err);
    saver->type = contents->type;
    saver->checksum = contents->checksum;
    if (ok && saver->checksum)
        saver->crc = crc32_z(0, (const Bytef *)text.text + UNCHECKED, text.length - UNCHECKED);
    buffer_free(&text);
    return ok;
}

safetensors_saver *safetensors_save_begin(const char *path, const safetensors_contents *contents, vit22_error *err)
{
    safetensors_saver *saver = mem_alloc(1, sizeof *saver, err);
    if (saver && (saver->path = text_copy(path, err)) && write_header(saver, contents, err))
        return saver;
    safetensors_save_abandon(saver);
    return NULL;
}

static bool write_elements(safetensors_saver *saver, const void *elements, int64_t count, size_t each, vit22_error *err)
{
    size_t size = (size_t)count * each;
    if (!file_save_write(saver->file, elements, size, err))
        return false;
    if (saver->checksum && size > 0)
        saver->crc = crc32_z(saver->crc, elements, size);
    saver->written += count;
    return true;
}

static bool narrow(const safetensors_saver *saver, const float *values, int64_t count, uint16_t *halves,
                   vit22_error *err)
{
    bool bf16 = saver->type == SAFETENSORS_BF16;
    for (int64_t i = 0; i < count; i++) {
        halves[i] = bf16 ? bf16_of_float(values[i]) : f16_of_float(values[i]);
        if ((halves[i] & HALF_MAGNITUDE) == (bf16 ? BF16_INFINITY : F16_INFINITY) && isfinite(values[i]))
            return FAIL(err, VIT22_ERROR_UNSUPPORTED, "%s: not saved, because %g is too large for %s", saver->path,
                        values[i], bf16 ? "bf16; use f32" : "f16, which ends at 65504; use bf16");
    }
    return true;
}

bool safetensors_save_write(safetensors_saver *saver, const float *values, int64_t count, vit22_error *err)
{
    if (saver->type == SAFETENSORS_F32)
        return write_elements(saver, values, count, sizeof *values, err);
    uint16_t halves[1 << 14];
    for (int64_t first = 0, piece; first < count; first += piece) {
        piece = size_min(COUNT_OF(halves), count - first);
        if (!narrow(saver, values + first, piece, halves, err) ||
            !write_elements(saver, halves, piece, sizeof *halves, err))
            return false;
    }
    return true;
}

bool safetensors_save_write_int8(safetensors_saver *saver, const int8_t *values, int64_t count, vit22_error *err)
{
    return write_elements(saver, values, count, sizeof *values, err);
}

static bool finish(safetensors_saver *saver, vit22_error *err)
{
    if (saver->written != saver->expected)
        return FAIL(err, VIT22_ERROR_USAGE, "%s: its tensors hold %" PRId64 " values, but %" PRId64 " were written",
                    saver->path, saver->expected, saver->written);
    char digits[CHECKSUM_DIGITS + 1];
    snprintf(digits, sizeof digits, "%08" PRIx32, (uint32_t)saver->crc);
    if (saver->checksum && !file_save_rewrite(saver->file, CHECKSUM_START, digits, CHECKSUM_DIGITS, err))
        return false;
    file_saver *file = saver->file;
    saver->file = NULL;
    return file_save_commit(file, err);
}

bool safetensors_save_commit(safetensors_saver *saver, vit22_error *err)
{
    bool ok = finish(saver, err);
    safetensors_save_abandon(saver);
    return ok;
}

void safetensors_save_abandon(safetensors_saver *saver)
{
    if (!saver)
        return;
    if (saver->file)
        file_save_abandon(saver->file);
    mem_free(saver->path);
    mem_free(saver);
}
