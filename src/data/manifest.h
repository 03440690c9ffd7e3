/* The rows of a CSV or TSV manifest, however it was saved. Nothing here looks at the files that it lists. */
#ifndef VIT22_DATA_MANIFEST_H
#define VIT22_DATA_MANIFEST_H

#include "data/dataset.h"
#include "format/delimited.h"

#define MANIFEST_SIZE_LIMIT INT64_C(4000000000)

typedef struct {
    int64_t line;
    delimited_cell path;       /* not empty */
    const char *label, *group; /* either may be empty */
    split_kind split;          /* SPLIT_COUNT if it has none */
    bool may_be_comment;       /* it starts with '#', as a name may too, so it is one if there is no such file */
} manifest_row;

typedef bool manifest_taker(void *context, const manifest_row *row, vit22_error *err);

/* Offers each row, and stops when `take` fails. The text is as text_file_read gives it. What is ambiguous is
 * VIT22_ERROR_DAMAGED, and names the line. If a column is taken for the label or the split without being named so,
 * `guess` gets a remark. */
bool manifest_parse(const char *text, manifest_taker *take, void *context, text_buffer *guess, vit22_error *err);

#endif
