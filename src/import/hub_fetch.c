#include "import/hub_fetch.h"

#include <string.h>

#include "import/hub_download.h"
#include "import/hub_files.h"

static bool provide(void *user, const char *name, bool *found, vit22_error *err)
{
    hub_remote *remote = user;
    *found = hub_cache_has(remote->repo, name);
    if (*found || hub_cache_knows_absent(remote->repo, name))
        return true;
    hub_file file;
    if (!hub_remote_find(remote, name, &file, err))
        return false;
    remote->attempts = remote->settings->attempts;
    *found = file.exists;
    /* Only now may the commit be known. A cache that has the file is not written to, and so can be read-only. */
    return !file.exists || hub_cache_has(remote->repo, name) || hub_download(remote, &file, err);
}

static bool explain_missing_weights(const hub_remote *remote, vit22_error *err)
{
    static const char *const pickles[] = {"pytorch_model.bin", "pytorch_model.bin.index.json"};
    for (size_t i = 0; i < COUNT_OF(pickles); i++) {
        hub_file file;
        if (!hub_remote_find(remote, pickles[i], &file, err))
            return false;
        if (file.exists)
            return FAIL(
                err, VIT22_ERROR_UNSUPPORTED,
                "its weights are only a pickle (%s), which is never loaded because it can run code; name a revision "
                "that has " HUB_WEIGHTS ", such as a conversion's @refs/pr/N, or save it as safetensors in Python",
                pickles[i]);
    }
    return FAIL(err, VIT22_ERROR_UNSUPPORTED,
                "it has no " HUB_WEIGHTS ", whole or in shards; name a transformers or timm model");
}

static bool explain_missing(const hub_remote *remote, const char *file, vit22_error *err)
{
    if (strcmp(file, HUB_WEIGHTS) == 0)
        return explain_missing_weights(remote, err);
    if (strcmp(file, HUB_CONFIG) == 0)
        return FAIL(err, VIT22_ERROR_IO,
                    "%s has no such model with a " HUB_CONFIG
                    " (HTTP 404); check the name, which must be of a transformers or timm model",
                    hub_http_origin(remote->http));
    return FAIL(err, VIT22_ERROR_DAMAGED,
                "its index names the shard %s, which the repository lacks; try another revision", file);
}

bool hub_fetch(hub_repo *repo, const hub_settings *settings, bool has_fallback, const vit22_observer *observer,
               vit22_error *err)
{
    hub_remote remote = {settings, observer, hub_http_open(settings, observer, err), repo,
                         .attempts = has_fallback ? 1 : settings->attempts};
    char missing[HUB_NAME_SIZE];
    bool ok = remote.http && hub_files_gather(repo, provide, &remote, missing, err) &&
              (!missing[0] || explain_missing(&remote, missing, err));
    hub_http_close(remote.http);
    return ok;
}
