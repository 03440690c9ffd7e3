/* One repository in the cache, laid out as the hub's own client has it:
 *
 *     models--OWNER--NAME/blobs/ETAG               a file's content; ETAG.incomplete while it arrives
 *     models--OWNER--NAME/snapshots/COMMIT/FILE    a link to its blob
 *     models--OWNER--NAME/.no_exist/COMMIT/FILE    empty: that commit has no such file
 *     models--OWNER--NAME/refs/REVISION            holds the commit
 *     .locks/models--OWNER--NAME/ETAG.lock
 */
#ifndef VIT22_IMPORT_HUB_CACHE_H
#define VIT22_IMPORT_HUB_CACHE_H

#include "base/error.h"

enum { HUB_NAME_SIZE = 200, HUB_COMMIT_DIGITS = 40, HUB_PATH_SIZE = 4096 };

/* It owns nothing. */
typedef struct {
    const char *cache;
    char owner[HUB_NAME_SIZE], name[HUB_NAME_SIZE], revision[HUB_NAME_SIZE];
    char commit[HUB_COMMIT_DIGITS + 1]; /* empty until it is known */
} hub_repo;

/* From "hf:OWNER/NAME[@REVISION]". A revision that is a commit sets `commit` too. */
bool hub_repo_parse(const char *text, const char *cache, hub_repo *repo, vit22_error *err);

/* Whatever comes from a server or from the cache passes one of these two before it goes into a path. */
bool hub_is_hex(const char *text, size_t digits);
bool hub_is_plain_name(const char *text);

/* Returned by value. hub_repo_parse has made sure that every one fits. */
typedef struct {
    char text[HUB_PATH_SIZE];
} hub_path;

hub_path hub_snapshot_path(const hub_repo *repo);
hub_path hub_file_path(const hub_repo *repo, const char *file);
hub_path hub_blob_path(const hub_repo *repo, const char *etag, const char *ending);
hub_path hub_lock_path(const hub_repo *repo, const char *etag);
bool hub_make_parent(hub_path path, vit22_error *err);

/* Sets `commit` to what the revision last stood for, if the cache knows. */
bool hub_cache_read_ref(hub_repo *repo, vit22_error *err);
bool hub_cache_write_ref(const hub_repo *repo, vit22_error *err);

bool hub_cache_has(const hub_repo *repo, const char *file);
bool hub_cache_knows_absent(const hub_repo *repo, const char *file);
bool hub_cache_mark_absent(const hub_repo *repo, const char *file, vit22_error *err);
/* Puts a finished blob into the snapshot. The caller holds the blob's lock. */
bool hub_cache_link(const hub_repo *repo, const char *file, const char *etag, vit22_error *err);

#endif
