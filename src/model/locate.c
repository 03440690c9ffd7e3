#include "model/locate.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/observer.h"
#include "base/path.h"

#define CHECKPOINT_START "step-"
#define CHECKPOINT_END ".safetensors"

char *locate_checkpoint(const char *run, int64_t step, vit22_error *err)
{
    char *name = text_format(err, RUN_CHECKPOINTS_NAME "/" CHECKPOINT_START "%08lld" CHECKPOINT_END, (long long)step);
    char *path = name ? path_join(run, name, err) : NULL;
    mem_free(name);
    return path;
}

static bool is_checkpoint_name(const char *name)
{
    if (!text_starts_with(name, CHECKPOINT_START))
        return false;
    const char *step = name + strlen(CHECKPOINT_START);
    size_t digits = strspn(step, "0123456789");
    return digits > 0 && strcmp(step + digits, CHECKPOINT_END) == 0;
}

bool locate_checkpoints(const char *run, text_list *paths, vit22_error *err)
{
    text_list names = {0};
    path_facts facts;
    char *folder = path_join(run, RUN_CHECKPOINTS_NAME, err);
    bool ok = folder && path_examine(folder, &facts, err);
    if (ok && facts.kind == PATH_FOLDER)
        ok = folder_list(folder, &names, err);
    for (size_t i = 0; ok && i < names.count; i++) {
        if (!is_checkpoint_name(names.items[i]))
            continue;
        char *path = path_join(folder, names.items[i], err);
        ok = path && text_list_add(paths, path, err);
        mem_free(path);
    }
    text_list_free(&names);
    mem_free(folder);
    return ok;
}

size_t locate_checkpoints_before(const text_list *paths, int64_t step)
{
    size_t count = 0;
    while (count < paths->count && strtoll(path_name(paths->items[count]) + strlen(CHECKPOINT_START), NULL, 10) < step)
        count++;
    return count;
}

static model_file *open_verified(const char *path, vit22_error *err)
{
    model_file *file = model_file_open(path, err);
    if (file && model_file_verify(file, 0, 1, err))
        return file;
    model_file_close(file);
    return NULL;
}

/* If all are damaged, the error is the oldest's. */
static model_file *open_newest(const text_list *paths, const vit22_observer *observer, vit22_error *err)
{
    for (size_t left = paths->count;; left--) {
        model_file *file = open_verified(paths->items[left - 1], err);
        if (file || left == 1 || err->status != VIT22_ERROR_DAMAGED)
            return file;
        observe_warning(observer, "%s; trying the checkpoint before it", err->message);
    }
}

static model_file *open_checkpoint(const char *run, const vit22_observer *observer, vit22_error *err)
{
    text_list paths = {0};
    bool found =
        locate_checkpoints(run, &paths, err) &&
        (paths.count > 0 ||
         FAIL(err, VIT22_ERROR_IO, "%s: not a model: this folder has no " RUN_MODEL_NAME " and no checkpoint", run));
    model_file *file = found ? open_newest(&paths, observer, err) : NULL;
    text_list_free(&paths);
    return file;
}

model_file *locate_model(const char *path, const vit22_observer *observer, vit22_error *err)
{
    if (!path_is_folder(path))
        return model_file_open(path, err);
    model_file *file = NULL;
    path_facts facts;
    char *final = path_join(path, RUN_MODEL_NAME, err);
    if (final && path_examine(final, &facts, err))
        file = facts.kind == PATH_MISSING ? open_checkpoint(path, observer, err) : model_file_open(final, err);
    mem_free(final);
    return file;
}
