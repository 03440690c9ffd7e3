#include "table.h"

#include <math.h>
#include <string.h>

#include "escape.h"

enum { NUMBER_SIZE = 32, COLUMN_LIMIT = 64, GAP = 2 };

static void print_json_row(const vit22_table *table, size_t row)
{
    results cells = {.json = true};
    const char *column;
    putchar('{');
    for (size_t i = 0; (column = vit22_table_column(table, i)); i++) {
        const char *text = vit22_table_text(table, row, column);
        if (text)
            result_text(&cells, column, text);
        else
            result_number(&cells, column, vit22_table_number(table, row, column));
    }
    putchar('}');
}

/* ---- Aligned ---- */

typedef struct {
    const char *name;
    int width; /* 0 if it is empty throughout */
    bool holds_text;
} layout;

/* NULL for an empty cell. */
static const char *cell_text(const vit22_table *table, size_t row, const char *column, char space[static NUMBER_SIZE])
{
    double number = vit22_table_number(table, row, column);
    if (isnan(number))
        return vit22_table_text(table, row, column);
    snprintf(space, NUMBER_SIZE, fabs(number) >= 1000 && fabs(number) < 1e9 ? "%.0f" : "%.4g", number);
    return space;
}

/* A terminal gives two columns to the East Asian scripts from U+3000 to U+D7FF. */
static int columns_in(const char *text)
{
    int count = 0;
    for (; *text; text++)
        count += ((*text & 0xC0) != 0x80) + ((unsigned char)*text >= 0xE3 && (unsigned char)*text <= 0xED);
    return count;
}

static size_t row_at(const size_t *rows, size_t place)
{
    return rows ? rows[place] : place;
}

static layout measure(const vit22_table *table, const size_t *rows, size_t count, const char *name)
{
    layout column = {.name = name};
    for (size_t i = 0; i < count; i++) {
        char space[NUMBER_SIZE];
        const char *text = cell_text(table, row_at(rows, i), name, space);
        if (!text)
            continue;
        column.width = (int)fmax(column.width, fmax(columns_in(text), columns_in(name)));
        column.holds_text = text != space;
    }
    return column;
}

/* Texts go to the left and numbers to the right. Spaces are owed until something follows them. */
static void print_cell(layout column, const char *text, int *owed)
{
    int padding = column.width - columns_in(text);
    printf("%*s", *owed + (column.holds_text ? 0 : padding), "");
    write_printable(stdout, text);
    *owed = GAP + (column.holds_text ? padding : 0);
}

void print_table_rows(const vit22_table *table, const size_t *rows, size_t count)
{
    layout columns[COLUMN_LIMIT];
    size_t shown = 0;
    for (size_t i = 0; i < COLUMN_LIMIT && vit22_table_column(table, i); i++) {
        columns[shown] = measure(table, rows, count, vit22_table_column(table, i));
        shown += columns[shown].width > 0;
    }
    for (size_t line = 0; line <= count; line++) {
        int owed = 0;
        for (size_t i = 0; i < shown; i++) {
            char space[NUMBER_SIZE];
            const char *text =
                line == 0 ? columns[i].name : cell_text(table, row_at(rows, line - 1), columns[i].name, space);
            print_cell(columns[i], text ? text : "-", &owed);
        }
        putchar('\n');
    }
}

void result_table(results *out, const char *key, const vit22_table *table)
{
    if (!out->json) {
        putchar('\n');
        print_table_rows(table, NULL, vit22_table_rows(table));
        return;
    }
    result_key(out, key);
    putchar('[');
    for (size_t row = 0; row < vit22_table_rows(table); row++) {
        fputs(row > 0 ? ", " : "", stdout);
        print_json_row(table, row);
    }
    putchar(']');
}
