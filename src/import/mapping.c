#include "import/mapping.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "import/config.h"

enum { NAME_SIZE = 160, SUMMED_FLOATS = 1024 };

typedef struct {
    shards *tensors;
    mapping names;
} mapped;

/* ---- From a parameter's name to its sources' ---- */

/* What '#' and '*' stood for. */
typedef struct {
    const char *number, *ending;
    int number_length;
} wildcards;

typedef struct {
    const char *prefix;
    char text[NAME_SIZE];
} source_name;

static bool matches(const char *pattern, const char *name, wildcards *found)
{
    *found = (wildcards){"", "", 0};
    for (; *pattern && *pattern != '*'; pattern++) {
        if (*pattern == '#') {
            found->number = name;
            found->number_length = (int)strspn(name, "0123456789");
            name += found->number_length;
        } else if (*pattern != *name++) {
            return false;
        }
    }
    found->ending = name;
    return *pattern == '*' || !*name;
}

static source_name spell(const mapping *names, const char *pattern, wildcards w)
{
    source_name name = {.prefix = *pattern == '/' ? "" : names->prefix};
    pattern += *pattern == '/';
    int before = (int)strcspn(pattern, "#*");
    bool numbered = pattern[before] == '#';
    const char *rest = pattern + before + numbered;
    snprintf(name.text, sizeof name.text, "%.*s%.*s%.*s%s", before, pattern, numbered ? w.number_length : 0, w.number,
             (int)strcspn(rest, "*"), rest, strchr(rest, '*') ? w.ending : "");
    return name;
}

/* If no rule's source exists, it is the first rule, for the error to name. */
static name_rule choose_rule(const mapped *m, const param *p, wildcards *w)
{
    const name_rule *first = NULL;
    for (size_t t = 0; t < COUNT_OF(m->names.rules); t++) {
        for (const name_rule *rule = m->names.rules[t]; rule && rule->ours; rule++) {
            if (!matches(rule->ours, p->name, w))
                continue;
            source_name name = spell(&m->names, rule->theirs[0], *w);
            if (shards_find(m->tensors, name.prefix, name.text))
                return *rule;
            first = first ? first : rule;
        }
    }
    name_rule rule = first ? *first : (name_rule){p->name, {p->name}};
    matches(rule.ours, p->name, w);
    return rule;
}

/* ---- Where each source goes ---- */

/* Seen as rows of `period` elements, the parameter has `run` elements of each row, from `start`, out of this source,
 * which supplies them one run after another from its element `skip`. */
typedef struct {
    shard_tensor *source;
    safetensors_tensor wanted; /* the source's shape, of rank 0 if another parameter checks it */
    int64_t period, start, run, skip;
    bool added;
} share;

typedef struct {
    share items[RULE_SOURCES];
    int count;
} shares;

static share share_of(const param *p, join_kind join, int index, int count)
{
    int64_t total = param_elements(p);
    share s = {.wanted = {.rank = p->rank}, .period = total, .run = total};
    int64_t *shape = memcpy(s.wanted.shape, p->shape, sizeof p->shape);
    switch (join) {
    case JOIN_ROWS:
        shape[0] /= count;
        s.run = total / count;
        s.start = index * s.run;
        break;
    case JOIN_COLUMNS:
        s.period = p->cols;
        s.start = p->segments[index].first;
        s.run = shape[1] = p->segments[index].count;
        break;
    case JOIN_SUM:
        s.added = index > 0;
        break;
    case TAKE_QUERY:
        shape[0] *= 3;
        break;
    case TAKE_KEY_VALUE:
        shape[0] += shape[0] / 2;
        s.skip = total / 2;
        break;
    case TAKE_PATCH_ROWS:
        shape[1]++;
        s.skip = p->cols;
        break;
    case ADD_CLASS_POSITION:
        s.added = index > 0;
        s.wanted.rank = s.added ? 0 : p->rank;
        break;
    }
    return s;
}

static bool find_shares(const mapped *m, const param *p, shares *found, vit22_error *err)
{
    wildcards w;
    name_rule rule = choose_rule(m, p, &w);
    *found = (shares){0};
    while (found->count < RULE_SOURCES && rule.theirs[found->count])
        found->count++;
    for (int i = 0; i < found->count; i++) {
        source_name name = spell(&m->names, rule.theirs[i], w);
        found->items[i] = share_of(p, rule.join, i, found->count);
        found->items[i].source = shards_need(m->tensors, name.prefix, name.text, err);
        if (!found->items[i].source)
            return false;
    }
    return true;
}

/* ---- Reading ---- */

static bool read_run(const share *s, int64_t first, int64_t count, float *values, vit22_error *err)
{
    if (!s->added)
        return safetensors_read(s->source->reader, s->source->tensor, first, count, values, err);
    float more[SUMMED_FLOATS];
    for (int64_t done = 0; done < count; done += SUMMED_FLOATS) {
        int64_t length = size_min(SUMMED_FLOATS, count - done);
        if (!safetensors_read(s->source->reader, s->source->tensor, first + done, length, more, err))
            return false;
        for (int64_t i = 0; i < length; i++)
            values[done + i] += more[i];
    }
    return true;
}

static bool read_mapped(const void *state, const param *p, int64_t first, int64_t count, float *values,
                        vit22_error *err)
{
    shares all;
    if (!find_shares(state, p, &all, err))
        return false;
    for (const share *s = all.items; s < all.items + all.count; s++) {
        for (int64_t row = first / s->period; row * s->period < first + count; row++) {
            int64_t start = row * s->period + s->start;
            int64_t from = size_max(start, first), to = size_min(start + s->run, first + count);
            if (from < to &&
                !read_run(s, s->skip + row * s->run + from - start, to - from, values + (from - first), err))
                return false;
        }
    }
    return true;
}

static void close_mapped(void *state)
{
    mapped *m = state;
    shards_close(m->tensors);
    mem_free(m);
}

/* ---- Checking ---- */

/* Projects differ in leading axes of length 1. */
static bool same_shape(const safetensors_tensor *a, const safetensors_tensor *b)
{
    for (int back = 1; back <= a->rank || back <= b->rank; back++)
        if ((back <= a->rank ? a->shape[a->rank - back] : 1) != (back <= b->rank ? b->shape[b->rank - back] : 1))
            return false;
    return true;
}

static bool check_param(const mapped *m, const param *p, vit22_error *err)
{
    shares all;
    if (!find_shares(m, p, &all, err))
        return false;
    for (const share *s = all.items; s < all.items + all.count; s++) {
        const safetensors_tensor *t = s->source->tensor;
        if (s->wanted.rank > 0 && !same_shape(t, &s->wanted))
            return FAIL(err, VIT22_ERROR_DAMAGED,
                        "%s: tensor \"%s\" should have the shape %s, but has %s; use the " CONFIG_NAME
                        " that came with these weights",
                        safetensors_path(s->source->reader), t->name, safetensors_shape_text(&s->wanted).text,
                        safetensors_shape_text(t).text);
        float none; /* reading nothing checks the type */
        if (!safetensors_read(s->source->reader, t, 0, 0, &none, err))
            return false;
        s->source->used = true;
    }
    return true;
}

static bool is_ignored(const mapping *names, const char *name)
{
    const char *inner = text_starts_with(name, names->prefix) ? name + strlen(names->prefix) : name;
    for (size_t list = 0; list < COUNT_OF(names->ignored); list++)
        for (const char *const *start = names->ignored[list]; start && *start; start++)
            if (text_starts_with(inner, *start))
                return true;
    return false;
}

/* A tensor that is left over belongs to a layer that we would leave out. */
static bool check_all_used(const mapped *m, vit22_error *err)
{
    for (const shard_tensor *t = m->tensors->tensors; t < m->tensors->tensors + m->tensors->count; t++)
        if (!t->used && !is_ignored(&m->names, t->tensor->name))
            return FAIL(err, VIT22_ERROR_UNSUPPORTED,
                        "%s: tensor \"%s\" is of a layer that is not supported, or not in the model that " CONFIG_NAME
                        " describes",
                        safetensors_path(t->reader), t->tensor->name);
    return true;
}

bool mapping_attach(model_file *file, shards *tensors, mapping names, vit22_error *err)
{
    mapped *m = mem_alloc(1, sizeof *m, err);
    if (!m) {
        shards_close(tensors);
        return false;
    }
    *m = (mapped){tensors, names};
    file->source = (weight_source){read_mapped, close_mapped, m};
    param_table params = {0};
    bool ok = params_build(&file->card.arch, &params, err);
    for (int64_t i = 0; ok && i < params.count; i++)
        ok = check_param(m, &params.items[i], err);
    params_free(&params);
    return ok && check_all_used(m, err);
}
