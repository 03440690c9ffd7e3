/* The format: two zero bytes, a type, a rank, that many big-endian 32-bit sizes, and then the elements. */
#include "format/idx.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "format/gzip.h"

enum { MAGIC_BYTES = 4, SIZE_BYTES = 4, UNSIGNED_BYTE = 0x08, LAST_TYPE = 0x0E };

struct idx_file {
    char *path;
    idx_shape shape;
    file_reader *file;
    gzip_reader *gzip; /* only while a gzipped file is being opened */
    int64_t position;  /* in the unpacked file: how much of the header has been read */
    uint8_t *items;    /* NULL for a plain file */
};

static int64_t data_bytes(const idx_file *file)
{
    return size_mul(file->shape.sizes[0], file->shape.item_bytes);
}

static bool read_header_bytes(idx_file *file, uint8_t *bytes, int64_t size, vit22_error *err)
{
    int64_t got = size_min(size, file_size(file->file) - file->position);
    if (file->gzip ? !gzip_read(file->gzip, bytes, size, &got, err)
                   : !file_read_at(file->file, file->position, bytes, (size_t)got, err))
        return false;
    file->position += got;
    return got == size || FAIL(err, VIT22_ERROR_DAMAGED, "%s: expected an IDX file, but it is %s", file->path,
                               file->position ? "cut off within its header" : "empty");
}

static bool check_magic(const char *path, const uint8_t magic[static MAGIC_BYTES], vit22_error *err)
{
    if (magic[0] != 0 || magic[1] != 0 || magic[2] < UNSIGNED_BYTE || magic[2] > LAST_TYPE || magic[3] == 0)
        return FAIL(err, VIT22_ERROR_DAMAGED, "%s: not an IDX file: it starts with %02x %02x %02x %02x, not 00 00 08",
                    path, magic[0], magic[1], magic[2], magic[3]);
    if (magic[2] != UNSIGNED_BYTE)
        return FAIL(err, VIT22_ERROR_UNSUPPORTED, "%s: its IDX type is 0x%02x; only unsigned bytes (0x08) are read",
                    path, magic[2]);
    if (magic[3] > IDX_RANK_LIMIT)
        return FAIL(err, VIT22_ERROR_UNSUPPORTED, "%s: its %d dimensions are past the limit of %d", path, magic[3],
                    IDX_RANK_LIMIT);
    return true;
}

static bool read_header(idx_file *file, vit22_error *err)
{
    uint8_t magic[MAGIC_BYTES], size[SIZE_BYTES];
    if (!read_header_bytes(file, magic, MAGIC_BYTES, err) || !check_magic(file->path, magic, err))
        return false;
    file->shape = (idx_shape){.rank = magic[3], .item_bytes = 1};
    for (int i = 0; i < file->shape.rank; i++) {
        if (!read_header_bytes(file, size, SIZE_BYTES, err))
            return false;
        file->shape.sizes[i] = (int64_t)size[0] << 24 | size[1] << 16 | size[2] << 8 | size[3];
        if (i > 0)
            file->shape.item_bytes = size_mul(file->shape.item_bytes, file->shape.sizes[i]);
    }
    if (file->shape.item_bytes > IDX_ITEM_LIMIT)
        return FAIL(err, VIT22_ERROR_DAMAGED, "%s: its header claims items past the limit of %d bytes each", file->path,
                    IDX_ITEM_LIMIT);
    return file->shape.item_bytes > 0 ||
           FAIL(err, VIT22_ERROR_DAMAGED, "%s: its header gives the items a size of zero", file->path);
}

static bool fail_against_header(const idx_file *file, const char *fault, const char *found, vit22_error *err)
{
    return FAIL(err, VIT22_ERROR_DAMAGED, "%s: %s: its header claims %" PRId64 " items of %" PRId64 " bytes, but %s",
                file->path, fault, file->shape.sizes[0], file->shape.item_bytes, found);
}

static bool check_data_size(const idx_file *file, int64_t found, vit22_error *err)
{
    if (found < data_bytes(file))
        return fail_against_header(file, "cut off", "it ends before them; download or copy it again", err);
    return found == data_bytes(file) || fail_against_header(file, "too long", "more data follows them", err);
}

/* It asks for one byte too many, to see the end of the stream and its checksum. */
static bool unpack_items(idx_file *file, int64_t memory_limit, vit22_error *err)
{
    int64_t claimed = data_bytes(file), found;
    if (claimed / GZIP_RATIO_LIMIT > file_size(file->file))
        return fail_against_header(file, "cut off", "a gzipped file of this size cannot hold them", err);
    if (claimed > memory_limit)
        return FAIL(err, VIT22_ERROR_MEMORY,
                    "%s: unpacking it needs %s of memory, past the limit of %s; gunzip it, to have it read from disk",
                    file->path, text_of_bytes(claimed).text, text_of_bytes(memory_limit).text);
    file->items = mem_alloc((size_t)claimed + 1, 1, err);
    return file->items && gzip_read(file->gzip, file->items, claimed + 1, &found, err) &&
           check_data_size(file, found, err);
}

static bool read_file(idx_file *file, int64_t memory_limit, vit22_error *err)
{
    uint8_t start[2] = {0};
    if (!file_read_at(file->file, 0, start, (size_t)size_min(sizeof start, file_size(file->file)), err))
        return false;
    if (!gzip_starts(start))
        return read_header(file, err) && check_data_size(file, file_size(file->file) - file->position, err);
    file->gzip = gzip_open(file->path, file->file, err);
    bool ok = file->gzip && read_header(file, err) && unpack_items(file, memory_limit, err);
    gzip_close(file->gzip);
    file->gzip = NULL;
    return ok;
}

idx_file *idx_open(const char *path, int64_t memory_limit, vit22_error *err)
{
    idx_file *file = mem_alloc(1, sizeof *file, err);
    if (file && (file->path = text_copy(path, err)) && (file->file = file_open(path, err)) &&
        read_file(file, memory_limit, err))
        return file;
    idx_close(file);
    return NULL;
}

void idx_close(idx_file *file)
{
    if (!file)
        return;
    mem_free(file->items);
    file_close(file->file);
    mem_free(file->path);
    mem_free(file);
}

idx_shape idx_shape_of(const idx_file *file)
{
    return file->shape;
}

bool idx_read(const idx_file *file, int64_t first, int64_t count, uint8_t *bytes, vit22_error *err)
{
    if (first < 0 || count < 0 || size_add(first, count) > file->shape.sizes[0])
        return FAIL(err, VIT22_ERROR_USAGE, "%s: asked for items outside its %" PRId64, file->path,
                    file->shape.sizes[0]);
    int64_t offset = first * file->shape.item_bytes;
    size_t size = (size_t)(count * file->shape.item_bytes);
    if (!file->items)
        return file_read_at(file->file, file->position + offset, bytes, size, err);
    memcpy(bytes, file->items + offset, size);
    return true;
}
