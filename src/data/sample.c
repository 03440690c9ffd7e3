/* Reading a sample, wherever it lies. A shard is open only while one member is read, so there may be any number. */
#include "data/sample.h"

#include "base/memory.h"
#include "base/random.h"
#include "format/idx.h"
#include "media/clip.h"
#include "media/decode.h"

enum { HASHED_PIECE = 1 << 20 };

typedef struct {
    file_reader *file;
    int64_t offset, size;
} sample_bytes;

static bool fail_as_changed(const data_sample *sample, vit22_error *err)
{
    return FAIL(err, VIT22_ERROR_IO, "cannot read %s: the shard has changed since it was listed", sample->path);
}

/* Close the file after a failure too. */
static bool open_sample(const data_sample *sample, sample_bytes *bytes, vit22_error *err)
{
    *bytes = (sample_bytes){file_open(sample->shard ? sample->shard : sample->path, err)};
    if (!bytes->file)
        return false;
    bytes->offset = sample->shard ? sample->item : 0;
    bytes->size = sample->shard ? sample->size : file_size(bytes->file);
    return bytes->offset + bytes->size <= file_size(bytes->file) || fail_as_changed(sample, err);
}

static uint64_t hash_pieces(uint64_t hash, const uint8_t *bytes, size_t size)
{
    for (size_t at = 0; at == 0 || at < size; at += HASHED_PIECE)
        hash = hash_bytes(hash, bytes + at, (size_t)size_min(HASHED_PIECE, (int64_t)(size - at)));
    return hash;
}

uint64_t sample_hash_bytes(const uint8_t *bytes, size_t size)
{
    return hash_pieces(0, bytes, size);
}

bool sample_hash_file(const data_sample *sample, uint64_t *hash, vit22_error *err)
{
    sample_bytes bytes;
    uint8_t *piece = NULL;
    bool ok =
        open_sample(sample, &bytes, err) && (piece = mem_alloc((size_t)size_min(bytes.size, HASHED_PIECE), 1, err));
    *hash = 0;
    for (int64_t at = 0; ok && (at == 0 || at < bytes.size); at += HASHED_PIECE) {
        size_t count = (size_t)size_min(HASHED_PIECE, bytes.size - at);
        ok = file_read_at(bytes.file, bytes.offset + at, piece, count, err);
        *hash = hash_pieces(*hash, piece, count);
    }
    mem_free(piece);
    file_close(bytes.file);
    return ok;
}

bool sample_content(const data_sample *sample, uint64_t *hash, vit22_error *err)
{
    *hash = sample->idx ? sample->identity : sample->content;
    return sample->idx || sample->content || sample_hash_file(sample, hash, err);
}

static bool read_whole(const data_sample *sample, sample_bytes bytes, file_content *content, vit22_error *err)
{
    if (bytes.size > IMAGE_MAX_FILE_BYTES)
        return FAIL(err, VIT22_ERROR_DAMAGED, "%s: too large: it has %s and the limit is %s", sample->path,
                    text_of_bytes(bytes.size).text, text_of_bytes(IMAGE_MAX_FILE_BYTES).text);
    *content = (file_content){mem_alloc((size_t)bytes.size + 1, 1, err), (size_t)bytes.size};
    if (!content->bytes)
        return FAIL_WITHIN(err, "%s", sample->path);
    if (!file_read_at(bytes.file, bytes.offset, content->bytes, content->size, err))
        return false;
    /* In a shard that was written anew, another image may lie at the same offset. */
    return !sample->shard || !sample->content || sample_hash_bytes(content->bytes, content->size) == sample->content ||
           fail_as_changed(sample, err);
}

bool sample_read(const data_sample *sample, file_content *content, vit22_error *err)
{
    sample_bytes bytes;
    *content = (file_content){0};
    bool ok = open_sample(sample, &bytes, err) && read_whole(sample, bytes, content, err);
    file_close(bytes.file);
    if (!ok) {
        mem_free(content->bytes);
        *content = (file_content){0};
    }
    return ok;
}

bool dataset_image(const dataset *data, const data_sample *sample, image *img, vit22_error *err)
{
    if (data->kind == MEDIA_VIDEOS)
        return clip_middle_frame(sample->path, img, err);
    if (sample->idx)
        return image_shape(img, data->width, data->height, data->channels, err) &&
               idx_read(sample->idx, sample->item, 1, img->pixels, err);
    file_content content;
    if (!sample_read(sample, &content, err))
        return false;
    bool ok = decode_bytes(content.bytes, content.size, img, err);
    mem_free(content.bytes);
    return ok || FAIL_WITHIN(err, "%s", sample->path);
}
