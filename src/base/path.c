#include "base/path.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

struct folder_lock {
    int descriptor;
};

static path_kind kind_of(mode_t mode)
{
    if (S_ISREG(mode))
        return PATH_FILE;
    return S_ISDIR(mode) ? PATH_FOLDER : PATH_OTHER;
}

bool path_examine(const char *path, path_facts *facts, vit22_error *err)
{
    *facts = (path_facts){.kind = PATH_MISSING};
    struct stat status;
    if (stat(path, &status) != 0)
        return errno == ENOENT || errno == ENOTDIR || errno == ELOOP || FAIL_ERRNO(err, "cannot examine %s", path);
    *facts = (path_facts){kind_of(status.st_mode), status.st_size, (uint64_t)status.st_dev, status.st_ino};
    return true;
}

bool path_is_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool path_is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

bool path_is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

char *path_join(const char *folder, const char *name, vit22_error *err)
{
    bool needs_slash = *folder && !text_ends_with(folder, "/");
    return text_format(err, "%s%s%s", folder, needs_slash ? "/" : "", name);
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool path_has_extension(const char *path, const char *const *extensions)
{
    const char *dot = strrchr(path_name(path), '.');
    return dot && text_is_among(dot + 1, extensions);
}

static bool read_names(DIR *listing, const char *path, text_list *names, vit22_error *err)
{
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(listing);
        if (!entry)
            return errno == 0 || FAIL_ERRNO(err, "cannot list %s", path);
        const char *name = entry->d_name;
        if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0 && !text_list_add(names, name, err))
            return false;
    }
}

bool folder_list(const char *path, text_list *names, vit22_error *err)
{
    *names = (text_list){0};
    DIR *listing = opendir(path);
    if (!listing)
        return FAIL_ERRNO(err, "cannot list %s", path);
    bool ok = read_names(listing, path, names, err);
    closedir(listing);
    if (ok)
        text_list_sort_natural(names);
    else
        text_list_free(names);
    return ok;
}

static bool make_one_folder(const char *path, vit22_error *err)
{
    if (path_is_folder(path) || mkdir(path, 0777) == 0)
        return true;
    if (errno != EEXIST)
        return FAIL_ERRNO(err, "cannot make the folder %s", path);
    /* Another process may have just made it. */
    return path_is_folder(path) || FAIL(err, VIT22_ERROR_IO, "cannot make the folder %s: a file has that name", path);
}

bool folder_make(const char *path, vit22_error *err)
{
    char *parent = text_copy(path, err);
    if (!parent)
        return false;
    bool ok = true;
    for (char *slash = strchr(parent + (*parent == '/'), '/'); ok && slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        ok = make_one_folder(parent, err);
        *slash = '/';
    }
    mem_free(parent);
    return ok && make_one_folder(path, err);
}

static bool lock_folder(folder_lock *lock, const char *path, vit22_error *err)
{
    lock->descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock->descriptor < 0)
        return FAIL_ERRNO(err, "cannot open the folder %s", path);
    /* Other failures mean a file system without locks, as some network ones are. Work goes on there, unguarded. */
    if (flock(lock->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return FAIL(err, VIT22_ERROR_CONFLICT, "%s is in use by another process", path);
    return true;
}

void folder_remove_if_empty(const char *path)
{
    rmdir(path);
}

folder_lock *folder_lock_take(const char *path, vit22_error *err)
{
    folder_lock *lock = mem_alloc(1, sizeof *lock, err);
    if (lock && lock_folder(lock, path, err))
        return lock;
    folder_lock_release(lock);
    return NULL;
}

void folder_lock_release(folder_lock *lock)
{
    if (lock && lock->descriptor >= 0)
        close(lock->descriptor);
    mem_free(lock);
}
