#include "eval/predictor.h"

#include <math.h>
#include <string.h>

#include "base/machine.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "media/decode.h"
#include "media/heat_map.h"
#include "model/budget.h"

/* Enough rows to keep the matmuls busy, and few enough that progress is seen. */
enum { DEFAULT_BATCH_TOKENS = 2048 };

struct predictor {
    evaluator runs;
    backend *be;
    feature_kind features;
    float *inputs;        /* [batch, size, size, channels] */
    float *attention;     /* [batch, patches] */
    bool attention_known; /* for the last batch */
};

int64_t predictor_bytes(const architecture *arch, int threads, int64_t batch)
{
    int64_t scratch = backend_cpu_bytes(threads, arch_backend_limits(arch));
    int64_t image_floats = size_add(size_add(arch_pixels(arch), arch_patches(arch)), arch_features(arch));
    return size_add(size_add(scratch, pass_bytes(arch, FOR_INFERENCE, batch)),
                    size_add(size_mul(size_mul(batch, image_floats), sizeof(float)), evaluate_bytes(arch, batch)));
}

typedef struct {
    const evaluator *runs;
    precision_kind precision;
    purpose use;
    feature_kind features;
} predictor_job;

static purpose purpose_of(predictor_options options)
{
    return options.monitored ? FOR_DIAGNOSIS : FOR_INFERENCE;
}

static int64_t job_bytes(const void *context, int64_t batch)
{
    const predictor_job *job = context;
    const architecture *arch = &job->runs->card->arch;
    int64_t statistics = pass_bytes(arch, job->use, batch) - pass_bytes(arch, FOR_INFERENCE, batch);
    int64_t token_floats = job->features == FEATURES_TOKENS ? pass_feature_floats(arch, FEATURES_TOKENS) : 0;
    int64_t extras = size_add(statistics, size_mul(size_mul(batch, token_floats), sizeof(float)));
    return size_add(size_add(model_bytes(arch, job->precision), extras),
                    predictor_bytes(arch, job->runs->threads, batch));
}

/* Settles the threads and the batch. A batch that was asked for is never lowered. */
static bool plan(evaluator *runs, precision_kind in, predictor_options options, vit22_error *err)
{
    if (options.threads < 0 || options.batch < 0 || options.max_memory < 0)
        return FAIL(err, VIT22_ERROR_USAGE, "the threads, batch and memory limit must not be negative");
    runs->threads = options.threads ? options.threads : machine_threads();
    predictor_job context = {runs, in, purpose_of(options), options.features};
    memory_job job = {"running this model", "--batch", options.batch, job_bytes, &context};
    if (options.batch == 0) {
        job.images = size_max(DEFAULT_BATCH_TOKENS / arch_tokens(&runs->card->arch), runs->threads);
        job.images = size_max(budget_largest_fit(&job, options.max_memory), 1);
    }
    runs->batch = job.images;
    return budget_check(&job, options.max_memory, err);
}

predictor *predictor_new(const model *m, predictor_options options, vit22_error *err)
{
    evaluator runs = {.card = &m->card};
    if (!plan(&runs, m->net->precision, options, err))
        return NULL;
    predictor *p = mem_alloc(1, sizeof *p, err);
    if (!p)
        return NULL;
    *p = (predictor){.runs = runs, .features = options.features};
    bool ok = (p->be = model_open_backend(m, runs.threads, err)) &&
              (p->runs.pass = pass_new(p->be, m->net, purpose_of(options), runs.batch, err)) &&
              (p->inputs = mem_alloc((size_t)runs.batch, (size_t)arch_pixels(&m->card.arch) * sizeof(float), err)) &&
              (p->attention = mem_alloc((size_t)runs.batch, (size_t)arch_patches(&m->card.arch) * sizeof(float), err));
    if (!ok) {
        predictor_free(p);
        return NULL;
    }
    return p;
}

void predictor_free(predictor *p)
{
    if (!p)
        return;
    mem_free(p->inputs);
    mem_free(p->attention);
    pass_free(p->runs.pass);
    backend_close(p->be);
    mem_free(p);
}

int64_t predictor_batch(const predictor *p)
{
    return p->runs.batch;
}

int64_t predictor_feature_count(const predictor *p)
{
    return pass_feature_floats(&p->runs.card->arch, p->features);
}

bool predictor_check_classifier(const predictor *p, vit22_error *err)
{
    return p->runs.card->arch.classes > 0 ||
           FAIL(err, VIT22_ERROR_USAGE,
                "this model is an encoder, with no classes; 'vit22 probe' fits a classifier on it, and 'vit22 embed' "
                "writes its features");
}

/* ---- Running batches ---- */

/* Images of one of three kinds, and what to read out for them. */
typedef struct {
    const predictor *p;
    const char *const *paths;
    const pixel_buffer *pixels;
    const data_sample *samples;
    const dataset *data; /* of the samples */
    bool embeds;         /* features, or else logits */

    int64_t first;         /* the batch under way starts at this image */
    vit22_error *outcomes; /* of that batch */
} image_job;

static float *input_at(const predictor *p, int64_t row)
{
    return p->inputs + row * arch_pixels(&p->runs.card->arch);
}

static int64_t result_floats(const image_job *job)
{
    return job->embeds ? predictor_feature_count(job->p) : job->p->runs.card->arch.classes;
}

static bool read_image(const image_job *job, int64_t index, image *img, vit22_error *err)
{
    if (job->paths)
        return decode_file(job->paths[index], img, err);
    if (job->pixels)
        return image_from_pixels(job->pixels[index], img, err);
    return dataset_image(job->data, &job->samples[index], img, err);
}

/* An image that fails keeps its row, blank. */
static void load_row(void *context, int64_t row, int thread)
{
    (void)thread;
    const image_job *job = context;
    const preprocess *recipe = &job->p->runs.card->preprocess;
    float *input = input_at(job->p, row);
    vit22_error *outcome = &job->outcomes[row];
    image img = {0};
    if (read_image(job, job->first + row, &img, outcome) && preprocess_image(recipe, &img, input, outcome))
        *outcome = (vit22_error){VIT22_OK};
    else
        memset(input, 0, (size_t)preprocess_floats(recipe) * sizeof(float));
    image_free(&img);
}

static void settle_row(const image_job *job, int64_t row, float *result)
{
    vit22_error *outcome = &job->outcomes[row];
    int64_t index = job->first + row, floats = result_floats(job);
    if (outcome->status == VIT22_OK && !logits_finite(result, floats)) {
        error_set(outcome, VIT22_ERROR_DAMAGED, "the model's %s for this image are not finite",
                  job->embeds ? "features" : "logits");
        if (!job->pixels)
            error_add_context(outcome, "%s", job->paths ? job->paths[index] : job->samples[index].path);
    }
    for (int64_t i = 0; outcome->status != VIT22_OK && i < floats; i++)
        result[i] = NAN;
}

/* Runs the batch at job->first, of `count` images in all, and returns its size. */
static int64_t run_batch(predictor *p, image_job *job, int64_t count, float *all_results)
{
    int64_t images = size_min(p->runs.batch, count - job->first);
    float *results = all_results + job->first * result_floats(job);
    parallel_for_uneven(p->runs.threads, images, load_row, job);
    pass_forward(p->runs.pass, p->inputs, images, NULL, job->embeds ? NULL : results);
    p->attention_known = false;
    if (job->embeds)
        pass_features(p->runs.pass, p->features, results);
    for (int64_t row = 0; row < images; row++)
        settle_row(job, row, results + row * result_floats(job));
    return images;
}

static void run_each(predictor *p, image_job job, int64_t count, float *results, vit22_error *outcomes)
{
    while (job.first < count) {
        job.outcomes = outcomes + job.first;
        job.first += run_batch(p, &job, count, results);
    }
}

static bool run_until_failure(predictor *p, image_job job, int64_t count, float *results, vit22_error *err)
{
    job.outcomes = mem_alloc((size_t)size_min(p->runs.batch, count), sizeof *job.outcomes, err);
    bool ok = job.outcomes != NULL;
    while (ok && job.first < count) {
        int64_t images = run_batch(p, &job, count, results);
        for (int64_t row = 0; ok && row < images; row++)
            if (!(ok = job.outcomes[row].status == VIT22_OK))
                *err = job.outcomes[row];
        job.first += images;
    }
    mem_free(job.outcomes);
    return ok;
}

void predictor_run_files(predictor *p, const char *const *paths, int64_t count, float *logits, vit22_error *outcomes)
{
    run_each(p, (image_job){p, .paths = paths}, count, logits, outcomes);
}

bool predictor_run_pixels(predictor *p, const pixel_buffer *images, int64_t count, float *logits, vit22_error *err)
{
    return run_until_failure(p, (image_job){p, .pixels = images}, count, logits, err);
}

void predictor_embed_files(predictor *p, const char *const *paths, int64_t count, float *features,
                           vit22_error *outcomes)
{
    run_each(p, (image_job){p, .paths = paths, .embeds = true}, count, features, outcomes);
}

bool predictor_embed_pixels(predictor *p, const pixel_buffer *images, int64_t count, float *features, vit22_error *err)
{
    return run_until_failure(p, (image_job){p, .pixels = images, .embeds = true}, count, features, err);
}

bool predictor_embed_samples(predictor *p, const dataset *data, const data_sample *samples, int64_t count,
                             float *features, vit22_error *err)
{
    return run_until_failure(p, (image_job){p, .samples = samples, .data = data, .embeds = true}, count, features, err);
}

bool predictor_draw_attention(predictor *p, int64_t row, image *drawn, vit22_error *err)
{
    const model_card *card = p->runs.card;
    if (!p->attention_known)
        pass_attention(p->runs.pass, p->attention);
    p->attention_known = true;
    image seen = {0};
    bool ok = preprocess_unscale(&card->preprocess, input_at(p, row), &seen, err) &&
              heat_map_draw(&seen, card->arch.patch, p->attention + row * arch_patches(&card->arch), drawn, err);
    image_free(&seen);
    return ok;
}

/* ---- Whole splits ---- */

const evaluator *predictor_evaluator(const predictor *p)
{
    return &p->runs;
}

bool predictor_monitor(predictor *p, const dataset *data, split_kind split, const vit22_observer *observer,
                       attention_monitor *monitor, vit22_error *err)
{
    return evaluate_attention(&p->runs, data, split, observer, monitor, err);
}
