/* Finding a manifest's separator, its header, and what each column holds. */
#ifndef VIT22_DATA_MANIFEST_COLUMNS_H
#define VIT22_DATA_MANIFEST_COLUMNS_H

#include "base/text.h"
#include "format/delimited.h"

typedef enum { COLUMN_PATH, COLUMN_LABEL, COLUMN_SPLIT, COLUMN_GROUP, COLUMN_ROLES } column_role;
enum { NO_COLUMN = -1 };

/* What the first rows show. A line of 0 is absent, and at least one of the two is there. */
typedef struct {
    char separator;
    int64_t header_line;
    int64_t first_line;  /* of the first row that has a file's name, by its extension, and another cell */
    int64_t file_column; /* of that name */
    uint64_t files;      /* a bit for each early column with such a name in that row */
    uint64_t no_splits;  /* a bit for each early column with a value that names no split */
} manifest_survey;

bool manifest_survey_text(const char *text, manifest_survey *survey, vit22_error *err);

/* Whether it ends like an image or a video; and the first cell that does, or NO_COLUMN. */
bool manifest_names_file(const char *cell);
int64_t manifest_file_cell(delimited_row row);
/* A row that starts with # is a comment, unless it names a file that exists. */
bool manifest_may_be_comment(delimited_row row);

/* `row` is the header or, if there is none, the first row. It finds at least the path and the label. `guess` is
 * manifest_parse's. */
bool manifest_find_columns(const manifest_survey *survey, delimited_row row, int64_t columns[COLUMN_ROLES],
                           text_buffer *guess, vit22_error *err);

#endif
