#include "eval/probe/probe.h"

#include "base/machine.h"
#include "base/observer.h"
#include "data/mistakes.h"
#include "eval/clip_data.h"
#include "eval/encoder_key.h"
#include "eval/probe/cautions.h"
#include "eval/probe/fit.h"
#include "eval/seen.h"
#include "model/budget.h"
#include "model/model_save.h"

/* The solvers' back end runs matmuls alone. */
static const backend_limits solver_limits = {.width = 1, .keys = 1, .head_size = 1};

typedef struct {
    const model *m;
    const model_file *source;
    probe_options options;
    int64_t width; /* of the features */
    dataset *data;
    catalogue images;
    feature_cache *cache;
    probe_roles roles;
    examples rows;
    fitted_head fit;
} probing;

static bool is_of_clips(const probing *p)
{
    return p->options.running.frames > 0;
}

/* Clips are embedded as they are checked, through a cache of their own. */
static bool open_inputs(probing *p, const char *path, vit22_error *err)
{
    const probe_options *o = &p->options;
    check_options check = {o->running.threads, o->strict, o->observer};
    clip_data_job clips = {p->source, p->m, o->running, o->cache_dir, o->observer};
    p->data = is_of_clips(p) ? clip_data_open(path, clips, err) : dataset_open(path, err);
    bool ok =
        p->data && dataset_warn_of_layout(p->data, o->observer, err) && dataset_check_trainable(p->data, NULL, err);
    for (split_kind kind = 0; ok && is_of_clips(p) && kind < SPLIT_COUNT; kind++)
        ok = dataset_check(p->data, kind, check, err);
    if (!ok || !catalogue_open(p->data, check, &p->images, err))
        return false;
    dataset_end_checks(p->data);
    uint64_t key;
    return is_of_clips(p) ||
           (encoder_key(p->source, p->m->net->precision, p->m->net->be->name, o->observer, &key, err) &&
            (p->cache = feature_cache_open(o->cache_dir, key, p->width, o->observer, err)));
}

static fit_options fit_options_of(const probing *p)
{
    return (fit_options){p->options.shots > 0, p->options.l2, p->options.observer};
}

/* What is held from the first embedding to the end, beside the model. */
static int64_t held_bytes(const probing *p)
{
    enum { PER_IMAGE = 256 /* in the data set, the catalogue, the roles and the cache's index */ };
    int64_t features = size_mul(p->roles.rows, p->width * (int64_t)sizeof(float));
    int64_t frames = size_mul(p->images.count, clip_floats(p->data->clips.shape) * (int64_t)sizeof(float));
    return size_add(size_add(features, frames),
                    p->images.count * PER_IMAGE + backend_cpu_bytes(p->options.running.threads, solver_limits));
}

/* The predictor is gone before the fit starts. */
static int64_t probing_bytes(const void *context, int64_t batch)
{
    const probing *p = context;
    model_form form = model_form_of(p->m);
    int64_t running = predictor_total_bytes(form, p->options.running.threads, batch);
    int64_t fitting = size_add(model_held_bytes(form), fit_bytes(&p->roles, p->width, fit_options_of(p)));
    return size_add(held_bytes(p), size_max(running, fitting));
}

static bool check_memory(const probing *p, vit22_error *err)
{
    predictor_options running = p->options.running;
    memory_job job = {"probing these images", "--batch", size_max(running.batch, 1), probing_bytes, p};
    return budget_check(&job, running.max_memory, err);
}

/* Only images that have a role are decoded. Finding one damaged gives others their turn. */
static bool assign_roles(probing *p, vit22_error *err)
{
    role_options options = {(int64_t)p->data->classes.count, p->options.shots, p->options.seed};
    int64_t skipped;
    do {
        skipped = p->images.skipped;
        roles_free(&p->roles);
        if (!roles_assign(p->images.images, p->images.count, options, &p->roles, err))
            return false;
        if (p->roles.classes < 2)
            return FAIL(err, VIT22_ERROR_DAMAGED, "%s: a probe needs readable training images of at least two classes",
                        p->data->path);
        if (!check_memory(p, err) || !catalogue_check(&p->images, &p->roles, p->cache, err))
            return false;
    } while (p->images.skipped > skipped);
    caution_about_roles(&p->images, &p->roles, p->options.shots);
    return true;
}

static bool embed(probing *p, vit22_error *err)
{
    predictor_options running = p->options.running;
    running.max_memory = budget_limit(running.max_memory) - held_bytes(p);
    backend *be = p->rows.be = backend_open_cpu(p->m->net->be->name, running.threads, solver_limits, err);
    float *features = be ? be->allocate(be, p->roles.rows * p->width, err) : NULL;
    p->rows = (examples){be, tensor_of(features, p->roles.rows, p->width), p->roles.labels, p->roles.classes,
                         p->options.balance};
    if (is_of_clips(p))
        return features && catalogue_average_clips(&p->images, &p->roles, &p->rows, err);
    predictor *runs = features ? predictor_new(p->m, running, err) : NULL;
    bool ok = runs && catalogue_embed(&p->images, &p->roles, p->cache, runs, &p->rows, err);
    predictor_free(runs);
    feature_cache_close(p->cache);
    p->cache = NULL;
    return ok;
}

/* The content of every row's image. */
static uint64_t *hash_rows(const probing *p, vit22_error *err)
{
    uint64_t *hashes = mem_alloc((size_t)p->roles.rows, sizeof *hashes, err);
    for (int64_t row = 0; hashes && row < p->roles.rows; row++)
        hashes[row] = p->images.images[p->roles.images[row]].content;
    return hashes;
}

/* What fitted the original's weights may have shaped its encoder, so the card goes on remembering it. */
static bool record_images(const probing *p, model_card *card, vit22_error *err)
{
    const probe_roles *r = &p->roles;
    uint64_t *hashes = hash_rows(p, err);
    if (!hashes)
        return false;
    sketch_overlap met = sketches_overlap(&card->fitted, FITTED_WEIGHTS, hashes + r->reported.first, r->reported.count);
    if (met.notable)
        observe_warning(p->options.observer,
                        "%s was fitted on %s of the scored images; if they trained its encoder, the scores flatter it",
                        p->source->path, seen_share_text(met).text);
    sketches_forget(&card->fitted, FITTED_TEMPERATURE);
    bool ok =
        sketches_add(&card->fitted, FITTED_WEIGHTS, hashes, r->fitted, err) &&
        (!roles_tune_apart(r) || sketches_add(&card->fitted, FITTED_TEMPERATURE, hashes + r->fitted, r->tuning, err));
    mem_free(hashes);
    return ok;
}

static bool name_classes(const probing *p, model_card *card, vit22_error *err)
{
    text_list_free(&card->classes);
    card->arch.classes = p->roles.classes;
    for (int64_t k = 0; k < p->roles.classes; k++)
        if (!text_list_add(&card->classes, p->data->classes.items[p->roles.class_labels[k]], err))
            return false;
    return true;
}

static bool save(const probing *p, const char *output, vit22_error *err)
{
    model_card card;
    if (!card_copy(&p->source->card, &card, err))
        return false;
    card.frames = p->options.running.frames;
    card.temperature = p->fit.calibration.temperature;
    model_changes changes = {&card, p->fit.head, p->fit.head + p->roles.classes * p->width,
                             .precision = model_file_precision(p->source)};
    bool ok = name_classes(p, &card, err) && record_images(p, &card, err) &&
              model_save_copy(p->source, changes, output, p->options.observer, err);
    card_free(&card);
    return ok;
}

static void probing_close(probing *p)
{
    mem_free(p->fit.head);
    if (p->rows.be)
        p->rows.be->release(p->rows.be, p->rows.features.data);
    backend_close(p->rows.be);
    roles_free(&p->roles);
    feature_cache_close(p->cache);
    catalogue_free(&p->images);
    dataset_close(p->data);
}

bool probe_run(const model *m, const model_file *source, const char *data_path, const char *output,
               probe_options options, probe_outcome *outcome, vit22_error *err)
{
    options.running.threads = options.running.threads ? options.running.threads : machine_threads();
    options.running.features = FEATURES_POOLED;
    model_file encoder = model_file_encoder(source);
    if (m->encoder) {
        m = m->encoder;
        source = &encoder;
    }
    probing p = {m, source, options, arch_features(&m->card.arch)};
    bool ok = model_save_check(output, options.force, err) && open_inputs(&p, data_path, err) &&
              assign_roles(&p, err) && embed(&p, err) && fit_head(&p.rows, &p.roles, fit_options_of(&p), &p.fit, err);
    if (ok && p.roles.fold_count > 0)
        temperature_warn(&p.fit.calibration, options.observer);
    ok = ok && model_save_check(output, options.force, err) && save(&p, output, err);
    if (ok)
        *outcome = (probe_outcome){.classes = p.roles.classes,
                                   .fitted = p.roles.fitted,
                                   .tuning = p.roles.tuning,
                                   .skipped = p.images.skipped,
                                   .l2 = p.fit.l2,
                                   .temperature = p.fit.calibration.temperature,
                                   .reported_split = p.roles.reported_split,
                                   .reported = p.fit.reported};
    probing_close(&p);
    return ok;
}
