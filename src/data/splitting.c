#include "data/splitting.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/observer.h"
#include "base/path.h"
#include "format/csv_write.h"

static const double notable_drift = 0.25; /* of a split's size from what was asked for */

static bool check_request(const dataset *data, const char *output, survey_options options, vit22_error *err)
{
    if (path_has_extension(output, (const char *[]){"tsv", NULL}))
        return FAIL(err, VIT22_ERROR_USAGE, "%s: the manifest is written with commas, so end its name in .csv", output);
    if (path_is_same_file(data->path, output))
        return FAIL(err, VIT22_ERROR_USAGE, "%s is the input, whose other columns would be lost; give another output",
                    output);
    if (*options.pattern && dataset_has_groups(data))
        return FAIL(err, VIT22_ERROR_USAGE, "%s has groups, which --group would part; leave out one of the two",
                    data->path);
    if (data->layout == LAYOUT_IDX || data->layout == LAYOUT_SHARDS)
        return FAIL(err, VIT22_ERROR_USAGE,
                    "%s: a manifest lists files, and these images lie within others; train --val-fraction holds "
                    "some out",
                    data->path);
    if (!data->unsplit && data->splits[SPLIT_VALIDATION].count + data->splits[SPLIT_TEST].count > 0)
        observe_warning(options.observer, "%s has splits already; they are put together and dealt anew", data->path);
    return true;
}

static bool judge_unreadable(const survey *s, splitting_options options, splitting_result *result, vit22_error *err)
{
    for (const surveyed *item = s->items; item < s->items + s->count; item++) {
        if (item->status == VIT22_OK)
            continue;
        if (item->status != VIT22_ERROR_DAMAGED || options.strict)
            return FAIL(err, item->status, "%s", item->trouble);
        observe_warning(options.survey.observer, "skipping %s", item->trouble);
        result->skipped++;
    }
    return result->skipped < s->count || FAIL(err, VIT22_ERROR_DAMAGED, "%s: none of the %" PRId64 " %ss could be read",
                                              s->data->path, s->count, dataset_noun(s->data));
}

/* Joins the groups into the copies, so that each cluster is a bundle. Fills samples [the readable ones]. */
static void bundle_samples(const survey *s, dealt_sample *samples, splitting_result *result)
{
    for (int64_t i = 0; i < s->count; i++) {
        result->copies += clusters_leader(s->copies, i) != i;
        result->groups += s->items[i].group && clusters_leader(s->groups, i) == i;
    }
    for (int64_t i = 0; i < s->count; i++)
        clusters_join(s->copies, i, clusters_leader(s->groups, i));
    for (int64_t i = 0; i < s->count; i++)
        if (survey_is_readable(s, i))
            *samples++ = (dealt_sample){s->items[i].sample->label, clusters_leader(s->copies, i), s->digests[i]};
}

static void warn_of_drift(const splitting_result *result, int64_t total, splitting_options options)
{
    const double shares[SPLIT_COUNT] = {0, options.shares.validation, options.shares.test};
    for (split_kind kind = SPLIT_VALIDATION; kind < SPLIT_COUNT; kind++) {
        double asked = shares[kind] * (double)total;
        if (fabs((double)result->counts[kind] - asked) > fmax(1, notable_drift * asked))
            observe_warning(options.survey.observer,
                            "the %s split has %" PRId64 " where %.0f were asked for, since groups and copies stay "
                            "together and every class is trained on",
                            split_name(kind), result->counts[kind], asked);
    }
}

/* ---- Writing ---- */

/* The way from the manifest's folder to the last folder that was asked for. */
typedef struct {
    char *home, *folder, *way;
} route;

static bool write_path(route *r, const char *path, text_buffer *csv, vit22_error *err)
{
    size_t length = (size_t)(path_name(path) - path);
    if (!r->folder || strlen(r->folder) != length || strncmp(r->folder, path, length) != 0) {
        mem_free(r->folder);
        mem_free(r->way);
        r->folder = text_format(err, "%.*s", (int)length, path);
        if (!(r->way = r->folder ? folder_route(r->home, r->folder, err) : NULL))
            return false;
    }
    char *whole = text_format(err, "%s%s", r->way, path_name(path));
    bool ok = whole &&
              (!strpbrk(whole, "\r\n") ||
               FAIL(err, VIT22_ERROR_UNSUPPORTED, "%s: a manifest cannot hold this name, which has a line end", path));
    if (ok)
        csv_write_text(csv, whole, ",");
    mem_free(whole);
    return ok;
}

static bool save_rows(const survey *s, const dealt_sample *samples, bool grouped, const char *path, vit22_error *err)
{
    text_buffer csv = {0};
    route r = {text_format(err, "%.*s", (int)(path_name(path) - path), path)};
    bool ok = r.home != NULL;
    buffer_format(&csv, "path,label,split%s\r\n", grouped ? ",group" : "");
    for (const surveyed *item = s->items; ok && item < s->items + s->count; item++) {
        if (item->status != VIT22_OK)
            continue;
        ok = write_path(&r, item->sample->path, &csv, err);
        csv_write_text(&csv, s->data->classes.items[item->sample->label], ",");
        csv_write_text(&csv, split_name((samples++)->split), grouped ? "," : "\r\n");
        if (grouped)
            csv_write_text(&csv, item->group ? item->group : "", "\r\n");
    }
    ok = ok && buffer_check(&csv, err) && file_save(path, csv.text, csv.length, err);
    mem_free(r.way);
    mem_free(r.folder);
    mem_free(r.home);
    buffer_free(&csv);
    return ok;
}

static bool deal_and_save(const survey *s, const char *path, splitting_options options, splitting_result *result,
                          vit22_error *err)
{
    int64_t count = s->count - result->skipped;
    dealt_sample *samples = mem_alloc((size_t)count, sizeof *samples, err);
    if (!samples)
        return false;
    bundle_samples(s, samples, result);
    options.shares.classes = (int64_t)s->data->classes.count;
    bool ok = (deal(samples, count, options.shares, err) || FAIL_WITHIN(err, "%s", s->data->path)) &&
              save_rows(s, samples, result->groups > 0, path, err);
    for (int64_t i = 0; i < count; i++)
        result->counts[samples[i].split]++;
    if (ok)
        warn_of_drift(result, count, options);
    mem_free(samples);
    return ok;
}

bool splitting_save(const dataset *data, const char *path, splitting_options options, splitting_result *result,
                    vit22_error *err)
{
    survey s = {0};
    *result = (splitting_result){0};
    bool ok = check_request(data, path, options.survey, err) && survey_take(data, options.survey, &s, err) &&
              judge_unreadable(&s, options, result, err) && deal_and_save(&s, path, options, result, err);
    survey_free(&s);
    return ok;
}
