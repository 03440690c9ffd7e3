#include "api/boundary.h"
#include "api/predictor.h"
#include "base/memory.h"

const float *vit22_predictor_logits(const vit22_predictor *p)
{
    return p ? p->latest : NULL;
}

static bool begin(vit22_predictor *p, size_t top, vit22_error *err)
{
    if (!api_check_idle(p, err) || !predictor_check_classifier(p->runs, err))
        return false;
    p->latest = NULL;
    size_t classes = p->card->classes.count;
    return (top >= 1 && top <= classes) ||
           FAIL(err, VIT22_ERROR_USAGE, "top must be from 1 to the model's %zu classes, not %zu", classes, top);
}

static void rank(vit22_predictor *p, size_t row, vit22_guess *guesses, size_t top)
{
    p->latest = p->logits + row * p->card->classes.count;
    softmax s = softmax_of(p->latest, p->card->arch.classes, p->card->temperature);
    softmax_top(&s, (int64_t)top, p->ranked);
    bool declined = p->ranked[0].probability < p->min_confidence;
    for (size_t i = 0; i < top; i++) {
        guess g = p->ranked[i];
        guesses[i] = (vit22_guess){(size_t)g.index, p->card->classes.items[g.index], g.probability, declined};
    }
}

vit22_status vit22_predict_file(vit22_predictor *the_predictor, const char *path, vit22_guess *guesses, size_t top,
                                vit22_error *err)
{
    err = OR_SPARE(err);
    if (!(NEED(the_predictor) && begin(the_predictor, top, err) && NEED(path) && NEED(guesses)))
        return err->status;
    predictor_run_files(the_predictor->runs, &path, 1, the_predictor->logits, err);
    if (err->status == VIT22_OK)
        rank(the_predictor, 0, guesses, top);
    return err->status;
}

vit22_status vit22_predict_pixels(vit22_predictor *the_predictor, const vit22_pixels *pixels, vit22_guess *guesses,
                                  size_t top, vit22_error *err)
{
    err = OR_SPARE(err);
    pixel_buffer buffer;
    bool ok = NEED(the_predictor) && begin(the_predictor, top, err) && NEED_SIZED(pixels) && NEED(guesses) &&
              api_pixels(pixels, &buffer, err) &&
              predictor_run_pixels(the_predictor->runs, &buffer, 1, the_predictor->logits, err);
    if (ok)
        rank(the_predictor, 0, guesses, top);
    return api_status(ok, err);
}

vit22_status vit22_predict_clip(vit22_predictor *the_predictor, const vit22_pixels *frames, size_t count,
                                vit22_guess *guesses, size_t top, vit22_error *err)
{
    err = OR_SPARE(err);
    bool ok = NEED(the_predictor) && begin(the_predictor, top, err) && NEED_SIZED(frames) && NEED(guesses) &&
              api_run_clip(the_predictor, frames, count, false, the_predictor->logits, err);
    if (ok)
        rank(the_predictor, 0, guesses, top);
    return api_status(ok, err);
}

static bool report_frames(vit22_predictor *p, const clip *c, const float *vectors, size_t top,
                          vit22_frame_receiver receive, void *user, vit22_error *err)
{
    const frame_encoder *e = predictor_frames(p->runs);
    for (const clip_frame *frame = c->frames; frame < c->frames + c->count; frame++) {
        pass_classify(e->runs->pass, vectors + frame->first * e->shape.width, 1, p->logits);
        if (!logits_finite(p->logits, p->card->arch.classes))
            return FAIL(err, VIT22_ERROR_DAMAGED, "the model's logits for a frame are not finite");
        rank(p, 0, p->guesses, top);
        if (receive(user, frame->seconds, p->guesses))
            return FAIL(err, VIT22_ERROR_CANCELLED, "stopped before the last frame");
    }
    return true;
}

vit22_status vit22_predict_each_frame(vit22_predictor *the_predictor, const char *path, size_t top,
                                      vit22_frame_receiver receive, void *user, vit22_error *err)
{
    err = OR_SPARE(err);
    if (!(NEED(the_predictor) && begin(the_predictor, top, err) && NEED(path) && NEED(receive)))
        return err->status;
    if (card_is_video(the_predictor->card))
        return api_status(FAIL(err, VIT22_ERROR_USAGE,
                               "a video model answers for a whole clip; answers for each frame need an image model"),
                          err);
    const frame_encoder *e = predictor_frames(the_predictor->runs);
    clip c = {0};
    float *vectors = mem_alloc((size_t)clip_floats(e->shape), sizeof *vectors, err);
    the_predictor->received_path = "";
    bool ok =
        vectors &&
        clip_from_file(path, &the_predictor->card->preprocess, e->shape.frames * e->shape.views, e->runs->threads, &c,
                       err) &&
        ((frames_embed(e, &c, vectors, err) && report_frames(the_predictor, &c, vectors, top, receive, user, err)) ||
         FAIL_WITHIN(err, "%s", path));
    the_predictor->received_path = NULL;
    clip_free(&c);
    mem_free(vectors);
    return api_status(ok, err);
}

typedef struct {
    vit22_predictor *p;
    size_t count, top;
    vit22_receiver receive;
    void *user;
} delivery;

static bool deliver(void *context, size_t index, size_t row, const vit22_error *failure, vit22_error *err)
{
    const delivery *to = context;
    if (failure)
        to->p->latest = NULL;
    else
        rank(to->p, row, to->p->guesses, to->top);
    return !to->receive(to->user, index, failure ? NULL : to->p->guesses, failure) ||
           api_stopped(index, to->count, err);
}

vit22_status vit22_predict_files(vit22_predictor *the_predictor, const char *const *paths, size_t count, size_t top,
                                 vit22_receiver receive, void *user, vit22_error *err)
{
    err = OR_SPARE(err);
    delivery to = {the_predictor, count, top, receive, user};
    bool ok = NEED(the_predictor) && begin(the_predictor, top, err) && NEED(receive) &&
              api_check_paths(paths, count, err) &&
              api_run_files(the_predictor, &(file_job){paths, count, .take = deliver, .context = &to}, err);
    return api_status(ok, err);
}
