/* Between C's values and JSON's. */
#include "format/json.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"

json_t *json_of_real(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

double json_to_real(const json_t *value)
{
    return json_is_number(value) ? json_number_value(value) : NAN;
}

/* The bytes of the UTF-8 character at `s`, or 0 if there is no valid one. */
static size_t character_length(const uint8_t *s)
{
    if (s[0] < 0x80)
        return 1;
    size_t length = s[0] < 0xC2 ? 0 : s[0] < 0xE0 ? 2 : s[0] < 0xF0 ? 3 : s[0] < 0xF5 ? 4 : 0;
    for (size_t i = 1; i < length; i++)
        if ((s[i] & 0xC0) != 0x80)
            return 0;
    bool overlong = (s[0] == 0xE0 && s[1] < 0xA0) || (s[0] == 0xF0 && s[1] < 0x90);
    bool outside_unicode = (s[0] == 0xED && s[1] >= 0xA0) || (s[0] == 0xF4 && s[1] >= 0x90);
    return overlong || outside_unicode ? 0 : length;
}

/* Whether a valid character is one of U+EF80 to U+EFFF, which stand for stray bytes. */
static bool is_stand_in(const uint8_t *s)
{
    return s[0] == 0xEE && s[1] >= 0xBE;
}

json_t *json_of_text(const char *text)
{
    text_buffer utf8 = {0};
    for (const uint8_t *s = (const uint8_t *)text; *s;) {
        size_t length = character_length(s);
        if (length == 0 || is_stand_in(s)) {
            const uint8_t stand_in[] = {0xEE, (uint8_t)(0xBC | *s >> 6), (uint8_t)(0x80 | (*s & 0x3F))};
            buffer_append(&utf8, (const char *)stand_in, sizeof stand_in);
            length = 1;
        } else {
            buffer_append(&utf8, (const char *)s, length);
        }
        s += length;
    }
    json_t *string = utf8.failed ? NULL : json_stringn(utf8.text ? utf8.text : "", utf8.length);
    buffer_free(&utf8);
    return string;
}

char *json_to_text(const json_t *string, vit22_error *err)
{
    char *text = mem_alloc(json_string_length(string) + 1, 1, err), *out = text;
    for (const uint8_t *s = (const uint8_t *)json_string_value(string); text && *s;)
        if (is_stand_in(s)) {
            *out++ = (char)((s[1] & 3) << 6 | (s[2] & 0x3F));
            s += 3;
        } else {
            *out++ = (char)*s++;
        }
    return text;
}

static bool fail_for_memory(vit22_error *err)
{
    return FAIL(err, VIT22_ERROR_MEMORY, "out of memory while building JSON");
}

bool json_put(json_t *object, const char *key, json_t *value, vit22_error *err)
{
    return json_object_set_new(object, key, value) == 0 || fail_for_memory(err);
}

bool json_push(json_t *array, json_t *value, vit22_error *err)
{
    return json_array_append_new(array, value) == 0 || fail_for_memory(err);
}

static json_t *value_of_field(const field *f, const void *record)
{
    const void *member = (const char *)record + f->offset;
    short_text space;
    switch (f->type) {
    case FIELD_INT:
    case FIELD_BYTES:
        return json_integer(*(const int64_t *)member);
    case FIELD_REAL:
        return json_of_real(*(const double *)member);
    case FIELD_SWITCH:
        return json_boolean(*(const bool *)member);
    default:
        return json_of_text(field_get(f, record, &space));
    }
}

bool json_put_field(json_t *object, const field *f, const void *record, vit22_error *err)
{
    char *key = text_copy(f->name, err);
    if (!key)
        return false;
    for (char *dash = strchr(key, '-'); dash; dash = strchr(dash, '-'))
        *dash = '_';
    bool ok = json_put(object, key, value_of_field(f, record), err);
    mem_free(key);
    return ok;
}

json_t *json_of_fields(const field *table, const void *record, vit22_error *err)
{
    json_t *object = json_object();
    for (const field *f = table; f->name; f++)
        if (!json_put_field(object, f, record, err)) {
            json_decref(object);
            return NULL;
        }
    return object;
}

char *json_setting_text(const char *key, const json_t *value, vit22_error *err)
{
    if (json_is_string(value))
        return json_to_text(value, err);
    if (json_is_integer(value))
        return text_format(err, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    if (json_is_real(value))
        return text_copy(text_of_real(json_real_value(value)).text, err);
    if (json_is_boolean(value))
        return text_copy(json_is_true(value) ? "true" : "false", err);
    const char *found = json_is_array(value) ? "a list" : json_is_object(value) ? "an object" : "null";
    error_set(err, VIT22_ERROR_USAGE, "\"%s\" must be a number, a string, true or false, not %s", key, found);
    return NULL;
}

static bool set_field(const json_t *object, const char *key, const field *table, void *record, vit22_error *err)
{
    const field *f = field_find(table, key);
    if (!f)
        return FAIL(err, VIT22_ERROR_UNSUPPORTED, "unknown key \"%s\"", key);
    if (strcmp(key, f->name) != 0 && json_object_get(object, f->name))
        return FAIL(err, VIT22_ERROR_USAGE, "\"%s\" and \"%s\" are the same setting; give only one", key, f->name);
    char *text = json_setting_text(key, json_object_get(object, key), err);
    bool ok = text && field_set(f, record, text, err);
    mem_free(text);
    return ok;
}

bool json_to_fields(const json_t *object, const field *table, void *record, vit22_error *err)
{
    if (!json_is_object(object))
        return FAIL(err, VIT22_ERROR_USAGE, "expected a JSON object, in braces");
    json_t *iterable = (json_t *)object; /* Jansson's iterators change nothing, but are not const */
    for (void *at = json_object_iter(iterable); at; at = json_object_iter_next(iterable, at))
        if (!set_field(object, json_object_iter_key(at), table, record, err))
            return false;
    return true;
}
