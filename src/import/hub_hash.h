/* An ETag of the hub is a hash: SHA-256 of a large file's content, or else Git's SHA-1 of it as a blob. */
#ifndef VIT22_IMPORT_HUB_HASH_H
#define VIT22_IMPORT_HUB_HASH_H

#include "base/error.h"

/* Some mirrors make up ETags of their own. */
bool hub_hash_is_known(const char *etag);
/* It is VIT22_ERROR_DAMAGED unless the file has that size, if it is not -1, and that hash, if it is of a known kind. */
bool hub_hash_check(const char *path, const char *etag, int64_t size, const vit22_observer *observer, vit22_error *err);

#endif
