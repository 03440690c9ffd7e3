/* A manifest's rows as samples, in its order. */
#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "base/path.h"
#include "data/manifest.h"
#include "data/name_table.h"
#include "data/names.h"
#include "data/source.h"
#include "format/text_file.h"

/* Where a file was first listed. */
typedef struct {
    int64_t line, label;
    split_kind split;
} first_listing;

typedef struct {
    dataset *data;
    name_table paths, labels, groups;
    first_listing *listings; /* [paths] */
    size_t capacity;
    int64_t repeats, first_repeat; /* rows that say again what another did, and the line of the first */
} manifest_reader;

/* ---- Finding a row's file ---- */

/* With forward slashes, and no empty or "." parts. */
static char *tidy_path(const char *path, vit22_error *err)
{
    char *tidy = text_copy(path, err), *end = tidy;
    if (!tidy)
        return NULL;
    if (*path == '/' || *path == '\\')
        *end++ = '/';
    while (*(path += strspn(path, "/\\"))) {
        size_t length = strcspn(path, "/\\");
        if (length > 1 || *path != '.') {
            if (end > tidy && end[-1] != '/')
                *end++ = '/';
            end = (char *)memcpy(end, path, length) + length;
        }
        path += length;
    }
    *end = '\0';
    return tidy;
}

static char *beside_manifest(const dataset *data, const char *path, vit22_error *err)
{
    int folder_length = *path == '/' ? 0 : (int)(path_name(data->path) - data->path);
    return text_format(err, "%.*s%s", folder_length, data->path, path);
}

static bool fail_as_missing(const dataset *data, const char *name, vit22_error *err)
{
    char *path = beside_manifest(data, name, err);
    path_facts facts;
    if (path && path_examine(path, &facts, err))
        error_set(err, VIT22_ERROR_IO, "%s %s; a path is relative to the manifest's folder, or absolute",
                  facts.kind == PATH_MISSING ? "there is no file" : "expected a regular file at", path);
    mem_free(path);
    return false;
}

/* Leaves `*found` NULL if there is no file under this spelling. */
static bool try_spelling(const dataset *data, const char *name, char **found, int64_t *size, vit22_error *err)
{
    char *path = beside_manifest(data, name, err);
    if (!path)
        return false;
    path_facts facts;
    vit22_error told_if_all_fail;
    if (path_examine(path, &facts, &told_if_all_fail) && facts.kind == PATH_FILE) {
        *found = path;
        *size = facts.size;
    } else {
        mem_free(path);
    }
    return true;
}

/* On the disk a name may really hold backslashes, padding or bytes that are not UTF-8, or have its accents composed in
 * the other way. */
static char *find_file(const dataset *data, delimited_cell cell, const char *tidy, const char *composed, int64_t *size,
                       vit22_error *err)
{
    char *found = NULL;
    const char *spellings[] = {tidy, cell.text, cell.written, composed};
    bool ok = true;
    for (size_t i = 0; ok && !found && i < COUNT_OF(spellings); i++)
        ok = try_spelling(data, spellings[i], &found, size, err);
    if (!ok || found)
        return found;
    char *decomposed = name_decompose(tidy, err);
    if (decomposed && try_spelling(data, decomposed, &found, size, err) && !found)
        fail_as_missing(data, tidy, err);
    mem_free(decomposed);
    return found;
}

/* ---- Rows ---- */

static bool check_repeat(manifest_reader *r, const manifest_row *row, first_listing first, int64_t label,
                         vit22_error *err)
{
    if (first.label != label)
        return FAIL(err, VIT22_ERROR_DAMAGED,
                    "%s has the label '%s', but on line %" PRId64 " '%s'; a file has one class, so remove one row",
                    row->path.text, row->label, first.line, r->labels.names.items[first.label]);
    if (first.split != row->split)
        return FAIL(err, VIT22_ERROR_DAMAGED,
                    "%s is in the %s split, but on line %" PRId64 " in the %s split; remove one row", row->path.text,
                    split_name(row->split), first.line, split_name(first.split));
    if (r->repeats++ == 0)
        r->first_repeat = row->line;
    return true;
}

/* Gives the sample its path, which is kept once however many rows have it. */
static bool note_listing(manifest_reader *r, const manifest_row *row, const char *path, data_sample *sample,
                         vit22_error *err)
{
    int64_t known = (int64_t)r->paths.names.count, index;
    if (!mem_grow(&r->listings, &r->capacity, (size_t)known + 1, sizeof *r->listings, err) ||
        !name_table_add(&r->paths, path, &index, err))
        return false;
    sample->path = r->paths.names.items[index];
    if (index < known)
        return check_repeat(r, row, r->listings[index], sample->label, err);
    r->listings[index] = (first_listing){row->line, sample->label, row->split};
    return true;
}

static bool add_sample(manifest_reader *r, const manifest_row *row, vit22_error *err)
{
    data_sample sample = {0};
    int64_t size = 0, group = -1;
    char *tidy = tidy_path(row->path.text, err);
    char *composed = tidy ? name_normalise(tidy, err) : NULL;
    char *path = composed ? find_file(r->data, row->path, tidy, composed, &size, err) : NULL;
    bool ok = path && name_table_add_normalised(&r->labels, row->label, &sample.label, err) &&
              (!*row->group || name_table_add_normalised(&r->groups, row->group, &group, err)) &&
              note_listing(r, row, path, &sample, err);
    if (ok) {
        sample.identity = source_identity(composed, size);
        sample.group = group >= 0 ? r->groups.names.items[group] : NULL;
        ok = source_add_sample(r->data, r->data->unsplit ? SPLIT_TRAIN : row->split, sample, err);
    }
    mem_free(path);
    mem_free(composed);
    mem_free(tidy);
    return ok;
}

/* NULL if the row is a sample. */
static const char *reason_to_leave_out(const dataset *data, const manifest_row *row)
{
    bool still = name_is_of_image(row->path.text), video = name_is_of_video(row->path.text);
    if (data->kind == MEDIA_IMAGES && video && !still)
        return "is a video, and videos need --frames";
    if (data->kind == MEDIA_VIDEOS && still && !video)
        return "is no video";
    return *row->label ? NULL : "has no label";
}

static bool take_row(void *context, const manifest_row *row, vit22_error *err)
{
    manifest_reader *r = context;
    dataset *data = r->data;
    const char *reason = reason_to_leave_out(data, row);
    if (reason)
        return source_leave_out(data, err, "%s: line %" PRId64 ": left out '%s', which %s", data->path, row->line,
                                row->path.text, reason);
    bool unsplit = row->split == SPLIT_COUNT;
    if (r->paths.names.count == 0)
        data->unsplit = unsplit;
    if (unsplit != data->unsplit)
        return FAIL(err, VIT22_ERROR_DAMAGED,
                    "%s has %s split, but line %" PRId64 " has %s; write train, val or test in every row",
                    row->path.text, unsplit ? "no" : "a", r->listings[0].line, unsplit ? "one" : "none");
    return add_sample(r, row, err);
}

/* ---- Remarks ---- */

static bool remark_on_case(dataset *data, vit22_error *err)
{
    name_table folded = {0};
    bool ok = true, alike = false;
    for (size_t i = 0; ok && !alike && i < data->classes.count; i++) {
        char *name = name_fold_case(data->classes.items[i], err);
        int64_t first = 0;
        ok = name && name_table_add(&folded, name, &first, err);
        alike = ok && first < (int64_t)i;
        if (alike)
            ok = source_remark(data, err, "%s: '%s' and '%s' are two classes, though they differ only in case",
                               data->path, data->classes.items[first], data->classes.items[i]);
        mem_free(name);
    }
    name_table_free(&folded);
    return ok;
}

static bool remark_on_whole(const manifest_reader *r, const char *guess, vit22_error *err)
{
    dataset *data = r->data;
    return (data->left_out <= 1 ||
            source_remark(data, err, "%s: left out %" PRId64 " rows in all", data->path, data->left_out)) &&
           (!guess || source_remark(data, err, "%s: %s", data->path, guess)) &&
           (r->repeats == 0 ||
            source_remark(data, err,
                          "%s: a file is listed again, and counts again, in %" PRId64 " row%s from line %" PRId64,
                          data->path, r->repeats, r->repeats == 1 ? "" : "s", r->first_repeat)) &&
           remark_on_case(data, err);
}

bool source_read_manifest(dataset *data, vit22_error *err)
{
    file_content content;
    data->layout = LAYOUT_MANIFEST;
    if (!text_file_read(data->path, MANIFEST_SIZE_LIMIT, &content, err))
        return false;
    manifest_reader r = {data};
    text_buffer guess = {0};
    bool ok =
        manifest_parse((const char *)content.bytes, take_row, &r, &guess, err) || FAIL_WITHIN(err, "%s", data->path);
    ok = ok && source_number_classes(data, &r.labels.names, err) && remark_on_whole(&r, guess.text, err);
    data->store->paths = name_table_take_names(&r.paths);
    data->store->groups = name_table_take_names(&r.groups);
    name_table_free(&r.labels);
    mem_free(r.listings);
    buffer_free(&guess);
    mem_free(content.bytes);
    return ok;
}
