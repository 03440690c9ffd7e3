/* Files are tried in parallel, a round at a time, and judged in order, so that threads change nothing. */
#include <inttypes.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/observer.h"
#include "base/parallel.h"
#include "base/random.h"
#include "data/source.h"
#include "media/clip.h"
#include "media/decode.h"

enum { FILES_PER_THREAD = 16, CLIPS_PER_THREAD = 2, HASHED_PIECE = 1 << 20 };

typedef struct {
    const dataset *data;
    data_sample *samples;
    clip_outcome *outcomes;
} check_round;

/* A piece at a time, since a video may be of any size. */
static uint64_t hash_pieces(uint64_t hash, const uint8_t *bytes, size_t size)
{
    for (size_t at = 0; at == 0 || at < size; at += HASHED_PIECE)
        hash = hash_bytes(hash, bytes + at, (size_t)size_min(HASHED_PIECE, (int64_t)(size - at)));
    return hash;
}

static bool hash_file(const char *path, uint64_t *hash, vit22_error *err)
{
    file_reader *reader = file_open(path, err);
    int64_t size = reader ? file_size(reader) : 0;
    uint8_t *piece = reader ? mem_alloc((size_t)size_min(size, HASHED_PIECE), 1, err) : NULL;
    bool ok = piece != NULL;
    *hash = 0;
    for (int64_t at = 0; ok && (at == 0 || at < size); at += HASHED_PIECE) {
        size_t count = (size_t)size_min(HASHED_PIECE, size - at);
        ok = file_read_at(reader, at, piece, count, err);
        *hash = hash_pieces(*hash, piece, count);
    }
    mem_free(piece);
    file_close(reader);
    return ok;
}

bool sample_content(const data_sample *sample, uint64_t *hash, vit22_error *err)
{
    *hash = sample->idx ? sample->identity : sample->content;
    return sample->idx || sample->content || hash_file(sample->path, hash, err);
}

static bool check_image(data_sample *sample, vit22_error *err)
{
    file_content file;
    if (!file_read(sample->path, IMAGE_MAX_FILE_BYTES, &file, err))
        return false;
    sample->content = hash_pieces(0, file.bytes, file.size);
    bool ok = decode_check(file.bytes, file.size, err);
    mem_free(file.bytes);
    return ok || FAIL_WITHIN(err, "%s", sample->path);
}

/* An edit that keeps a clip's size must change the fingerprint too, as it changes the vectors. */
static bool check_clip(const dataset *data, data_sample *sample, vit22_error *err)
{
    image frame = {0};
    bool ok = hash_file(sample->path, &sample->content, err) &&
              (data->clips.embed || clip_middle_frame(sample->path, &frame, err));
    sample->identity = hash_bytes(sample->identity, &sample->content, sizeof sample->content);
    image_free(&frame);
    return ok;
}

static void try_file(void *context, int64_t index, int thread)
{
    (void)thread;
    const check_round *round = context;
    data_sample *sample = &round->samples[index];
    vit22_error *err = &round->outcomes[index].err;
    if (round->data->kind == MEDIA_VIDEOS ? check_clip(round->data, sample, err) : check_image(sample, err))
        err->status = VIT22_OK;
}

static bool embed_round(const check_round *round, int64_t count, float *vectors, vit22_error *err)
{
    const clip_embedder *clips = &round->data->clips;
    for (int64_t i = 0; i < count; i++) {
        round->samples[i].vectors = vectors + i * clip_floats(clips->shape);
        if (round->outcomes[i].err.status != VIT22_OK) { /* it could not even be read */
            *err = round->outcomes[i].err;
            return false;
        }
    }
    return clips->embed(clips->context, round->samples, count, vectors, round->outcomes, err);
}

static bool judge(const vit22_error *outcome, check_options options, bool *damaged, vit22_error *err)
{
    if (outcome->status == VIT22_OK)
        return true;
    if (outcome->status != VIT22_ERROR_DAMAGED || options.strict) {
        *err = *outcome;
        return false;
    }
    observe_warning(options.observer, "skipping %s", outcome->message);
    *damaged = true;
    return true;
}

typedef struct {
    int64_t cached, short_clips;
} clip_counts;

static void note_clips(const dataset *data, int64_t total, clip_counts counts, const vit22_observer *observer)
{
    if (counts.cached > 0)
        observe_note(observer, "the frames of %" PRId64 " of %" PRId64 " clips were in the cache", counts.cached,
                     total);
    if (counts.short_clips > 0)
        observe_note(observer, "%" PRId64 " of %" PRId64 " clips give fewer than %" PRId64 " frames, so some repeat",
                     counts.short_clips, total, data->clips.shape.frames);
}

/* `vectors` is NULL unless the files are clips to be embedded. */
static bool find_damaged(const dataset *data, const data_split *split, check_options options, float *vectors,
                         bool *damaged, vit22_error *err)
{
    clip_shape shape = data->clips.shape;
    int64_t round_size = (int64_t)options.threads * (vectors ? CLIPS_PER_THREAD : FILES_PER_THREAD);
    clip_counts counts = {0};
    clip_outcome *outcomes = mem_alloc((size_t)round_size, sizeof *outcomes, err);
    bool ok = outcomes != NULL;
    for (int64_t first = 0; ok && first < split->count; first += round_size) {
        int64_t count = size_min(round_size, split->count - first);
        check_round round = {data, split->samples + first, outcomes};
        ok = observe_may_continue(options.observer, err);
        if (ok)
            parallel_for_uneven(options.threads, count, try_file, &round);
        ok = ok && (!vectors || embed_round(&round, count, vectors + first * clip_floats(shape), err));
        for (int64_t i = 0; ok && i < count; i++) {
            ok = judge(&outcomes[i].err, options, &damaged[first + i], err);
            counts.cached += outcomes[i].cached;
            counts.short_clips += vectors && !damaged[first + i] && outcomes[i].distinct < shape.frames;
        }
        if (ok)
            observe_count(options.observer, vectors ? "embedding" : "checking", first + count, split->count);
    }
    if (ok)
        note_clips(data, split->count, counts, options.observer);
    mem_free(outcomes);
    return ok;
}

static bool allocate_vectors(dataset *data, split_kind kind, vit22_error *err)
{
    struct data_store *store = data->store;
    int64_t floats = size_mul(data->splits[kind].count, clip_floats(data->clips.shape));
    store->vector_bytes = size_add(store->vector_bytes, size_mul(floats, sizeof(float)));
    if (store->vector_bytes > data->clips.most_bytes)
        return FAIL(err, VIT22_ERROR_MEMORY,
                    "%s: the vectors of these clips' frames need %s of memory, and the limit leaves %s; use fewer "
                    "--frames or --views, or a larger --max-memory",
                    data->path, text_of_bytes(store->vector_bytes).text, text_of_bytes(data->clips.most_bytes).text);
    store->vectors[kind] = mem_alloc((size_t)floats, sizeof(float), err);
    return store->vectors[kind] != NULL;
}

static bool drop_damaged(dataset *data, data_split *split, const bool *damaged, const vit22_observer *observer,
                         vit22_error *err)
{
    int64_t kept = 0;
    for (int64_t i = 0; i < split->count; i++)
        if (!damaged[i])
            split->samples[kept++] = split->samples[i];
    if (kept == 0)
        return FAIL(err, VIT22_ERROR_DAMAGED, "%s: none of the %" PRId64 " %ss could be read", data->path, split->count,
                    dataset_noun(data));
    if (kept < split->count)
        observe_warning(observer, "%s: skipped %" PRId64 " of %" PRId64 " %ss as damaged", data->path,
                        split->count - kept, split->count, dataset_noun(data));
    data->skipped += split->count - kept;
    split->count = kept;
    return true;
}

bool dataset_check(dataset *data, split_kind kind, check_options options, vit22_error *err)
{
    data_split *split = &data->splits[kind];
    if (split->count == 0 || split->samples[0].idx) /* IDX files were read through when they were opened */
        return true;
    if (split->samples[0].vectors)
        return true;
    if (data->clips.embed && !allocate_vectors(data, kind, err))
        return false;
    options.threads = (int)size_max(options.threads, 1);
    bool *damaged = mem_alloc((size_t)split->count, sizeof *damaged, err);
    bool ok = damaged && find_damaged(data, split, options, data->store->vectors[kind], damaged, err) &&
              drop_damaged(data, split, damaged, options.observer, err);
    mem_free(damaged);
    return ok;
}
