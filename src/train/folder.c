#include "train/folder.h"

#include "base/file.h"
#include "base/memory.h"
#include "model/locate.h"
#include "model/shard_files.h"

static const char *const file_names[RUN_FILE_COUNT] = {
    [RUN_MODEL] = RUN_MODEL_NAME,     [RUN_RESULT] = RUN_RESULT_NAME, [RUN_METRICS] = RUN_METRICS_NAME,
    [RUN_OPTIONS] = RUN_OPTIONS_NAME, [RUN_REPORT] = "report.html",
};

bool run_folder_open(run_folder *folder, const char *path, bool leads, vit22_error *err)
{
    if (path[0] == '\0')
        return FAIL(err, VIT22_ERROR_USAGE, "the run's folder needs a name");
    folder->path = path;
    for (int i = 0; i < RUN_FILE_COUNT; i++) {
        folder->files[i] = path_join(path, file_names[i], err);
        if (!folder->files[i])
            return false;
    }
    folder->checkpoint_folder = path_join(path, RUN_CHECKPOINTS_NAME, err);
    path_facts facts;
    if (!folder->checkpoint_folder || !path_examine(path, &facts, err))
        return false;
    if (facts.kind == PATH_MISSING)
        return true;
    if (facts.kind != PATH_FOLDER)
        return FAIL(err, VIT22_ERROR_CONFLICT, "%s: a run needs a folder, and this is a file", path);
    folder->exists = true;
    return !leads || (folder->lock = folder_lock_take(path, err));
}

void run_folder_close(run_folder *folder)
{
    if (folder->lock)
        folder_lock_release(folder->lock);
    mem_free(folder->checkpoint_folder);
    for (int i = 0; i < RUN_FILE_COUNT; i++)
        mem_free(folder->files[i]);
    *folder = (run_folder){0};
}

static bool list_run_files(const run_folder *folder, text_list *paths, vit22_error *err)
{
    if (!folder->exists)
        return true;
    for (int i = 0; i < RUN_FILE_COUNT; i++) {
        path_facts facts;
        if (!path_examine(folder->files[i], &facts, err) ||
            (facts.kind != PATH_MISSING && !text_list_add(paths, folder->files[i], err)))
            return false;
    }
    return locate_checkpoints(folder->path, paths, err);
}

bool run_folder_check_vacant(const run_folder *folder, vit22_error *err)
{
    text_list paths = {0};
    bool ok = list_run_files(folder, &paths, err);
    if (ok && paths.count > 0)
        ok = FAIL(err, VIT22_ERROR_CONFLICT, "%s exists already; %s--force replaces it", paths.items[0],
                  path_is_file(folder->files[RUN_OPTIONS]) ? "--resume continues that run, and " : "");
    text_list_free(&paths);
    return ok;
}

bool run_folder_check_spares(const run_folder *folder, const char *path, vit22_error *err)
{
    text_list paths = {0};
    path_facts precious, doomed;
    bool ok = path_examine(path, &precious, err) && list_run_files(folder, &paths, err);
    for (size_t i = 0; ok && i < paths.count; i++) {
        ok = path_examine(paths.items[i], &doomed, err);
        if (ok && doomed.device == precious.device && doomed.inode == precious.inode)
            ok = FAIL(err, VIT22_ERROR_CONFLICT,
                      "--force would remove %s, which this run starts from; choose another -o", paths.items[i]);
    }
    text_list_free(&paths);
    return ok;
}

static bool remove_run_files(const run_folder *folder, vit22_error *err)
{
    text_list paths = {0};
    bool ok = list_run_files(folder, &paths, err);
    for (size_t i = 0; ok && i < paths.count; i++)
        ok = file_remove(paths.items[i], err);
    text_list_free(&paths);
    return ok;
}

/* Another run may have come and gone since the folder was found missing. */
static bool create(run_folder *folder, vit22_error *err)
{
    folder->lock = folder_make(folder->path, err) ? folder_lock_take(folder->path, err) : NULL;
    folder->exists = true;
    return folder->lock && run_folder_check_vacant(folder, err);
}

bool run_folder_claim(run_folder *folder, bool clear, vit22_error *err)
{
    if ((!folder->lock && !create(folder, err)) || !folder_make(folder->checkpoint_folder, err))
        return false;
    file_remove_abandoned(folder->path);
    file_remove_abandoned(folder->checkpoint_folder);
    return (!clear || remove_run_files(folder, err)) && shards_remove_orphans(folder->checkpoint_folder, err);
}
