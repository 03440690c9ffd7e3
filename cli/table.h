/* The library's tables on stdout. */
#ifndef VIT22_CLI_TABLE_H
#define VIT22_CLI_TABLE_H

#include "results.h"

/* In JSON, a list with an object for each row. Otherwise aligned columns after a blank line, without those that are
 * empty throughout. */
void result_table(results *out, const char *key, const vit22_table *table);

#endif
