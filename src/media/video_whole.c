/* Each container's outermost lengths, which say where the file should end. */
#include <inttypes.h>

#include "base/memory.h"
#include "media/video_file.h"

/* Reads single bytes quickly. Past the end of the file, or after a failure, they are 0. */
typedef struct {
    const file_reader *reader;
    vit22_error *err;
    bool failed;
    int64_t size, first, count;
    uint8_t bytes[4096]; /* `count` of them, from `first` */
} window;

static uint8_t byte_at(window *w, int64_t at)
{
    if (at >= w->size || w->failed)
        return 0;
    if (at < w->first || at >= w->first + w->count) {
        w->first = at;
        w->count = size_min(w->size - at, sizeof w->bytes);
        w->failed = !file_read_at(w->reader, at, w->bytes, (size_t)w->count, w->err);
    }
    return w->failed ? 0 : w->bytes[at - w->first];
}

static uint64_t big_endian(window *w, int64_t at, int bytes)
{
    uint64_t value = 0;
    for (int i = 0; i < bytes; i++)
        value = value << 8 | byte_at(w, at + i);
    return value;
}

static bool has_tag(window *w, int64_t at, const char tag[static 4])
{
    for (int i = 0; i < 4; i++)
        if (byte_at(w, at + i) != (uint8_t)tag[i])
            return false;
    return true;
}

/* Other boxes may be cut or be rubbish, since no frame needs them. */
static int64_t mp4_end(window *w)
{
    for (int64_t at = 0; at + 8 <= w->size;) {
        uint64_t length = big_endian(w, at, 4);
        if (length == 1)
            length = big_endian(w, at + 8, 8);
        if (length < 8 || length > INT64_MAX)
            break;
        int64_t end = size_add(at, (int64_t)length);
        if (end > w->size && (has_tag(w, at + 4, "mdat") || has_tag(w, at + 4, "moov") || has_tag(w, at + 4, "moof")))
            return end;
        at = end;
    }
    return 0;
}

/* The header, then the segment. A live recording gives that no length. */
static int64_t matroska_end(window *w)
{
    int64_t at = 0;
    for (int element = 0; element < 2; element++) {
        at += 4;
        uint8_t first = byte_at(w, at);
        if (first == 0)
            return 0;
        int bytes = __builtin_clz(first) - 23;
        uint64_t unknown = (UINT64_C(1) << 7 * bytes) - 1, length = big_endian(w, at, bytes) & unknown;
        if (length == unknown)
            return 0;
        at += bytes + (int64_t)length;
    }
    return at;
}

/* A large file has several chunks. One that was written to a pipe gives no length. */
static int64_t avi_end(window *w)
{
    int64_t end = 0;
    for (int64_t at = 0; has_tag(w, at, "RIFF"); at = end + end % 2) {
        uint32_t length = __builtin_bswap32((uint32_t)big_endian(w, at + 4, 4));
        if (length == UINT32_MAX)
            return 0;
        end = at + 8 + length;
    }
    return end;
}

static int64_t gif_palette_bytes(uint8_t flags)
{
    return flags & 0x80 ? 3 << ((flags & 7) + 1) : 0;
}

/* Images and extensions are each a chain of counted pieces. The closing byte is often left out. It stops early at the
 * start of an image, once `*images_wanted` has counted down to 0. */
static int64_t gif_end(window *w, int64_t *images_wanted)
{
    enum { EXTENSION = 0x21, IMAGE = 0x2C };
    int64_t at = 13 + gif_palette_bytes(byte_at(w, 10));
    for (uint8_t block; (block = byte_at(w, at)) == EXTENSION || block == IMAGE; at++) {
        if (block == IMAGE && --*images_wanted == 0)
            break;
        at += block == IMAGE ? 11 + gif_palette_bytes(byte_at(w, at + 9)) : 2;
        for (uint8_t piece; (piece = byte_at(w, at)) != 0;)
            at += 1 + piece;
    }
    return at;
}

bool video_gif_moves(const file_reader *reader, bool *moves, vit22_error *err)
{
    window w = {reader, err, .size = file_size(reader)};
    int64_t images_wanted = 2;
    gif_end(&w, &images_wanted);
    *moves = images_wanted == 0;
    return !w.failed;
}

static int64_t stated_end(window *w, video_container container)
{
    switch (container) {
    case CONTAINER_MP4:
        return mp4_end(w);
    case CONTAINER_MATROSKA:
        return matroska_end(w);
    case CONTAINER_AVI:
        return avi_end(w);
    case CONTAINER_GIF:
        return gif_end(w, &(int64_t){INT64_MAX});
    default:
        return 0; /* a transport stream may end anywhere */
    }
}

bool video_check_whole(const video_file *file, vit22_error *err)
{
    window w = {file->reader, err, .size = file_size(file->reader)};
    int64_t end = stated_end(&w, file->container);
    if (w.failed)
        return false;
    return end <= w.size ||
           FAIL(err, VIT22_ERROR_DAMAGED, "cut off: expected at least %" PRId64 " bytes, found %" PRId64, end, w.size);
}
