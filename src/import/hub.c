/* Choosing between the cache and the network. */
#include "import/hub.h"

#include <string.h>

#include "base/observer.h"
#include "base/text.h"
#include "import/hub_fetch.h"
#include "import/hub_files.h"

/* What the cache holds of a revision. */
typedef struct {
    hub_repo repo;
    char missing[HUB_NAME_SIZE]; /* a needed file; empty if the model is whole */
    bool unsure;                 /* the repository may have a file that the cache knows nothing of */
} cached_copy;

bool hub_is_name(const char *name)
{
    return text_starts_with(name, "hf:");
}

static bool look_in_cache(void *user, const char *file, bool *found, vit22_error *err)
{
    (void)err;
    cached_copy *copy = user;
    *found = hub_cache_has(&copy->repo, file);
    copy->unsure |= !*found && !hub_cache_knows_absent(&copy->repo, file);
    return true;
}

static bool survey(cached_copy *copy, vit22_error *err)
{
    return (copy->repo.commit[0] || hub_cache_read_ref(&copy->repo, err)) &&
           hub_files_gather(&copy->repo, look_in_cache, copy, copy->missing, err);
}

/* The ref moves only to a whole snapshot, so a failed download never hides the one before. */
static bool update(hub_repo *repo, const cached_copy *copy, const hub_settings *settings,
                   const vit22_observer *observer, vit22_error *err)
{
    return hub_fetch(repo, settings, !copy->missing[0], observer, err) &&
           (strcmp(repo->commit, copy->repo.commit) == 0 || hub_cache_write_ref(repo, err));
}

/* Leaves `repo` at the commit to use. */
static bool settle(hub_repo *repo, const hub_settings *settings, const vit22_observer *observer, vit22_error *err)
{
    cached_copy copy = {.repo = *repo};
    if (!survey(&copy, err))
        return false;
    bool whole = !copy.missing[0], cannot_change = repo->commit[0] && whole && !copy.unsure;
    if (settings->offline && !whole)
        return FAIL(err, VIT22_ERROR_IO, "its %s is not in the cache at %s; unset HF_HUB_OFFLINE to download it",
                    copy.missing, settings->cache);
    if (!settings->offline && !cannot_change) {
        if (update(repo, &copy, settings, observer, err))
            return true;
        if (!whole || (err->status != VIT22_ERROR_IO && err->status != VIT22_ERROR_UNSUPPORTED))
            return false;
        observe_warning(observer, "using the cached copy of %s/%s, which may be out of date: %s", repo->owner,
                        repo->name, err->message);
    }
    *repo = copy.repo;
    return true;
}

char *hub_snapshot_with(const char *name, const hub_settings *settings, const vit22_observer *observer,
                        vit22_error *err)
{
    hub_repo repo;
    if (hub_repo_parse(name, settings->cache, &repo, err) && settle(&repo, settings, observer, err))
        return text_copy(hub_snapshot_path(&repo).text, err);
    if (err->status != VIT22_ERROR_CANCELLED)
        error_add_context(err, "%s", name);
    return NULL;
}

char *hub_snapshot(const char *name, const vit22_observer *observer, vit22_error *err)
{
    hub_settings settings;
    char *folder = hub_settings_read(&settings, err) ? hub_snapshot_with(name, &settings, observer, err) : NULL;
    hub_settings_free(&settings);
    return folder;
}
