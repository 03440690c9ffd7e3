#include "api/boundary.h"
#include "api/handles.h"
#include "base/memory.h"
#include "data/listing.h"

struct vit22_predictor {
    const model_card *card;
    predictor *runs;
    float *logits;         /* [batch, classes] */
    vit22_error *outcomes; /* [batch] */
    guess *ranked;         /* [classes] */
    vit22_guess *guesses;  /* [classes], for a receiver */
    const float *latest;   /* a row of `logits`, or NULL */
};

static vit22_predictor *new_handle(const model *m, const vit22_options *given, vit22_error *err)
{
    options o = api_options(given);
    size_t classes = m->card.classes.count;
    vit22_predictor *p = mem_alloc(1, sizeof *p, err);
    bool ok = p && (p->runs = predictor_new(m, api_predictor_options(&o), err)) &&
              (p->logits = mem_alloc((size_t)predictor_batch(p->runs), classes * sizeof *p->logits, err)) &&
              (p->outcomes = mem_alloc((size_t)predictor_batch(p->runs), sizeof *p->outcomes, err)) &&
              (p->ranked = mem_alloc(classes, sizeof *p->ranked, err)) &&
              (p->guesses = mem_alloc(classes, sizeof *p->guesses, err));
    if (!ok) {
        vit22_predictor_free(p);
        return NULL;
    }
    p->card = &m->card;
    return p;
}

vit22_status vit22_predictor_new(const vit22_model *the_model, const vit22_options *given_options,
                                 vit22_predictor **new_predictor, vit22_error *err)
{
    err = OR_SPARE(err);
    if (new_predictor)
        *new_predictor = NULL;
    bool ok =
        NEED(the_model) && NEED(new_predictor) && (*new_predictor = new_handle(the_model->loaded, given_options, err));
    return api_status(ok, err);
}

void vit22_predictor_free(vit22_predictor *p)
{
    if (!p)
        return;
    predictor_free(p->runs);
    mem_free(p->logits);
    mem_free(p->outcomes);
    mem_free(p->ranked);
    mem_free(p->guesses);
    mem_free(p);
}

const float *vit22_predictor_logits(const vit22_predictor *p)
{
    return p ? p->latest : NULL;
}

static bool begin(vit22_predictor *p, size_t top, vit22_error *err)
{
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
    for (size_t i = 0; i < top; i++) {
        guess g = p->ranked[i];
        guesses[i] = (vit22_guess){(size_t)g.index, p->card->classes.items[g.index], g.probability};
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

static bool run_pixels(vit22_predictor *p, const vit22_pixels *given, vit22_error *err)
{
    static const pixel_layout layouts[] = {
        [VIT22_GREY] = PIXELS_GREY, [VIT22_RGB] = PIXELS_RGB, [VIT22_BGR] = PIXELS_BGR, [VIT22_RGBA] = PIXELS_RGBA};
    vit22_pixels pixels = {.size = sizeof pixels};
    api_copy(&pixels, given);
    if (!pixels.bytes)
        return FAIL(err, VIT22_ERROR_USAGE, "the pixels' bytes are NULL");
    if ((size_t)pixels.layout >= COUNT_OF(layouts))
        return FAIL(err, VIT22_ERROR_USAGE, "there is no pixel layout %d", (int)pixels.layout);
    pixel_buffer buffer = {pixels.bytes, pixels.width, pixels.height, pixels.stride, layouts[pixels.layout]};
    return predictor_run_pixels(p->runs, &buffer, 1, p->logits, err);
}

vit22_status vit22_predict_pixels(vit22_predictor *the_predictor, const vit22_pixels *pixels, vit22_guess *guesses,
                                  size_t top, vit22_error *err)
{
    err = OR_SPARE(err);
    bool ok = NEED(the_predictor) && begin(the_predictor, top, err) && NEED_SIZED(pixels) && NEED(guesses) &&
              run_pixels(the_predictor, pixels, err);
    if (ok)
        rank(the_predictor, 0, guesses, top);
    return api_status(ok, err);
}

static bool check_paths(const char *const *paths, size_t count, vit22_error *err)
{
    for (size_t i = 0; i < count; i++)
        if (!paths || !paths[i])
            return FAIL(err, VIT22_ERROR_USAGE, "path %zu of %zu is NULL", i, count);
    return true;
}

static bool run_files(vit22_predictor *p, const char *const *paths, size_t count, size_t top, vit22_receiver receive,
                      void *user, vit22_error *err)
{
    size_t batch = (size_t)predictor_batch(p->runs);
    for (size_t i = 0; i < count; i++) {
        size_t row = i % batch;
        if (row == 0)
            predictor_run_files(p->runs, paths + i, size_min((int64_t)batch, (int64_t)(count - i)), p->logits,
                                p->outcomes);
        const vit22_error *failure = p->outcomes[row].status == VIT22_OK ? NULL : &p->outcomes[row];
        if (failure)
            p->latest = NULL;
        else
            rank(p, row, p->guesses, top);
        if (receive(user, i, failure ? NULL : p->guesses, failure))
            return FAIL(err, VIT22_ERROR_CANCELLED, "stopped after %zu of %zu files", i + 1, count);
    }
    return true;
}

vit22_status vit22_predict_files(vit22_predictor *the_predictor, const char *const *paths, size_t count, size_t top,
                                 vit22_receiver receive, void *user, vit22_error *err)
{
    err = OR_SPARE(err);
    bool ok = NEED(the_predictor) && begin(the_predictor, top, err) && NEED(receive) &&
              check_paths(paths, count, err) && run_files(the_predictor, paths, count, top, receive, user, err);
    return api_status(ok, err);
}

vit22_status vit22_find_images(const char *folder, char ***paths, size_t *count, vit22_error *err)
{
    err = OR_SPARE(err);
    if (!(NEED(paths) && NEED(count)))
        return err->status;
    text_list found = {0};
    bool ok = NEED(folder) && listing_add_images(folder, &found, err);
    if (!ok)
        text_list_free(&found);
    *paths = ok ? found.items : NULL;
    *count = ok ? found.count : 0;
    return api_status(ok, err);
}

void vit22_paths_free(char **paths, size_t count)
{
    if (paths)
        text_list_free(&(text_list){paths, count, count});
}
