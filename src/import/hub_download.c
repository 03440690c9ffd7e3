#include "import/hub_download.h"

#include <inttypes.h>

#include "base/file.h"
#include "base/file_share.h"
#include "base/memory.h"
#include "base/observer.h"
#include "base/path.h"
#include "import/hub_hash.h"

enum { NOTABLE_BYTES = 1000000, STATUS_BAD_RANGE = 416 };

/* ---- Filling the partial file ---- */

typedef struct {
    const hub_remote *remote;
    const hub_file *file;
    const char *path;
    file_log *partial;
    int64_t received; /* in this attempt */
    bool misplaced;   /* the answer starts past what the file holds */
} transfer;

static bool fail_to_store(const transfer *t, vit22_error *err)
{
    vit22_error cause = *err;
    return FAIL(err, cause.status, "%s; it needs %s there, or set HF_HOME to another folder", cause.message,
                t->file->size < 0 ? "room" : text_of_bytes(t->file->size).text);
}

/* A server may ignore the range, and start again from the top. What the file holds already is then passed over. */
static bool receive(void *user, const hub_reply *reply, const char *bytes, size_t size, vit22_error *err)
{
    transfer *t = user;
    int64_t start = reply->last.status == 206 ? reply->last.range_start : 0, held = file_log_size(t->partial);
    t->misplaced = start < 0 || start > held;
    if (t->misplaced)
        return FAIL(err, VIT22_ERROR_IO, "the server sent another part of the file than was asked for");
    int64_t repeated = size_min(held - start - t->received, (int64_t)size);
    t->received += (int64_t)size;
    if (t->file->size >= 0 && start + t->received > t->file->size)
        return FAIL(err, VIT22_ERROR_DAMAGED, "expected %" PRId64 " bytes, but more came", t->file->size);
    if (!file_log_append(t->partial, bytes + repeated, size - (size_t)repeated, err))
        return fail_to_store(t, err);
    if (t->file->size >= NOTABLE_BYTES)
        observe_count(t->remote->observer, "downloading", file_log_size(t->partial), t->file->size);
    return true;
}

static bool open_partial(transfer *t, int64_t keep, vit22_error *err)
{
    file_log_close(t->partial);
    t->partial = file_log_open(t->path, keep, err);
    return t->partial != NULL;
}

static bool attempt(transfer *t, hub_reply *reply, vit22_error *err)
{
    hub_request request = {.from = file_log_size(t->partial), .receive = receive, .user = t};
    t->received = 0;
    t->misplaced = false;
    if (!hub_remote_send(t->remote, t->file->name, request, reply, err)) {
        if (t->misplaced || reply->last.status == STATUS_BAD_RANGE)
            reply->transient = open_partial(t, 0, err);
        return false;
    }
    reply->transient = file_log_size(t->partial) < t->file->size;
    return !reply->transient || FAIL(err, VIT22_ERROR_IO, "expected %" PRId64 " bytes, but it ended after %" PRId64,
                                     t->file->size, file_log_size(t->partial));
}

/* An attempt that gets further than any before starts the count again, so a large file survives a poor line. */
static bool attempt_until_whole(transfer *t, vit22_error *err)
{
    hub_reply reply;
    int64_t furthest = file_log_size(t->partial);
    for (int failures = 1; file_log_size(t->partial) != t->file->size && !attempt(t, &reply, err); failures++) {
        if (reply.transient && file_log_size(t->partial) > furthest) {
            furthest = file_log_size(t->partial);
            failures = 1;
        }
        if (!hub_remote_retry(t->remote, t->file->name, &reply, failures, err))
            return false;
    }
    return true;
}

static bool fill(const hub_remote *remote, const hub_file *file, const char *path, vit22_error *err)
{
    transfer t = {remote, file, path};
    if (!open_partial(&t, file->size < 0 ? INT64_MAX : file->size, err))
        return false;
    if (file->size >= NOTABLE_BYTES)
        observe_note(remote->observer, "%s %s of %s/%s (%s)", file_log_size(t.partial) ? "resuming" : "downloading",
                     file->name, remote->repo->owner, remote->repo->name, text_of_bytes(file->size).text);
    bool ok = attempt_until_whole(&t, err) && (file_log_sync(t.partial, err) || fail_to_store(&t, err));
    file_log_close(t.partial);
    return ok;
}

/* ---- Making the blob ---- */

static bool check(const hub_remote *remote, const hub_file *file, const char *path, vit22_error *err)
{
    return hub_hash_check(path, file->etag, file->size, file->size >= NOTABLE_BYTES ? remote->observer : NULL, err);
}

/* After a failure: removes the file if its content was the cause, and says whether it did. */
static bool discard_if_damaged(const char *path, vit22_error *err)
{
    return err->status == VIT22_ERROR_DAMAGED && file_remove(path, err);
}

/* Wrong content is fetched once more from the top, since the part that an earlier run left may be what is wrong. */
static bool download_blob(const hub_remote *remote, const hub_file *file, const char *blob, vit22_error *err)
{
    hub_path partial = hub_blob_path(remote->repo, file->etag, ".incomplete");
    if (!hub_make_parent(partial, err))
        return false;
    if (!hub_hash_is_known(file->etag))
        observe_warning(remote->observer, "%s: the server gives no hash, so its content cannot be checked", file->name);
    for (bool again = false; !fill(remote, file, partial.text, err) || !check(remote, file, partial.text, err);
         again = true) {
        if (!discard_if_damaged(partial.text, err))
            return false;
        if (again)
            return FAIL_WITHIN(err, "damaged on the way twice, and discarded");
        observe_warning(remote->observer, "%s: %s; fetching it again", file->name, err->message);
    }
    return file_rename(partial.text, blob, err);
}

/* Another commit may have brought the same content. */
static bool provide_blob(const hub_remote *remote, const hub_file *file, vit22_error *err)
{
    hub_path blob = hub_blob_path(remote->repo, file->etag, "");
    if (!path_is_file(blob.text))
        return download_blob(remote, file, blob.text, err);
    return check(remote, file, blob.text, err) ||
           (discard_if_damaged(blob.text, err) && download_blob(remote, file, blob.text, err));
}

static file_lock *await_lock(const hub_remote *remote, const hub_file *file, vit22_error *err)
{
    hub_path path = hub_lock_path(remote->repo, file->etag);
    if (!hub_make_parent(path, err))
        return NULL;
    for (bool told = false;; told = true) {
        file_lock *lock = file_lock_take(path.text, err);
        if (lock || err->status != VIT22_ERROR_CONFLICT)
            return lock;
        if (!told)
            observe_note(remote->observer, "waiting for another process, which is downloading %s", file->name);
        if (!hub_remote_wait(remote, 0.05, err))
            return NULL;
    }
}

bool hub_download(const hub_remote *remote, const hub_file *file, vit22_error *err)
{
    file_lock *lock = await_lock(remote, file, err);
    bool ok = lock && (hub_cache_has(remote->repo, file->name) ||
                       (provide_blob(remote, file, err) && hub_cache_link(remote->repo, file->name, file->etag, err)));
    file_lock_release(lock);
    return ok || FAIL_WITHIN(err, "%s", file->name);
}
