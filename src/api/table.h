/* Building the public tables. */
#ifndef VIT22_API_TABLE_H
#define VIT22_API_TABLE_H

#include "format/json.h"

/* Starts as {0}. After a failed allocation it ignores what is added, until api_table_finish reports that. Every row
 * gets the same columns, in the same order. */
typedef struct {
    json_t *rows;
    bool failed;
} table_draft;

void api_table_row(table_draft *draft);
/* A number that is not finite, or a NULL text, leaves the cell empty. */
void api_table_number(table_draft *draft, const char *column, double value);
void api_table_text(table_draft *draft, const char *column, const char *text);
/* Uses the draft up. `table` may be NULL, if it is not wanted. */
bool api_table_finish(table_draft *draft, vit22_table **table, vit22_error *err);

#endif
