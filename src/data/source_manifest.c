/* A manifest's rows as samples, in its order. */
#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "data/manifest.h"
#include "data/manifest_file.h"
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
    int64_t respelt;               /* labels that look like numbers written anew */
} manifest_reader;

/* ---- Rows ---- */

static bool check_repeat(manifest_reader *r, const manifest_row *row, first_listing first, int64_t label,
                         vit22_error *err)
{
    if (first.label != label)
        return FAIL(err, VIT22_ERROR_DAMAGED,
                    "%s has the label '%s', but on line %" PRId64 " '%s'; a file has one class, so remove one row",
                    row->path.text, row->label, first.line, r->labels.names.items[first.label]);
    if (first.split != row->split && !r->data->keeps_missing) /* a survey lists it among the leaks */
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

/* As "3.0", "1,000" and "1E+03" are. */
static bool is_respelt_number(const char *label)
{
    size_t digits = strspn(label, "0123456789");
    bool full_width = text_starts_with(label, "\xEF\xBC") && (uint8_t)label[2] >= 0x90 && (uint8_t)label[2] <= 0x99;
    return full_width ||
           (digits > 0 && label[digits] && label[digits + 1] && !label[strspn(label, "0123456789.,E+e '\u00A0\u202F")]);
}

/* A folder may have any name, and so may a label. But these are more often a spreadsheet's work. */
static bool remark_on_label(manifest_reader *r, const manifest_row *row, vit22_error *err)
{
    static const char *const gaps[] = {"nan",   "na",      "n/a",     "#n/a",   "null",  "<na>",
                                       "#ref!", "#value!", "#div/0!", "#name?", "#num!", NULL};
    const char *advice = NULL;
    if (text_is_among(row->label, gaps))
        advice = "if it stands for no label, leave the cell empty";
    else if (is_respelt_number(row->label) && r->respelt++ == 0)
        advice = "if labels are whole numbers, write them in plain digits";
    return !advice || source_remark(r->data, err, "%s: line %" PRId64 ": '%s' is taken as the name of a class; %s",
                                    r->data->path, row->line, row->label, advice);
}

/* `err` comes with the reason. */
static char *keep_missing(const dataset *data, const manifest_row *row, data_sample *sample, vit22_error *err)
{
    text_list *absences = &data->store->absences;
    error_add_context(err, "%s: line %" PRId64, data->path, row->line);
    if (!text_list_add(absences, err->message, err))
        return NULL;
    sample->item = (int64_t)absences->count;
    return manifest_expected_file(data->path, row->path, err);
}

bool dataset_check_present(const dataset *data, const data_sample *sample, vit22_error *err)
{
    return data->layout != LAYOUT_MANIFEST || sample->item == 0 ||
           FAIL(err, VIT22_ERROR_IO, "%s", data->store->absences.items[sample->item - 1]);
}

static bool add_sample(manifest_reader *r, const manifest_row *row, vit22_error *err)
{
    data_sample sample = {0};
    int64_t labels = (int64_t)r->labels.names.count, group = -1;
    char *path = manifest_find_file(r->data->path, row->path, &sample.identity, err);
    if (!path && r->data->keeps_missing && err->status == VIT22_ERROR_IO)
        path = keep_missing(r->data, row, &sample, err);
    bool ok = path && name_table_add_normalised(&r->labels, row->label, &sample.label, err) &&
              (sample.label < labels || remark_on_label(r, row, err)) &&
              (!*row->group || name_table_add_normalised(&r->groups, row->group, &group, err)) &&
              note_listing(r, row, path, &sample, err);
    mem_free(path);
    sample.group = group >= 0 ? r->groups.names.items[group] : NULL;
    return ok && source_add_sample(r->data, r->data->unsplit ? SPLIT_TRAIN : row->split, sample, err);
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
    if (row->may_be_comment) {
        char *path = manifest_find_file(data->path, row->path, &(uint64_t){0}, err);
        if (!path)
            return err->status == VIT22_ERROR_IO;
        mem_free(path);
    }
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
