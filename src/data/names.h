/* Comparing the names of classes and files. */
#ifndef VIT22_DATA_NAMES_H
#define VIT22_DATA_NAMES_H

#include "base/text.h"

/* The name in Unicode's composed form, NFC. Bytes that are not UTF-8 are read as Latin-1. Free it with mem_free. */
char *name_normalise(const char *name, vit22_error *err);
/* The index of `name` in a list that is in natural order, or -1. */
int64_t name_find_sorted(const text_list *names, const char *name);
/* True if `name` is one of `words`, which are in lower case and end with NULL, whatever the case of its ASCII. */
bool name_is_among(const char *name, const char *const *words);

#endif
