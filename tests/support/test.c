#include "support/test.h"

#include <ftw.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { TEXT_SIZE = 4096 };

vit22_error err;

void fail_here(const char *file, int line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vprint_error(format, arguments);
    va_end(arguments);
    print_error("\n");
    _fail(file, line);
    abort(); /* cmocka has jumped out of the test by now */
}

void check_failure(bool failed, vit22_status status, const char *words, const char *file, int line)
{
    if (!failed)
        fail_here(file, line, "the call succeeded, but should have failed with \"%s\"", words);
    if (err.status != status)
        fail_here(file, line, "the status is %d, not %d: %s", err.status, status, err.message);
    check_contains(err.message, words, file, line);
}

void check_contains(const char *text, const char *words, const char *file, int line)
{
    if (!text || !strstr(text, words))
        fail_here(file, line, "\"%s\" is not in \"%s\"", words, text ? text : "(null)");
}

void check_near(double got, double want, double tolerance, const char *file, int line)
{
    if (!(fabs(got - want) <= tolerance))
        fail_here(file, line, "%.9g is not within %.3g of %.9g", got, tolerance, want);
}

int count_matches(const char *text, const char *words)
{
    int count = 0;
    for (; (text = strstr(text, words)); text++)
        count++;
    return count;
}

/* Blocks that live until the program ends. The list keeps them reachable, so that they are not leaks. */
typedef struct kept_block {
    struct kept_block *next;
    _Alignas(max_align_t) char bytes[];
} kept_block;

static kept_block *kept_blocks;

static char *keep(size_t size)
{
    kept_block *block = calloc(1, sizeof *block + size);
    if (!block)
        fail_here(__FILE__, __LINE__, "out of memory");
    block->next = kept_blocks;
    kept_blocks = block;
    return block->bytes;
}

static char scratch_folder[TEXT_SIZE];
static pid_t scratch_owner;

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *position)
{
    (void)status, (void)kind, (void)position;
    remove(path);
    return 0;
}

static void remove_scratch(void)
{
    if (getpid() == scratch_owner) /* not in a forked child */
        nftw(scratch_folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static void make_scratch(void)
{
    const char *temporary = getenv("TMPDIR");
    snprintf(scratch_folder, sizeof scratch_folder, "%s/vit22-test-XXXXXX",
             temporary && *temporary ? temporary : "/tmp");
    if (!mkdtemp(scratch_folder))
        fail_here(__FILE__, __LINE__, "cannot make %s", scratch_folder);
    scratch_owner = getpid();
    atexit(remove_scratch);
}

const char *scratch_path(const char *format, ...)
{
    if (!scratch_owner)
        make_scratch();
    char name[TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);
    size_t size = strlen(scratch_folder) + strlen(name) + sizeof "/";
    char *path = keep(size);
    snprintf(path, size, "%s/%s", scratch_folder, name);
    return path;
}

static void make_parents(const char *path)
{
    char parent[TEXT_SIZE];
    for (const char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        snprintf(parent, sizeof parent, "%.*s", (int)(slash - path), path);
        mkdir(parent, 0777);
    }
}

void write_file(const char *path, const void *bytes, size_t size)
{
    make_parents(path);
    FILE *file = fopen(path, "wb");
    bool written = file && (size == 0 || fwrite(bytes, 1, size, file) == size);
    if (!file || fclose(file) != 0 || !written)
        fail_here(__FILE__, __LINE__, "cannot write %s", path);
}

void write_text(const char *path, const char *text)
{
    write_file(path, text, strlen(text));
}

char *read_file(const char *path, size_t *size)
{
    struct stat status;
    FILE *file = stat(path, &status) == 0 ? fopen(path, "rb") : NULL;
    if (!file)
        fail_here(__FILE__, __LINE__, "cannot open %s", path);
    size_t length = (size_t)status.st_size;
    char *bytes = keep(length + 1);
    size_t got = fread(bytes, 1, length, file);
    fclose(file);
    if (got != length)
        fail_here(__FILE__, __LINE__, "cannot read %s", path);
    if (size)
        *size = length;
    return bytes;
}
