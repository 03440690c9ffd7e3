#include "data/shard_label.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "format/json.h"
#include "format/text_file.h"

static bool label_of_text(const char *text, char **label, vit22_error *err)
{
    text += strspn(text, " \t\n");
    size_t length = strlen(text);
    while (length > 0 && strchr(" \t\n", text[length - 1]))
        length--;
    for (size_t i = 0; i < length; i++)
        if ((uint8_t)text[i] < ' ')
            return true;
    if (length == 0 || length > LABEL_SIZE_LIMIT)
        return true;
    *label = text_format(err, "%.*s", (int)length, text);
    return *label != NULL;
}

/* 3.0 is 3, as a column of numbers with gaps becomes real. */
static bool label_of_value(const json_t *value, char **label, vit22_error *err)
{
    double real = json_real_value(value);
    if (json_is_string(value))
        return label_of_text(json_string_value(value), label, err);
    if (json_is_boolean(value))
        return label_of_text(json_is_true(value) ? "true" : "false", label, err);
    if (!json_is_number(value) || real != floor(real) || fabs(real) > 1e15)
        return true;
    *label = text_format(err, "%lld", json_is_real(value) ? (long long)real : (long long)json_integer_value(value));
    return *label != NULL;
}

static bool label_of_json(const char *name, file_content content, char **label, vit22_error *err)
{
    static const char *const keys[] = {"label", "cls", "class"};
    json_t *object = json_parse((const char *)content.bytes, content.size, err);
    bool ok = object || FAIL_WITHIN(err, "%s", name);
    for (size_t i = 0; ok && !*label && i < COUNT_OF(keys); i++)
        ok = label_of_value(json_object_get(object, keys[i]), label, err);
    json_decref(object);
    return ok;
}

bool shard_read_label(const file_reader *file, tar_member member, bool is_json, char **label, vit22_error *err)
{
    *label = NULL;
    if (is_json && member.size > LABEL_JSON_LIMIT)
        return FAIL(err, VIT22_ERROR_DAMAGED, "%s: larger than the limit of %s", member.name,
                    text_of_bytes(LABEL_JSON_LIMIT).text);
    if (!is_json && member.size > 4 * LABEL_SIZE_LIMIT) /* with room for UTF-16 and padding */
        return true;
    file_content content = {mem_alloc((size_t)member.size + 1, 1, err), (size_t)member.size};
    bool ok = content.bytes && file_read_at(file, member.offset, content.bytes, content.size, err) &&
              text_decode(member.name, &content, err) &&
              (is_json ? label_of_json(member.name, content, label, err)
                       : label_of_text((const char *)content.bytes, label, err));
    mem_free(content.bytes);
    return ok;
}
