#include "data/manifest_columns.h"

#include <inttypes.h>
#include <string.h>

#include "data/dataset.h"
#include "data/names.h"

enum { SURVEYED_ROWS = 200, SURVEYED_COLUMNS = 64 };

/* ---- Names of columns ---- */

/* A column under a better name wins. */
typedef enum { NAME_UNKNOWN, NAME_VAGUE, NAME_USUAL, NAME_OWN } name_rank;

static const struct {
    const char *own, *usual[16], *vague[16];
} roles[COLUMN_ROLES] = {
    {"path",
     {"paths", "file", "files", "filepath", "filepaths", "filename", "filenames", "fname", "imagepath", "imgpath",
      "imagefile", "videopath", "videofile", "relativepath"},
     {"image", "images", "img", "imagename", "imageid", "video", "videoname", "videoid", "clip", "id"}},
    {"label",
     {"labels", "labelname", "class", "classes", "classname", "classlabel", "category", "categoryname", "target"},
     {"labelid", "classid", "classindex", "classidx", "categoryid", "cls", "y"}},
    {"split", {"subset", "set", "partition"}},
    {"group", {"groupid"}},
};

/* Case, spaces and punctuation do not count. */
static name_rank rank_of(const char *cell, column_role role)
{
    char word[24] = "";
    size_t length = 0;
    for (; *cell && length < sizeof word - 1; cell++)
        if (!strchr(" _-.:#*\n", *cell))
            word[length++] = *cell;
    if (text_is_among(word, (const char *[]){roles[role].own, NULL}))
        return NAME_OWN;
    if (text_is_among(word, roles[role].usual))
        return NAME_USUAL;
    return text_is_among(word, roles[role].vague) ? NAME_VAGUE : NAME_UNKNOWN;
}

static name_rank best_rank(delimited_row row, column_role role)
{
    name_rank best = NAME_UNKNOWN;
    for (size_t i = 0; i < row.count; i++) {
        name_rank rank = rank_of(row.cells[i].text, role);
        best = rank > best ? rank : best;
    }
    return best;
}

/* ---- The separator and the header ---- */

typedef struct {
    manifest_survey found;
    int roles_named;     /* by the header */
    int file_rows;       /* that have a file's name and another cell */
    bool has_sure_row;   /* one of those that cannot be a comment */
    int64_t late_header; /* the line of one below such a row, with none above */
    delimited_row above; /* the last row before those, without its cells */
} surveyor;

bool manifest_names_file(const char *cell)
{
    return name_is_of_image(cell) || name_is_of_video(cell);
}

int64_t manifest_file_cell(delimited_row row)
{
    for (size_t i = 0; i < row.count; i++)
        if (manifest_names_file(row.cells[i].text))
            return (int64_t)i;
    return NO_COLUMN;
}

bool manifest_may_be_comment(delimited_row row)
{
    return row.cells[0].text[0] == '#';
}

static bool names_path_and_label(delimited_row row)
{
    return best_rank(row, COLUMN_PATH) != NAME_UNKNOWN && best_rank(row, COLUMN_LABEL) != NAME_UNKNOWN;
}

static void consider_as_header(surveyor *s, delimited_row row)
{
    int named = 0;
    for (column_role role = 0; role < COLUMN_ROLES; role++)
        named += best_rank(row, role) != NAME_UNKNOWN;
    if (named > s->roles_named) {
        s->roles_named = named;
        s->found.header_line = row.line;
    }
    s->above = (delimited_row){NULL, row.count, row.filled, row.line};
}

static void note_file_row(surveyor *s, delimited_row row, int64_t file_column)
{
    s->has_sure_row |= !manifest_may_be_comment(row);
    if (s->file_rows++ == 0) {
        s->found.first_line = row.line;
        s->found.file_column = file_column;
        for (size_t i = 0; i < row.count && i < SURVEYED_COLUMNS; i++)
            s->found.files |= (uint64_t)manifest_names_file(row.cells[i].text) << i;
        if (s->roles_named == 0 && s->above.filled >= row.filled) /* a header in words of its own */
            s->found.header_line = s->above.line;
    }
    split_kind kind;
    for (size_t i = 0; i < SURVEYED_COLUMNS; i++)
        s->found.no_splits |= (uint64_t)(i >= row.count || !split_from_name(row.cells[i].text, &kind)) << i;
}

static bool survey_row(void *context, delimited_row row, vit22_error *err)
{
    (void)err;
    surveyor *s = context;
    int64_t file_column = manifest_file_cell(row);
    if (file_column == NO_COLUMN && s->file_rows > 0 && s->roles_named < 2 && !s->late_header &&
        !manifest_may_be_comment(row) && names_path_and_label(row)) {
        if (s->has_sure_row)
            s->late_header = row.line;
        else /* only comments lie above */
            *s = (surveyor){{s->found.separator, .file_column = NO_COLUMN}};
    }
    if (row.filled >= 2 && file_column != NO_COLUMN)
        note_file_row(s, row, file_column);
    else if (row.filled >= 2 && s->file_rows == 0)
        consider_as_header(s, row);
    return true;
}

/* A header that names both columns decides. Short of that, the rows do. */
static int merit_of(const surveyor *s)
{
    return (s->roles_named >= 2 ? s->roles_named * SURVEYED_ROWS : s->roles_named) + s->file_rows;
}

bool manifest_survey_text(const char *text, manifest_survey *survey, vit22_error *err)
{
    const char stated[] = {delimited_stated_separator(text), 0};
    surveyor best = {0};
    vit22_error trouble = {VIT22_OK}; /* a wrong separator can break quotes, so it is told only if all fail */
    for (const char *separator = *stated ? stated : ",\t;|"; *separator; separator++) {
        surveyor s = {{*separator, .file_column = NO_COLUMN}};
        if (!delimited_read(text, *separator, SURVEYED_ROWS, survey_row, &s, err)) {
            if (err->status == VIT22_ERROR_MEMORY)
                return false;
            trouble = trouble.status ? trouble : *err;
        }
        if (merit_of(&s) > merit_of(&best))
            best = s;
    }
    if (best.late_header)
        return FAIL(err, VIT22_ERROR_DAMAGED,
                    "line %" PRId64 " looks like the header, but line %" PRId64
                    " above it names a file; remove that line if it is a title, or else move the header to the top",
                    best.late_header, best.found.first_line);
    *survey = best.found;
    *err = trouble;
    if (merit_of(&best) > 0)
        *err = (vit22_error){VIT22_OK};
    else if (trouble.status == VIT22_OK)
        error_set(err, VIT22_ERROR_DAMAGED,
                  "line 1: expected a header such as path,label, or a row such as cat/1.jpg,cat, found '%.*s'; "
                  "separate the columns with commas, semicolons or tabs",
                  (int)(strcspn(text, "\n") < 80 ? strcspn(text, "\n") : 80), text);
    return merit_of(&best) > 0;
}

/* ---- What each column holds ---- */

static bool fail_as_ambiguous(delimited_row header, column_role role, int64_t first, int64_t second, vit22_error *err)
{
    return FAIL(err, VIT22_ERROR_DAMAGED,
                "both '%s' and '%s' could be the %s column; give the name '%s' to the right one alone",
                header.cells[first].text, header.cells[second].text, roles[role].own, roles[role].own);
}

static bool find_by_name(delimited_row header, column_role role, int64_t *column, vit22_error *err)
{
    name_rank best = best_rank(header, role);
    for (size_t i = 0; best != NAME_UNKNOWN && i < header.count; i++) {
        if (rank_of(header.cells[i].text, role) != best)
            continue;
        if (*column != NO_COLUMN)
            return fail_as_ambiguous(header, role, *column, (int64_t)i, err);
        *column = (int64_t)i;
    }
    return true;
}

/* Of several columns of files, such as masks and images, the name decides. */
static bool find_by_files(const manifest_survey *survey, delimited_row row, int64_t *column, vit22_error *err)
{
    int64_t rival = NO_COLUMN;
    *column = survey->file_column;
    for (int64_t i = *column + 1; survey->header_line && i < (int64_t)row.count && i < SURVEYED_COLUMNS; i++) {
        if (!(survey->files >> i & 1))
            continue;
        int lead = (int)rank_of(row.cells[i].text, COLUMN_PATH) - (int)rank_of(row.cells[*column].text, COLUMN_PATH);
        if (lead >= 0)
            rival = lead == 0 ? i : NO_COLUMN;
        if (lead > 0)
            *column = i;
    }
    return rival == NO_COLUMN || fail_as_ambiguous(row, COLUMN_PATH, *column, rival, err);
}

static bool is_spare(delimited_row row, const int64_t columns[COLUMN_ROLES], size_t i)
{
    for (column_role role = 0; role < COLUMN_ROLES; role++)
        if (columns[role] == (int64_t)i)
            return false;
    return *row.cells[i].text != '\0';
}

static bool holds_splits(const manifest_survey *survey, size_t column)
{
    return survey->first_line && column < SURVEYED_COLUMNS && !(survey->no_splits >> column & 1);
}

/* The label is the one column that is left, not counting one of splits. */
static bool find_by_elimination(const manifest_survey *survey, delimited_row row, int64_t columns[COLUMN_ROLES],
                                vit22_error *err)
{
    size_t spare[3] = {0}, count = 0;
    for (size_t i = 0; i < row.count && count < COUNT_OF(spare); i++)
        if (is_spare(row, columns, i))
            spare[count++] = i;
    if (count == 2 && columns[COLUMN_SPLIT] == NO_COLUMN &&
        holds_splits(survey, spare[0]) != holds_splits(survey, spare[1])) {
        bool first = holds_splits(survey, spare[0]);
        columns[COLUMN_SPLIT] = (int64_t)spare[!first];
        spare[0] = spare[first];
        count = 1;
    }
    if (count == 0)
        return FAIL(err, VIT22_ERROR_DAMAGED, "there is no column of labels; add one named 'label'");
    if (count > 1)
        return FAIL(err, VIT22_ERROR_DAMAGED, "both '%s' and '%s' could be the label; %s", row.cells[spare[0]].text,
                    row.cells[spare[1]].text,
                    survey->header_line
                        ? "name the right column 'label'"
                        : "add a first line that names the columns, with 'path' and 'label' among them");
    columns[COLUMN_LABEL] = (int64_t)spare[0];
    return true;
}

static void tell_guess(delimited_row header, column_role role, int64_t column, text_buffer *guess)
{
    if (guess->length == 0)
        buffer_format(guess, "line %" PRId64 ": ", header.line);
    else
        buffer_format(guess, "; ");
    buffer_format(guess, "no column is named '%s', so '%s' is taken for it", roles[role].own,
                  header.cells[column].text);
}

/* To pass over splits under a name of their own would train on the test images. */
static void guess_splits(const manifest_survey *survey, delimited_row header, int64_t columns[COLUMN_ROLES],
                         text_buffer *guess)
{
    for (size_t i = 0; columns[COLUMN_SPLIT] == NO_COLUMN && i < header.count; i++)
        if (is_spare(header, columns, i) && holds_splits(survey, i)) {
            columns[COLUMN_SPLIT] = (int64_t)i;
            tell_guess(header, COLUMN_SPLIT, (int64_t)i, guess);
        }
}

bool manifest_find_columns(const manifest_survey *survey, delimited_row row, int64_t columns[COLUMN_ROLES],
                           text_buffer *guess, vit22_error *err)
{
    for (column_role role = 0; role < COLUMN_ROLES; role++) {
        /* An "id" or an "image" may be anything, so file names in a column say more. */
        bool by_content =
            role == COLUMN_PATH && survey->first_line && (!survey->header_line || best_rank(row, role) <= NAME_VAGUE);
        columns[role] = NO_COLUMN;
        if (by_content ? !find_by_files(survey, row, &columns[role], err)
                       : survey->header_line && !find_by_name(row, role, &columns[role], err))
            return false;
    }
    if (columns[COLUMN_PATH] == NO_COLUMN || columns[COLUMN_PATH] == columns[COLUMN_LABEL])
        return FAIL(err, VIT22_ERROR_DAMAGED, "there is no column of files; name it 'path'");
    bool named = columns[COLUMN_LABEL] != NO_COLUMN;
    if (!named && !find_by_elimination(survey, row, columns, err))
        return false;
    if (survey->header_line && !named)
        tell_guess(row, COLUMN_LABEL, columns[COLUMN_LABEL], guess);
    if (survey->header_line)
        guess_splits(survey, row, columns, guess);
    return buffer_check(guess, err);
}
