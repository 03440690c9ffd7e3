#include "base/field.h"

#include <stdio.h>
#include <string.h>

/* A limit this far out only keeps arithmetic safe, and would not help in a message. */
static const double no_real_limit = 1e15;

static bool same_name(const char *a, const char *b)
{
    for (; *a && *b; a++, b++)
        if ((*a == '_' ? '-' : *a) != (*b == '_' ? '-' : *b))
            return false;
    return *a == *b;
}

const field *field_find(const field *table, const char *name)
{
    for (const field *f = table; f->name; f++)
        if (same_name(f->name, name))
            return f;
    return NULL;
}

static bool refuse(const field *f, const char *allowed, const char *text, vit22_error *err)
{
    return FAIL(err, VIT22_ERROR_USAGE, "%s must be %s, not '%s'", f->name, allowed, text);
}

static bool refuse_number(const field *f, const char *kind, const char *text, vit22_error *err)
{
    char allowed[160];
    double number;
    if (f->max < no_real_limit || (text_to_real(text, &number) && number >= f->max))
        snprintf(allowed, sizeof allowed, "%s from %s to %s", kind, text_of_real(f->min).text,
                 text_of_real(f->max).text);
    else
        snprintf(allowed, sizeof allowed, "%s of at least %s", kind, text_of_real(f->min).text);
    return refuse(f, allowed, text, err);
}

static bool in_range(const field *f, double number)
{
    return number >= f->min && number <= f->max;
}

static bool set_int(const field *f, int64_t *value, const char *text, vit22_error *err)
{
    int64_t number;
    if (!text_to_int(text, &number) || !in_range(f, (double)number))
        return refuse_number(f, "a whole number", text, err);
    *value = number;
    return true;
}

static bool set_real(const field *f, double *value, const char *text, vit22_error *err)
{
    double number;
    if (!text_to_real(text, &number) || !in_range(f, number))
        return refuse_number(f, "a number", text, err);
    *value = number;
    return true;
}

static bool set_bytes(const field *f, int64_t *value, const char *text, vit22_error *err)
{
    int64_t bytes;
    if (!text_to_bytes(text, &bytes))
        return refuse(f, "a size such as 8G or 500M", text, err);
    if (!in_range(f, (double)bytes))
        return refuse_number(f, "a size in bytes", text, err);
    *value = bytes;
    return true;
}

static bool set_switch(const field *f, bool *value, const char *text, vit22_error *err)
{
    bool on = strcmp(text, "on") == 0 || strcmp(text, "true") == 0;
    if (!on && strcmp(text, "off") != 0 && strcmp(text, "false") != 0)
        return refuse(f, "on or off", text, err);
    *value = on;
    return true;
}

static bool set_choice(const field *f, int *value, const char *text, vit22_error *err)
{
    char allowed[512] = "";
    for (int i = 0; f->choices[i]; i++) {
        if (strcmp(text, f->choices[i]) == 0) {
            *value = i;
            return true;
        }
        const char *separator = f->choices[i + 1] ? ", " : " or ";
        size_t used = strlen(allowed);
        snprintf(allowed + used, sizeof allowed - used, "%s%s", i > 0 ? separator : "", f->choices[i]);
    }
    return refuse(f, allowed, text, err);
}

static bool set_text(const field *f, char *value, const char *text, vit22_error *err)
{
    size_t length = strlen(text);
    if (length >= FIELD_TEXT_SIZE)
        return FAIL(err, VIT22_ERROR_USAGE, "%s must be at most %d bytes long, not %zu", f->name, FIELD_TEXT_SIZE - 1,
                    length);
    memmove(value, text, length + 1);
    return true;
}

bool field_set(const field *f, void *record, const char *text, vit22_error *err)
{
    void *value = (char *)record + f->offset;
    switch (f->type) {
    case FIELD_INT:
        return set_int(f, value, text, err);
    case FIELD_REAL:
        return set_real(f, value, text, err);
    case FIELD_SWITCH:
        return set_switch(f, value, text, err);
    case FIELD_CHOICE:
        return set_choice(f, value, text, err);
    case FIELD_BYTES:
        return set_bytes(f, value, text, err);
    case FIELD_TEXT:
        break;
    }
    return set_text(f, value, text, err);
}

static const void *member(const field *f, const void *record)
{
    return (const char *)record + f->offset;
}

/* Sizes take the largest unit that loses nothing. */
static const char *get_integer(int64_t number, bool is_size, short_text *space)
{
    static const char *const units[] = {"", "k", "M", "G", "T", "P", "E"};
    int unit = 0;
    for (; is_size && number != 0 && number % 1000 == 0; unit++)
        number /= 1000;
    snprintf(space->text, sizeof space->text, "%lld%s", (long long)number, units[unit]);
    return space->text;
}

const char *field_get(const field *f, const void *record, short_text *space)
{
    const void *value = member(f, record);
    switch (f->type) {
    case FIELD_INT:
    case FIELD_BYTES:
        return get_integer(*(const int64_t *)value, f->type == FIELD_BYTES, space);
    case FIELD_REAL:
        *space = text_of_real(*(const double *)value);
        return space->text;
    case FIELD_SWITCH:
        return *(const bool *)value ? "on" : "off";
    case FIELD_CHOICE:
        return f->choices[*(const int *)value];
    case FIELD_TEXT:
        break;
    }
    return value;
}

bool field_equal(const field *f, const void *record, const void *other)
{
    short_text space, other_space;
    return strcmp(field_get(f, record, &space), field_get(f, other, &other_space)) == 0;
}

void field_copy(const field *f, void *to, const void *from)
{
    static const size_t sizes[] = {
        [FIELD_INT] = sizeof(int64_t), [FIELD_REAL] = sizeof(double),   [FIELD_SWITCH] = sizeof(bool),
        [FIELD_CHOICE] = sizeof(int),  [FIELD_BYTES] = sizeof(int64_t), [FIELD_TEXT] = FIELD_TEXT_SIZE,
    };
    memmove((char *)to + f->offset, member(f, from), sizes[f->type]);
}
