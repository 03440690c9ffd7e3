#include "eval/probe/fit.h"

#include <math.h>
#include <string.h>

#include "base/observer.h"
#include "eval/probe/logistic.h"
#include "eval/probe/ridge.h"

/* The strengths of L2 that are tried are powers of √10, from strong to weak, counted here from the usual one. */
enum { LOGISTIC_STEPS_ABOVE = 6, RIDGE_STEPS_ABOVE = 3, STEPS_BELOW = 8, PATIENCE = 2 };

static const double strongest_logistic = 10;
static const double same_cost = 1e-4; /* relative */
static const float ridge_gain = 4;    /* makes logits of outputs between -1 and 1, for a temperature near 1 */

/* One strength of L2, and how the folds fared with it. */
typedef struct {
    double l2, cost;
    temperature_fit calibration;
    double prior_scale; /* what the log priors were multiplied by in their logits */
} trial;

typedef struct {
    const examples *all;
    examples fitted;
    const probe_roles *roles;
    fit_options options;
    logistic *logistic; /* one of these two */
    ridge *ridge;
    int64_t head_size;
    float *head;        /* the result */
    float *fold_heads;  /* [folds, head_size], each the start of its next fit */
    float *logits;      /* [tuning], or a block if that is more */
    double *log_priors; /* [classes]: the log of its natural frequency over its share in the fit */
    feature_scale *scales;
    float *layer, *block; /* the back end's: a head, and its logits for a block of rows */
    int64_t block_rows;
} fitting;

static int64_t logit_rows(const probe_roles *roles)
{
    return size_max(roles->tuning, examples_block_rows(roles->rows, roles->classes));
}

int64_t fit_bytes(const probe_roles *roles, int64_t width, fit_options options)
{
    int64_t classes = roles->classes, block = examples_block_rows(roles->rows, classes);
    int64_t floats = size_add(size_mul(roles->fold_count + 2, head_floats(classes, width)),
                              size_mul(logit_rows(roles) + block, classes));
    int64_t solver = (options.few_shot ? ridge_bytes : logistic_bytes)(roles->fitted, width, classes);
    int64_t lists = 64 * (roles->tuning + roles->reported.count + classes + width); /* tallies, scales and the like */
    return size_add(size_add(size_mul(floats, sizeof(float)), solver), lists);
}

static bool fitting_open(fitting *f, vit22_error *err)
{
    backend *be = f->all->be;
    int64_t classes = f->all->classes, width = f->all->features.cols;
    examples unreported = examples_part(f->all, (row_range){0, f->roles->reported.first});
    f->fitted = examples_part(f->all, (row_range){0, f->roles->fitted});
    f->head_size = head_floats(classes, width);
    f->block_rows = examples_block_rows(f->roles->rows, classes);
    size_t head_bytes = (size_t)f->head_size * sizeof(float);
    if (!((f->head = mem_alloc(1, head_bytes, err)) &&
          (f->fold_heads = mem_alloc((size_t)f->roles->fold_count, head_bytes, err)) &&
          (f->logits = mem_alloc((size_t)(logit_rows(f->roles) * classes), sizeof(float), err)) &&
          (f->log_priors = mem_alloc((size_t)classes, sizeof(double), err)) &&
          (f->scales = mem_alloc((size_t)width, sizeof *f->scales, err)) &&
          (f->layer = be->allocate(be, f->head_size, err)) &&
          (f->block = be->allocate(be, f->block_rows * classes, err)) &&
          examples_standardise(&unreported, f->roles->fitted, f->scales, err)))
        return false;
    if (f->options.few_shot)
        return (f->ridge = ridge_new(&f->fitted, err)) != NULL;
    return (f->logistic = logistic_new(&f->fitted, f->options.observer, err)) != NULL;
}

static void fitting_close(fitting *f)
{
    logistic_free(f->logistic);
    ridge_free(f->ridge);
    f->all->be->release(f->all->be, f->block);
    f->all->be->release(f->all->be, f->layer);
    mem_free(f->scales);
    mem_free(f->log_priors);
    mem_free(f->logits);
    mem_free(f->fold_heads);
    mem_free(f->head);
}

/* The loss is a mean, so fewer rows get the same belief about the weights from a stronger L2. */
static bool solve(const fitting *f, row_range left_out, double l2, float *head, vit22_error *err)
{
    if (!roles_tune_apart(f->roles))
        l2 *= (double)f->roles->fitted / (double)(f->roles->fitted - left_out.count);
    if (f->logistic)
        return logistic_fit(f->logistic, left_out, l2, left_out.count > 0, head, err);
    ridge_fit(f->ridge, left_out, l2, head);
    for (int64_t i = 0; i < f->head_size; i++)
        head[i] *= ridge_gain;
    return observe_may_continue(f->options.observer, err);
}

static void compute_logits(const fitting *f, const linear_layer *layer, row_range rows, float *logits)
{
    for (int64_t done = 0; done < rows.count; done += f->block_rows) {
        tensor x = tensor_rows(f->all->features, rows.first + done, size_min(f->block_rows, rows.count - done));
        tensor block = tensor_of(f->block, x.rows, f->all->classes);
        op_linear(f->all->be, layer, x, block, (epilogue){0});
        op_download(f->all->be, block, logits + done * block.cols);
    }
}

static void predict_fold(const fitting *f, int fold, const float *head)
{
    linear_layer layer = head_upload(f->all, head, f->layer);
    const row_range *folds = f->roles->folds;
    compute_logits(f, &layer, folds[fold], f->logits + (folds[fold].first - folds[0].first) * f->all->classes);
}

/* ---- Natural frequencies ---- */

static bool measure_priors(const fitting *f, vit22_error *err)
{
    class_weight *weights = mem_alloc((size_t)f->all->classes, sizeof *weights, err);
    if (!weights)
        return false;
    examples_weigh(&f->fitted, (row_range){0}, weights);
    double total = 0;
    for (int64_t c = 0; c < f->all->classes; c++)
        total += (double)f->roles->class_sizes[c];
    for (int64_t c = 0; c < f->all->classes; c++)
        f->log_priors[c] = log((double)f->roles->class_sizes[c] / total / weights[c].share);
    mem_free(weights);
    return true;
}

static void add_priors(const fitting *f, double scale, float *logits, int64_t rows)
{
    for (int64_t row = 0; row < rows; row++, logits += f->all->classes)
        for (int64_t c = 0; c < f->all->classes; c++)
            logits[c] += (float)(scale * f->log_priors[c]);
}

/* The priors belong after the temperature, so in the logits they are multiplied by it. Few-shot folds are as balanced
 * as the fit, and need none. Others are natural: they get the priors at a first guess of the temperature. */
static bool calibrate(const fitting *f, trial *t, vit22_error *err)
{
    labelled_logits set = {f->roles->tuning, f->all->classes, f->all->labels + f->roles->folds[0].first, f->logits,
                           .threads = f->all->be->threads};
    bool natural = f->all->balanced && !f->options.few_shot;
    if (natural)
        add_priors(f, 1, f->logits, set.count);
    if (!temperature_search(&set, 1, f->options.observer, &t->calibration, err))
        return false;
    t->prior_scale = t->calibration.temperature;
    if (natural)
        add_priors(f, t->prior_scale - 1, f->logits, set.count);
    return !natural || temperature_search(&set, 1, f->options.observer, &t->calibration, err);
}

/* ---- Choosing the L2 ---- */

/* The cost is the calibrated log loss plus the share of mistakes. No loss counts as lower than so few images can show.
 */
static bool try_l2(const fitting *f, trial *t, vit22_error *err)
{
    const probe_roles *roles = f->roles;
    for (int i = 0; i < roles->fold_count; i++) {
        float *head = f->fold_heads + i * f->head_size;
        if (!solve(f, roles->folds[i], t->l2, head, err))
            return false;
        predict_fold(f, i, head);
    }
    if (!calibrate(f, t, err))
        return false;
    double count = (double)roles->tuning;
    t->cost = fmax(t->calibration.nll, log1p(1 / (count + 1))) + (double)t->calibration.mistakes / count;
    return true;
}

/* The strength that serves when the data cannot tell, in steps. */
static int usual_step(const fitting *f)
{
    double images = f->options.few_shot ? (double)f->all->features.cols : 10;
    return (int)lround(2 * log10(images / (double)f->roles->fitted));
}

static double l2_at(int step)
{
    return pow(10, step / 2.0);
}

/* Walks from strong to weak, each fit starting at the last. Ties go to the usual strength. The best's first head is
 * kept, for the final fit to start at. */
static bool search_l2(const fitting *f, trial *best, vit22_error *err)
{
    int usual = usual_step(f), last = usual - STEPS_BELOW;
    int first = usual + (f->options.few_shot ? RIDGE_STEPS_ABOVE : LOGISTIC_STEPS_ABOVE);
    while (f->logistic && l2_at(first) > strongest_logistic)
        first--;
    int total = first - last + 1;
    best->cost = INFINITY;
    for (int step = first, worse = 0; step >= last && (worse < PATIENCE || step >= usual + PATIENCE); step--) {
        observe_count(f->options.observer, "tuning", first - step, total);
        trial t = {l2_at(step)};
        if (!try_l2(f, &t, err))
            return false;
        worse++;
        if (t.cost < best->cost * (step >= usual ? 1 + same_cost : 1 - same_cost)) {
            *best = t;
            worse = 0;
            memcpy(f->head, f->fold_heads, (size_t)f->head_size * sizeof(float));
        }
    }
    observe_count(f->options.observer, "tuning", total, total);
    return true;
}

static bool tune(const fitting *f, trial *chosen, vit22_error *err)
{
    double l2 = f->options.l2 > 0 ? f->options.l2 : l2_at(usual_step(f));
    *chosen = (trial){.l2 = l2, .calibration.temperature = 1, .prior_scale = 1};
    if (f->roles->fold_count == 0)
        return true;
    if (f->options.l2 <= 0)
        return search_l2(f, chosen, err);
    observe_count(f->options.observer, "tuning", 0, 1);
    if (!try_l2(f, chosen, err))
        return false;
    observe_count(f->options.observer, "tuning", 1, 1);
    memcpy(f->head, f->fold_heads, (size_t)f->head_size * sizeof(float));
    return true;
}

/* ---- The head that is kept ---- */

/* A fold that is not among the fitted rows can give this very head its temperature. */
static bool fit_all(const fitting *f, trial *chosen, vit22_error *err)
{
    observe_count(f->options.observer, "fitting", 0, 1);
    if (!solve(f, (row_range){0}, chosen->l2, f->head, err))
        return false;
    observe_count(f->options.observer, "fitting", 1, 1);
    if (roles_tune_apart(f->roles)) {
        predict_fold(f, 0, f->head);
        if (!calibrate(f, chosen, err))
            return false;
    }
    add_priors(f, chosen->prior_scale, f->head + f->head_size - f->all->classes, 1);
    head_fold(f->all, f->scales, f->head);
    return true;
}

/* On plain features and with the head as it will be saved, so that these are the logits that the model will give. */
static bool score(const fitting *f, double temperature, scores *result, vit22_error *err)
{
    row_range rows = f->roles->reported;
    tally *t = tally_new((tally_plan){f->all->classes, rows.count, temperature}, err);
    if (!t)
        return false;
    linear_layer layer = head_upload(f->all, f->head, f->layer);
    for (int64_t done = 0; done < rows.count; done += f->block_rows) {
        row_range block = {rows.first + done, size_min(f->block_rows, rows.count - done)};
        compute_logits(f, &layer, block, f->logits);
        for (int64_t i = 0; i < block.count; i++)
            tally_add(t, f->logits + i * f->all->classes, f->all->labels[block.first + i]);
    }
    *result = tally_scores(t);
    tally_free(t);
    return true;
}

bool fit_head(const examples *all, const probe_roles *roles, fit_options options, fitted_head *result, vit22_error *err)
{
    fitting f = {.all = all, .roles = roles, .options = options};
    trial chosen;
    scores reported;
    bool ok = fitting_open(&f, err) && measure_priors(&f, err) && tune(&f, &chosen, err) && fit_all(&f, &chosen, err) &&
              score(&f, chosen.calibration.temperature, &reported, err);
    if (ok) {
        *result = (fitted_head){f.head, chosen.l2, chosen.calibration, reported};
        f.head = NULL;
    }
    fitting_close(&f);
    return ok;
}
