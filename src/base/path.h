/* Paths and folders. */
#ifndef VIT22_BASE_PATH_H
#define VIT22_BASE_PATH_H

#include "base/text.h"

typedef enum { PATH_MISSING, PATH_FILE, PATH_FOLDER, PATH_OTHER } path_kind;

typedef struct {
    path_kind kind;
    int64_t size;
    uint64_t device, inode;
} path_facts;

/* Follows links. Nothing there, a dangling link or a link loop is PATH_MISSING; other trouble is an error. */
bool path_examine(const char *path, path_facts *facts, vit22_error *err);
bool path_is_file(const char *path);
bool path_is_folder(const char *path);
bool path_is_same_file(const char *a, const char *b);

/* The caller frees it with mem_free. */
char *path_join(const char *folder, const char *name, vit22_error *err);
/* What follows the last slash. */
const char *path_name(const char *path);
/* By what follows the name's last dot, in any case. `extensions` are in lower case and end with NULL. */
bool path_has_extension(const char *path, const char *const *extensions);

/* What leads from one folder into another, such as "../b/", or "" if they are the same. It is absolute if they share
 * only the root. "" stands for the working folder. The caller frees it with mem_free. */
char *folder_route(const char *from, const char *to, vit22_error *err);

/* The names in a folder, without "." and "..", in natural order. */
bool folder_list(const char *path, text_list *names, vit22_error *err);
/* Makes missing parents too. */
bool folder_make(const char *path, vit22_error *err);
void folder_remove_if_empty(const char *path);

/* Keeps other writers out of a folder, with VIT22_ERROR_CONFLICT. It leaves no file, and dies with its process. */
typedef struct folder_lock folder_lock;
folder_lock *folder_lock_take(const char *path, vit22_error *err);
void folder_lock_release(folder_lock *lock);

#endif
