#include "eval/clip_data.h"

#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "eval/encoder_key.h"
#include "eval/feature_cache.h"
#include "media/video.h"
#include "model/budget.h"

/* Change its number whenever the same file would give other frames. */
static const char sampling_method[] = "clip frames 1";

/* What costs time is made when it is first needed. */
typedef struct {
    clip_data_job job;
    model_file encoder;
    precision_kind precision;
    clip_shape shape;
    feature_cache *cache;
    float *record; /* as cached: a clip's vectors, and then how many of its frames differ */
    model *own;
    predictor *runs;
} embedder;

static bool open_cache(embedder *e, vit22_error *err)
{
    const char *isa = e->job.loaded ? e->job.loaded->net->be->name : backend_cpu_isa(NULL, err);
    const char *decoder = isa ? video_decoder_version(err) : NULL;
    int64_t samples = e->shape.frames * e->shape.views, floats = clip_floats(e->shape) + 1;
    uint64_t key;
    if (!decoder || !encoder_key(&e->encoder, e->precision, isa, e->job.observer, &key, err))
        return false;
    key = hash_bytes(hash_bytes(key, sampling_method, sizeof sampling_method), decoder, strlen(decoder));
    key = hash_bytes(key, &samples, sizeof samples);
    return (e->record || (e->record = mem_alloc((size_t)floats, sizeof *e->record, err))) &&
           (e->cache = feature_cache_open(e->job.cache_dir, key, floats, e->job.observer, err));
}

static bool open_encoder(embedder *e, vit22_error *err)
{
    const model *m = e->job.loaded;
    if (!m && !(m = e->own = predictor_load_model(&e->encoder, e->precision, e->job.running, e->job.observer, err)))
        return false;
    e->runs = predictor_new(m->encoder ? m->encoder : m, e->job.running, err);
    return e->runs != NULL;
}

static bool read_cached(embedder *e, const data_sample *sample, float *vectors, clip_outcome *outcome)
{
    int64_t floats = clip_floats(e->shape);
    if (!feature_cache_read(e->cache, sample->content, e->record))
        return false;
    memcpy(vectors, e->record, (size_t)floats * sizeof *vectors);
    *outcome = (clip_outcome){.distinct = (int64_t)e->record[floats], .cached = true};
    return true;
}

static bool compute(embedder *e, const data_sample *samples, int64_t count, float *vectors, clip_outcome *outcomes,
                    vit22_error *err)
{
    int64_t floats = clip_floats(e->shape);
    const char **paths = e->runs || open_encoder(e, err) ? mem_alloc((size_t)count, sizeof *paths, err) : NULL;
    if (!paths)
        return false;
    for (int64_t i = 0; i < count; i++)
        paths[i] = samples[i].path;
    frames_embed_files(predictor_frames(e->runs), paths, count, vectors, outcomes);
    for (int64_t i = 0; i < count; i++) {
        if (outcomes[i].err.status != VIT22_OK)
            continue;
        memcpy(e->record, vectors + i * floats, (size_t)floats * sizeof *vectors);
        e->record[floats] = (float)outcomes[i].distinct;
        feature_cache_add(e->cache, samples[i].content, e->record);
    }
    mem_free(paths);
    return true;
}

/* Neighbours that are missing from the cache are computed together. */
static bool embed(void *context, const data_sample *samples, int64_t count, float *vectors, clip_outcome *outcomes,
                  vit22_error *err)
{
    embedder *e = context;
    int64_t floats = clip_floats(e->shape);
    bool ok = e->cache || open_cache(e, err);
    for (int64_t first = 0, end = 0; ok && first < count; first = ++end) {
        while (end < count && !read_cached(e, &samples[end], vectors + end * floats, &outcomes[end]))
            end++;
        ok = end == first || compute(e, samples + first, end - first, vectors + first * floats, outcomes + first, err);
    }
    return ok;
}

static void close_embedder(void *context)
{
    embedder *e = context;
    predictor_free(e->runs);
    model_free(e->own);
    feature_cache_close(e->cache);
    mem_free(e->record);
    mem_free(e);
}

/* Settles how the encoder will run, and returns the memory that this leaves for the clips' vectors. */
static int64_t plan_encoder(embedder *e)
{
    const model *m = e->job.loaded;
    predictor_options *running = &e->job.running;
    *running = predictor_options_for_frames(&e->job.file->card, *running);
    running->frames = e->shape.frames;
    model_form form = m ? model_form_of(m->encoder ? m->encoder : m)
                        : predictor_choose_form(&e->encoder.card, e->precision, *running);
    int64_t batch = form.streamed ? predictor_batch_for(form, *running) : 1;
    return size_max(budget_limit(running->max_memory) - predictor_total_bytes(form, running->threads, batch), 0);
}

dataset *clip_data_open(const char *path, clip_data_job job, vit22_error *err)
{
    const model_card *card = &job.file->card;
    clip_shape shape;
    bool ok = clip_shape_for(card, job.running.frames, job.running.views, &shape, err) &&
              dataset_check_path(path, err) && video_decoder_version(err);
    embedder *e = ok ? mem_alloc(1, sizeof *e, err) : NULL;
    if (!e)
        return NULL;
    precision_kind in = job.loaded ? job.loaded->net->precision : model_file_precision(job.file);
    *e = (embedder){job, model_file_encoder(job.file), in, shape};
    return dataset_open_clips(path, (clip_embedder){shape, plan_encoder(e), embed, close_embedder, e}, err);
}
