/* The rows of CSV, TSV and their like, through libcsv. */
#ifndef VIT22_FORMAT_DELIMITED_H
#define VIT22_FORMAT_DELIMITED_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum { ROW_SIZE_LIMIT = 16 << 20, ROW_CELL_LIMIT = 100000 };

typedef struct {
    /* In UTF-8, from that or else from Windows-1252. It has no padding, and no apostrophe that kept a spreadsheet from
     * running it as a formula. */
    const char *text;
    const char *written; /* the bytes that were there, without quotes and that apostrophe */
} delimited_cell;

typedef struct {
    const delimited_cell *cells;
    size_t count, filled; /* the second counts those with text, and is at least 1 */
    int64_t line;         /* on which it starts, from 1 */
} delimited_row;

/* What a first line such as "sep=;" names, or 0. */
char delimited_stated_separator(const char *text);

typedef bool row_taker(void *context, delimited_row row, vit22_error *err);

/* Offers the first `most_rows` rows that are not blank, and stops when `take` fails. The text is as text_file_read
 * gives it. Broken quotes, or a row past the limits, are VIT22_ERROR_DAMAGED. Every error names the line. */
bool delimited_read(const char *text, char separator, int64_t most_rows, row_taker *take, void *context,
                    vit22_error *err);

#endif
