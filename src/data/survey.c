#include "data/survey.h"

#include <regex.h>
#include <string.h>

#include "base/memory.h"
#include "base/observer.h"
#include "base/parallel.h"
#include "base/path.h"
#include "base/random.h"
#include "data/likeness.h"

enum { FILES_PER_THREAD = 32 };

static bool list_items(survey *s, vit22_error *err)
{
    int64_t total = 0;
    for (split_kind kind = 0; kind < SPLIT_COUNT; kind++)
        total += s->data->splits[kind].count;
    if (!(s->items = mem_alloc((size_t)total, sizeof *s->items, err)))
        return false;
    for (split_kind kind = 0; kind < SPLIT_COUNT; kind++)
        for (int64_t i = 0; i < s->data->splits[kind].count; i++)
            s->items[s->count++] = (surveyed){&s->data->splits[kind].samples[i], kind};
    return (s->digests = mem_alloc((size_t)total, sizeof *s->digests, err)) && clusters_start(&s->copies, total, err) &&
           clusters_start(&s->groups, total, err);
}

/* ---- Groups ---- */

/* What the pattern's first parentheses match, or else all of it, in the path below the data set's folder. */
static bool match_group(const dataset *data, const regex_t *pattern, surveyed *item, vit22_error *err)
{
    const char *path = item->sample->path;
    size_t home = data->layout == LAYOUT_MANIFEST ? (size_t)(path_name(data->path) - data->path) : strlen(data->path);
    if (strncmp(path, data->path, home) == 0)
        path += home + strspn(path + home, "/");
    regmatch_t found[2];
    if (regexec(pattern, path, COUNT_OF(found), found, 0) != 0)
        return true;
    regmatch_t name = found[found[1].rm_so >= 0];
    return name.rm_eo == name.rm_so ||
           (item->group = text_format(err, "%.*s", (int)(name.rm_eo - name.rm_so), path + name.rm_so));
}

static bool name_groups_by_pattern(survey *s, survey_options options, vit22_error *err)
{
    regex_t pattern;
    int code = regcomp(&pattern, options.pattern, REG_EXTENDED);
    if (code != 0) {
        char reason[128];
        regerror(code, &pattern, reason, sizeof reason);
        return FAIL(err, VIT22_ERROR_USAGE, "--group '%s' is no regular expression: %s", options.pattern, reason);
    }
    bool ok = true;
    int64_t matches = 0;
    for (int64_t i = 0; ok && i < s->count; i++) {
        ok = match_group(s->data, &pattern, &s->items[i], err);
        matches += s->items[i].group != NULL;
    }
    regfree(&pattern);
    if (ok && matches == 0)
        return FAIL(err, VIT22_ERROR_USAGE,
                    "--group '%s' matches none of the paths, such as %s; write [0-9] for a digit", options.pattern,
                    s->items[0].sample->path);
    if (ok && matches < s->count)
        observe_warning(options.observer, "--group matches %lld of the %lld paths; the others are in no group",
                        (long long)matches, (long long)s->count);
    return ok;
}

static bool find_groups(survey *s, survey_options options, vit22_error *err)
{
    bool ok = !*options.pattern || name_groups_by_pattern(s, options, err);
    uint64_t *keys = ok ? mem_alloc((size_t)s->count, sizeof *keys, err) : NULL;
    ok = keys != NULL;
    for (int64_t i = 0; ok && i < s->count; i++) {
        surveyed *item = &s->items[i];
        if (!*options.pattern && item->sample->group)
            ok = (item->group = text_copy(item->sample->group, err)) != NULL;
        keys[i] = item->group ? hash_bytes(0, item->group, strlen(item->group)) | 1 : 0;
    }
    ok = ok && clusters_join_equal(s->groups, keys, err);
    mem_free(keys);
    return ok;
}

/* ---- Pictures ---- */

typedef struct {
    survey *s;
    thumbnail *thumbnails; /* NULL unless they are wanted */
    int64_t first;         /* of the round under way */
    vit22_error *outcomes; /* of that round */
} reading;

static uint64_t digest_of(const image *rgb)
{
    return hash_bytes((uint64_t)rgb->width, rgb->pixels, (size_t)image_bytes(rgb));
}

static bool read_picture(const reading *r, int64_t index, image *img, image *spare, vit22_error *err)
{
    const dataset *data = r->s->data;
    const data_sample *sample = r->s->items[index].sample;
    if (!dataset_check_present(data, sample, err) || !dataset_image(data, sample, img, err))
        return false;
    if (img->channels != 3) {
        if (!image_convert(img, 3, spare, err))
            return false;
        image_swap(img, spare);
    }
    uint64_t digest = digest_of(img);
    if ((data->kind == MEDIA_VIDEOS && !sample_content(sample, &digest, err)) ||
        (r->thumbnails && !thumbnail_make(img, spare, &r->thumbnails[index], err)))
        return false;
    r->s->digests[index] = digest | 1;
    return true;
}

static void read_one(void *context, int64_t place, int thread)
{
    (void)thread;
    const reading *r = context;
    image img = {0}, spare = {0};
    if (read_picture(r, r->first + place, &img, &spare, &r->outcomes[place]))
        r->outcomes[place].status = VIT22_OK;
    image_free(&spare);
    image_free(&img);
}

static bool keep_outcome(surveyed *item, const vit22_error *outcome, vit22_error *err)
{
    item->status = outcome->status;
    if (outcome->status == VIT22_ERROR_MEMORY)
        return FAIL(err, outcome->status, "%s", outcome->message);
    return outcome->status == VIT22_OK || (item->trouble = text_copy(outcome->message, err));
}

static bool read_all(reading *r, survey_options options, vit22_error *err)
{
    int64_t most = (int64_t)options.threads * FILES_PER_THREAD, total = r->s->count;
    bool ok = (r->outcomes = mem_alloc((size_t)most, sizeof *r->outcomes, err)) != NULL;
    for (; ok && r->first < total && (ok = observe_may_continue(options.observer, err)); r->first += most) {
        int64_t count = size_min(most, total - r->first);
        parallel_for_uneven(options.threads, count, read_one, r);
        for (int64_t i = 0; ok && i < count; i++)
            ok = keep_outcome(&r->s->items[r->first + i], &r->outcomes[i], err);
        observe_count(options.observer, "checking", r->first + count, total);
    }
    mem_free(r->outcomes);
    return ok;
}

bool survey_take(const dataset *data, survey_options options, survey *s, vit22_error *err)
{
    *s = (survey){data};
    reading r = {s};
    bool ok = list_items(s, err) && find_groups(s, options, err) &&
              (!options.similar || (r.thumbnails = mem_alloc((size_t)s->count, sizeof *r.thumbnails, err))) &&
              read_all(&r, options, err) && clusters_join_equal(s->copies, s->digests, err) &&
              (!options.similar || likeness_join(s->copies, r.thumbnails, err));
    mem_free(r.thumbnails);
    return ok;
}

void survey_free(survey *s)
{
    for (int64_t i = 0; i < s->count; i++) {
        mem_free(s->items[i].trouble);
        mem_free(s->items[i].group);
    }
    mem_free(s->groups.parents);
    mem_free(s->copies.parents);
    mem_free(s->digests);
    mem_free(s->items);
    *s = (survey){0};
}
