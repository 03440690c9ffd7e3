/* Typed values from another project's JSON configuration. A key that is absent or null leaves the value as it is, so
 * the caller fills in the origin's defaults first. A value of the wrong type is VIT22_ERROR_DAMAGED, and one that we
 * cannot honour is VIT22_ERROR_UNSUPPORTED. Errors name the key; the caller adds the file. */
#ifndef VIT22_IMPORT_CONFIG_H
#define VIT22_IMPORT_CONFIG_H

#include "format/json.h"

#define CONFIG_NAME "config.json"

json_t *config_read(const char *path, vit22_error *err);

/* NULL if it is absent or null, or if `object` is NULL. */
json_t *config_get(const json_t *object, const char *key);
/* False for NULL, null, false, 0, "", [] and {}, as in Python. */
bool config_is_set(const json_t *value);
/* False unless it is a whole number from 0 to 2^31, with a decimal point or without. */
bool config_to_count(const json_t *value, int64_t *count);

bool config_object(const json_t *object, const char *key, json_t **value, vit22_error *err);
bool config_text(const json_t *object, const char *key, const char **value, vit22_error *err);
bool config_switch(const json_t *object, const char *key, bool *value, vit22_error *err);
bool config_count(const json_t *object, const char *key, int64_t *value, vit22_error *err);
bool config_positive(const json_t *object, const char *key, double *value, vit22_error *err);
/* The side of a square: a number, [height, width] or {"height", "width"}. */
bool config_side(const json_t *object, const char *key, int64_t *value, vit22_error *err);
/* One number for all channels, or a number for each. */
bool config_channels(const json_t *object, const char *key, int64_t channels, double *values, vit22_error *err);

/* One of the origin's words, and what it means here. A table of them ends with a NULL word. */
typedef struct {
    const char *word;
    int meaning;
} config_word;

/* `value` points to an enum. */
bool config_choice(const json_t *object, const char *key, const config_word *words, void *value, vit22_error *err);

/* Adds `count` class names from a list, or from an object whose keys are indices. Without the key they are the indices.
 */
bool config_classes(const json_t *object, const char *key, int64_t count, text_list *names, vit22_error *err);

#endif
