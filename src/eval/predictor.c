/* Planning a handle's memory, and making it. */
#include "eval/predictor_state.h"

#include "base/machine.h"
#include "base/memory.h"
#include "model/budget.h"

/* Enough rows to keep the matmuls busy, and few enough that progress is seen. */
enum { DEFAULT_BATCH_TOKENS = 2048 };

int64_t predictor_bytes(const architecture *arch, int threads, int64_t batch)
{
    int64_t scratch = backend_cpu_bytes(threads, arch_backend_limits(arch));
    int64_t image_floats = size_add(size_add(arch_input_floats(arch), arch_patches(arch)), arch_features(arch));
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
    return size_add(size_add(model_total_bytes(job->runs->card, job->precision), extras),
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

static void free_part(predictor *p)
{
    if (!p)
        return;
    mem_free(p->inputs);
    mem_free(p->attention);
    pass_free(p->runs.pass);
    backend_close(p->be);
    mem_free(p);
}

static predictor *new_part(const model *m, predictor_options options, vit22_error *err)
{
    evaluator runs = {.card = &m->card};
    clip_shape shape;
    if (!clip_shape_for(&m->card, options.frames, options.views, &shape, err) ||
        !plan(&runs, m->net->precision, options, err))
        return NULL;
    predictor *p = mem_alloc(1, sizeof *p, err);
    if (!p)
        return NULL;
    *p = (predictor){.runs = runs, .features = options.features};
    bool ok =
        (p->be = model_open_backend(m, runs.threads, err)) &&
        (p->runs.pass = pass_new(p->be, m->net, purpose_of(options), runs.batch, err)) &&
        (p->inputs = mem_alloc((size_t)runs.batch, (size_t)arch_input_floats(&m->card.arch) * sizeof(float), err)) &&
        (p->attention = mem_alloc((size_t)runs.batch, (size_t)arch_patches(&m->card.arch) * sizeof(float), err));
    if (!ok) {
        free_part(p);
        return NULL;
    }
    p->frames = (frame_encoder){&p->runs, p->inputs, shape};
    return p;
}

/* The batch is then the encoder's, in frames. The temporal transformer takes as many clips as are decoded at once. */
static predictor *new_for_video(const model *m, predictor_options options, vit22_error *err)
{
    predictor_options for_clips = options, for_frames = options;
    if (options.features != FEATURES_POOLED) {
        error_set(err, VIT22_ERROR_USAGE, "a video model has only pooled features; leave out --features");
        return NULL;
    }
    for_clips.batch = options.threads ? options.threads : machine_threads();
    predictor *p = new_part(m, for_clips, err);
    if (!p)
        return NULL;
    for_frames.frames = m->card.frames;
    for_frames.monitored = false;
    for_frames.max_memory = size_max(1, budget_limit(options.max_memory) - model_bytes(&m->card.arch, PRECISION_FP32) -
                                            predictor_bytes(&m->card.arch, p->runs.threads, p->runs.batch));
    if (!(p->encoder = new_part(m->encoder, for_frames, err))) {
        free_part(p);
        return NULL;
    }
    p->frames = p->encoder->frames;
    return p;
}

predictor *predictor_new(const model *m, predictor_options options, vit22_error *err)
{
    return m->encoder ? new_for_video(m, options, err) : new_part(m, options, err);
}

void predictor_free(predictor *p)
{
    free_part(p ? p->encoder : NULL);
    free_part(p);
}

const frame_encoder *predictor_frames(const predictor *p)
{
    return &p->frames;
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
