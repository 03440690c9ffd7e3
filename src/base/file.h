/* Reading files, and all of the library's writes. Every error names the path. */
#ifndef VIT22_BASE_FILE_H
#define VIT22_BASE_FILE_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

typedef struct {
    uint8_t *bytes; /* followed by a zero byte; free with mem_free */
    size_t size;
} file_content;

/* A file of more than `limit` bytes is refused, unread, as VIT22_ERROR_DAMAGED. So is anything but a regular file. */
bool file_read(const char *path, int64_t limit, file_content *content, vit22_error *err);

/* For reading a regular file in pieces, from any number of threads. */
typedef struct file_reader file_reader;
file_reader *file_open(const char *path, vit22_error *err);
int64_t file_size(const file_reader *reader);
/* A range past the end is VIT22_ERROR_DAMAGED. */
bool file_read_at(const file_reader *reader, int64_t offset, void *bytes, size_t size, vit22_error *err);
void file_close(file_reader *reader);

/* An atomic save: a hidden temporary file beside `path`, then fsync and rename. What was at `path` survives failure. */
typedef struct file_saver file_saver;
file_saver *file_save_begin(const char *path, vit22_error *err);
bool file_save_write(file_saver *saver, const void *bytes, size_t size, vit22_error *err);
bool file_save_rewrite(file_saver *saver, int64_t offset, const void *bytes, size_t size, vit22_error *err);
/* Either of these ends the save and frees the saver. */
bool file_save_commit(file_saver *saver, vit22_error *err);
void file_save_abandon(file_saver *saver);
/* Commits two files that belong together. A failure or a kill can leave the first without the second, but never a new
 * one beside an old one. */
bool file_save_commit_pair(file_saver *first, file_saver *second, vit22_error *err);
/* All of that, for content that is in memory. */
bool file_save(const char *path, const void *bytes, size_t size, vit22_error *err);
/* Removes what killed saves left in a folder, which the caller must have locked. */
void file_remove_abandoned(const char *folder);

/* A log that only grows. Opening creates it if need be, and cuts off what follows its first `keep` bytes. */
typedef struct file_log file_log;
file_log *file_log_open(const char *path, int64_t keep, vit22_error *err);
bool file_log_append(file_log *log, const void *bytes, size_t size, vit22_error *err);
bool file_log_sync(file_log *log, vit22_error *err);
int64_t file_log_size(const file_log *log);
void file_log_close(file_log *log);

/* A file that is not there is no error. */
bool file_remove(const char *path, vit22_error *err);

#endif
