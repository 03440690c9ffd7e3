#include "api/table.h"

#include <math.h>

#include "base/memory.h"

struct vit22_table {
    json_t *rows; /* an array of objects */
};

void api_table_row(table_draft *draft)
{
    if (!draft->rows && !draft->failed)
        draft->rows = json_array();
    draft->failed |= json_array_append_new(draft->rows, json_object()) != 0;
}

static void add_cell(table_draft *draft, const char *column, json_t *value)
{
    json_t *row = json_array_get(draft->rows, json_array_size(draft->rows) - 1);
    draft->failed |= json_object_set_new(row, column, value) != 0;
}

void api_table_number(table_draft *draft, const char *column, double value)
{
    add_cell(draft, column, json_of_real(value));
}

/* The text is never written as JSON, so it may hold any bytes. */
void api_table_text(table_draft *draft, const char *column, const char *text)
{
    add_cell(draft, column, text ? json_string_nocheck(text) : json_null());
}

bool api_table_finish(table_draft *draft, vit22_table **table, vit22_error *err)
{
    bool ok = !draft->failed || FAIL(err, VIT22_ERROR_MEMORY, "out of memory for the table of results");
    ok = ok && (!table || (*table = mem_alloc(1, sizeof **table, err)));
    if (ok && table)
        (*table)->rows = json_incref(draft->rows);
    json_decref(draft->rows);
    *draft = (table_draft){0};
    return ok;
}

size_t vit22_table_rows(const vit22_table *table)
{
    return table ? json_array_size(table->rows) : 0;
}

const char *vit22_table_column(const vit22_table *table, size_t index)
{
    json_t *row = table ? json_array_get(table->rows, 0) : NULL;
    void *at = json_object_iter(row);
    for (; at && index > 0; index--)
        at = json_object_iter_next(row, at);
    return json_object_iter_key(at);
}

static const json_t *cell_at(const vit22_table *table, size_t row, const char *column)
{
    return table && column ? json_object_get(json_array_get(table->rows, row), column) : NULL;
}

double vit22_table_number(const vit22_table *table, size_t row, const char *column)
{
    const json_t *cell = cell_at(table, row, column);
    return json_is_number(cell) ? json_number_value(cell) : NAN;
}

const char *vit22_table_text(const vit22_table *table, size_t row, const char *column)
{
    return json_string_value(cell_at(table, row, column));
}

void vit22_table_free(vit22_table *table)
{
    if (table)
        json_decref(table->rows);
    mem_free(table);
}
