#include "train/replay.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/observer.h"
#include "model/locate.h"
#include "train/diagnose.h"
#include "train/folder.h"
#include "train/result.h"

/* A log that is missing has no warning to show, and a damaged one may have one in the lines that can be read. */
static bool judge_run(const char *run, const vit22_observer *observer, stability_watch *watch, vit22_error *err)
{
    char *path = path_join(run, RUN_METRICS_NAME, err);
    run_log log = {0};
    bool ok = path && (!path_is_file(path) || log_read_more(&log, path, err));
    if (!ok && err->status == VIT22_ERROR_DAMAGED) {
        observe_warning(observer, "%s; looking for a warning only in the lines before it", err->message);
        ok = true;
    }
    *watch = diagnose_log(&log);
    log_free(&log);
    mem_free(path);
    return ok;
}

/* result.json, where there is one, adds the data's fingerprints to the options. */
static bool read_identity(const char *run, run_identity *own, vit22_error *err)
{
    char *result_path = path_join(run, RUN_RESULT_NAME, err), *options_path = path_join(run, RUN_OPTIONS_NAME, err);
    run_result ending;
    vit22_error ignored;
    if (result_path && !result_read(result_path, &ending, own, &ignored))
        own->train = (data_fingerprint){0};
    bool ok = result_path && options_path && options_read(options_path, &own->options, err);
    mem_free(options_path);
    mem_free(result_path);
    return ok ||
           FAIL_WITHIN(err, "no checkpoint is from before the first warning, and a replay needs the run's options");
}

static bool open_start(const char *run, text_list paths, const comm *world, const vit22_observer *observer,
                       checkpoint **start, run_identity *own, vit22_error *err)
{
    stability_watch watch;
    if (!judge_run(run, observer, &watch, err))
        return false;
    int64_t warned_at = stability_first_step(&watch);
    if (warned_at > 0) {
        paths.count = locate_checkpoints_before(&paths, stability_replay_limit(&watch));
        observe_note(observer, "%s first warned at step %" PRId64 "; replaying it from %s", run, warned_at,
                     paths.count > 0 ? "the last checkpoint before that" : "its start, as no checkpoint is that early");
    }
    if (paths.count > 0) {
        *start = checkpoint_open_newest(&paths, world, observer, err);
        return *start != NULL;
    }
    if (warned_at > 0)
        return read_identity(run, own, err);
    return FAIL(err, VIT22_ERROR_IO, "%s: this is not a run folder with a checkpoint", run);
}

bool replay_find(const char *run, const comm *world, const vit22_observer *observer, checkpoint **start,
                 run_identity *own, vit22_error *err)
{
    text_list paths = {0};
    *start = NULL;
    bool ok = locate_checkpoints(run, &paths, err) && open_start(run, paths, world, observer, start, own, err);
    text_list_free(&paths);
    return ok;
}
