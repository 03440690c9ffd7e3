#include "base/file_share.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"

struct file_lock {
    int descriptor;
};

/* Other programs remove the file as they let go, and a lock on a removed file keeps nobody out. */
static bool is_still_at(int descriptor, const char *path)
{
    struct stat held, named;
    return fstat(descriptor, &held) == 0 && stat(path, &named) == 0 && held.st_ino == named.st_ino;
}

static bool lock_file(file_lock *lock, const char *path, vit22_error *err)
{
    lock->descriptor = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (lock->descriptor < 0)
        return FAIL_ERRNO(err, "cannot write %s", path);
    /* Other failures mean a file system without locks, as some network ones are. Work goes on there, unguarded. */
    bool busy = flock(lock->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    return (!busy && is_still_at(lock->descriptor, path)) ||
           FAIL(err, VIT22_ERROR_CONFLICT, "%s is in use by another process", path);
}

file_lock *file_lock_take(const char *path, vit22_error *err)
{
    file_lock *lock = mem_alloc(1, sizeof *lock, err);
    if (lock && lock_file(lock, path, err))
        return lock;
    file_lock_release(lock);
    return NULL;
}

void file_lock_release(file_lock *lock)
{
    if (lock && lock->descriptor >= 0)
        close(lock->descriptor);
    mem_free(lock);
}

bool file_rename(const char *from, const char *to, vit22_error *err)
{
    return rename(from, to) == 0 || FAIL_ERRNO(err, "cannot write %s", to);
}

bool file_link(const char *target, const char *path, vit22_error *err)
{
    if (!file_remove(path, err))
        return false;
    if (symlink(target, path) == 0)
        return true;
    if (errno == EPERM || errno == EOPNOTSUPP || errno == ENOSYS)
        return FAIL(err, VIT22_ERROR_UNSUPPORTED, "cannot write %s: its file system has no symbolic links", path);
    return FAIL_ERRNO(err, "cannot write %s", path);
}
