/* Loading a shared library on first use, so that commands that do not need it do not wait for it. */
#ifndef VIT22_BASE_LIBRARY_H
#define VIT22_BASE_LIBRARY_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *name;
    void *pointer; /* to the function pointer that gets it */
} library_symbol;

/* Takes the first of `files`, which end with NULL, that opens and has every symbol. It stays until the process ends.
 * Call it under pthread_once. */
bool library_load(const char *const *files, const library_symbol *symbols, size_t count);

#endif
