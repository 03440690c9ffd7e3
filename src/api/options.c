#include <string.h>

#include "api/boundary.h"
#include "api/handles.h"
#include "base/memory.h"
#include "base/spelling.h"

_Static_assert((int)VIT22_VALUE_SIZE >= (int)FIELD_TEXT_SIZE, "any value must fit");

options api_options(const vit22_options *given)
{
    options o;
    if (given)
        o = given->values;
    else
        options_init(&o);
    return o;
}

predictor_options api_predictor_options(const options *o)
{
    return (predictor_options){options_threads(o), options_given(o, "batch") ? o->recipe.batch : 0, o->job.max_memory,
                               .frames = o->job.frames > 0 ? o->job.frames : 0, .views = o->job.views};
}

vit22_status vit22_options_new(vit22_options **new_options, vit22_error *err)
{
    err = OR_SPARE(err);
    bool ok = NEED(new_options) && (*new_options = mem_alloc(1, sizeof **new_options, err));
    if (ok)
        options_init(&(*new_options)->values);
    return api_status(ok, err);
}

void vit22_options_free(vit22_options *o)
{
    mem_free(o);
}

vit22_status vit22_options_set(vit22_options *the_options, const char *name, const char *value, vit22_error *err)
{
    err = OR_SPARE(err);
    return api_status(
        NEED(the_options) && NEED(name) && NEED(value) && options_set(&the_options->values, name, value, err), err);
}

vit22_status vit22_options_load(vit22_options *the_options, const char *path, vit22_error *err)
{
    err = OR_SPARE(err);
    return api_status(NEED(the_options) && NEED(path) && options_set(&the_options->values, "config", path, err), err);
}

static bool copy_value(const options *o, const char *name, char *value, size_t capacity, vit22_error *err)
{
    short_text space;
    const char *text = options_get(o, name, &space, err);
    if (!text)
        return false;
    size_t size = strlen(text) + 1;
    if (size > capacity)
        return FAIL(err, VIT22_ERROR_USAGE, "the value of %s needs %zu bytes, not %zu", name, size, capacity);
    memcpy(value, text, size);
    return true;
}

vit22_status vit22_options_get(const vit22_options *given_options, const char *name, char *value, size_t capacity,
                               vit22_error *err)
{
    err = OR_SPARE(err);
    options o = api_options(given_options);
    return api_status(NEED(name) && NEED(value) && copy_value(&o, name, value, capacity, err), err);
}

size_t vit22_option_count(void)
{
    return (size_t)option_count();
}

static unsigned commands_of(unsigned uses)
{
    _Static_assert((int)IN_SPLIT == (int)VIT22_COMMAND_SPLIT, "the two sets of bits are in one order");
    return uses;
}

static vit22_option describe_option(option_info info)
{
    static const char *const on_or_off[] = {"on", "off", NULL};
    return (vit22_option){
        .size = sizeof(vit22_option),
        .name = info.field->name,
        .help = info.field->help,
        .group = info.group,
        .default_text = info.default_text,
        .value_name = info.value_name,
        .choices = info.field->type == FIELD_SWITCH ? on_or_off : info.field->choices,
        .bare = info.bare,
        .commands = commands_of(info.uses),
    };
}

vit22_status vit22_option_at(size_t index, vit22_option *option, vit22_error *err)
{
    err = OR_SPARE(err);
    bool ok =
        NEED_SIZED(option) && (index < vit22_option_count() ||
                               FAIL(err, VIT22_ERROR_USAGE, "there is no option %zu of %d", index, option_count()));
    if (ok) {
        vit22_option whole = describe_option(option_at((int)index));
        api_copy(option, &whole);
    }
    return api_status(ok, err);
}

const char *vit22_nearest_name(const char *word, const char *const *names, size_t count)
{
    return nearest_name(word, names, count);
}
