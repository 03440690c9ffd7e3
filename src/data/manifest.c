#include "data/manifest.h"

#include <string.h>

#include "data/manifest_columns.h"

typedef struct {
    manifest_survey survey;
    manifest_taker *take;
    void *context;
    text_buffer *guess;
    int64_t columns[COLUMN_ROLES];
    size_t width;     /* of the header or first row; 0 before it */
    text_list header; /* its cells, if there is one */
} manifest_parser;

static delimited_cell cell_for(const manifest_parser *p, delimited_row row, column_role role)
{
    int64_t column = p->columns[role];
    return column != NO_COLUMN && column < (int64_t)row.count ? row.cells[column] : (delimited_cell){"", ""};
}

/* As in files that were joined. */
static bool repeats_header(const manifest_parser *p, delimited_row row)
{
    for (size_t i = 0; i < p->header.count; i++)
        if (strcmp(p->header.items[i], i < row.count ? row.cells[i].text : "") != 0)
            return false;
    return p->header.count > 0;
}

static bool is_comment(delimited_row row)
{
    return manifest_may_be_comment(row) && manifest_file_cell(row) == NO_COLUMN && row.filled == 1;
}

static bool check_width(const manifest_parser *p, delimited_row row, vit22_error *err)
{
    for (size_t i = p->width; i < row.count; i++)
        if (*row.cells[i].text)
            return FAIL(err, VIT22_ERROR_DAMAGED,
                        "'%s' lies beyond the %zu columns of the %s; put quotes round a cell that holds the separator",
                        row.cells[i].text, p->width, p->header.count ? "header" : "first row");
    return true;
}

static bool read_row(const manifest_parser *p, delimited_row row, manifest_row *entry, vit22_error *err)
{
    *entry = (manifest_row){row.line, cell_for(p, row, COLUMN_PATH), cell_for(p, row, COLUMN_LABEL).text,
                            cell_for(p, row, COLUMN_GROUP).text, SPLIT_COUNT};
    entry->may_be_comment =
        manifest_may_be_comment(row) && (p->columns[COLUMN_PATH] == 0 || !manifest_names_file(entry->path.text));
    const char *split = cell_for(p, row, COLUMN_SPLIT).text;
    if (!check_width(p, row, err))
        return false;
    if (!*entry->path.text)
        return !*entry->label ||
               FAIL(err, VIT22_ERROR_DAMAGED, "the label '%s' has no path; give one, or remove the row", entry->label);
    if (*entry->label && *split && !split_from_name(split, &entry->split))
        return FAIL(
            err, VIT22_ERROR_DAMAGED,
            "the split is '%s'; write train, val or test, or rename or remove the column if it holds something else",
            split);
    return true;
}

static bool offer_row(const manifest_parser *p, delimited_row row, vit22_error *err)
{
    manifest_row entry;
    if (!read_row(p, row, &entry, err))
        return entry.may_be_comment && !manifest_names_file(entry.path.text);
    return !*entry.path.text || p->take(p->context, &entry, err);
}

/* Above the first row there may be titles, and files that have no label. */
static bool take_early_row(manifest_parser *p, delimited_row row, vit22_error *err)
{
    const manifest_survey *survey = &p->survey;
    if (row.line < (survey->header_line ? survey->header_line : survey->first_line)) {
        int64_t file = survey->header_line ? NO_COLUMN : manifest_file_cell(row);
        return file == NO_COLUMN ||
               p->take(p->context, &(manifest_row){row.line, row.cells[file], "", "", SPLIT_COUNT}, err);
    }
    p->width = row.count;
    bool ok = manifest_find_columns(survey, row, p->columns, p->guess, err);
    for (size_t i = 0; ok && survey->header_line && i < row.count; i++)
        ok = text_list_add(&p->header, row.cells[i].text, err);
    return ok && (survey->header_line || offer_row(p, row, err));
}

static bool take_row(void *context, delimited_row row, vit22_error *err)
{
    manifest_parser *p = context;
    if (p->width == 0)
        return take_early_row(p, row, err);
    return repeats_header(p, row) || is_comment(row) || offer_row(p, row, err);
}

bool manifest_parse(const char *text, manifest_taker *take, void *context, text_buffer *guess, vit22_error *err)
{
    manifest_parser p = {.take = take, .context = context, .guess = guess};
    bool ok = manifest_survey_text(text, &p.survey, err) &&
              delimited_read(text, p.survey.separator, INT64_MAX, take_row, &p, err);
    text_list_free(&p.header);
    return ok;
}
