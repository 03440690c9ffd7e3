#include "format/gzip.h"

#include <zlib.h>

#include "base/memory.h"

enum { GZIP_WINDOW = 16 + MAX_WBITS, LARGEST_STEP = 1 << 30 };

struct gzip_reader {
    const char *path;
    const file_reader *file;
    int64_t offset;       /* of the first byte not yet in `input` */
    bool between_members; /* a file may be several gzipped files, joined */
    z_stream stream;
    uint8_t input[1 << 16];
};

/* zlib reports a failure in its own way. */
static voidpf allocate(voidpf opaque, uInt count, uInt size)
{
    (void)opaque;
    vit22_error ignored;
    return mem_alloc(count, size, &ignored);
}

static void release(voidpf opaque, voidpf block)
{
    (void)opaque;
    mem_free(block);
}

static bool fail_for_memory(const char *path, vit22_error *err)
{
    return FAIL(err, VIT22_ERROR_MEMORY, "%s: out of memory while unpacking it", path);
}

gzip_reader *gzip_open(const char *path, const file_reader *file, vit22_error *err)
{
    gzip_reader *reader = mem_alloc(1, sizeof *reader, err);
    if (!reader)
        return NULL;
    reader->path = path;
    reader->file = file;
    reader->stream = (z_stream){.zalloc = allocate, .zfree = release};
    if (inflateInit2(&reader->stream, GZIP_WINDOW) == Z_OK)
        return reader;
    mem_free(reader);
    fail_for_memory(path, err);
    return NULL;
}

void gzip_close(gzip_reader *reader)
{
    if (reader)
        inflateEnd(&reader->stream);
    mem_free(reader);
}

/* Leaves no input only at the end of the file. */
static bool refill(gzip_reader *reader, vit22_error *err)
{
    if (reader->stream.avail_in > 0)
        return true;
    int64_t size = size_min(sizeof reader->input, file_size(reader->file) - reader->offset);
    if (!file_read_at(reader->file, reader->offset, reader->input, (size_t)size, err))
        return false;
    reader->offset += size;
    reader->stream.next_in = reader->input;
    reader->stream.avail_in = (uInt)size;
    return true;
}

static bool unpack_some(gzip_reader *reader, vit22_error *err)
{
    if (reader->between_members) {
        if (reader->stream.next_in[0] != 0x1F)
            return FAIL(err, VIT22_ERROR_DAMAGED, "%s: other data follows the end of its gzip stream", reader->path);
        inflateReset(&reader->stream);
    }
    int status = inflate(&reader->stream, Z_NO_FLUSH);
    reader->between_members = status == Z_STREAM_END;
    if (status == Z_OK || status == Z_STREAM_END)
        return true;
    if (status == Z_MEM_ERROR)
        return fail_for_memory(reader->path, err);
    if (status == Z_BUF_ERROR)
        return FAIL(err, VIT22_ERROR_DAMAGED, "%s: cut off within its gzip stream; download or copy it again",
                    reader->path);
    return FAIL(err, VIT22_ERROR_DAMAGED, "%s: its gzip stream is damaged (%s); download or copy it again",
                reader->path, reader->stream.msg ? reader->stream.msg : zError(status));
}

bool gzip_read(gzip_reader *reader, uint8_t *bytes, int64_t size, int64_t *got, vit22_error *err)
{
    reader->stream.next_out = bytes;
    for (*got = 0; *got < size; *got = reader->stream.next_out - bytes) {
        if (!refill(reader, err))
            return false;
        if (reader->between_members && reader->stream.avail_in == 0)
            break;
        reader->stream.avail_out = (uInt)size_min(size - *got, LARGEST_STEP);
        if (!unpack_some(reader, err))
            return false;
    }
    return true;
}
