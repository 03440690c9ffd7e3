/* Comparing the names of classes and files. */
#ifndef VIT22_DATA_NAMES_H
#define VIT22_DATA_NAMES_H

#include "base/text.h"

/* The name in Unicode's composed form, NFC. Bytes that are not UTF-8 are read as Latin-1. Free it with mem_free. */
char *name_normalise(const char *name, vit22_error *err);
/* The same in the decomposed form, NFD; and in NFC without differences of case. */
char *name_decompose(const char *name, vit22_error *err);
char *name_fold_case(const char *name, vit22_error *err);
/* The index of `name` in a list that is in natural order, or -1. */
int64_t name_find_sorted(const text_list *names, const char *name);

/* By the extension. A GIF is both an image and a video. */
bool name_is_of_image(const char *path);
bool name_is_of_video(const char *path);

#endif
