/* The library's tables on stdout. */
#ifndef VIT22_CLI_TABLE_H
#define VIT22_CLI_TABLE_H

#include "results.h"

/* In JSON, a list with an object for each row. Otherwise aligned columns after a blank line, without those that are
 * empty throughout. */
void result_table(results *out, const char *key, const vit22_table *table);
/* Aligned columns of those rows, in that order. NULL is the first `count`. */
void print_table_rows(const vit22_table *table, const size_t *rows, size_t count);

#endif
