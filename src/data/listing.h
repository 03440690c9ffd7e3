/* Finding the images, or the videos, in a folder. Junk is passed over: hidden names, and what operating systems leave
 * behind. */
#ifndef VIT22_DATA_LISTING_H
#define VIT22_DATA_LISTING_H

#include "base/text.h"

typedef enum { MEDIA_IMAGES, MEDIA_VIDEOS } media_kind;

/* Appends the files of that kind at any depth under `folder`, each as "folder/...", in natural order. A file is of a
 * kind by its extension or else by its content, so a damaged ".jpg" is an image and "notes.txt" is not. Links are
 * followed, but never into a folder that was entered before or that lies above `folder`. */
bool listing_add_files(const char *folder, media_kind kind, text_list *paths, vit22_error *err);

/* The same, calling `visit` with each path and file size. It stops when that fails. */
typedef bool (*file_visitor)(void *context, const char *path, int64_t size, vit22_error *err);
bool listing_visit_files(const char *folder, media_kind kind, file_visitor visit, void *context, vit22_error *err);

/* Adds to `count` those that lie in the folder itself. */
bool listing_count_own_files(const char *folder, media_kind kind, int64_t *count, vit22_error *err);

/* Appends the names of the subfolders, in natural order, without links that lead back up. */
bool listing_add_folders(const char *folder, text_list *names, vit22_error *err);

bool listing_is_junk(const char *name);

#endif
