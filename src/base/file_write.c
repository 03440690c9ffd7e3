#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fault.h"
#include "base/memory.h"
#include "base/path.h"

#define TEMPORARY_PREFIX ".vit22-saving-"

enum { LARGEST_WRITE = 1 << 30 }; /* macOS refuses 2 GiB at once */

/* An open file, with the path that its errors name. */
typedef struct {
    int descriptor;
    int64_t size;
    char *path;
} output;

struct file_saver {
    output out;
    char *folder;    /* ends with a slash */
    char *temporary; /* NULL unless a file of ours has that name */
};

struct file_log {
    output out;
};

static bool write_failed(const output *out, vit22_error *err)
{
    return FAIL_ERRNO(err, "cannot write %s", out->path);
}

static bool simulate_full_disk(void)
{
    if (!fault_strikes(FAULT_WRITE))
        return false;
    errno = ENOSPC;
    return true;
}

static bool output_write(output *out, int64_t offset, const void *bytes, size_t size, vit22_error *err)
{
    if (simulate_full_disk())
        return write_failed(out, err);
    for (int64_t done = 0; done < (int64_t)size;) {
        size_t wanted = (size_t)size_min((int64_t)size - done, LARGEST_WRITE);
        ssize_t written = pwrite(out->descriptor, (const char *)bytes + done, wanted, offset + done);
        if (written >= 0)
            done += written;
        else if (errno != EINTR)
            return write_failed(out, err);
    }
    out->size = size_max(out->size, offset + (int64_t)size);
    return true;
}

static bool output_sync(const output *out, vit22_error *err)
{
    if (simulate_full_disk())
        return write_failed(out, err);
    while (fsync(out->descriptor) != 0)
        if (errno != EINTR)
            return write_failed(out, err);
    return true;
}

static void output_close(output *out)
{
    if (out->descriptor >= 0)
        close(out->descriptor);
    mem_free(out->path);
}

/* Refuses a folder before any work is done, and keeps a rename from replacing a device such as /dev/null. */
static bool output_prepare(output *out, const char *path, vit22_error *err)
{
    out->descriptor = -1;
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return FAIL(err, VIT22_ERROR_IO, "cannot write %s: it is %s", path,
                    S_ISDIR(status.st_mode) ? "a folder" : "not a regular file");
    out->path = text_copy(path, err);
    return out->path != NULL;
}

static bool create_temporary(file_saver *saver, vit22_error *err)
{
    const char *path = saver->out.path;
    int folder_length = (int)(path_name(path) - path);
    saver->folder = folder_length > 0 ? text_format(err, "%.*s", folder_length, path) : text_copy("./", err);
    if (!saver->folder)
        return false;
    for (int attempt = 0;; attempt++) {
        char *name = text_format(err, "%s" TEMPORARY_PREFIX "%ld-%d", saver->folder, (long)getpid(), attempt);
        if (!name)
            return false;
        saver->out.descriptor = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (saver->out.descriptor >= 0) {
            saver->temporary = name;
            return true;
        }
        bool try_again = errno == EEXIST || write_failed(&saver->out, err);
        mem_free(name);
        if (!try_again)
            return false;
    }
}

file_saver *file_save_begin(const char *path, vit22_error *err)
{
    file_saver *saver = mem_alloc(1, sizeof *saver, err);
    if (saver && output_prepare(&saver->out, path, err) && create_temporary(saver, err))
        return saver;
    file_save_abandon(saver);
    return NULL;
}

bool file_save_write(file_saver *saver, const void *bytes, size_t size, vit22_error *err)
{
    return output_write(&saver->out, saver->out.size, bytes, size, err);
}

bool file_save_rewrite(file_saver *saver, int64_t offset, const void *bytes, size_t size, vit22_error *err)
{
    return output_write(&saver->out, offset, bytes, size, err);
}

/* Makes a rename last through a power cut. Not every file system can, and the save is whole either way. */
static void sync_folder(const char *folder)
{
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor >= 0) {
        fsync(descriptor);
        close(descriptor);
    }
}

static bool move_into_place(file_saver *saver, vit22_error *err)
{
    if (rename(saver->temporary, saver->out.path) != 0)
        return write_failed(&saver->out, err);
    mem_free(saver->temporary);
    saver->temporary = NULL;
    sync_folder(saver->folder);
    return true;
}

bool file_save_commit(file_saver *saver, vit22_error *err)
{
    bool ok = output_sync(&saver->out, err) && move_into_place(saver, err);
    file_save_abandon(saver);
    return ok;
}

bool file_save_commit_pair(file_saver *first, file_saver *second, vit22_error *err)
{
    bool ok = output_sync(&first->out, err) && output_sync(&second->out, err) && file_remove(second->out.path, err) &&
              move_into_place(first, err) && move_into_place(second, err);
    file_save_abandon(first);
    file_save_abandon(second);
    return ok;
}

void file_save_abandon(file_saver *saver)
{
    if (!saver)
        return;
    output_close(&saver->out);
    if (saver->temporary)
        unlink(saver->temporary);
    mem_free(saver->temporary);
    mem_free(saver->folder);
    mem_free(saver);
}

bool file_save(const char *path, const void *bytes, size_t size, vit22_error *err)
{
    file_saver *saver = file_save_begin(path, err);
    if (saver && file_save_write(saver, bytes, size, err))
        return file_save_commit(saver, err);
    file_save_abandon(saver);
    return false;
}

void file_remove_abandoned(const char *folder)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    for (const struct dirent *entry = readdir(listing); entry; entry = readdir(listing))
        if (text_starts_with(entry->d_name, TEMPORARY_PREFIX))
            unlinkat(dirfd(listing), entry->d_name, 0);
    closedir(listing);
}

/* A log shorter than `keep` stays as it is: stretching it would fill it with zero bytes. */
static bool open_and_cut(output *out, int64_t keep, vit22_error *err)
{
    out->descriptor = open(out->path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    struct stat status;
    if (out->descriptor < 0 || fstat(out->descriptor, &status) != 0)
        return write_failed(out, err);
    out->size = size_min(keep, status.st_size);
    return ftruncate(out->descriptor, out->size) == 0 || write_failed(out, err);
}

file_log *file_log_open(const char *path, int64_t keep, vit22_error *err)
{
    file_log *log = mem_alloc(1, sizeof *log, err);
    if (log && output_prepare(&log->out, path, err) && open_and_cut(&log->out, keep, err))
        return log;
    file_log_close(log);
    return NULL;
}

bool file_log_append(file_log *log, const void *bytes, size_t size, vit22_error *err)
{
    return output_write(&log->out, log->out.size, bytes, size, err);
}

bool file_log_sync(file_log *log, vit22_error *err)
{
    return output_sync(&log->out, err);
}

int64_t file_log_size(const file_log *log)
{
    return log->out.size;
}

void file_log_close(file_log *log)
{
    if (log)
        output_close(&log->out);
    mem_free(log);
}

bool file_remove(const char *path, vit22_error *err)
{
    return unlink(path) == 0 || errno == ENOENT || FAIL_ERRNO(err, "cannot remove %s", path);
}
