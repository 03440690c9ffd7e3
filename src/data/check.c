/* Files are tried in parallel, a round at a time, and judged in order, so that threads and ranks change nothing. */
#include <inttypes.h>

#include "base/memory.h"
#include "base/observer.h"
#include "base/parallel.h"
#include "base/random.h"
#include "comm/rounds.h"
#include "data/sample.h"
#include "data/source.h"
#include "media/clip.h"
#include "media/decode.h"

enum { FILES_PER_THREAD = 16, CLIPS_PER_THREAD = 2 };

typedef struct {
    uint64_t identity, content;
} file_hashes;

typedef struct {
    int64_t cached, short_clips;
} clip_counts;

typedef struct {
    const dataset *data;
    const data_split *split;
    check_options options;
    float *vectors; /* of the split; NULL unless the files are clips to be embedded */
    bool *damaged;  /* [the split's count] */
    clip_counts counts;

    list_part mine;                /* of the round under way */
    clip_outcome *outcomes, *told; /* of that part, and of the one that is being judged */
    file_hashes *hashes;           /* of the second */
} checker;

/* Shards number their members, so that a name and a size say little. Their content goes into the fingerprint too. */
static bool check_image(data_sample *sample, vit22_error *err)
{
    file_content file;
    if (!sample_read(sample, &file, err))
        return false;
    uint64_t content = sample_hash_bytes(file.bytes, file.size);
    if (sample->shard && !sample->content)
        sample->identity = hash_bytes(sample->identity, &content, sizeof content);
    sample->content = content;
    bool ok = decode_check(file.bytes, file.size, err);
    mem_free(file.bytes);
    return ok || FAIL_WITHIN(err, "%s", sample->path);
}

/* An edit that keeps a clip's size must change the fingerprint too, as it changes the vectors. */
static bool check_clip(const dataset *data, data_sample *sample, vit22_error *err)
{
    image frame = {0};
    bool ok = sample_hash_file(sample, &sample->content, err) &&
              (data->clips.embed || clip_middle_frame(sample->path, &frame, err));
    sample->identity = hash_bytes(sample->identity, &sample->content, sizeof sample->content);
    image_free(&frame);
    return ok;
}

static void try_file(void *context, int64_t index, int thread)
{
    (void)thread;
    const checker *c = context;
    data_sample *sample = &c->split->samples[c->mine.first + index];
    vit22_error *err = &c->outcomes[index].err;
    if (c->data->kind == MEDIA_VIDEOS ? check_clip(c->data, sample, err) : check_image(sample, err))
        err->status = VIT22_OK;
}

static float *vectors_at(const checker *c, int64_t index)
{
    return c->vectors ? c->vectors + index * clip_floats(c->data->clips.shape) : NULL;
}

static bool try_my_part(checker *c, vit22_error *err)
{
    const clip_embedder *clips = &c->data->clips;
    if (c->mine.count == 0)
        return true;
    parallel_for_uneven(c->options.threads, c->mine.count, try_file, c);
    if (!c->vectors)
        return true;
    for (int64_t i = 0; i < c->mine.count; i++)
        if (c->outcomes[i].err.status != VIT22_OK) { /* it could not even be read */
            *err = c->outcomes[i].err;
            return false;
        }
    return clips->embed(clips->context, c->split->samples + c->mine.first, c->mine.count, vectors_at(c, c->mine.first),
                        c->outcomes, err);
}

/* Gives this part's samples what the rank that tried them found, and returns their outcomes. */
static const clip_outcome *hear_part(const checker *c, list_part part, int from)
{
    const comm *ranks = c->options.ranks;
    data_sample *samples = c->split->samples + part.first;
    size_t count = (size_t)part.count;
    for (size_t i = 0; i < count; i++)
        c->hashes[i] = (file_hashes){samples[i].identity, samples[i].content};
    comm_broadcast(ranks, c->hashes, count * sizeof *c->hashes, from);
    for (int64_t i = 0; i < part.count; i++) {
        samples[i].identity = c->hashes[i].identity;
        samples[i].content = c->hashes[i].content;
        samples[i].vectors = vectors_at(c, part.first + i);
    }
    if (c->vectors)
        comm_broadcast(ranks, vectors_at(c, part.first),
                       count * (size_t)clip_floats(c->data->clips.shape) * sizeof(float), from);
    return rounds_tell(ranks, from, c->outcomes, c->told, count * sizeof *c->told);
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

/* Every rank comes to the same verdicts, so all stop at the same one. */
static bool judge_part(checker *c, list_part part, int from, vit22_error *err)
{
    const clip_outcome *outcomes = hear_part(c, part, from);
    for (int64_t i = 0; i < part.count; i++) {
        bool *damaged = &c->damaged[part.first + i];
        if (!judge(&outcomes[i].err, c->options, damaged, err))
            return false;
        c->counts.cached += outcomes[i].cached;
        c->counts.short_clips += c->vectors && !*damaged && outcomes[i].distinct < c->data->clips.shape.frames;
    }
    return true;
}

static bool check_round(checker *c, list_part round, vit22_error *err)
{
    const comm *ranks = c->options.ranks;
    c->mine = rounds_part(ranks, round, comm_rank(ranks));
    bool ok = observe_may_continue(c->options.observer, err) && try_my_part(c, err);
    ok = comm_agree(ranks, "the files that are checked", ok, err);
    for (int from = 0; ok && from < comm_size(ranks); from++)
        ok = judge_part(c, rounds_part(ranks, round, from), from, err);
    if (ok)
        observe_count(c->options.observer, c->vectors ? "embedding" : "checking", round.first + round.count,
                      c->split->count);
    return ok;
}

static void note_clips(const dataset *data, int64_t total, clip_counts counts, const vit22_observer *observer)
{
    if (counts.cached > 0)
        observe_note(observer, "the frames of %" PRId64 " of %" PRId64 " clips were in the cache", counts.cached,
                     total);
    if (counts.short_clips > 0)
        observe_note(observer, "%" PRId64 " of %" PRId64 " clips give fewer than %" PRId64 " frames, so some repeat",
                     counts.short_clips, total, data->clips.shape.frames);
}

static bool find_damaged(checker *c, vit22_error *err)
{
    const comm *ranks = c->options.ranks;
    int64_t total = c->split->count;
    int64_t most = (int64_t)c->options.threads * (c->vectors ? CLIPS_PER_THREAD : FILES_PER_THREAD);
    bool ok = (c->outcomes = mem_alloc((size_t)most, sizeof *c->outcomes, err)) &&
              (c->told = mem_alloc(ranks ? (size_t)most : 0, sizeof *c->told, err)) &&
              (c->hashes = mem_alloc((size_t)most, sizeof *c->hashes, err));
    ok = rounds_start(ranks, "the files to check", ok, &most, err) && ok;
    for (list_part round = {0}; ok && (round = rounds_at(ranks, round.first + round.count, total, most)).count;)
        ok = check_round(c, round, err);
    if (ok)
        note_clips(c->data, total, c->counts, c->options.observer);
    mem_free(c->hashes);
    mem_free(c->told);
    mem_free(c->outcomes);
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

static bool agree_on_split(const dataset *data, split_kind kind, check_options options, vit22_error *err)
{
    if (!options.ranks)
        return true;
    data_fingerprint print = dataset_fingerprint(data, kind);
    clip_shape shape = data->clips.shape;
    return comm_agree_on(options.ranks, "--strict", options.strict, err) &&
           comm_agree_on(options.ranks, "the frames of a clip", hash_bytes(data->kind, &shape, sizeof shape), err) &&
           comm_agree_on(options.ranks, "the data", hash_bytes(0, &print, sizeof print), err);
}

static bool check_split(dataset *data, split_kind kind, check_options options, vit22_error *err)
{
    data_split *split = &data->splits[kind];
    if (split->count == 0 || split->samples[0].idx) /* IDX files were read through when they were opened */
        return true;
    if (split->samples[0].vectors)
        return true;
    if (data->clips.embed && !allocate_vectors(data, kind, err))
        return false;
    options.threads = (int)size_max(options.threads, 1);
    checker c = {data, split, options, data->store->vectors[kind]};
    bool ok = (c.damaged = mem_alloc((size_t)split->count, sizeof *c.damaged, err)) && find_damaged(&c, err) &&
              drop_damaged(data, split, c.damaged, options.observer, err);
    mem_free(c.damaged);
    return ok;
}

bool dataset_check(dataset *data, split_kind kind, check_options options, vit22_error *err)
{
    bool ok = agree_on_split(data, kind, options, err) && check_split(data, kind, options, err);
    return comm_agree(options.ranks, "the files that were checked", ok, err);
}
