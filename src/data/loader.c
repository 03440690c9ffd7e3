#include "data/loader.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "base/parallel.h"

/* A thread keeps its decoding space from image to image, unless a huge one has left it larger than this. */
enum { KEPT_BYTES = 64 << 20 };
enum { IN_ORDER = -1 };

/* One thread's space. */
typedef struct {
    image decoded, fitted, spare;
    float *partner; /* an input, for mixing */
    int64_t failed; /* the earliest row that this thread could not fill, or the count of rows */
    vit22_error err;
} loader_worker;

/* A slice of fewer files than there are threads would leave some idle, so the slices after it are decoded with it. */
typedef struct {
    float *inputs;        /* [threads, size, size, channels], made on first use */
    data_target *targets; /* [threads] */
    int64_t step, first;  /* of row 0 */
    int64_t next, end;    /* the positions that are yet to be taken */
} read_ahead;

struct loader {
    const dataset *data;
    const data_split *split;
    loader_options options;
    loader_worker *workers;
    int64_t *order; /* the samples, as shuffled for `epoch` */
    int64_t epoch;
    read_ahead ahead;
};

typedef struct {
    const loader *ld;
    const int64_t *batch; /* the sample at each position; NULL for the split in order */
    int64_t step;         /* IN_ORDER for that too */
    int64_t batch_size, first;
    augment_level augment;
    float *inputs;
    data_target *targets;
} fill_job;

int64_t loader_bytes(const loader_options *options)
{
    int64_t inputs = (int64_t)options->threads * (options->augment == AUGMENT_STRONG ? 2 : 1);
    return size_mul(inputs, preprocess_floats(&options->recipe) * (int64_t)sizeof(float));
}

static bool allocate_space(loader *ld, vit22_error *err)
{
    const loader_options *options = &ld->options;
    ld->order = mem_alloc((size_t)ld->split->count, sizeof *ld->order, err);
    ld->workers = mem_alloc((size_t)options->threads, sizeof *ld->workers, err);
    if (!ld->order || !ld->workers)
        return false;
    for (int t = 0; t < options->threads && options->augment == AUGMENT_STRONG; t++) {
        ld->workers[t].partner = mem_alloc((size_t)preprocess_floats(&options->recipe), sizeof(float), err);
        if (!ld->workers[t].partner)
            return false;
    }
    return true;
}

loader *loader_open(const dataset *data, split_kind kind, const loader_options *options, vit22_error *err)
{
    if (data->splits[kind].count == 0) {
        error_set(err, VIT22_ERROR_USAGE, "%s has no %s split", data->path, split_name(kind));
        return NULL;
    }
    loader *ld = preprocess_check(&options->recipe, err) ? mem_alloc(1, sizeof *ld, err) : NULL;
    if (!ld)
        return NULL;
    *ld = (loader){.data = data, .split = &data->splits[kind], .options = *options, .epoch = -1};
    ld->options.threads = (int)size_max(options->threads, 1);
    ld->options.batch = size_max(options->batch, 1);
    if (allocate_space(ld, err))
        return ld;
    loader_close(ld);
    return NULL;
}

void loader_close(loader *ld)
{
    if (!ld)
        return;
    for (int t = 0; ld->workers && t < ld->options.threads; t++) {
        image_free(&ld->workers[t].decoded);
        image_free(&ld->workers[t].fitted);
        image_free(&ld->workers[t].spare);
        mem_free(ld->workers[t].partner);
    }
    mem_free(ld->ahead.inputs);
    mem_free(ld->ahead.targets);
    mem_free(ld->workers);
    mem_free(ld->order);
    mem_free(ld);
}

int64_t loader_steps_per_epoch(const loader *ld)
{
    return ceil_div(ld->split->count, ld->options.batch);
}

/* Where a step's batch starts in its epoch's order. */
static int64_t batch_start(const loader *ld, int64_t step)
{
    return step % loader_steps_per_epoch(ld) * ld->options.batch;
}

int64_t loader_batch_size(const loader *ld, int64_t step)
{
    return size_min(ld->options.batch, ld->split->count - batch_start(ld, step));
}

static void shuffle_for(loader *ld, int64_t epoch)
{
    if (ld->epoch == epoch)
        return;
    random_stream random = random_start(ld->options.seed, RANDOM_SHUFFLE, (uint64_t)epoch, 0);
    for (int64_t i = 0; i < ld->split->count; i++) {
        int64_t other = random_below(&random, i + 1);
        ld->order[i] = ld->order[other];
        ld->order[other] = i;
    }
    ld->epoch = epoch;
}

static const data_sample *sample_at(const fill_job *job, int64_t position)
{
    return &job->ld->split->samples[job->batch ? job->batch[position] : position];
}

static random_stream random_for(const fill_job *job, random_use use, int64_t position)
{
    return random_start(job->ld->options.seed, use, (uint64_t)job->step, (uint64_t)position);
}

/* A position's input, before any mixing. */
static bool load(const fill_job *job, int64_t position, loader_worker *worker, float *input)
{
    const preprocess *recipe = &job->ld->options.recipe;
    vit22_error *err = &worker->err;
    random_stream random = random_for(job, RANDOM_AUGMENT, position);
    bool ok = dataset_image(job->ld->data, sample_at(job, position), &worker->decoded, err) &&
              (job->augment == AUGMENT_NONE ? preprocess_fit(recipe, &worker->decoded, &worker->fitted, err)
                                            : augment_image(recipe, job->augment, &worker->decoded, &random,
                                                            &worker->fitted, &worker->spare, err));
    if (ok)
        preprocess_scale(recipe, &worker->fitted, input);
    if (worker->decoded.capacity > KEPT_BYTES)
        image_free(&worker->decoded);
    return ok;
}

/* The partner is any other position of the global batch. It is loaded again, as it may lie in another slice. */
static bool mix(const fill_job *job, int64_t position, loader_worker *worker, float *input, data_target *target)
{
    const preprocess *recipe = &job->ld->options.recipe;
    random_stream random = random_for(job, RANDOM_MIX, position);
    mix_plan plan = mix_draw(recipe->size, &random);
    if (plan.weight == 0 || job->batch_size == 1)
        return true;
    int64_t partner = (position + 1 + random_below(&random, job->batch_size - 1)) % job->batch_size;
    if (!load(job, partner, worker, worker->partner))
        return false;
    mix_apply(recipe, plan, worker->partner, input);
    target->other_label = sample_at(job, partner)->label;
    target->mix = plan.weight;
    return true;
}

/* Training takes one of a clip's views at random. */
static void fill_clip(const fill_job *job, int64_t row)
{
    clip_shape shape = job->ld->data->clips.shape;
    random_stream random = random_for(job, RANDOM_AUGMENT, job->first + row);
    clip_copy_view(shape, sample_at(job, job->first + row)->vectors, random_below(&random, shape.views),
                   job->inputs + row * shape.frames * shape.width);
}

static void fill_row(void *context, int64_t row, int thread)
{
    const fill_job *job = context;
    loader_worker *worker = &job->ld->workers[thread];
    if (row > worker->failed) /* rows may come in any order */
        return;
    int64_t position = job->first + row, label = sample_at(job, position)->label;
    job->targets[row] = (data_target){label, label, 0};
    if (job->ld->data->kind == MEDIA_VIDEOS) {
        fill_clip(job, row);
        return;
    }
    float *input = job->inputs + row * preprocess_floats(&job->ld->options.recipe);
    if (!load(job, position, worker, input) ||
        (job->augment == AUGMENT_STRONG && !mix(job, position, worker, input, &job->targets[row])))
        worker->failed = row;
}

static bool is_in_memory(const loader *ld)
{
    return ld->split->samples[0].idx || ld->data->kind == MEDIA_VIDEOS;
}

/* Of several failures, it reports the earliest row's. */
static bool fill_rows(loader *ld, fill_job job, int64_t count, vit22_error *err)
{
    int threads = ld->options.threads;
    for (int t = 0; t < threads; t++)
        ld->workers[t].failed = count;
    if (is_in_memory(ld))
        parallel_for(threads, count, fill_row, &job);
    else
        parallel_for_uneven(threads, count, fill_row, &job);
    int64_t earliest = count;
    for (int t = 0; t < threads; t++)
        if (ld->workers[t].failed < earliest) {
            earliest = ld->workers[t].failed;
            *err = ld->workers[t].err;
        }
    return earliest == count;
}

/* Decodes `count` positions from the job's first. A file that fails leaves none, and is reported when its turn comes.
 */
static bool decode_ahead(loader *ld, fill_job job, int64_t count, vit22_error *err)
{
    read_ahead *ahead = &ld->ahead;
    size_t rows = (size_t)ld->options.threads, floats = (size_t)preprocess_floats(&ld->options.recipe);
    if ((!ahead->inputs && !(ahead->inputs = mem_alloc(rows, floats * sizeof(float), err))) ||
        (!ahead->targets && !(ahead->targets = mem_alloc(rows, sizeof *ahead->targets, err))))
        return false;
    job.inputs = ahead->inputs;
    job.targets = ahead->targets;
    bool ok = fill_rows(ld, job, count, err);
    ahead->step = job.step;
    ahead->first = ahead->next = job.first;
    ahead->end = job.first + (ok ? count : 0);
    return ok || err->status != VIT22_ERROR_MEMORY;
}

static bool is_ahead(const read_ahead *ahead, const fill_job *job, int64_t count)
{
    return count > 0 && ahead->step == job->step && ahead->next == job->first && job->first + count <= ahead->end;
}

static void take_row(void *context, int64_t row, int thread)
{
    (void)thread;
    const fill_job *job = context;
    const read_ahead *ahead = &job->ld->ahead;
    int64_t floats = preprocess_floats(&job->ld->options.recipe), kept = job->first + row - ahead->first;
    memcpy(job->inputs + row * floats, ahead->inputs + kept * floats, (size_t)floats * sizeof(float));
    job->targets[row] = ahead->targets[kept];
}

static bool fill(loader *ld, fill_job job, int64_t count, vit22_error *err)
{
    int64_t left = job.batch_size - job.first, threads = ld->options.threads;
    if (job.first < 0 || count < 0 || count > left)
        return FAIL(err, VIT22_ERROR_USAGE, "%" PRId64 " samples from position %" PRId64 " are not among %" PRId64,
                    count, job.first, job.batch_size);
    int64_t at_once = count == 0 || is_in_memory(ld) ? 0 : size_min(threads - threads % count, left);
    if (at_once > count && !is_ahead(&ld->ahead, &job, count) && !decode_ahead(ld, job, at_once, err))
        return false;
    if (!is_ahead(&ld->ahead, &job, count))
        return fill_rows(ld, job, count, err);
    parallel_for((int)threads, count, take_row, &job);
    ld->ahead.next += count;
    return true;
}

bool loader_fill(loader *ld, int64_t step, int64_t first, int64_t count, float *inputs, data_target *targets,
                 vit22_error *err)
{
    shuffle_for(ld, step / loader_steps_per_epoch(ld));
    fill_job job = {.ld = ld,
                    .batch = ld->order + batch_start(ld, step),
                    .step = step,
                    .batch_size = loader_batch_size(ld, step),
                    .first = first,
                    .augment = ld->options.augment,
                    .inputs = inputs,
                    .targets = targets};
    return fill(ld, job, count, err);
}

bool loader_fill_in_order(loader *ld, int64_t first, int64_t count, float *inputs, data_target *targets,
                          vit22_error *err)
{
    fill_job job = {.ld = ld,
                    .step = IN_ORDER,
                    .batch_size = ld->split->count,
                    .first = first,
                    .inputs = inputs,
                    .targets = targets};
    return fill(ld, job, count, err);
}
