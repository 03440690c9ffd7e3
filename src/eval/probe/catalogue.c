/* Files are read in parallel, a round at a time, and judged in order, so that threads change nothing. */
#include "eval/probe/catalogue.h"

#include <inttypes.h>
#include <math.h>

#include "base/machine.h"
#include "base/observer.h"
#include "base/parallel.h"

enum { FILES_PER_THREAD = 16 };

const data_sample *catalogue_sample(const catalogue *c, int64_t index)
{
    const data_split *split = c->data->splits;
    for (; index >= split->count; split++)
        index -= split->count;
    return &split->samples[index];
}

typedef bool (*image_task)(const catalogue *c, int64_t index, vit22_error *err);

typedef struct {
    const catalogue *c;
    image_task task;
    const int64_t *images;
    vit22_error *outcomes;
} round_of_files;

static void run_task(void *context, int64_t index, int thread)
{
    (void)thread;
    const round_of_files *round = context;
    if (round->task(round->c, round->images[index], &round->outcomes[index]))
        round->outcomes[index].status = VIT22_OK;
}

static bool judge(catalogue *c, int64_t index, const vit22_error *outcome, vit22_error *err)
{
    if (outcome->status == VIT22_OK)
        return true;
    if (outcome->status != VIT22_ERROR_DAMAGED || c->options.strict) {
        *err = *outcome;
        return false;
    }
    observe_warning(c->options.observer, "skipping %s", outcome->message);
    c->images[index].unusable = true;
    c->skipped++;
    return true;
}

static bool run_on_images(catalogue *c, const char *stage, image_task task, const int64_t *images, int64_t count,
                          vit22_error *err)
{
    int64_t round_size = (int64_t)c->options.threads * FILES_PER_THREAD;
    vit22_error *outcomes = mem_alloc((size_t)round_size, sizeof *outcomes, err);
    bool ok = outcomes != NULL;
    for (int64_t first = 0; ok && first < count; first += round_size) {
        int64_t size = size_min(round_size, count - first);
        ok = observe_may_continue(c->options.observer, err);
        if (ok)
            parallel_for_uneven(c->options.threads, size, run_task,
                                &(round_of_files){c, task, images + first, outcomes});
        for (int64_t i = 0; ok && i < size; i++)
            ok = judge(c, images[first + i], &outcomes[i], err);
        if (ok)
            observe_count(c->options.observer, stage, first + size, count);
    }
    mem_free(outcomes);
    return ok;
}

static bool hash_image(const catalogue *c, int64_t index, vit22_error *err)
{
    return sample_content(catalogue_sample(c, index), &c->images[index].content, err);
}

/* IDX files were read through when they were opened, and clips when they were embedded, and so need no check. */
static void list_images(catalogue *c, int64_t *indices)
{
    int64_t index = 0;
    for (split_kind kind = 0; kind < SPLIT_COUNT; kind++)
        for (int64_t i = 0; i < c->data->splits[kind].count; i++, index++) {
            const data_sample *sample = &c->data->splits[kind].samples[i];
            c->images[index] = (probe_image){.label = sample->label, .split = kind};
            c->checked[index] = sample->idx || sample->vectors;
            indices[index] = index;
        }
}

bool catalogue_open(const dataset *data, check_options options, catalogue *c, vit22_error *err)
{
    *c = (catalogue){data, options};
    for (split_kind kind = 0; kind < SPLIT_COUNT; kind++)
        c->count += data->splits[kind].count;
    int64_t *all = mem_alloc((size_t)c->count, sizeof *all, err);
    bool ok = all && (c->images = mem_alloc((size_t)c->count, sizeof *c->images, err)) &&
              (c->checked = mem_alloc((size_t)c->count, sizeof *c->checked, err));
    if (ok)
        list_images(c, all);
    ok = ok && run_on_images(c, "reading", hash_image, all, c->count, err);
    mem_free(all);
    return ok;
}

void catalogue_free(catalogue *c)
{
    mem_free(c->checked);
    mem_free(c->images);
    *c = (catalogue){0};
}

static bool try_decoding(const catalogue *c, int64_t index, vit22_error *err)
{
    image img = {0};
    bool ok = dataset_image(c->data, catalogue_sample(c, index), &img, err);
    image_free(&img);
    return ok;
}

bool catalogue_check(catalogue *c, const probe_roles *roles, const feature_cache *cache, vit22_error *err)
{
    int64_t *unknown = mem_alloc((size_t)roles->rows, sizeof *unknown, err), count = 0;
    if (!unknown)
        return false;
    for (int64_t row = 0; row < roles->rows; row++) {
        int64_t index = roles->images[row];
        if (!c->checked[index] && !feature_cache_has(cache, c->images[index].content))
            unknown[count++] = index;
        c->checked[index] = true;
    }
    bool ok = run_on_images(c, "checking", try_decoding, unknown, count, err);
    mem_free(unknown);
    return ok;
}

typedef struct {
    const catalogue *c;
    const probe_roles *roles;
    feature_cache *cache;
    predictor *runs;
    const examples *into;
    int64_t *missing; /* rows */
    int64_t missing_count;
    data_sample *samples; /* of a batch */
    float *vectors;
} gathering;

static uint64_t key_of_row(const gathering *e, int64_t row)
{
    return e->c->images[e->roles->images[row]].content;
}

static bool read_cached(gathering *e, vit22_error *err)
{
    const vit22_observer *observer = e->c->options.observer;
    for (int64_t row = 0; row < e->roles->rows; row++) {
        if (!observe_may_continue(observer, err))
            return false;
        if (feature_cache_read(e->cache, key_of_row(e, row), e->vectors))
            op_upload(e->into->be, e->vectors, tensor_rows(e->into->features, row, 1));
        else
            e->missing[e->missing_count++] = row;
    }
    if (e->missing_count < e->roles->rows)
        observe_note(observer, "the features of %" PRId64 " of %" PRId64 " images were in the cache",
                     e->roles->rows - e->missing_count, e->roles->rows);
    return true;
}

static bool embed_rows(const gathering *e, const int64_t *rows, int64_t count, vit22_error *err)
{
    for (int64_t i = 0; i < count; i++)
        e->samples[i] = *catalogue_sample(e->c, e->roles->images[rows[i]]);
    if (!predictor_embed_samples(e->runs, e->c->data, e->samples, count, e->vectors, err))
        return false;
    for (int64_t i = 0; i < count; i++) {
        const float *vector = e->vectors + i * e->into->features.cols;
        feature_cache_add(e->cache, key_of_row(e, rows[i]), vector);
        op_upload(e->into->be, vector, tensor_rows(e->into->features, rows[i], 1));
    }
    return true;
}

static bool embed_missing(const gathering *e, vit22_error *err)
{
    const vit22_observer *observer = e->c->options.observer;
    double start = machine_seconds();
    for (int64_t done = 0; done < e->missing_count;) {
        int64_t count = size_min(predictor_batch(e->runs), e->missing_count - done);
        if (!observe_may_continue(observer, err) || !embed_rows(e, e->missing + done, count, err))
            return false;
        done += count;
        double speed = (double)done / (machine_seconds() - start);
        observe_progress(observer, (vit22_progress){.stage = "embedding", done, e->missing_count, NAN, speed});
    }
    return true;
}

bool catalogue_embed(const catalogue *c, const probe_roles *roles, feature_cache *cache, predictor *runs,
                     const examples *into, vit22_error *err)
{
    gathering e = {c, roles, cache, runs, into};
    size_t batch = (size_t)predictor_batch(runs);
    bool ok = (e.missing = mem_alloc((size_t)roles->rows, sizeof *e.missing, err)) &&
              (e.samples = mem_alloc(batch, sizeof *e.samples, err)) &&
              (e.vectors = mem_alloc(batch, (size_t)into->features.cols * sizeof(float), err)) &&
              read_cached(&e, err) && embed_missing(&e, err);
    mem_free(e.vectors);
    mem_free(e.samples);
    mem_free(e.missing);
    return ok;
}

bool catalogue_average_clips(const catalogue *c, const probe_roles *roles, const examples *into, vit22_error *err)
{
    float *mean = mem_alloc((size_t)into->features.cols, sizeof *mean, err);
    if (!mean)
        return false;
    for (int64_t row = 0; row < roles->rows; row++) {
        clip_mean(c->data->clips.shape, catalogue_sample(c, roles->images[row])->vectors, mean);
        op_upload(into->be, mean, tensor_rows(into->features, row, 1));
    }
    mem_free(mean);
    return true;
}
