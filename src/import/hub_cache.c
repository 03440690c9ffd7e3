#include "import/hub_cache.h"

#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/file_share.h"
#include "base/memory.h"
#include "base/path.h"

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."

enum { CACHE_PATH_LIMIT = HUB_PATH_SIZE - 5 * HUB_NAME_SIZE, REF_LIMIT = 64 };

/* ---- Names ---- */

bool hub_is_hex(const char *text, size_t digits)
{
    return strspn(text, "0123456789abcdef") == digits && !text[digits];
}

bool hub_is_plain_name(const char *text)
{
    size_t length = strspn(text, PLAIN);
    return length > 0 && length < HUB_NAME_SIZE && !text[length] && text[0] != '.';
}

/* Two dashes divide the parts of a repository's folder. */
static bool is_repository_part(const char *text)
{
    return hub_is_plain_name(text) && !strstr(text, "--");
}

/* Such as "main", "v1.0+fix" or "refs/pr/3". */
static bool is_revision(const char *text)
{
    for (;;) {
        size_t length = strspn(text, PLAIN "+=,@");
        if (length == 0 || text[0] == '.')
            return false;
        if (text[length] != '/')
            return !text[length];
        text += length + 1;
    }
}

/* Copies up to the first of `ends`, and moves past it. A part that is too long comes out empty. */
static void take_part(const char **text, const char *ends, char part[static HUB_NAME_SIZE])
{
    size_t length = strcspn(*text, ends);
    snprintf(part, HUB_NAME_SIZE, "%.*s", length < HUB_NAME_SIZE ? (int)length : 0, *text);
    *text += length + ((*text)[length] != '\0');
}

bool hub_repo_parse(const char *text, const char *cache, hub_repo *repo, vit22_error *err)
{
    *repo = (hub_repo){.cache = cache, .revision = "main"};
    const char *rest = text_starts_with(text, "hf:") ? text + strlen("hf:") : "";
    take_part(&rest, "/", repo->owner);
    take_part(&rest, "@", repo->name);
    if (strchr(text, '@'))
        take_part(&rest, "", repo->revision);
    if (!is_repository_part(repo->owner) || !is_repository_part(repo->name) || !is_revision(repo->revision))
        return FAIL(err, VIT22_ERROR_USAGE, "expected hf:OWNER/NAME[@REVISION], such as hf:facebook/dinov2-small");
    if (hub_is_hex(repo->revision, HUB_COMMIT_DIGITS))
        memcpy(repo->commit, repo->revision, sizeof repo->commit);
    return strlen(cache) <= CACHE_PATH_LIMIT ||
           FAIL(err, VIT22_ERROR_IO, "the path of the cache is too long; set HF_HOME to a shorter one");
}

/* ---- Paths ---- */

PRINTF_LIKE(1) static hub_path path_of(const char *format, ...)
{
    hub_path path;
    va_list arguments;
    va_start(arguments, format);
    text_print(path.text, sizeof path.text, format, arguments);
    va_end(arguments);
    return path;
}

static hub_path in_repo(const hub_repo *repo, const char *folder, const char *name)
{
    return path_of("%s/models--%s--%s/%s/%s", repo->cache, repo->owner, repo->name, folder, name);
}

hub_path hub_snapshot_path(const hub_repo *repo)
{
    return in_repo(repo, "snapshots", repo->commit);
}

hub_path hub_file_path(const hub_repo *repo, const char *file)
{
    return path_of("%s/%s", hub_snapshot_path(repo).text, file);
}

static hub_path absence_path(const hub_repo *repo, const char *file)
{
    return path_of("%s/%s", in_repo(repo, ".no_exist", repo->commit).text, file);
}

hub_path hub_blob_path(const hub_repo *repo, const char *etag, const char *ending)
{
    return path_of("%s%s", in_repo(repo, "blobs", etag).text, ending);
}

hub_path hub_lock_path(const hub_repo *repo, const char *etag)
{
    return path_of("%s/.locks/models--%s--%s/%s.lock", repo->cache, repo->owner, repo->name, etag);
}

bool hub_make_parent(hub_path path, vit22_error *err)
{
    *strrchr(path.text, '/') = '\0';
    return folder_make(path.text, err);
}

/* ---- What is there ---- */

bool hub_cache_read_ref(hub_repo *repo, vit22_error *err)
{
    file_content ref;
    if (!file_read(in_repo(repo, "refs", repo->revision).text, REF_LIMIT, &ref, err))
        return err->status != VIT22_ERROR_MEMORY;
    char *commit = (char *)ref.bytes;
    commit[strcspn(commit, "\r\n")] = '\0';
    if (hub_is_hex(commit, HUB_COMMIT_DIGITS))
        memcpy(repo->commit, commit, sizeof repo->commit);
    mem_free(ref.bytes);
    return true;
}

bool hub_cache_write_ref(const hub_repo *repo, vit22_error *err)
{
    hub_path path = in_repo(repo, "refs", repo->revision);
    return hub_make_parent(path, err) && file_save(path.text, repo->commit, HUB_COMMIT_DIGITS, err);
}

bool hub_cache_has(const hub_repo *repo, const char *file)
{
    return repo->commit[0] && path_is_file(hub_file_path(repo, file).text);
}

bool hub_cache_knows_absent(const hub_repo *repo, const char *file)
{
    return repo->commit[0] && path_is_file(absence_path(repo, file).text);
}

bool hub_cache_mark_absent(const hub_repo *repo, const char *file, vit22_error *err)
{
    hub_path path = absence_path(repo, file);
    return hub_make_parent(path, err) && file_save(path.text, "", 0, err);
}

/* The link is relative, so that the cache can move. Without links, the snapshot holds the content itself. */
bool hub_cache_link(const hub_repo *repo, const char *file, const char *etag, vit22_error *err)
{
    hub_path path = hub_file_path(repo, file);
    if (!hub_make_parent(path, err))
        return false;
    return file_link(path_of("../../blobs/%s", etag).text, path.text, err) ||
           (err->status == VIT22_ERROR_UNSUPPORTED && file_rename(hub_blob_path(repo, etag, "").text, path.text, err));
}
