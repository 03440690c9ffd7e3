/* Guessing which name a user meant. */
#ifndef VIT22_BASE_SPELLING_H
#define VIT22_BASE_SPELLING_H

#include <stddef.h>

/* Allows for slips of the fingers and for short forms. NULL only if there are no names. */
const char *nearest_name(const char *word, const char *const *names, size_t count);

#endif
