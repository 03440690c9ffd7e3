/* Running a predictor on files, pixels and samples, a batch at a time. */
#include "eval/predictor_state.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "media/decode.h"
#include "media/heat_map.h"
#include "media/video.h"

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
    return p->inputs + row * arch_input_floats(&p->runs.card->arch);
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

/* ---- Clips ---- */

static float *allocate_vectors(const predictor *p, int64_t clips, vit22_error *err)
{
    if (p->features == FEATURES_POOLED)
        return mem_alloc((size_t)clips, (size_t)clip_floats(p->frames.shape) * sizeof(float), err);
    error_set(err, VIT22_ERROR_USAGE, "a clip has only pooled features; leave out --features");
    return NULL;
}

static bool answer_clip(predictor *p, const float *vectors, bool embeds, float *result, vit22_error *err)
{
    if (!clips_forward(&p->runs, p->frames.shape, &(data_sample){.vectors = vectors}, 1, embeds ? NULL : result, err))
        return false;
    if (embeds)
        pass_features(p->runs.pass, FEATURES_POOLED, result);
    return true;
}

bool predictor_run_clip(predictor *p, const pixel_buffer *frames, int64_t count, bool embeds, float *result,
                        vit22_error *err)
{
    clip c = {0};
    clip_shape shape = p->frames.shape;
    float *vectors = allocate_vectors(p, 1, err);
    bool ok = vectors &&
              clip_from_pixels(frames, count, &p->runs.card->preprocess, shape.frames * shape.views, &c, err) &&
              frames_embed(&p->frames, &c, vectors, err) && answer_clip(p, vectors, embeds, result, err);
    clip_free(&c);
    mem_free(vectors);
    return ok && (logits_finite(result, embeds ? predictor_feature_count(p) : p->runs.card->arch.classes) ||
                  FAIL(err, VIT22_ERROR_DAMAGED, "the model's answer for this clip is not finite"));
}

static void run_clip_files(predictor *p, const image_job *job, int64_t rows, float *results)
{
    vit22_error refusal;
    const char *const *paths = job->paths + job->first;
    float *vectors = allocate_vectors(p, rows, &refusal);
    clip_outcome *outcomes = vectors ? mem_alloc((size_t)rows, sizeof *outcomes, &refusal) : NULL;
    if (outcomes)
        frames_embed_files(&p->frames, paths, rows, vectors, outcomes);
    for (int64_t row = 0; row < rows; row++) {
        vit22_error *outcome = &job->outcomes[row];
        *outcome = outcomes ? outcomes[row].err : refusal;
        if (!outcomes)
            error_add_context(outcome, "%s", paths[row]);
        else if (outcome->status == VIT22_OK)
            answer_clip(p, vectors + row * clip_floats(p->frames.shape), job->embeds,
                        results + row * result_floats(job), outcome);
    }
    mem_free(outcomes);
    mem_free(vectors);
}

/* ---- Batches ---- */

/* To a video model, a still image is a clip of one frame. */
static bool is_clip(const predictor *p, const char *path)
{
    return p->encoder || video_claims(path);
}

int64_t predictor_next_batch(const predictor *p, const char *const *paths, int64_t count)
{
    bool clips = is_clip(p, paths[0]);
    int64_t rows = 1, most = size_min(count, clips ? size_min(p->runs.threads, p->runs.batch) : p->runs.batch);
    while (rows < most && is_clip(p, paths[rows]) == clips)
        rows++;
    return rows;
}

static void run_images(predictor *p, image_job *job, int64_t rows, float *results)
{
    if (p->failure.status == VIT22_OK) {
        parallel_for_uneven(p->runs.threads, rows, load_row, job);
        pass_forward(p->runs.pass, p->inputs, rows, NULL, job->embeds ? NULL : results);
        p->attention_known = false;
        if (job->embeds)
            pass_features(p->runs.pass, p->features, results);
    }
    for (int64_t row = 0; p->failure.status != VIT22_OK && row < rows; row++)
        job->outcomes[row] = p->failure;
}

/* Runs the batch at job->first, of `count` files in all, and returns its size. */
static int64_t run_batch(predictor *p, image_job *job, int64_t count, float *all_results)
{
    int64_t left = count - job->first;
    int64_t rows = job->paths ? predictor_next_batch(p, job->paths + job->first, left) : size_min(p->runs.batch, left);
    float *results = all_results + job->first * result_floats(job);
    p->ran_clips = job->paths && is_clip(p, job->paths[job->first]);
    if (p->ran_clips)
        run_clip_files(p, job, rows, results);
    else
        run_images(p, job, rows, results);
    for (int64_t row = 0; row < rows; row++)
        settle_row(job, row, results + row * result_floats(job));
    return rows;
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

static bool run_pixels(predictor *p, image_job job, int64_t count, float *results, vit22_error *err)
{
    if (!p->encoder)
        return run_until_failure(p, job, count, results, err);
    for (int64_t i = 0; i < count; i++, results += result_floats(&job))
        if (!predictor_run_clip(p, &job.pixels[i], 1, job.embeds, results, err))
            return false;
    return true;
}

void predictor_run_files(predictor *p, const char *const *paths, int64_t count, float *logits, vit22_error *outcomes)
{
    run_each(p, (image_job){p, .paths = paths}, count, logits, outcomes);
}

bool predictor_run_pixels(predictor *p, const pixel_buffer *images, int64_t count, float *logits, vit22_error *err)
{
    return run_pixels(p, (image_job){p, .pixels = images}, count, logits, err);
}

void predictor_embed_files(predictor *p, const char *const *paths, int64_t count, float *features,
                           vit22_error *outcomes)
{
    run_each(p, (image_job){p, .paths = paths, .embeds = true}, count, features, outcomes);
}

bool predictor_embed_pixels(predictor *p, const pixel_buffer *images, int64_t count, float *features, vit22_error *err)
{
    return run_pixels(p, (image_job){p, .pixels = images, .embeds = true}, count, features, err);
}

bool predictor_embed_samples(predictor *p, const dataset *data, const data_sample *samples, int64_t count,
                             float *features, vit22_error *err)
{
    return run_until_failure(p, (image_job){p, .samples = samples, .data = data, .embeds = true}, count, features, err);
}

bool predictor_draw_attention(predictor *p, int64_t row, image *drawn, vit22_error *err)
{
    const model_card *card = p->runs.card;
    if (p->ran_clips)
        return FAIL(err, VIT22_ERROR_USAGE, "heat maps are drawn for still images and image models, not for clips");
    if (!p->attention_known)
        pass_attention(p->runs.pass, p->attention);
    p->attention_known = true;
    image seen = {0};
    bool ok = preprocess_unscale(&card->preprocess, input_at(p, row), &seen, err) &&
              heat_map_draw(&seen, card->arch.patch, p->attention + row * arch_patches(&card->arch), drawn, err);
    image_free(&seen);
    return ok;
}
