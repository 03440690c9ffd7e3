/* A list that holds each name once, and finds one in constant time. */
#ifndef VIT22_DATA_NAME_TABLE_H
#define VIT22_DATA_NAME_TABLE_H

#include "base/text.h"

/* Starts as {0}. */
typedef struct {
    text_list names; /* in the order in which they came */
    size_t *slots;   /* an index plus 1, or 0 */
    size_t capacity;
} name_table;

/* The name's index, or -1. */
int64_t name_table_find(const name_table *table, const char *name);
/* Gives the name's index, adding it at the end if it is new. */
bool name_table_add(name_table *table, const char *name, int64_t *index, vit22_error *err);
/* The same for its NFC. */
bool name_table_add_normalised(name_table *table, const char *name, int64_t *index, vit22_error *err);
/* Frees the table but for its names, which the caller takes over. */
text_list name_table_take_names(name_table *table);
void name_table_free(name_table *table);

#endif
