/* From JSON values to text. Jansson's own writer gives every real the same number of digits. */
#include "format/json.h"

#include <string.h>

#include "base/file.h"

enum { INDENT = 2, SAME_LINE = -1 };

/* The character at `s`, if a terminal would act on it or a reader might take it for a line end; otherwise 0. */
static unsigned control_character(const uint8_t *s)
{
    if (s[0] < 0x20 || s[0] == 0x7F)
        return s[0];
    if (s[0] == 0xC2 && s[1] < 0xA0)
        return s[1];
    if (s[0] == 0xE2 && s[1] == 0x80 && (s[2] == 0xA8 || s[2] == 0xA9))
        return 0x2000U | (s[2] & 0x3F);
    return 0;
}

static void write_string(text_buffer *buffer, const char *text)
{
    buffer_append(buffer, "\"", 1);
    while (*text) {
        unsigned control = control_character((const uint8_t *)text);
        if (control) {
            buffer_format(buffer, "\\u%04x", control);
            text += control < 0x80 ? 1 : control < 0x800 ? 2 : 3;
            continue;
        }
        if (*text == '"' || *text == '\\')
            buffer_append(buffer, "\\", 1);
        buffer_append(buffer, text++, 1);
    }
    buffer_append(buffer, "\"", 1);
}

/* A whole number gets ".0", to be read back as a real. */
static void write_real(text_buffer *buffer, double value)
{
    short_text digits = text_of_real(value);
    buffer_format(buffer, "%s%s", digits.text, strpbrk(digits.text, ".e") ? "" : ".0");
}

/* In these, `depth` is the level of indentation, or SAME_LINE. */
static void write_value(text_buffer *buffer, const json_t *value, int depth);

static void break_line(text_buffer *buffer, int depth)
{
    if (depth != SAME_LINE)
        buffer_format(buffer, "\n%*s", depth * INDENT, "");
}

static void write_member(text_buffer *buffer, bool first, const char *key, const json_t *value, int depth)
{
    int inner = depth == SAME_LINE ? SAME_LINE : depth + 1;
    if (!first)
        buffer_format(buffer, depth == SAME_LINE ? ", " : ",");
    break_line(buffer, inner);
    if (key) {
        write_string(buffer, key);
        buffer_format(buffer, ": ");
    }
    write_value(buffer, value, inner);
}

static void write_object(text_buffer *buffer, json_t *object, int depth)
{
    void *first = json_object_iter(object);
    buffer_format(buffer, "{");
    for (void *at = first; at; at = json_object_iter_next(object, at))
        write_member(buffer, at == first, json_object_iter_key(at), json_object_iter_value(at), depth);
    break_line(buffer, first ? depth : SAME_LINE);
    buffer_format(buffer, "}");
}

/* A list of plain values stays on one line. */
static void write_array(text_buffer *buffer, const json_t *array, int depth)
{
    const json_t *first = json_array_get(array, 0);
    if (!json_is_object(first) && !json_is_array(first))
        depth = SAME_LINE;
    buffer_format(buffer, "[");
    for (size_t i = 0; i < json_array_size(array); i++)
        write_member(buffer, i == 0, NULL, json_array_get(array, i), depth);
    break_line(buffer, depth);
    buffer_format(buffer, "]");
}

static void write_value(text_buffer *buffer, const json_t *value, int depth)
{
    if (!value)
        buffer->failed = true;
    else if (json_is_object(value))
        write_object(buffer, (json_t *)value, depth);
    else if (json_is_array(value))
        write_array(buffer, value, depth);
    else if (json_is_string(value))
        write_string(buffer, json_string_value(value));
    else if (json_is_integer(value))
        buffer_format(buffer, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (json_is_real(value))
        write_real(buffer, json_real_value(value));
    else
        buffer_format(buffer, "%s", json_is_null(value) ? "null" : json_is_true(value) ? "true" : "false");
}

void json_write(text_buffer *buffer, const json_t *value, json_layout layout)
{
    write_value(buffer, value, layout == JSON_INDENTED ? 0 : SAME_LINE);
}

bool json_save(const char *path, const json_t *value, vit22_error *err)
{
    text_buffer text = {0};
    json_write(&text, value, JSON_INDENTED);
    buffer_format(&text, "\n");
    bool ok = buffer_check(&text, err) && file_save(path, text.text, text.length, err);
    buffer_free(&text);
    return ok;
}
