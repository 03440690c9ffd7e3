#include "train/sweep_folder.h"

#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "train/folder.h"

enum { TERMS_SIZE_LIMIT = 16 << 20 };

bool sweep_folder_open(sweep_folder *folder, const char *path, vit22_error *err)
{
    static const char *const names[] = {
        [SWEEP_TABLE] = "results.csv", [SWEEP_PAGE] = "report.html", [SWEEP_TERMS] = "sweep.json"};
    if (path[0] == '\0')
        return FAIL(err, VIT22_ERROR_USAGE, "the sweep's folder needs a name");
    folder->path = path;
    for (int i = 0; i < SWEEP_FILE_COUNT; i++) {
        folder->files[i] = path_join(path, names[i], err);
        if (!folder->files[i])
            return false;
    }
    path_facts facts;
    if (!path_examine(path, &facts, err))
        return false;
    if (facts.kind == PATH_MISSING)
        return true;
    if (facts.kind != PATH_FOLDER)
        return FAIL(err, VIT22_ERROR_CONFLICT, "%s: a sweep needs a folder, and this is a file", path);
    folder->lock = folder_lock_take(path, err);
    return folder->lock != NULL;
}

void sweep_folder_close(sweep_folder *folder)
{
    folder_lock_release(folder->lock);
    for (int i = 0; i < SWEEP_FILE_COUNT; i++)
        mem_free(folder->files[i]);
    *folder = (sweep_folder){0};
}

bool sweep_folder_check_vacant(const sweep_folder *folder, vit22_error *err)
{
    for (int i = SWEEP_TERMS; i >= 0; i--) {
        path_facts facts;
        if (!path_examine(folder->files[i], &facts, err))
            return false;
        if (facts.kind != PATH_MISSING)
            return FAIL(err, VIT22_ERROR_CONFLICT, "%s exists already; %s--force replaces it", folder->files[i],
                        i == SWEEP_TERMS ? "--resume continues that sweep, and " : "");
    }
    return true;
}

/* ---- An earlier sweep's runs ---- */

typedef bool (*run_visitor)(run_folder *run, const char *path, vit22_error *err);

static bool visit_runs(const sweep_folder *folder, run_visitor visit, const char *argument, vit22_error *err)
{
    text_list names = {0};
    bool ok = !folder->lock || folder_list(folder->path, &names, err);
    for (size_t i = 0; ok && i < names.count; i++) {
        run_folder run = {0};
        char *path = path_join(folder->path, names.items[i], err);
        ok = path != NULL;
        if (ok && grid_is_name(names.items[i]) && path_is_folder(path))
            ok = run_folder_open(&run, path, true, err) && visit(&run, argument, err);
        run_folder_close(&run);
        mem_free(path);
    }
    text_list_free(&names);
    return ok;
}

static bool check_spares(run_folder *run, const char *path, vit22_error *err)
{
    return run_folder_check_spares(run, path, err);
}

bool sweep_folder_check_spares(const sweep_folder *folder, const char *path, vit22_error *err)
{
    return visit_runs(folder, check_spares, path, err);
}

/* A folder that holds anything else stays. */
static bool remove_run(run_folder *run, const char *unused, vit22_error *err)
{
    (void)unused;
    if (!run_folder_claim(run, true, err))
        return false;
    if (rmdir(run->checkpoint_folder) == 0)
        rmdir(run->path);
    return true;
}

/* Another sweep may have come and gone since the folder was found missing. */
static bool create(sweep_folder *folder, vit22_error *err)
{
    folder->lock = folder_make(folder->path, err) ? folder_lock_take(folder->path, err) : NULL;
    return folder->lock && sweep_folder_check_vacant(folder, err);
}

bool sweep_folder_claim(sweep_folder *folder, bool clear, vit22_error *err)
{
    if (!folder->lock && !create(folder, err))
        return false;
    file_remove_abandoned(folder->path);
    bool ok = !clear || visit_runs(folder, remove_run, NULL, err);
    for (int i = 0; ok && clear && i < SWEEP_FILE_COUNT; i++)
        ok = file_remove(folder->files[i], err);
    return ok;
}

/* ---- sweep.json ---- */

static bool put_options(json_t *terms, const options *base, const grid *g, vit22_error *err)
{
    json_t *object = json_object();
    bool ok = json_put(terms, "options", object, err);
    for (int i = 0; ok && i < option_count(); i++) {
        option_info info = option_at(i);
        if (grid_shares(g, base, i))
            ok = json_put_field(object, info.field, (const char *)base + info.record, err);
    }
    return ok;
}

static bool put_axis(json_t *axes, const grid_axis *axis, vit22_error *err)
{
    json_t *values = json_array();
    bool ok = json_put(axes, axis->key, values, err);
    for (size_t i = 0; ok && i < axis->values.count; i++)
        ok = json_push(values, json_of_text(axis->values.items[i]), err);
    return ok;
}

bool sweep_terms_save(const sweep_folder *folder, const options *base, const grid *g, vit22_error *err)
{
    json_t *terms = json_object(), *axes = json_object();
    bool ok = json_put(terms, "vary", axes, err) && put_options(terms, base, g, err);
    for (int axis = 0; ok && axis <= g->key_count; axis++)
        ok = put_axis(axes, &g->axes[axis], err);
    ok = ok && json_save(folder->files[SWEEP_TERMS], terms, err);
    json_decref(terms);
    return ok;
}

static bool check_value_kept(const json_t *saved, const grid_axis *axis, vit22_error *err)
{
    if (!json_is_string(saved))
        return FAIL(err, VIT22_ERROR_DAMAGED, "a value of %s is not a string", axis->key);
    char *value = json_to_text(saved, err);
    size_t i = 0;
    while (value && i < axis->values.count && strcmp(axis->values.items[i], value) != 0)
        i++;
    bool ok = value && (i < axis->values.count ||
                        FAIL(err, VIT22_ERROR_CONFLICT,
                             "the sweep has %s %s, which is now left out; values and seeds can only be added",
                             axis->key, value));
    mem_free(value);
    return ok;
}

/* The order of the keys is part of each run's name. */
static bool check_grid_kept(json_t *saved, const grid *g, vit22_error *err)
{
    void *at = json_object_iter(saved);
    for (int axis = 0; axis <= g->key_count; axis++, at = json_object_iter_next(saved, at)) {
        const json_t *values = json_object_iter_value(at);
        if (!json_is_array(values))
            return FAIL(err, VIT22_ERROR_DAMAGED, "the varied options are missing");
        if (strcmp(json_object_iter_key(at), g->axes[axis].key) != 0)
            return FAIL(err, VIT22_ERROR_CONFLICT,
                        "the sweep varied %.80s where this varies %s; the same options must vary, in the same order",
                        json_object_iter_key(at), g->axes[axis].key);
        for (size_t i = 0; i < json_array_size(values); i++)
            if (!check_value_kept(json_array_get(values, i), &g->axes[axis], err))
                return false;
    }
    return true;
}

static bool check_options_kept(const options *base, const options *saved, const grid *g, vit22_error *err)
{
    for (int i = 0; i < option_count(); i++) {
        const char *key = option_at(i).field->name;
        if (grid_shares(g, base, i) && !options_check_unchanged(base, saved, key, "sweep", err))
            return false;
    }
    return true;
}

bool sweep_terms_resume(const sweep_folder *folder, options *base, const grid *g, vit22_error *err)
{
    options saved;
    json_t *terms = json_read(folder->files[SWEEP_TERMS], TERMS_SIZE_LIMIT, err);
    if (!terms)
        return false;
    bool ok = options_from_record(terms, &saved, err) && check_grid_kept(json_object_get(terms, "vary"), g, err) &&
              check_options_kept(base, &saved, g, err);
    json_decref(terms);
    if (ok)
        options_fill(base, &saved, SOURCE_DEFAULT);
    return ok || FAIL_WITHIN(err, "cannot resume %s", folder->files[SWEEP_TERMS]);
}
