/* A list of paths, as shells and editors write it: one a line in UTF-8 or UTF-16, or separated by zero bytes. */
#ifndef VIT22_CLI_PATH_LIST_H
#define VIT22_CLI_PATH_LIST_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    char *text; /* each path, ended by a zero; free it */
    size_t size;
} path_list;

/* Takes any bytes, and drops blank lines. False only if memory ran out. */
bool path_list_parse(const unsigned char *bytes, size_t size, path_list *list);

/* Takes off a pair of quotes and turns backslashes round, as a list from Windows needs. False if that changes nothing,
 * or the path does not fit. */
bool path_list_respell(const char *path, char *respelt, size_t size);

#endif
