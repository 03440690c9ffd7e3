/* From text to JSON values. */
#include "format/json.h"

#include <string.h>

#include "base/memory.h"
#include "format/text_file.h"

enum { TEXT_COPIES = 4, VALUE_BYTES = 192, CONTAINER_BYTES = 192 }; /* the most that Jansson holds for each */

/* Jansson recurses, and spends a hundred times a small value's text on holding it, so both are bounded first. */
static bool check_limits(const char *text, size_t length, size_t *room, vit22_error *err)
{
    long line = 1, column = 0, depth = 0, values = 0, containers = 0;
    bool quoted = false, escaped = false;
    for (size_t i = 0; i < length; i++) {
        char c = text[i];
        line += c == '\n';
        column = c == '\n' ? 0 : column + ((c & 0xC0) != 0x80);
        if (quoted) {
            quoted = escaped || c != '"';
            escaped = !escaped && c == '\\';
            continue;
        }
        quoted = c == '"';
        depth += (c == '[' || c == '{') - (c == ']' || c == '}');
        containers += c == '[' || c == '{';
        values += c == '[' || c == '{' || c == ',';
        if (depth > JSON_DEPTH_LIMIT)
            return FAIL(err, VIT22_ERROR_DAMAGED, "line %ld, column %ld: JSON nested deeper than the limit of %d", line,
                        column, JSON_DEPTH_LIMIT);
        if (values > JSON_VALUE_LIMIT)
            return FAIL(err, VIT22_ERROR_DAMAGED, "line %ld, column %ld: more JSON values than the limit of %d", line,
                        column, JSON_VALUE_LIMIT);
    }
    *room = TEXT_COPIES * length + VALUE_BYTES * (size_t)values + CONTAINER_BYTES * (size_t)containers;
    return true;
}

/* When its buffer for a token cannot grow, Jansson drops characters, and then reads past the end of a string. So the
 * memory is asked for first. It is never touched, and costs next to nothing. */
static bool check_room(size_t room, vit22_error *err)
{
    char *block = NULL;
    bool ok = mem_grow(&block, &(size_t){0}, room, 1, err);
    mem_free(block);
    return ok;
}

/* The last character before `*end` that is not white space, which `*end` moves to. 0 if there is none. */
static char step_back(const char *text, size_t *end)
{
    while (*end > 0)
        if (!strchr(" \t\r\n", text[--*end]))
            return text[*end];
    return 0;
}

/* Jansson names only the token. For the slips that people make, this gives the cause. */
static const char *describe_fault(const char *text, size_t length, const json_error_t *fault)
{
    size_t end = (size_t)size_min(fault->position, (int64_t)length);
    char last = step_back(text, &end);
    if (!step_back(text, &length))
        return "it is empty";
    if ((last == '}' || last == ']') && step_back(text, &end) == ',' &&
        json_error_code(fault) == json_error_invalid_syntax)
        return "remove the comma before this bracket";
    if (text_ends_with(fault->text, "near '/'") || text_ends_with(fault->text, "near '#'"))
        return "it cannot have comments";
    if (text_ends_with(fault->text, "near '''"))
        return "its strings need double quotes";
    if (text_ends_with(fault->text, "near 'NaN'") || text_ends_with(fault->text, "near 'Infinity'"))
        return "its numbers must be finite";
    if (json_error_code(fault) == json_error_null_character)
        return "a string holds a zero character";
    return fault->text;
}

json_t *json_parse(const char *text, size_t length, vit22_error *err)
{
    size_t room;
    if (!check_limits(text, length, &room, err) || !check_room(room, err))
        return NULL;
    json_error_t fault;
    json_t *value = json_loadb(text, length, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &fault);
    if (json_is_object(value))
        return value;
    if (value)
        error_set(err, VIT22_ERROR_DAMAGED, "expected a JSON object, in braces");
    else if (!fault.text[0] || json_error_code(&fault) == json_error_out_of_memory)
        error_set(err, VIT22_ERROR_MEMORY, "out of memory while reading JSON");
    else
        error_set(err, VIT22_ERROR_DAMAGED, "line %d, column %d: not valid JSON: %s", fault.line, fault.column,
                  describe_fault(text, length, &fault));
    json_decref(value);
    return NULL;
}

json_t *json_read(const char *path, int64_t limit, vit22_error *err)
{
    file_content content;
    if (!text_file_read(path, limit, &content, err))
        return NULL;
    json_t *object = json_parse((const char *)content.bytes, content.size, err);
    mem_free(content.bytes);
    if (!object)
        error_add_context(err, "%s", path);
    return object;
}
