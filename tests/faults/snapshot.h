/* The files under a folder, at one moment. */
#ifndef VIT22_TESTS_FAULTS_SNAPSHOT_H
#define VIT22_TESTS_FAULTS_SNAPSHOT_H

#include "base/file.h"

typedef struct {
    char path[512];
    file_content content;
} seen_file;

typedef struct {
    seen_file files[32];
    int count;
} snapshot;

/* Hidden files are in it. A missing folder has none. */
void snapshot_take(const char *folder, snapshot *s);
/* Makes the folder hold those files and nothing else. */
void snapshot_restore(const char *folder, const snapshot *s);
void snapshot_free(snapshot *s);

/* NULL if there is none. */
const seen_file *snapshot_find(const snapshot *s, const char *path);
/* Whether it has that file, with those bytes. */
bool snapshot_holds(const snapshot *s, const seen_file *file);

#endif
