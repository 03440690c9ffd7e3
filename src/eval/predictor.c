/* Making a handle. */
#include "eval/predictor_state.h"

#include "base/machine.h"
#include "base/memory.h"

static void free_part(predictor *p)
{
    if (!p)
        return;
    mem_free(p->inputs);
    mem_free(p->attention);
    pass_free(p->runs.pass);
    stream_free(p->stream);
    backend_close(p->be);
    mem_free(p);
}

static pass *new_pass(predictor *p, const model *m, purpose use, vit22_error *err)
{
    if (!m->streamed)
        return pass_new(p->be, m->net, use, p->runs.batch, err);
    p->stream = stream_new(m, p->be, &p->failure, err);
    return p->stream ? stream_new_pass(p->stream, use, p->runs.batch, err) : NULL;
}

static predictor *new_part(const model *m, predictor_options options, vit22_error *err)
{
    evaluator runs = {.card = &m->card};
    clip_shape shape;
    if (!clip_shape_for(&m->card, options.frames, options.views, &shape, err) ||
        !predictor_plan(model_form_of(m), options, &runs, err))
        return NULL;
    predictor *p = mem_alloc(1, sizeof *p, err);
    if (!p)
        return NULL;
    *p = (predictor){.runs = runs, .features = options.features};
    p->runs.failure = &p->failure;
    bool ok =
        (p->be = model_open_backend(m, runs.threads, err)) &&
        (p->runs.pass = new_pass(p, m, predictor_purpose(options), err)) &&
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
    predictor_options for_clips = options;
    if (options.features != FEATURES_POOLED) {
        error_set(err, VIT22_ERROR_USAGE, "a video model has only pooled features; leave out --features");
        return NULL;
    }
    for_clips.batch = options.threads ? options.threads : machine_threads();
    predictor *p = new_part(m, for_clips, err);
    if (!p)
        return NULL;
    if (!(p->encoder = new_part(m->encoder, predictor_options_for_frames(&m->card, options), err))) {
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
