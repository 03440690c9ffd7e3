#include "eval/matching.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/observer.h"

enum { UNKNOWN_CLASSES_NAMED = 5 };

typedef struct {
    const text_list *names; /* the model's */
    const dataset *data;
    const vit22_observer *observer;
    int64_t *images; /* for each of the data's classes, in the split */
    int64_t *twin;   /* for each of the model's: the next one of the same name, or 0 */
    matching *result;
} matcher;

/* ---- Models that repeat a name ---- */

typedef struct {
    const char *name;
    int64_t index;
} named_class;

static int compare_classes(const void *a, const void *b)
{
    const named_class *first = a, *second = b;
    int order = strcmp(first->name, second->name);
    return order ? order : (first->index > second->index) - (first->index < second->index);
}

static bool find_twins(matcher *m, bool *any, vit22_error *err)
{
    named_class *sorted = mem_alloc(m->names->count, sizeof *sorted, err);
    if (!sorted)
        return false;
    for (size_t i = 0; i < m->names->count; i++)
        sorted[i] = (named_class){m->names->items[i], (int64_t)i};
    qsort(sorted, m->names->count, sizeof *sorted, compare_classes);
    for (size_t i = 1; i < m->names->count; i++)
        if (strcmp(sorted[i - 1].name, sorted[i].name) == 0) {
            m->twin[sorted[i - 1].index] = sorted[i].index;
            *any = true;
        }
    mem_free(sorted);
    return true;
}

/* "7" or "007". -1 for any other name, or past the last class. */
static int64_t index_named(const char *name, size_t classes)
{
    int64_t index;
    bool digits = name[strspn(name, "0123456789")] == '\0';
    return digits && text_to_int(name, &index) && index < (int64_t)classes ? index : -1;
}

static void match_by_index(const matcher *m)
{
    const text_list *wanted = &m->data->classes;
    int64_t *model_class = m->result->model_class;
    bool any = false;
    for (size_t i = 0; i < wanted->count; i++) {
        int64_t found = model_class[i];
        if (found < 0)
            model_class[i] = index_named(wanted->items[i], m->names->count);
        else if (m->twin[found] && m->images[i] > 0)
            observe_warning(m->observer,
                            "%s: \"%s\" is the model's class %" PRId64 " and also its class %" PRId64
                            "; it is taken as the first, unless you name it by its index",
                            m->data->path, wanted->items[i], found, m->twin[found]);
        any |= model_class[i] >= 0;
    }
    if (any || wanted->count != m->names->count)
        return;
    for (size_t i = 0; i < wanted->count; i++)
        model_class[i] = (int64_t)i;
    observe_warning(m->observer,
                    "%s: no class has a name of the model's, so they are paired in order: \"%s\" is \"%s\"",
                    m->data->path, wanted->items[0], m->names->items[0]);
}

/* ---- Classes that the model lacks ---- */

static void note_unknown(const matcher *m, text_buffer *names)
{
    matching *result = m->result;
    for (size_t i = 0; i < m->data->classes.count; i++) {
        if (result->model_class[i] >= 0 || m->images[i] == 0)
            continue;
        if (result->unknown_classes < UNKNOWN_CLASSES_NAMED)
            buffer_format(names, "%s\"%s\"", result->unknown_classes ? ", " : "", m->data->classes.items[i]);
        result->unknown_classes++;
        result->unknown_images += m->images[i];
    }
    if (result->unknown_classes > UNKNOWN_CLASSES_NAMED)
        buffer_format(names, " and %" PRId64 " more", result->unknown_classes - UNKNOWN_CLASSES_NAMED);
}

static bool report_unknown(const matcher *m, int64_t total, vit22_error *err)
{
    const matching *result = m->result;
    text_buffer names = {0};
    note_unknown(m, &names);
    bool ok = buffer_check(&names, err);
    if (ok && result->unknown_images == total)
        ok = FAIL(err, VIT22_ERROR_CONFLICT,
                  "%s: the model has none of these classes (%s); they are matched by name, and its first is \"%s\"; "
                  "for new classes, use vit22 probe",
                  m->data->path, names.text, m->names->items[0]);
    else if (ok && result->unknown_images > 0)
        observe_warning(m->observer,
                        "%s: the model does not have the %s %s; the scores leave out %" PRId64 " of %" PRId64 " images",
                        m->data->path, result->unknown_classes == 1 ? "class" : "classes", names.text,
                        result->unknown_images, total);
    buffer_free(&names);
    return ok;
}

bool matching_make(const text_list *model_classes, const dataset *data, split_kind split,
                   const vit22_observer *observer, matching *result, vit22_error *err)
{
    const data_split *samples = &data->splits[split];
    matcher m = {model_classes, data, observer, .result = result};
    bool repeats = false;
    *result = (matching){mem_alloc(data->classes.count, sizeof(int64_t), err)};
    bool ok = result->model_class && (m.images = mem_alloc(data->classes.count, sizeof *m.images, err)) &&
              (m.twin = mem_alloc(model_classes->count, sizeof *m.twin, err)) && find_twins(&m, &repeats, err) &&
              dataset_match_classes(data, model_classes, result->model_class, err);
    for (int64_t i = 0; ok && i < samples->count; i++)
        m.images[samples->samples[i].label]++;
    if (ok && repeats)
        match_by_index(&m);
    ok = ok && report_unknown(&m, samples->count, err);
    mem_free(m.twin);
    mem_free(m.images);
    return ok;
}

void matching_free(matching *m)
{
    mem_free(m->model_class);
    *m = (matching){0};
}
