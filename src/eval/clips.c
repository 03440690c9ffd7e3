#include "eval/clips.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "model/model_file.h"

enum { MOST_SIDE_BY_SIDE = 64 };

bool clip_shape_for(const model_card *card, int64_t frames, int64_t views, clip_shape *shape, vit22_error *err)
{
    int64_t usual = card->frames ? card->frames : DEFAULT_FRAMES;
    *shape = (clip_shape){frames ? frames : usual, size_max(views, 1), arch_features(card_image_arch(card))};
    return !card_is_video(card) || shape->frames == usual ||
           FAIL(err, VIT22_ERROR_USAGE,
                "this video model takes %" PRId64 " frames, not %" PRId64 "; leave out --frames, or see more of each "
                "clip with --views",
                usual, frames);
}

/* ---- From frames to vectors ---- */

typedef struct {
    const frame_encoder *e;
    const clip_frame *frames;
} scaling;

static void scale_frame(void *context, int64_t row, int thread)
{
    (void)thread;
    const scaling *job = context;
    const preprocess *recipe = &job->e->runs->card->preprocess;
    preprocess_scale(recipe, &job->frames[row].fitted, job->e->inputs + row * preprocess_floats(recipe));
}

/* A frame that repeats is embedded once. */
bool frames_embed(const frame_encoder *e, const clip *c, float *vectors, vit22_error *err)
{
    int64_t width = e->shape.width, batch = ceil_div(c->count, ceil_div(c->count, e->runs->batch));
    for (int64_t first = 0; first < c->count && evaluator_check(e->runs, err); first += batch) {
        int64_t count = size_min(batch, c->count - first);
        parallel_for(e->runs->threads, count, scale_frame, &(scaling){e, c->frames + first});
        pass_forward(e->runs->pass, e->inputs, count, NULL, NULL);
        pass_features(e->runs->pass, FEATURES_POOLED, vectors + first * width);
    }
    if (!evaluator_check(e->runs, err))
        return false;
    if (!all_finite(vectors, c->count * width))
        return FAIL(err, VIT22_ERROR_DAMAGED, "the model's features for this clip are not finite");
    for (int64_t i = c->count - 1; i >= 0; i--)
        for (int64_t at = c->frames[i].first; at < c->frames[i].first + c->frames[i].count; at++)
            memmove(vectors + at * width, vectors + i * width, (size_t)width * sizeof *vectors);
    return true;
}

typedef struct {
    const frame_encoder *e;
    const char *const *paths;
    clip_outcome *outcomes;
    int threads_each;
    clip clips[MOST_SIDE_BY_SIDE];
} decoding;

static void decode_clip(void *context, int64_t index, int thread)
{
    (void)thread;
    decoding *job = context;
    clip_shape shape = job->e->shape;
    clip_outcome *outcome = &job->outcomes[index];
    *outcome = (clip_outcome){0};
    if (clip_from_file(job->paths[index], &job->e->runs->card->preprocess, shape.frames * shape.views,
                       job->threads_each, &job->clips[index], &outcome->err))
        *outcome = (clip_outcome){.distinct = job->clips[index].count};
}

void frames_embed_files(const frame_encoder *e, const char *const *paths, int64_t count, float *vectors,
                        clip_outcome *outcomes)
{
    int threads = e->runs->threads;
    for (int64_t first = 0, together; first < count; first += together) {
        together = size_min(size_min(threads, MOST_SIDE_BY_SIDE), count - first);
        decoding job = {e, paths + first, outcomes + first, threads / (int)together};
        parallel_for(threads, together, decode_clip, &job);
        for (int64_t i = 0; i < together; i++) {
            vit22_error *err = &job.outcomes[i].err;
            if (err->status == VIT22_OK &&
                !frames_embed(e, &job.clips[i], vectors + (first + i) * clip_floats(e->shape), err))
                error_add_context(err, "%s", job.paths[i]);
            clip_free(&job.clips[i]);
        }
    }
}

/* ---- From vectors to answers ---- */

/* `mean` may be the first row. */
static void average_rows(const float *rows, int64_t count, int64_t width, float *mean)
{
    for (int64_t i = 0; i < width; i++) {
        double sum = 0;
        for (int64_t row = 0; row < count; row++)
            sum += rows[row * width + i];
        mean[i] = (float)(sum / (double)count);
    }
}

void clip_mean(clip_shape shape, const float *vectors, float *mean)
{
    average_rows(vectors, shape.frames * shape.views, shape.width, mean);
}

/* Leaves the mean over views in the first row of features [views, count · arch_features]. */
static bool pool_in_time(const evaluator *with, clip_shape shape, const data_sample *samples, int64_t count,
                         float *features, vit22_error *err)
{
    int64_t floats = arch_input_floats(&with->card->arch), width = count * arch_features(&with->card->arch);
    float *inputs = mem_alloc((size_t)count, (size_t)floats * sizeof *inputs, err);
    if (!inputs)
        return false;
    for (int64_t view = 0; view < shape.views; view++) {
        for (int64_t i = 0; i < count; i++)
            clip_copy_view(shape, samples[i].vectors, view, inputs + i * floats);
        pass_forward(with->pass, inputs, count, NULL, NULL);
        pass_features(with->pass, FEATURES_POOLED, features + view * width);
    }
    average_rows(features, shape.views, width, features);
    mem_free(inputs);
    return true;
}

bool clips_forward(const evaluator *with, clip_shape shape, const data_sample *samples, int64_t count, float *logits,
                   vit22_error *err)
{
    int64_t width = arch_features(&with->card->arch);
    float *features = mem_alloc((size_t)(shape.views * count), (size_t)width * sizeof *features, err);
    bool ok = features && (!card_is_video(with->card) || pool_in_time(with, shape, samples, count, features, err));
    for (int64_t i = 0; ok && !card_is_video(with->card) && i < count; i++)
        clip_mean(shape, samples[i].vectors, features + i * width);
    if (ok)
        pass_classify(with->pass, features, count, logits);
    mem_free(features);
    return ok;
}
