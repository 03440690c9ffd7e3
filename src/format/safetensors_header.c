/* Reading a header, and trusting none of it. */
#include "format/safetensors_header.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

#define DAMAGED(err, ...) FAIL(err, VIT22_ERROR_DAMAGED, __VA_ARGS__)
#define FETCH_AGAIN "download or copy it again"
#define PICKLE "pickle, which is never loaded because it can run code; use the model's .safetensors file"

int64_t safetensors_elements(const safetensors_tensor *t)
{
    int64_t count = 1;
    for (int i = 0; i < t->rank; i++)
        count = size_mul(count, t->shape[i]);
    return count;
}

short_text safetensors_shape_text(const safetensors_tensor *t)
{
    short_text shape = {"["};
    size_t length = 1, room = sizeof shape.text - sizeof "...]";
    for (int i = 0; i < t->rank && length < room; i++)
        length += (size_t)snprintf(shape.text + length, room - length, "%s%" PRId64, i ? ", " : "", t->shape[i]);
    snprintf(shape.text + strlen(shape.text), sizeof "...]", "%s]", length < room ? "" : "...");
    return shape;
}

/* What people have in place of a model, by its first bytes. NULL if it is none of those. */
static const char *look_alike(const char *start)
{
    static const struct {
        const char *start, *what;
    } kinds[] = {
        {"version https://git-lfs", "a Git LFS pointer; run \"git lfs pull\" to fetch the file itself"},
        {"PK\3\4", "a zip archive, such as PyTorch's " PICKLE},
        {"\x80\2", "a " PICKLE},
        {"\x80\3", "a " PICKLE},
        {"\x80\4", "a " PICKLE},
        {"\x80\5", "a " PICKLE},
        {"GGUF", "a GGUF file; use the model's .safetensors file"},
        {"<!", "a web page; download the file itself"},
        {"<html", "a web page; download the file itself"},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (text_starts_with(start, kinds[i].start))
            return kinds[i].what;
    return NULL;
}

/* `start` holds the file's first bytes. */
static bool check_length(const char *start, uint64_t length, int64_t file_bytes, vit22_error *err)
{
    if (file_bytes <= HEADER_START)
        return DAMAGED(err, "expected a safetensors file, but it is %s", file_bytes ? "too short to be one" : "empty");
    bool fits = length <= (uint64_t)(file_bytes - HEADER_START);
    if (length > 0 && length <= SAFETENSORS_HEADER_LIMIT)
        return fits || DAMAGED(err, "cut off within its header of %" PRIu64 " bytes; " FETCH_AGAIN, length);
    if (look_alike(start))
        return DAMAGED(err, "expected a safetensors file, but found %s", look_alike(start));
    if (length > 0 && fits)
        return DAMAGED(err, "its header of %" PRIu64 " bytes is past the limit of %d", length,
                       SAFETENSORS_HEADER_LIMIT);
    return DAMAGED(err, "not a safetensors file: it does not start with the length of a header");
}

static bool read_json(const char *path, const file_reader *file, safetensors_header *header, vit22_error *err)
{
    char start[32] = {0};
    uint64_t length;
    if (!file_read_at(file, 0, start, (size_t)size_min(file_size(file), sizeof start - 1), err))
        return false;
    memcpy(&length, start, sizeof length);
    if (!check_length(start, length, file_size(file), err))
        return FAIL_WITHIN(err, "%s", path);
    header->data_start = HEADER_START + (int64_t)length;
    char *text = mem_alloc((size_t)length, 1, err);
    bool ok = text && file_read_at(file, HEADER_START, text, (size_t)length, err) &&
              ((header->json = json_parse(text, (size_t)length, err)) ||
               FAIL_WITHIN(err, "%s: the safetensors header", path));
    mem_free(text);
    return ok;
}

/* 0 for a type that is not known here. Such a tensor cannot be read, but does not spoil the others. */
static int64_t type_bytes(const char *type)
{
    static const struct {
        const char *name;
        int64_t bytes;
    } types[] = {{"F32", 4}, {"F16", 2}, {"BF16", 2}, {"F64", 8},     {"I64", 8},
                 {"U64", 8}, {"I32", 4}, {"U32", 4},  {"I16", 2},     {"U16", 2},
                 {"I8", 1},  {"U8", 1},  {"BOOL", 1}, {"F8_E4M3", 1}, {"F8_E5M2", 1}};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (strcmp(type, types[i].name) == 0)
            return types[i].bytes;
    return 0;
}

/* Returns their count, or -1 unless `list` holds at most `limit` sizes. */
static int read_sizes(const json_t *list, size_t limit, int64_t *sizes)
{
    if (!json_is_array(list) || json_array_size(list) > limit)
        return -1;
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *size = json_array_get(list, i);
        if (!json_is_integer(size) || json_integer_value(size) < 0)
            return -1;
        sizes[i] = json_integer_value(size);
    }
    return (int)json_array_size(list);
}

static bool read_entry(const char *name, const json_t *entry, stored_tensor *t, vit22_error *err)
{
    int64_t offsets[2] = {0};
    t->tensor.name = name;
    t->type = json_string_value(json_object_get(entry, "dtype"));
    if (!t->type)
        return DAMAGED(err, "tensor \"%s\" has no \"dtype\"", name);
    t->tensor.int8 = strcmp(t->type, "I8") == 0;
    t->tensor.rank = read_sizes(json_object_get(entry, "shape"), SAFETENSORS_RANK_LIMIT, t->tensor.shape);
    if (t->tensor.rank < 0)
        return DAMAGED(err, "the \"shape\" of tensor \"%s\" is not a list of at most %d sizes", name,
                       SAFETENSORS_RANK_LIMIT);
    if (read_sizes(json_object_get(entry, "data_offsets"), 2, offsets) != 2 || offsets[0] > offsets[1])
        return DAMAGED(err, "the \"data_offsets\" of tensor \"%s\" are not a start and an end", name);
    t->begin = offsets[0];
    t->end = offsets[1];
    int64_t needed = size_mul(safetensors_elements(&t->tensor), type_bytes(t->type));
    if (type_bytes(t->type) > 0 && needed != t->end - t->begin)
        return DAMAGED(err, "tensor \"%s\" has %" PRId64 " bytes, which is too %s for %s of shape %s; " FETCH_AGAIN,
                       name, t->end - t->begin, needed > t->end - t->begin ? "few" : "many", t->type,
                       safetensors_shape_text(&t->tensor).text);
    return true;
}

static bool check_metadata(json_t *metadata, vit22_error *err)
{
    if (metadata && !json_is_object(metadata) && !json_is_null(metadata))
        return DAMAGED(err, "its \"" METADATA_KEY "\" is not an object");
    for (void *at = json_object_iter(metadata); at; at = json_object_iter_next(metadata, at))
        if (!json_is_string(json_object_iter_value(at)))
            return DAMAGED(err, "its metadata \"%s\" is not a string", json_object_iter_key(at));
    return true;
}

static bool read_entries(safetensors_header *header, vit22_error *err)
{
    json_t *metadata = json_object_get(header->json, METADATA_KEY);
    size_t count = json_object_size(header->json) - (metadata != NULL);
    if (count > SAFETENSORS_TENSOR_LIMIT)
        return DAMAGED(err, "its %zu tensors are past the limit of %d", count, SAFETENSORS_TENSOR_LIMIT);
    header->tensors = mem_alloc(count, sizeof(stored_tensor), err);
    if (!header->tensors || !check_metadata(metadata, err))
        return false;
    for (void *at = json_object_iter(header->json); at; at = json_object_iter_next(header->json, at)) {
        const char *name = json_object_iter_key(at);
        if (strcmp(name, METADATA_KEY) != 0 &&
            !read_entry(name, json_object_iter_value(at), &header->tensors[header->count++], err))
            return false;
    }
    return true;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const stored_tensor *)a)->tensor.name, ((const stored_tensor *)b)->tensor.name);
}

static int by_place(const void *first, const void *second)
{
    const stored_tensor *a = first, *b = second;
    if (a->begin != b->begin)
        return a->begin < b->begin ? -1 : 1;
    if (a->end != b->end)
        return a->end < b->end ? -1 : 1;
    return by_name(a, b);
}

/* The format has every byte of the data belong to exactly one tensor. */
static bool check_coverage(safetensors_header *header, int64_t data_bytes, vit22_error *err)
{
    qsort(header->tensors, (size_t)header->count, sizeof(stored_tensor), by_place);
    int64_t covered = 0;
    for (const stored_tensor *t = header->tensors; t < header->tensors + header->count; t++) {
        if (t->end > data_bytes)
            return DAMAGED(err, "cut off: tensor \"%s\" ends %" PRId64 " bytes past the end of the file; " FETCH_AGAIN,
                           t->tensor.name, t->end - data_bytes);
        if (t->begin < covered)
            return DAMAGED(err, "tensors \"%s\" and \"%s\" overlap; " FETCH_AGAIN, t[-1].tensor.name, t->tensor.name);
        if (t->begin > covered)
            return DAMAGED(err, "%" PRId64 " bytes before tensor \"%s\" belong to no tensor; " FETCH_AGAIN,
                           t->begin - covered, t->tensor.name);
        covered = t->end;
    }
    return covered == data_bytes ||
           DAMAGED(err, "%" PRId64 " bytes follow its last tensor; " FETCH_AGAIN, data_bytes - covered);
}

bool safetensors_header_read(const char *path, const file_reader *file, safetensors_header *header, vit22_error *err)
{
    if (!read_json(path, file, header, err))
        return false;
    if (!read_entries(header, err) || !check_coverage(header, file_size(file) - header->data_start, err))
        return FAIL_WITHIN(err, "%s", path);
    qsort(header->tensors, (size_t)header->count, sizeof(stored_tensor), by_name);
    return true;
}

void safetensors_header_free(safetensors_header *header)
{
    mem_free(header->tensors);
    json_decref(header->json);
}
