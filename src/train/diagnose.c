#include "train/diagnose.h"

#include <math.h>

#include "base/memory.h"
#include "base/observer.h"
#include "base/path.h"
#include "import/hub.h"
#include "model/locate.h"
#include "train/folder.h"
#include "train/options.h"

static const sighting unseen = {0, -1, -1, NAN, NAN};

static sighting or_unseen(sighting seen)
{
    return seen.step > 0 ? seen : unseen;
}

static void summarise(const stability_watch *watch, remedies on, diagnosis *result)
{
    symptom first = stability_first_symptom(watch);
    result->verdict = stability_verdict(watch);
    result->cure = stability_cure(watch, on);
    result->soft_capped = on.soft_cap;
    result->first_symptom = first == SYMPTOM_COUNT ? NULL : symptom_name(first);
    result->first = first == SYMPTOM_COUNT ? unseen : watch->first[first];
    result->largest_logit = or_unseen(watch->largest_logit);
    result->lowest_entropy = or_unseen(watch->lowest_entropy);
}

void diagnosis_free(diagnosis *result)
{
    mem_free(result->checkpoint);
    mem_free(result->rows);
    *result = (diagnosis){0};
}

/* ---- A log ---- */

/* The head with the largest value times `sign`, or the first with none; -1 if the log has no heads. */
static int64_t worst_head(const double *values, int64_t heads, double sign)
{
    int64_t worst = heads > 0 ? 0 : -1;
    for (int64_t h = 1; h < heads && !isnan(values[worst]); h++)
        if (!(sign * values[h] <= sign * values[worst]))
            worst = h;
    return worst;
}

/* Layer -1 is the pool, which is null throughout if it has no attention. */
static void look_at_line(stability_watch *watch, const run_log *log, int64_t line, int64_t layer)
{
    int64_t step = (int64_t)log->steps[line], at = line * log->layers + layer;
    if (layer >= 0)
        stability_look(watch, (layer_reading){step, layer, log->tokens, log->layer_logit[at], log->layer_entropy[at],
                                              worst_head(log->head_logit + at * log->heads, log->heads, 1),
                                              worst_head(log->head_entropy + at * log->heads, log->heads, -1)});
    else if (!isnan(log->pool_logit[line]))
        stability_look(watch, (layer_reading){step, -1, log->tokens, log->pool_logit[line], NAN, -1, -1});
}

stability_watch diagnose_log(const run_log *log)
{
    stability_watch watch = {.logit_limit = log->logit_limit};
    for (int64_t line = 0; line < log->lines; line++) {
        for (int64_t layer = 0; layer < log->layers; layer++)
            look_at_line(&watch, log, line, layer);
        look_at_line(&watch, log, line, -1);
        if (log->non_finite[line] != 0)
            stability_note_non_finite(&watch, (int64_t)log->steps[line]);
    }
    /* A line's entropy is a mean over steps, which can hide the one that the run warned of. */
    stability_adopt(&watch, log->warnings);
    return watch;
}

static stability_watch watch_layer(const run_log *log, int64_t layer)
{
    stability_watch watch = {.logit_limit = log->logit_limit};
    for (int64_t line = 0; line < log->lines; line++)
        look_at_line(&watch, log, line, layer);
    sighting own[SYMPTOM_COUNT] = {{0}};
    for (symptom kind = 0; kind < SYMPTOM_COUNT; kind++)
        if (layer < 0 ? kind == SYMPTOM_POOL_LOGITS : log->warnings[kind].layer == layer)
            own[kind] = log->warnings[kind];
    stability_adopt(&watch, own);
    return watch;
}

/* Of every `stride`-th value, leaving out NaN. */
typedef struct {
    double peak, last;
} course;

static course course_of(const double *values, int64_t count, int64_t stride)
{
    course c = {NAN, NAN};
    for (int64_t i = 0; i < count; i++)
        if (!isnan(values[i * stride]))
            c = (course){fmax(c.peak, values[i * stride]), values[i * stride]};
    return c;
}

static diagnosis_row row_of_layer(const run_log *log, int64_t layer)
{
    stability_watch watch = watch_layer(log, layer);
    diagnosis_row row = {layer, -1, stability_verdict(&watch), NAN, NAN, stability_first_step(&watch), NAN, NAN,
                         NAN,   NAN};
    if (layer < 0) {
        course logit = course_of(log->pool_logit, log->lines, 1);
        row.logit = fmax(logit.peak, or_unseen(watch.first[SYMPTOM_POOL_LOGITS]).logit);
        row.final_logit = logit.last;
        return row;
    }
    course gradient = course_of(log->qk_grad_norm + layer, log->lines, log->layers);
    row.logit = or_unseen(watch.largest_logit).logit;
    row.entropy = or_unseen(watch.lowest_entropy).entropy;
    row.final_logit = or_unseen(watch.final_logit).logit;
    row.final_entropy = or_unseen(watch.final_entropy).entropy;
    row.peak_qk_grad_norm = gradient.peak;
    row.final_qk_grad_norm = gradient.last;
    return row;
}

static bool tabulate_log(const run_log *log, diagnosis *result, vit22_error *err)
{
    result->steps = (int64_t)log->steps[log->lines - 1];
    result->rows = mem_alloc((size_t)log->layers + 1, sizeof *result->rows, err);
    if (!result->rows)
        return false;
    for (int64_t layer = 0; layer < log->layers; layer++)
        result->rows[layer] = row_of_layer(log, layer);
    result->rows[log->layers] = row_of_layer(log, -1);
    result->pool_logit = result->rows[log->layers].logit;
    result->row_count = log->layers + !isnan(result->pool_logit);
    return true;
}

/* ---- A run ---- */

/* The log is enough for a verdict, so options that cannot be read cost only a warning. */
static bool read_remedies(const char *folder, const vit22_observer *observer, remedies *on, bool *known,
                          vit22_error *err)
{
    char *path = path_join(folder, RUN_OPTIONS_NAME, err);
    if (!path)
        return false;
    options o;
    vit22_error fault = {VIT22_OK};
    *known = path_is_file(path) && options_read(path, &o, &fault);
    mem_free(path);
    if (*known)
        *on = remedies_of(&o.shape, &o.recipe);
    else if (fault.status != VIT22_OK)
        observe_warning(observer, "%s; the cure assumes that no remedy was on", fault.message);
    return true;
}

static bool find_replay_checkpoint(const char *folder, const stability_watch *watch, diagnosis *result,
                                   vit22_error *err)
{
    text_list paths = {0};
    bool ok = locate_checkpoints(folder, &paths, err);
    size_t before = ok ? locate_checkpoints_before(&paths, stability_replay_limit(watch)) : 0;
    if (before > 0) {
        result->checkpoint = text_copy(paths.items[before - 1], err);
        ok = result->checkpoint != NULL;
    }
    text_list_free(&paths);
    return ok;
}

/* `folder` is NULL for a log on its own. */
static bool explain_log(const run_log *log, const char *folder, const vit22_observer *observer, diagnosis *result,
                        vit22_error *err)
{
    remedies on = {0};
    if (folder && !read_remedies(folder, observer, &on, &result->options_known, err))
        return false;
    stability_watch watch = diagnose_log(log);
    summarise(&watch, on, result);
    return tabulate_log(log, result, err) && (!folder || find_replay_checkpoint(folder, &watch, result, err));
}

bool diagnose_run(const char *path, const vit22_observer *observer, diagnosis *result, vit22_error *err)
{
    *result = (diagnosis){0};
    bool folder = path_is_folder(path);
    if (!folder && (text_ends_with(path, ".safetensors") || hub_is_name(path)))
        return FAIL(err, VIT22_ERROR_USAGE, "%s is a model, not a run; diagnose it with -m MODEL DATA", path);
    char *log_path = folder ? path_join(path, RUN_METRICS_NAME, err) : text_copy(path, err);
    run_log log = {0};
    bool ok = log_path && log_read(&log, log_path, observer, err) &&
              explain_log(&log, folder ? path : NULL, observer, result, err);
    log_free(&log);
    mem_free(log_path);
    return ok;
}

/* ---- A model ---- */

/* The rules see all of the data as one step. */
enum { ONLY_STEP = 1 };

static bool explain_monitor(const attention_monitor *monitor, const architecture *arch, diagnosis *result,
                            vit22_error *err)
{
    stability_watch watch = {0};
    stability_look_at_monitor(&watch, ONLY_STEP, monitor, arch);
    summarise(&watch, (remedies){.qk_norm = arch->qk_norm, .soft_cap = arch->soft_cap > 0}, result);
    result->first.step = result->largest_logit.step = result->lowest_entropy.step = 0;
    result->images = monitor->images;
    result->pool_logit = monitor->layers > arch->depth ? monitor_layer(monitor, arch->depth).logit_max : NAN;
    result->rows = mem_alloc((size_t)(monitor->layers * monitor->heads), sizeof *result->rows, err);
    for (int64_t layer = 0; result->rows && layer < monitor->layers; layer++) {
        stability_watch alone = {0};
        layer_reading reading = stability_reading(ONLY_STEP, monitor, arch, layer);
        stability_look(&alone, reading);
        for (int64_t h = 0; h < monitor->heads; h++) {
            head_record head = monitor_head(monitor, layer, h);
            result->rows[result->row_count++] = (diagnosis_row){
                reading.layer, h, stability_verdict(&alone), head.logit_max, head.entropy, 0, NAN, NAN, NAN, NAN};
        }
    }
    return result->rows != NULL;
}

bool diagnose_model(const model *m, predictor_options how, const dataset *data, split_kind split,
                    const vit22_observer *observer, diagnosis *result, vit22_error *err)
{
    *result = (diagnosis){0};
    how.monitored = true;
    predictor *p = predictor_new(m, how, err);
    attention_monitor *monitor = p ? monitor_new(&m->card.arch, err) : NULL;
    bool ok = monitor && predictor_monitor(p, data, split, observer, monitor, err) &&
              explain_monitor(monitor, &m->card.arch, result, err);
    monitor_free(monitor);
    predictor_free(p);
    return ok;
}
