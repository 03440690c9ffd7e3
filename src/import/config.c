#include "import/config.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"

enum { CONFIG_BYTE_LIMIT = 64000000 }; /* the names of 21,843 classes take 2 MB */

json_t *config_read(const char *path, vit22_error *err)
{
    return json_read(path, CONFIG_BYTE_LIMIT, err);
}

json_t *config_get(const json_t *object, const char *key)
{
    json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

bool config_is_set(const json_t *value)
{
    return json_is_true(value) || json_number_value(value) != 0 || json_string_length(value) > 0 ||
           json_array_size(value) > 0 || json_object_size(value) > 0;
}

static bool refuse(const char *key, const char *expected, vit22_error *err)
{
    return FAIL(err, VIT22_ERROR_DAMAGED, "\"%s\" must be %s", key, expected);
}

bool config_object(const json_t *object, const char *key, json_t **value, vit22_error *err)
{
    json_t *found = config_get(object, key);
    if (json_is_object(found))
        *value = found;
    return !found || json_is_object(found) || refuse(key, "an object", err);
}

bool config_text(const json_t *object, const char *key, const char **value, vit22_error *err)
{
    const json_t *found = config_get(object, key);
    if (json_is_string(found))
        *value = json_string_value(found);
    return !found || json_is_string(found) || refuse(key, "a string", err);
}

bool config_switch(const json_t *object, const char *key, bool *value, vit22_error *err)
{
    const json_t *found = config_get(object, key);
    if (json_is_boolean(found))
        *value = json_is_true(found);
    return !found || json_is_boolean(found) || refuse(key, "true or false", err);
}

bool config_to_count(const json_t *value, int64_t *count)
{
    double number = json_to_real(value);
    if (!(number >= 0 && number <= 0x1p31 && number == floor(number)))
        return false;
    *count = (int64_t)number;
    return true;
}

bool config_count(const json_t *object, const char *key, int64_t *value, vit22_error *err)
{
    const json_t *found = config_get(object, key);
    return !found || config_to_count(found, value) || refuse(key, "a whole number from 0 to 2^31", err);
}

bool config_positive(const json_t *object, const char *key, double *value, vit22_error *err)
{
    const json_t *found = config_get(object, key);
    if (found)
        *value = json_to_real(found);
    return !found || *value > 0 || refuse(key, "a number above 0", err);
}

bool config_side(const json_t *object, const char *key, int64_t *value, vit22_error *err)
{
    const json_t *found = config_get(object, key), *first = found, *second = found;
    if (!found)
        return true;
    if (json_array_size(found) == 2) {
        first = json_array_get(found, 0);
        second = json_array_get(found, 1);
    } else if (json_is_object(found)) {
        first = json_object_get(found, "height");
        second = json_object_get(found, "width");
    }
    int64_t width = 0;
    if (!config_to_count(first, value) || !config_to_count(second, &width) || *value == 0)
        return refuse(key, "a number of pixels, or a height and a width", err);
    return *value == width ||
           FAIL(err, VIT22_ERROR_UNSUPPORTED, "\"%s\" is %" PRId64 " by %" PRId64 ", but only squares are supported",
                key, *value, width);
}

bool config_channels(const json_t *object, const char *key, int64_t channels, double *values, vit22_error *err)
{
    const json_t *found = config_get(object, key);
    if (json_array_size(found) == 1)
        found = json_array_get(found, 0);
    bool listed = json_array_size(found) == (size_t)channels;
    for (int64_t c = 0; found && c < channels; c++) {
        values[c] = json_to_real(listed ? json_array_get(found, (size_t)c) : found);
        if (isnan(values[c]))
            return FAIL(err, VIT22_ERROR_DAMAGED, "\"%s\" must be a number, or one for each of %" PRId64 " channels",
                        key, channels);
    }
    return true;
}

bool config_choice(const json_t *object, const char *key, const config_word *words, void *value, vit22_error *err)
{
    const char *word = NULL;
    if (!config_text(object, key, &word, err))
        return false;
    if (!word)
        return true;
    char known[400] = "";
    for (const config_word *w = words; w->word; w++) {
        if (strcmp(w->word, word) == 0) {
            memcpy(value, &w->meaning, sizeof w->meaning);
            return true;
        }
        snprintf(known + strlen(known), sizeof known - strlen(known), "%s%s", w == words ? "" : ", ", w->word);
    }
    return FAIL(err, VIT22_ERROR_UNSUPPORTED, "\"%s\" is \"%.80s\", but only these are supported: %s", key, word,
                known);
}

bool config_classes(const json_t *object, const char *key, int64_t count, text_list *names, vit22_error *err)
{
    const json_t *given = config_get(object, key);
    size_t given_count = json_array_size(given) + json_object_size(given);
    if (given && given_count != (size_t)count)
        return FAIL(err, VIT22_ERROR_DAMAGED, "\"%s\" names %zu classes, but the classifier has %" PRId64, key,
                    given_count, count);
    bool ok = true;
    for (int64_t i = 0; ok && i < count; i++) {
        short_text index;
        snprintf(index.text, sizeof index.text, "%" PRId64, i);
        if (!given) {
            ok = text_list_add(names, index.text, err);
            continue;
        }
        const json_t *item = json_is_array(given) ? json_array_get(given, (size_t)i) : config_get(given, index.text);
        /* Labels that are numbers stay numbers when a training script saves them. */
        if (!json_is_string(item) && !json_is_number(item))
            return FAIL(err, VIT22_ERROR_DAMAGED, "\"%s\" has no name for class %s", key, index.text);
        char *name = json_setting_text(key, item, err);
        ok = name && text_list_add(names, name, err);
        mem_free(name);
    }
    return ok;
}
