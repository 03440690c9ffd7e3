#include "train/sweep.h"

#include <inttypes.h>

#include "base/machine.h"
#include "base/memory.h"
#include "base/observer.h"
#include "data/mistakes.h"
#include "train/start.h"
#include "train/sweep_csv.h"
#include "train/sweep_folder.h"
#include "train/sweep_page.h"

#define DEFAULT_VAL_FRACTION "0.1"

enum { PAGE_REST = 20 }; /* how many times as long as a page took to write must pass before the next */

typedef struct {
    const sweep_request *request;
    sweep_results *results;
    sweep_folder folder;
    bool resumes, clears; /* what an earlier sweep left in the folder */
    options given;        /* as sweep.json keeps them */
    options base;         /* the same, with what is held out settled */
    dataset *data;
    double page_due_at; /* by machine_seconds */
} sweep;

/* Starts as {0}; free its path. */
typedef struct {
    grid_text name;
    char *path;
    options options;
} run_setup;

static bool set_up_run(const sweep *s, int64_t run, run_setup *setup, vit22_error *err)
{
    setup->name = grid_name(&s->results->grid, run);
    setup->options = s->base;
    setup->options.job.resume = s->resumes;
    setup->options.job.force = s->clears;
    setup->path = path_join(s->folder.path, setup->name.text, err);
    return setup->path && grid_apply(&s->results->grid, run, &setup->options, err);
}

/* Each run embeds its own clips, through the cache, since the encoder and the frames may vary. */
static run_request request_for(const sweep *s, const run_setup *setup, const vit22_observer *observer)
{
    return (run_request){&setup->options, s->data->path, setup->path, observer,
                         s->data->kind == MEDIA_IMAGES ? s->data : NULL};
}

/* Passes on what a run says, with its name before each warning. */
typedef struct {
    const vit22_observer *observer;
    const char *name;
} relay;

static void relay_progress(void *user, const vit22_progress *progress)
{
    observe_progress(((const relay *)user)->observer, *progress);
}

static void relay_note(void *user, const char *message)
{
    observe_note(((const relay *)user)->observer, "%s", message);
}

static void relay_warning(void *user, const char *message)
{
    const relay *to = user;
    observe_warning(to->observer, "%s: %s", to->name, message);
}

static int relay_poll(void *user)
{
    vit22_error reason;
    return !observe_may_continue(((const relay *)user)->observer, &reason);
}

/* ---- Before anything is written. Cheap checks come before costly ones. ---- */

static bool open_folder(sweep *s, vit22_error *err)
{
    const job_options *job = &s->request->options->job;
    if (!sweep_folder_open(&s->folder, s->request->folder, err))
        return false;
    s->given = *s->request->options;
    s->resumes = job->resume && path_is_file(s->folder.files[SWEEP_TERMS]);
    s->clears = job->force && !s->resumes;
    if (s->resumes)
        return sweep_terms_resume(&s->folder, &s->given, &s->results->grid, err);
    return s->clears || sweep_folder_check_vacant(&s->folder, err);
}

static bool fail_in_combination(const sweep *s, int64_t run, vit22_error *err)
{
    const grid *g = &s->results->grid;
    if (g->key_count == 0 || err->status == VIT22_ERROR_CANCELLED)
        return false;
    return FAIL_WITHIN(err, "with %s", grid_label(g, run, GRID_NO_KEY).text);
}

/* Each run's plan checks this too, but only once every image has been decoded. */
static bool check_architectures(const sweep *s, vit22_error *err)
{
    const grid *g = &s->results->grid;
    shape_hints hints = {size_max(s->data->width, s->data->height), s->data->channels, 0};
    for (int64_t run = 0; run < g->runs; run += g->seeds) {
        options o = s->given;
        architecture arch;
        if (!grid_apply(g, run, &o, err) ||
            (!o.job.model[0] && !o.job.from[0] && !options_architecture(&o, hints, &arch, err)))
            return fail_in_combination(s, run, err);
    }
    return true;
}

/* The images that are held out depend on no run's own seed. */
static bool read_data(sweep *s, vit22_error *err)
{
    options *o = &s->base;
    *o = s->given;
    check_options check = {options_threads(o), o->job.strict, s->request->observer};
    if (!dataset_warn_of_layout(s->data, check.observer, err) || !dataset_check(s->data, SPLIT_TRAIN, check, err) ||
        !dataset_check_trainable(s->data, check.observer, err))
        return false;
    if (s->data->splits[SPLIT_VALIDATION].count > 0 && o->recipe.val_fraction == 0)
        return dataset_check(s->data, SPLIT_VALIDATION, check, err);
    if (o->job.from[0] != '\0' && o->recipe.val_fraction == 0)
        return FAIL(
            err, VIT22_ERROR_USAGE,
            "a sweep needs held-out images, so --from needs a run that had some; give that run's --val-fraction");
    return (o->recipe.val_fraction > 0 || options_set(o, "val-fraction", DEFAULT_VAL_FRACTION, err)) &&
           options_set(o, "val-seed", text_of_rounded((double)options_val_seed(o), 16).text, err) &&
           dataset_hold_out(s->data, o->recipe.val_fraction, options_val_seed(o), err);
}

static bool check_origin_is_spared(const sweep *s, const run_plan *plan, vit22_error *err)
{
    const model_file *origin = start_origin(plan);
    const char *from = plan->identity.options.job.from;
    if (!s->clears || (!origin && from[0] == '\0'))
        return true;
    /* A replay with no checkpoint to start at still needs the other run's options. */
    char *path = origin ? text_copy(origin->path, err) : path_join(from, RUN_OPTIONS_NAME, err);
    bool ok = path && sweep_folder_check_spares(&s->folder, path, err);
    mem_free(path);
    return ok;
}

/* Plans a run as train would, and takes its result if it has ended already. */
static bool check_run(sweep *s, int64_t run, vit22_error *err)
{
    const vit22_observer *observer = s->request->observer;
    run_setup setup = {0};
    run_plan *plan = NULL;
    /* The run will say the rest when its turn comes, but this may be where its model is downloaded. */
    relay to = {observer};
    vit22_observer wordless = {
        .size = sizeof wordless, .user = &to, .progress = relay_progress, .cancelled = relay_poll};
    if (observe_may_continue(observer, err) && set_up_run(s, run, &setup, err))
        plan = plan_make(request_for(s, &setup, &wordless), err);
    bool ok = plan && (run % s->results->grid.seeds > 0 || check_origin_is_spared(s, plan, err));
    if (ok && plan->start == START_FINISHED)
        ok = sweep_record(&s->results->runs[run], &plan->finished, setup.path, observer, err);
    plan_free(plan);
    mem_free(setup.path);
    return ok || fail_in_combination(s, run, err);
}

static dataset *open_data(const sweep *s, vit22_error *err)
{
    options first = s->given;
    if (!grid_apply(&s->results->grid, 0, &first, err))
        return NULL;
    const char *path = s->request->data_path;
    return first.job.frames > 0 ? dataset_open_clips(path, (clip_embedder){0}, err) : dataset_open(path, err);
}

static bool prepare(sweep *s, vit22_error *err)
{
    const sweep_request *request = s->request;
    sweep_results *results = s->results;
    if (!grid_make(&results->grid, request->options, request->vary, request->vary_count, err) || !open_folder(s, err))
        return false;
    results->runs = mem_alloc((size_t)results->grid.runs, sizeof *results->runs, err);
    s->data = results->runs ? open_data(s, err) : NULL;
    if (!s->data || !check_architectures(s, err) || !read_data(s, err))
        return false;
    results->held_out = s->data->splits[SPLIT_VALIDATION].count;
    for (int64_t run = 0; run < results->grid.runs; run++) {
        if (!check_run(s, run, err))
            return false;
        observe_count(request->observer, "planning", run + 1, results->grid.runs);
    }
    return true;
}

/* ---- Training ---- */

static bool train_set_up_run(sweep *s, sweep_run *run, const run_setup *setup, vit22_error *err)
{
    relay to = {s->request->observer, setup->name.text};
    vit22_observer observer = {sizeof observer, &to, relay_progress, relay_note, relay_warning, relay_poll};
    run_result result;
    if (!run_train_request(request_for(s, setup, &observer), &result, err)) {
        if (err->status != VIT22_ERROR_DIVERGED)
            return FAIL_WITHIN(err, "%s", setup->name.text);
        observe_warning(&observer, "%s", err->message);
    }
    return sweep_record(run, &result, setup->path, to.observer, err);
}

static bool train_run(sweep *s, int64_t run, int64_t ordinal, vit22_error *err)
{
    run_setup setup = {0};
    bool ok = observe_may_continue(s->request->observer, err) && set_up_run(s, run, &setup, err);
    if (ok)
        observe_note(s->request->observer, "run %" PRId64 " of %" PRId64 ": %s", ordinal, s->results->grid.runs,
                     setup.name.text);
    ok = ok && train_set_up_run(s, &s->results->runs[run], &setup, err);
    mem_free(setup.path);
    return ok;
}

static bool save_page(sweep *s, bool running, vit22_error *err)
{
    double start = machine_seconds();
    bool ok = sweep_page_save(s->folder.files[SWEEP_PAGE], s->results, &s->base, s->data->path, running, err);
    s->page_due_at = start + PAGE_REST * (machine_seconds() - start);
    return ok;
}

static bool publish(sweep *s, vit22_error *err)
{
    return sweep_csv_save(s->folder.files[SWEEP_TABLE], s->results, err) &&
           (machine_seconds() < s->page_due_at || save_page(s, true, err));
}

/* A seed at a time, so that the whole picture is there early. */
static bool train_all(sweep *s, vit22_error *err)
{
    const grid *g = &s->results->grid;
    for (int64_t i = 0; i < g->runs; i++) {
        int64_t run = i % g->combinations * g->seeds + i / g->combinations;
        if (!s->results->runs[run].ended && !(train_run(s, run, i + 1, err) && publish(s, err)))
            return false;
    }
    return true;
}

static void announce(const sweep *s)
{
    const grid *g = &s->results->grid;
    const vit22_observer *observer = s->request->observer;
    for (int i = 0; i < option_count(); i++) {
        const char *key = option_at(i).field->name;
        int axis = grid_find(g, key);
        if (s->given.sources[i] == SOURCE_SET && axis != GRID_NO_KEY && axis < g->key_count)
            observe_warning(observer, "--%s has no effect, since that option is varied", key);
    }
    int64_t pending = 0;
    for (int64_t run = 0; run < g->runs; run++)
        pending += !s->results->runs[run].ended;
    observe_note(observer, "%" PRId64 " of %" PRId64 " runs to train, each scored on the same %" PRId64 " %s", pending,
                 g->runs, s->results->held_out,
                 s->base.recipe.val_fraction > 0 ? "images, held out of the training split" : "validation images");
}

static bool carry_out(sweep *s, vit22_error *err)
{
    if (!sweep_folder_claim(&s->folder, s->clears, err) ||
        !sweep_terms_save(&s->folder, &s->given, &s->results->grid, err) || !publish(s, err))
        return false;
    announce(s);
    bool ok = train_all(s, err);
    vit22_error lesser;
    return save_page(s, false, ok ? err : &lesser) && ok;
}

bool sweep_train(const sweep_request *request, sweep_results *results, vit22_error *err)
{
    sweep s = {.request = request, .results = results};
    bool ok = prepare(&s, err) && carry_out(&s, err);
    dataset_close(s.data);
    sweep_folder_close(&s.folder);
    return ok;
}
