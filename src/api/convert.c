#include <inttypes.h>
#include <stdio.h>

#include "api/boundary.h"
#include "api/handles.h"
#include "base/memory.h"
#include "model/loss.h"
#include "model/model_save.h"

/* In the order of the choices of "dtype". */
static const model_changes storages[] = {
    {.type = SAFETENSORS_F32}, {.type = SAFETENSORS_BF16}, {.type = SAFETENSORS_F16}, {.precision = PRECISION_INT8}};

/* ---- A new model, whose values are drawn as they are read ---- */

typedef struct {
    uint64_t seed;
    float head_bias;
    int threads;
} drawing;

static bool draw(const void *state, const param *p, int64_t first, int64_t count, float *values, vit22_error *err)
{
    (void)err;
    const drawing *d = state;
    param_draw(p, d->seed, d->head_bias, first, count, d->threads, values);
    return true;
}

/* Its classes are named by their indices. */
static bool design(const options *o, model_card *card, vit22_error *err)
{
    *card = (model_card){.temperature = 1};
    if (!options_architecture(o, (shape_hints){0}, &card->arch, err))
        return false;
    card->preprocess = preprocess_default(card->arch.image_size, card->arch.channels);
    if (options_given(o, "fit"))
        card->preprocess = preprocess_with_fit(card->preprocess, (fit_mode)o->job.fit);
    bool ok = preprocess_check(&card->preprocess, err);
    for (int64_t i = 0; ok && i < card->arch.classes; i++) {
        short_text name;
        snprintf(name.text, sizeof name.text, "%" PRId64, i);
        ok = text_list_add(&card->classes, name.text, err);
    }
    return ok;
}

static model_file *open_new(const options *o, vit22_error *err)
{
    model_file *file = mem_alloc(1, sizeof *file, err);
    drawing *d = file ? mem_alloc(1, sizeof *d, err) : NULL;
    if (d)
        file->source = (weight_source){draw, mem_free, d};
    if (!d || !(file->path = text_copy(o->job.arch, err)) || !design(o, &file->card, err)) {
        model_file_close(file);
        return NULL;
    }
    *d = (drawing){(uint64_t)o->recipe.seed, loss_initial_bias(o->recipe.loss, file->card.arch.classes),
                   options_threads(o)};
    return file;
}

/* ---- Converting ---- */

static bool convert(const char *output, const options *o, const vit22_observer *observer, vit22_error *err)
{
    bool is_new = !o->job.model[0];
    if (is_new && !options_given(o, "arch"))
        return FAIL(err, VIT22_ERROR_USAGE, "convert needs -m MODEL, or --arch NAME for a new random model");
    if (!model_save_check(output, o->job.force, err))
        return false;
    model_file *file = is_new ? open_new(o, err) : import_model(o->job.model, options_wishes(o), observer, err);
    if (!file)
        return false;
    model_card card = file->card; /* it borrows the names */
    model_changes changes = storages[o->job.dtype];
    changes.card = &card;
    bool ok = (is_new || options_adjust_architecture(o, &card.arch, err)) &&
              model_save_copy(file, changes, output, observer, err);
    model_file_close(file);
    return ok;
}

vit22_status vit22_convert(const char *output, const vit22_options *given_options, const vit22_observer *observer,
                           vit22_error *err)
{
    err = OR_SPARE(err);
    if (!NEED(output) || !SIZED_IF_GIVEN(observer))
        return err->status;
    options o = api_options(given_options);
    vit22_observer whole = api_observer(observer);
    return api_status(convert(output, &o, &whole, err), err);
}
