/* Files are tried in parallel, a round at a time, and judged in order, so that threads change nothing. */
#include <inttypes.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/observer.h"
#include "base/parallel.h"
#include "base/random.h"
#include "data/dataset.h"
#include "media/decode.h"

enum { FILES_PER_THREAD = 16 };

typedef struct {
    data_sample *samples;
    vit22_error *outcomes;
} check_round;

bool sample_content(const data_sample *sample, uint64_t *hash, vit22_error *err)
{
    *hash = sample->idx ? sample->identity : sample->content;
    if (sample->idx || sample->content)
        return true;
    file_content file;
    if (!file_read(sample->path, IMAGE_MAX_FILE_BYTES, &file, err))
        return false;
    *hash = hash_bytes(0, file.bytes, file.size);
    mem_free(file.bytes);
    return true;
}

static bool check_and_hash(data_sample *sample, vit22_error *err)
{
    file_content file;
    if (!file_read(sample->path, IMAGE_MAX_FILE_BYTES, &file, err))
        return false;
    sample->content = hash_bytes(0, file.bytes, file.size);
    bool ok = decode_check(file.bytes, file.size, err);
    mem_free(file.bytes);
    return ok || FAIL_WITHIN(err, "%s", sample->path);
}

static void try_file(void *context, int64_t index, int thread)
{
    (void)thread;
    const check_round *round = context;
    if (check_and_hash(&round->samples[index], &round->outcomes[index]))
        round->outcomes[index].status = VIT22_OK;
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

static bool find_damaged(const data_split *split, check_options options, bool *damaged, vit22_error *err)
{
    int64_t round_size = (int64_t)options.threads * FILES_PER_THREAD;
    vit22_error *outcomes = mem_alloc((size_t)round_size, sizeof *outcomes, err);
    bool ok = outcomes != NULL;
    for (int64_t first = 0; ok && first < split->count; first += round_size) {
        int64_t count = size_min(round_size, split->count - first);
        ok = observe_may_continue(options.observer, err);
        if (ok)
            parallel_for_uneven(options.threads, count, try_file, &(check_round){split->samples + first, outcomes});
        for (int64_t i = 0; ok && i < count; i++)
            ok = judge(&outcomes[i], options, &damaged[first + i], err);
        if (ok)
            observe_count(options.observer, "checking", first + count, split->count);
    }
    mem_free(outcomes);
    return ok;
}

static bool drop_damaged(dataset *data, data_split *split, const bool *damaged, const vit22_observer *observer,
                         vit22_error *err)
{
    int64_t kept = 0;
    for (int64_t i = 0; i < split->count; i++)
        if (!damaged[i])
            split->samples[kept++] = split->samples[i];
    if (kept == 0)
        return FAIL(err, VIT22_ERROR_DAMAGED, "%s: none of the %" PRId64 " images could be read", data->path,
                    split->count);
    if (kept < split->count)
        observe_warning(observer, "%s: skipped %" PRId64 " of %" PRId64 " images as damaged", data->path,
                        split->count - kept, split->count);
    data->skipped += split->count - kept;
    split->count = kept;
    return true;
}

bool dataset_check(dataset *data, split_kind kind, check_options options, vit22_error *err)
{
    data_split *split = &data->splits[kind];
    if (split->count == 0 || split->samples[0].idx) /* IDX files were read through when they were opened */
        return true;
    options.threads = (int)size_max(options.threads, 1);
    bool *damaged = mem_alloc((size_t)split->count, sizeof *damaged, err);
    bool ok = damaged && find_damaged(split, options, damaged, err) &&
              drop_damaged(data, split, damaged, options.observer, err);
    mem_free(damaged);
    return ok;
}
