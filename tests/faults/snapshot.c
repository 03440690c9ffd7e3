#include "snapshot.h"

#include <ftw.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/path.h"
#include "support/test.h"

enum { OPEN_FOLDERS = 8 };

static snapshot *being_taken; /* nftw passes no context */

static int add_entry(const char *path, const struct stat *status, int kind, struct FTW *position)
{
    (void)status, (void)position;
    if (kind != FTW_F)
        return 0;
    assert_true(being_taken->count < (int)COUNT_OF(being_taken->files));
    seen_file *file = &being_taken->files[being_taken->count++];
    vit22_error fault; /* `err` still holds what the test is about to check */
    snprintf(file->path, sizeof file->path, "%s", path);
    assert_true(file_read(path, INT64_MAX, &file->content, &fault));
    return 0;
}

void snapshot_take(const char *folder, snapshot *s)
{
    s->count = 0;
    being_taken = s;
    nftw(folder, add_entry, OPEN_FOLDERS, FTW_PHYS);
    being_taken = NULL;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *position)
{
    (void)status, (void)kind, (void)position;
    assert_int_equal(remove(path), 0);
    return 0;
}

void snapshot_restore(const char *folder, const snapshot *s)
{
    nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    assert_ok(folder_make(folder, &err));
    for (const seen_file *file = s->files; file < s->files + s->count; file++)
        write_file(file->path, file->content.bytes, file->content.size);
}

void snapshot_free(snapshot *s)
{
    while (s->count > 0)
        mem_free(s->files[--s->count].content.bytes);
}

const seen_file *snapshot_find(const snapshot *s, const char *path)
{
    for (const seen_file *file = s->files; file < s->files + s->count; file++)
        if (strcmp(file->path, path) == 0)
            return file;
    return NULL;
}

bool snapshot_holds(const snapshot *s, const seen_file *file)
{
    const seen_file *own = snapshot_find(s, file->path);
    return own && own->content.size == file->content.size &&
           memcmp(own->content.bytes, file->content.bytes, file->content.size) == 0;
}
