#include "import/hub_remote.h"

#include <math.h>
#include <string.h>
#include <time.h>

#include "base/machine.h"
#include "base/memory.h"
#include "base/observer.h"
#include "base/text.h"

#define REFUSED(err, ...) FAIL(err, VIT22_ERROR_IO, __VA_ARGS__)

static bool has_code(const hub_reply *reply, const char *code)
{
    return strcmp(reply->last.error_code, code) == 0;
}

/* The server's own words are never repeated: they might quote the token. */
static bool explain(const hub_remote *remote, hub_reply *reply, vit22_error *err)
{
    const char *origin = hub_http_origin(remote->http);
    const hub_repo *repo = remote->repo;
    int status = (int)reply->last.status;
    bool token = remote->settings->token != NULL;
    if (has_code(reply, "GatedRepo"))
        return REFUSED(err, "the model is gated (HTTP %d); accept its terms on its page at %s, and %s", status, origin,
                       token ? "check that HF_TOKEN is of that account" : "set HF_TOKEN to your access token");
    if (has_code(reply, "RevisionNotFound"))
        return REFUSED(err, "%s has no revision \"%s\" of it (HTTP %d); name a branch, a tag or a whole commit", origin,
                       repo->revision, status);
    if (status == 401 || status == 403 || has_code(reply, "RepoNotFound"))
        return REFUSED(err, "%s has no such model, or refuses access to it (HTTP %d); check the name, and %s", origin,
                       status,
                       token ? "that HF_TOKEN is valid and may read it" : "set HF_TOKEN if the model is private");
    reply->transient = status == 408 || status == 429 || status >= 500;
    return REFUSED(err, "%s %s (HTTP %d)", origin,
                   status == 404      ? "has no such file"
                   : reply->transient ? "is busy or out of order"
                                      : "gave an unexpected answer",
                   status);
}

/* Of all the parts, only a revision may hold characters that need escaping. */
static void write_url(const hub_remote *remote, const char *name, text_buffer *url)
{
    const hub_repo *repo = remote->repo;
    buffer_format(url, "%s/%s/%s/resolve/", remote->settings->endpoint, repo->owner, repo->name);
    for (const char *c = repo->commit[0] ? repo->commit : repo->revision; *c; c++)
        buffer_format(url, strchr("/+=,@", *c) ? "%%%02X" : "%c", *c);
    buffer_format(url, "/%s", name);
}

bool hub_remote_send(const hub_remote *remote, const char *name, hub_request request, hub_reply *reply,
                     vit22_error *err)
{
    text_buffer url = {0};
    write_url(remote, name, &url);
    request.url = url.text;
    hub_reply_start(reply);
    bool ok = buffer_check(&url, err) && hub_http_send(remote->http, &request, reply, err) &&
              (hub_reply_is_content(reply) || hub_reply_is_redirect(reply) || explain(remote, reply, err));
    buffer_free(&url);
    return ok;
}

bool hub_remote_wait(const hub_remote *remote, double seconds, vit22_error *err)
{
    double end = machine_seconds() + seconds;
    while (observe_may_continue(remote->observer, err)) {
        double left = end - machine_seconds();
        if (left <= 0)
            return true;
        nanosleep(&(struct timespec){.tv_nsec = (long)(fmin(left, 0.05) * 1e9)}, NULL);
    }
    return false;
}

bool hub_remote_retry(const hub_remote *remote, const char *name, const hub_reply *reply, int failures,
                      vit22_error *err)
{
    if (!reply->transient)
        return false;
    if (failures >= remote->attempts)
        return failures > 1 && FAIL_WITHIN(err, "gave up after %d attempts", failures);
    const hub_settings *settings = remote->settings;
    double backoff = ldexp(settings->first_wait, failures - 1);
    double seconds = fmin(fmax(backoff, (double)reply->last.retry_after), settings->longest_wait);
    observe_warning(remote->observer, "%s: %s; trying again in %g s", name, err->message, seconds);
    return hub_remote_wait(remote, seconds, err);
}

/* A mirror may give no reason with its 404. */
static bool means_no_such_file(const hub_reply *reply)
{
    return reply->last.status == 404 && (!reply->last.error_code[0] || has_code(reply, "EntryNotFound"));
}

/* Only an absence that the hub ties to the commit lasts for good. The mark just saves a request, so it may fail. */
static void remember_absence(const hub_repo *repo, const char *name, const hub_reply *reply)
{
    if (repo->commit[0] && strcmp(reply->commit, repo->commit) == 0)
        hub_cache_mark_absent(repo, name, &(vit22_error){VIT22_OK});
}

static bool describe(const hub_remote *remote, const hub_reply *reply, hub_file *file, vit22_error *err)
{
    hub_repo *repo = remote->repo;
    bool has_commit = repo->commit[0] || hub_is_hex(reply->commit, HUB_COMMIT_DIGITS);
    /* A name that ends like a partial download's could be taken for one. */
    if (!has_commit || !hub_is_plain_name(reply->etag) || text_ends_with(reply->etag, ".incomplete"))
        return REFUSED(err, "%s gave no valid %s, so it is not a model hub; check HF_ENDPOINT and any proxy",
                       hub_http_origin(remote->http), has_commit ? "ETag" : "X-Repo-Commit");
    if (repo->commit[0] && reply->commit[0] && strcmp(reply->commit, repo->commit) != 0)
        return REFUSED(err, "%s answered for another commit than %s", hub_http_origin(remote->http), repo->commit);
    if (!repo->commit[0])
        memcpy(repo->commit, reply->commit, sizeof repo->commit);
    memcpy(file->etag, reply->etag, sizeof file->etag);
    file->size = reply->size;
    file->exists = true;
    return true;
}

bool hub_remote_find(const hub_remote *remote, const char *name, hub_file *file, vit22_error *err)
{
    *file = (hub_file){.name = name};
    hub_reply reply;
    for (int failures = 1; !hub_remote_send(remote, name, (hub_request){0}, &reply, err); failures++) {
        if (err->status == VIT22_ERROR_IO && means_no_such_file(&reply)) {
            remember_absence(remote->repo, name, &reply);
            return true;
        }
        if (!hub_remote_retry(remote, name, &reply, failures, err))
            return false;
    }
    return describe(remote, &reply, file, err);
}
