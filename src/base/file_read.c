#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"

enum { LARGEST_READ = 1 << 30 }; /* macOS refuses 2 GiB at once */

struct file_reader {
    int descriptor;
    int64_t size;
    char path[];
};

static bool open_regular(file_reader *reader, vit22_error *err)
{
    /* Without O_NONBLOCK, opening a FIFO would wait for a writer. It changes nothing for regular files. */
    reader->descriptor = open(reader->path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    struct stat status;
    if (reader->descriptor < 0 || fstat(reader->descriptor, &status) != 0)
        return FAIL_ERRNO(err, "cannot open %s", reader->path);
    if (!S_ISREG(status.st_mode))
        return FAIL(err, VIT22_ERROR_DAMAGED, "%s: expected a regular file, found %s", reader->path,
                    S_ISDIR(status.st_mode) ? "a folder" : "a pipe or device");
    reader->size = status.st_size;
    return true;
}

file_reader *file_open(const char *path, vit22_error *err)
{
    size_t path_size = strlen(path) + 1;
    file_reader *reader = mem_alloc(1, sizeof *reader + path_size, err);
    if (!reader)
        return NULL;
    memcpy(reader->path, path, path_size);
    if (open_regular(reader, err))
        return reader;
    file_close(reader);
    return NULL;
}

int64_t file_size(const file_reader *reader)
{
    return reader->size;
}

bool file_read_at(const file_reader *reader, int64_t offset, void *bytes, size_t size, vit22_error *err)
{
    if (offset < 0 || offset > reader->size || size > (uint64_t)(reader->size - offset))
        return FAIL(err, VIT22_ERROR_DAMAGED, "%s: cut short: expected %zu bytes at offset %lld, but it ends at %lld",
                    reader->path, size, (long long)offset, (long long)reader->size);
    for (int64_t done = 0; done < (int64_t)size;) {
        size_t wanted = (size_t)size_min((int64_t)size - done, LARGEST_READ);
        ssize_t got = pread(reader->descriptor, (char *)bytes + done, wanted, offset + done);
        if (got == 0)
            return FAIL(err, VIT22_ERROR_IO, "cannot read %s: it shrank while it was open", reader->path);
        if (got > 0)
            done += got;
        else if (errno != EINTR)
            return FAIL_ERRNO(err, "cannot read %s", reader->path);
    }
    return true;
}

void file_close(file_reader *reader)
{
    if (reader && reader->descriptor >= 0)
        close(reader->descriptor);
    mem_free(reader);
}

static bool read_whole(const file_reader *reader, int64_t limit, file_content *content, vit22_error *err)
{
    if (reader->size > limit)
        return FAIL(err, VIT22_ERROR_DAMAGED, "%s: too large: its %lld bytes are past the limit of %lld", reader->path,
                    (long long)reader->size, (long long)limit);
    size_t size = (size_t)reader->size;
    uint8_t *bytes = mem_alloc(size + 1, 1, err);
    if (!bytes)
        return FAIL_WITHIN(err, "%s", reader->path);
    if (!file_read_at(reader, 0, bytes, size, err)) {
        mem_free(bytes);
        return false;
    }
    *content = (file_content){bytes, size};
    return true;
}

bool file_read(const char *path, int64_t limit, file_content *content, vit22_error *err)
{
    *content = (file_content){0};
    file_reader *reader = file_open(path, err);
    bool ok = reader && read_whole(reader, limit, content, err);
    file_close(reader);
    return ok;
}
