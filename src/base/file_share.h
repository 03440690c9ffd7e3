/* For a cache that several processes fill: locks, renames and links. Every error names the path. */
#ifndef VIT22_BASE_FILE_SHARE_H
#define VIT22_BASE_FILE_SHARE_H

#include "base/error.h"

/* An flock on a file, which is made if need be and stays. It dies with its process. */
typedef struct file_lock file_lock;
/* Never waits: a lock that is held is VIT22_ERROR_CONFLICT. */
file_lock *file_lock_take(const char *path, vit22_error *err);
void file_lock_release(file_lock *lock);

/* Atomically, over anything at `to`. */
bool file_rename(const char *from, const char *to, vit22_error *err);
/* Makes `path` a symbolic link, in place of what was there. A file system without links is VIT22_ERROR_UNSUPPORTED. */
bool file_link(const char *target, const char *path, vit22_error *err);

#endif
