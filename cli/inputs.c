#include "inputs.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "arguments.h"
#include "console.h"
#include "piped_paths.h"
#include "progress.h"
#include "ranks.h"
#include "signals.h"

/* ---- Listing ---- */

static bool make_room(inputs *list)
{
    if (list->count & (list->count - 1)) /* the room is the next power of two */
        return true;
    size_t room = list->count ? 2 * list->count : 1;
    char **paths = realloc(list->paths, room * sizeof *paths);
    list->paths = paths ? paths : list->paths;
    input_kind *kinds = realloc(list->kinds, room * sizeof *kinds);
    list->kinds = kinds ? kinds : list->kinds;
    return paths && kinds;
}

static int add(inputs *list, const char *path, input_kind kind)
{
    char *copy = make_room(list) ? strdup(path) : NULL;
    if (!copy)
        return console_failure(&(vit22_error){VIT22_ERROR_MEMORY, "out of memory"});
    list->paths[list->count] = copy;
    list->kinds[list->count++] = kind;
    list->files += kind == INPUT_NAMED || kind == INPUT_FOUND;
    return EXIT_DONE;
}

static bool holds_idx_files(const char *folder)
{
    DIR *entries = opendir(folder);
    if (!entries)
        return false;
    bool found = false;
    for (const struct dirent *entry; !found && (entry = readdir(entries));)
        found = strstr(entry->d_name, "idx3-ubyte") != NULL;
    closedir(entries);
    return found;
}

/* `extensions` ends with NULL. */
static bool has_extension(const char *path, const char *const *extensions)
{
    const char *dot = strrchr(path, '.');
    for (; dot && *extensions; extensions++)
        if (strcasecmp(dot + 1, *extensions) == 0)
            return true;
    return false;
}

static bool all_have_extension(char *const *paths, size_t count, const char *const *extensions)
{
    for (size_t i = 0; i < count; i++)
        if (!has_extension(paths[i], extensions))
            return false;
    return true;
}

/* GIFs are both, so they do not make a folder of videos one of images. */
static vit22_status find_files(const inputs *list, const char *folder, char ***paths, size_t *count, vit22_error *err)
{
    if (!list->wants_videos && vit22_find_images(folder, paths, count, err))
        return err->status;
    if (!all_have_extension(*paths, *count, (const char *[]){"gif", NULL}))
        return VIT22_OK;
    char **videos = NULL;
    size_t video_count = 0;
    vit22_status status = vit22_find_videos(folder, &videos, &video_count, err);
    vit22_paths_free(*paths, *count);
    *paths = videos;
    *count = video_count;
    return status;
}

static int add_folder(inputs *list, const char *folder)
{
    vit22_error err;
    char **paths = NULL;
    size_t count = 0;
    if (find_files(list, folder, &paths, &count, &err))
        return console_failure(&err);
    int status = count ? EXIT_DONE : add(list, folder, holds_idx_files(folder) ? INPUT_IDX_FOLDER : INPUT_EMPTY_FOLDER);
    for (size_t i = 0; i < count && status == EXIT_DONE; i++)
        status = add(list, paths[i], INPUT_FOUND);
    vit22_paths_free(paths, count);
    return status;
}

/* A batch takes memory, and time to clear it, whether or not it is filled. A video's frames fill one. A name that
 * misleads changes only the speed. */
static int limit_batch(const invocation *call, const inputs *list)
{
    enum { USUAL_FRAMES = 16 };
    static const char *const stills[] = {"jpg", "jpeg", "png", "webp", "heic", "avif", "tif", "tiff", "bmp", NULL};
    size_t count = list->count;
    if (count == 0 || (count < USUAL_FRAMES && !all_have_extension(list->paths, count, stills)))
        count = USUAL_FRAMES;
    vit22_error err;
    char batch[32];
    if (vit22_options_get(call->options, "batch", batch, sizeof batch, &err))
        return console_failure(&err);
    if (strtoull(batch, NULL, 10) <= count)
        return EXIT_DONE;
    snprintf(batch, sizeof batch, "%zu", count);
    return vit22_options_set(call->options, "batch", batch, &err) ? console_failure(&err) : EXIT_DONE;
}

/* -1 if they were not given. */
static long frames_asked(const invocation *call)
{
    char frames[32] = "";
    vit22_options_get(call->options, "frames", frames, sizeof frames, NULL);
    return *frames ? strtol(frames, NULL, 10) : -1;
}

static int add_named(inputs *list, const char *path)
{
    struct stat facts;
    bool is_folder = stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
    return is_folder ? add_folder(list, path) : add(list, path, INPUT_NAMED);
}

/* A name may really hold quotes or backslashes, so it is respelt only if that finds a file and it does not. */
static int add_listed(inputs *list, const char *path)
{
    char respelt[PATH_MAX];
    bool respell = path_list_respell(path, respelt, sizeof respelt) && access(path, F_OK) != 0;
    return add_named(list, respell && access(respelt, F_OK) == 0 ? respelt : path);
}

static int add_piped(inputs *list)
{
    path_list *piped = &list->piped;
    int status = piped->text ? EXIT_DONE : piped_paths_read(piped);
    for (size_t at = 0; at < piped->size && status == EXIT_DONE; at += strlen(piped->text + at) + 1)
        status = add_listed(list, piped->text + at);
    return status;
}

static int list_operands(const invocation *call, inputs *list)
{
    int status = EXIT_DONE;
    for (size_t i = 0; i < call->operand_count && status == EXIT_DONE; i++)
        status = strcmp(call->operands[i], "-") == 0 ? add_piped(list) : add_named(list, call->operands[i]);
    return status;
}

int inputs_list(const invocation *call, const char *stage, inputs *list)
{
    *list = (inputs){.strict = arguments_switch(call, "strict"),
                     .wants_videos = call->per_frame || frames_asked(call) > 0,
                     .stage = stage};
    return list_operands(call, list);
}

static void forget_paths(inputs *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->paths[i]);
    list->count = list->files = 0;
}

int inputs_suit_model(const invocation *call, const vit22_model *model, inputs *list)
{
    if (list->wants_videos)
        return EXIT_DONE;
    if (vit22_model_frames(model) == 0 || frames_asked(call) == 0)
        return list->stop_status = limit_batch(call, list);
    forget_paths(list);
    list->wants_videos = true;
    return list->stop_status = list_operands(call, list);
}

void inputs_free(inputs *list)
{
    forget_paths(list);
    free(list->paths);
    free(list->kinds);
    free(list->piped.text);
}

/* ---- Going through them ---- */

static vit22_error folder_failure(const inputs *list, const char *folder, input_kind kind)
{
    vit22_error failure = {VIT22_ERROR_DAMAGED};
    snprintf(failure.message, sizeof failure.message, "%.800s: this folder holds %s", folder,
             kind == INPUT_IDX_FOLDER ? "IDX files, which train, probe, calibrate and eval read; this command needs "
                                        "image files"
             : list->wants_videos     ? "no videos"
                                      : "no images or videos");
    return failure;
}

/* A manifest or a shard is not damaged, only given to the wrong command. */
static vit22_error file_failure(const char *path, const vit22_error *failure)
{
    vit22_error told = *failure;
    bool is_data_set = has_extension(path, (const char *[]){"csv", "tsv", "tar", NULL});
    if (is_data_set && told.status == VIT22_ERROR_DAMAGED)
        snprintf(told.message, sizeof told.message,
                 "%.800s: train, probe, calibrate and eval read manifests and shards; this command needs files, "
                 "folders, or '-' for a list of paths on stdin",
                 path);
    return told;
}

/* Within a folder only damage may be skipped: a missing decoder or an I/O error would make the results depend on the
 * machine. */
vit22_error inputs_fail(inputs *list, size_t index, const vit22_error *failure)
{
    input_kind kind = list->kinds[index];
    const char *path = list->paths[index];
    vit22_error told = kind == INPUT_FOUND   ? *failure
                       : kind == INPUT_NAMED ? file_failure(path, failure)
                                             : folder_failure(list, path, kind);
    if (kind != INPUT_FOUND) {
        console_error("%s", told.message);
        list->failed++;
    } else if (told.status == VIT22_ERROR_DAMAGED && !list->strict) {
        console_warning("%s", told.message);
        list->skipped++;
    } else {
        list->stop_status = console_failure(&told);
    }
    return told;
}

int inputs_advance(inputs *list, size_t done)
{
    if (list->stage && list->stop_status == EXIT_DONE)
        console_observer.progress(NULL, &(vit22_progress){sizeof(vit22_progress), list->stage, (int64_t)done,
                                                          (int64_t)list->count, NAN, NAN});
    if (!console_flush()) {
        list->stop_status = EXIT_FAILED;
    } else if (signals_received()) {
        console_error("interrupted");
        list->stop_status = EXIT_SIGNAL + signals_received();
    }
    return list->stop_status;
}

int inputs_finish(const inputs *list, const vit22_error *err)
{
    progress_erase();
    if (list->stop_status != EXIT_DONE)
        return list->stop_status;
    if (err->status != VIT22_OK)
        return console_failure(err);
    if (list->skipped)
        console_warning("skipped %zu damaged file%s", list->skipped, list->skipped == 1 ? "" : "s");
    return list->failed ? EXIT_INPUT_FAILED : EXIT_DONE;
}

int check_output_is_new(const invocation *call, const char *path)
{
    struct stat facts;
    if (!ranks_is_first() || stat(path, &facts) != 0 || !S_ISREG(facts.st_mode) || arguments_switch(call, "force"))
        return EXIT_DONE;
    console_error("%s exists already; --force replaces it", path);
    return EXIT_FAILED;
}

int check_data_exists(const char *path)
{
    struct stat facts;
    if (stat(path, &facts) == 0 || errno != ENOENT || strchr(path, '{')) /* the library expands a range of shards */
        return EXIT_DONE;
    console_error("%s: there is no such folder or file", path);
    return EXIT_FAILED;
}
