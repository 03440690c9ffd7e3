/* The search needs every image's logits several times. They are kept, unless the features are fewer: then those are
 * kept, and only the classifier runs again. */
#include "eval/calibrate.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "base/observer.h"
#include "eval/seen.h"
#include "model/budget.h"

typedef struct {
    const calibration_job *job;
    const architecture *arch;
    matching match;
    bool keeps_features;
    int64_t width;        /* of what is kept of an image */
    int64_t count;        /* images kept so far */
    data_sample *samples; /* [count] */
    int64_t *labels;      /* [count] */
    float *rows;          /* [the split's count, width] */
    /* To run the classifier alone: */
    backend *be;
    float *room; /* [batch, width + classes], in that back end */
} calibration;

/* ---- Running the model ---- */

static bool check_memory(const calibration *c, int64_t images, vit22_error *err)
{
    const evaluator *with = c->job->with;
    int64_t each = c->width * (int64_t)sizeof(float) + (int64_t)(sizeof(data_sample) + sizeof(int64_t));
    int64_t running = predictor_total_bytes(model_form_of(c->job->model), with->threads, with->batch);
    int64_t bytes = size_add(running, size_mul(images, each)), limit = budget_limit(c->job->max_memory);
    return bytes <= limit ||
           FAIL(err, VIT22_ERROR_MEMORY,
                "calibrating on %" PRId64 " images needs %s of memory, but the limit is %s; use fewer images, a "
                "smaller --batch or a larger --max-memory",
                images, text_of_bytes(bytes).text, text_of_bytes(limit).text);
}

static bool calibration_open(calibration *c, vit22_error *err)
{
    const calibration_job *job = c->job;
    int64_t images = job->data->splits[job->split].count;
    c->keeps_features = arch_features(c->arch) < c->arch->classes;
    c->width = c->keeps_features ? arch_features(c->arch) : c->arch->classes;
    return matching_make(&job->model->card.classes, job->data, job->split, job->observer, &c->match, err) &&
           check_memory(c, images, err) && (c->samples = mem_alloc((size_t)images, sizeof *c->samples, err)) &&
           (c->labels = mem_alloc((size_t)images, sizeof *c->labels, err)) &&
           (c->rows = mem_alloc((size_t)images, (size_t)c->width * sizeof(float), err));
}

static void calibration_close(calibration *c)
{
    if (c->room)
        c->be->release(c->be, c->room);
    backend_close(c->be);
    mem_free(c->rows);
    mem_free(c->labels);
    mem_free(c->samples);
    matching_free(&c->match);
}

static void keep_batch(void *context, const data_sample *samples, int64_t count, const float *logits)
{
    calibration *c = context;
    float *free_rows = c->rows + c->count * c->width;
    if (c->keeps_features)
        pass_features(c->job->with->pass, FEATURES_POOLED, free_rows);
    const float *batch = c->keeps_features ? free_rows : logits;
    for (int64_t i = 0; i < count; i++) {
        int64_t label = c->match.model_class[samples[i].label];
        if (label < 0)
            continue;
        memmove(c->rows + c->count * c->width, batch + i * c->width, (size_t)c->width * sizeof(float));
        c->samples[c->count] = samples[i];
        c->labels[c->count++] = label;
    }
}

/* ---- Fitting ---- */

static bool classify_features(void *context, int64_t first, int64_t count, float *logits, vit22_error *err)
{
    (void)err;
    const calibration *c = context;
    int64_t batch = c->job->with->batch, classes = c->arch->classes;
    for (int64_t done = 0; done < count; done += batch) {
        int64_t images = size_min(batch, count - done);
        tensor x = tensor_of(c->room, images, c->width), y = tensor_of(c->room + batch * c->width, images, classes);
        op_upload(c->be, c->rows + (first + done) * c->width, x);
        op_linear(c->be, &c->job->model->net->classifier, x, y, (epilogue){0});
        op_download(c->be, y, logits + done * classes);
    }
    observe_count(c->job->observer, "fitting the temperature", first + count, c->count);
    return true;
}

static bool fit_kept(calibration *c, temperature_fit *fit, vit22_error *err)
{
    const evaluator *with = c->job->with;
    labelled_logits set = {c->count, c->arch->classes, c->labels, c->rows, classify_features, c, with->threads};
    if (c->keeps_features) {
        set.logits = NULL;
        if (!(c->be = model_open_backend(c->job->model, with->threads, err)) ||
            !(c->room = c->be->allocate(c->be, with->batch * (c->width + c->arch->classes), err)))
            return false;
    }
    return temperature_search(&set, c->job->model->card.temperature, c->job->observer, fit, err);
}

static bool warn_if_trained_on(const calibration_job *job, vit22_error *err)
{
    const data_split *split = &job->data->splits[job->split];
    sketch_overlap overlaps[FITTED_PARTS];
    if (!seen_measure(&job->model->card, split->samples, split->count, overlaps, err))
        return false;
    if (overlaps[FITTED_WEIGHTS].notable)
        observe_warning(job->observer,
                        "%s: the model was trained on %s of these images, so a temperature fitted on them leaves it "
                        "too sure of new ones; calibrate on held-out images",
                        job->data->path, seen_share_text(overlaps[FITTED_WEIGHTS]).text);
    return true;
}

/* An earlier temperature that stays is still owed to the images that fitted it. */
static bool adopt_temperature(const calibration *c, double temperature, model_card *card, vit22_error *err)
{
    if (temperature != card->temperature)
        sketches_forget(&card->fitted, FITTED_TEMPERATURE);
    card->temperature = temperature;
    return seen_record(card, FITTED_TEMPERATURE, c->samples, c->count, err);
}

bool calibrate(const calibration_job *job, model_card *card, temperature_fit *fit, vit22_error *err)
{
    calibration c = {job, &job->model->card.arch};
    bool ok = calibration_open(&c, err) && warn_if_trained_on(job, err) &&
              evaluate_batches(job->with, job->data, job->split, job->observer,
                               (batch_visitor){keep_batch, &c, c.keeps_features}, err) &&
              fit_kept(&c, fit, err) && adopt_temperature(&c, fit->temperature, card, err);
    if (ok)
        temperature_warn(fit, job->observer);
    calibration_close(&c);
    return ok;
}
