/* JSON, as Jansson's values: json_decref frees one, and a constructor's NULL means that memory ran out. */
#ifndef VIT22_FORMAT_JSON_H
#define VIT22_FORMAT_JSON_H

#include <jansson.h>

#include "base/field.h"

enum { JSON_DEPTH_LIMIT = 64, JSON_VALUE_LIMIT = 2000000 };

/* ---- Reading. The text must hold one object. Anything else, a repeated key or going past either limit is
 * VIT22_ERROR_DAMAGED, with the line and column. ---- */

json_t *json_parse(const char *text, size_t length, vit22_error *err);
/* Reads as text_file_read does, and names the path in errors. */
json_t *json_read(const char *path, int64_t limit, vit22_error *err);

/* NaN for anything but a number, NULL included. */
double json_to_real(const json_t *value);

/* ---- Building ---- */

/* Null when the number is not finite. */
json_t *json_of_real(double value);
/* Takes any bytes. File names need not be UTF-8, so a stray byte B becomes the private-use character U+EF00 + B, as do
 * the bytes of those characters themselves: different texts stay different. */
json_t *json_of_text(const char *text);
/* The inverse. `string` must be a JSON string. The caller frees the result with mem_free. */
char *json_to_text(const json_t *string, vit22_error *err);
/* Each takes over `value`, even when it fails, and reports a NULL container or value as a failed allocation. */
bool json_put(json_t *object, const char *key, json_t *value, vit22_error *err);
bool json_push(json_t *array, json_t *value, vit22_error *err);

/* ---- Tables of fields. Keys have underscores; numbers and sizes are numbers, switches are booleans, and choices and
 * texts are strings. ---- */

bool json_put_field(json_t *object, const field *f, const void *record, vit22_error *err);
/* A new object with every field of the table. */
json_t *json_of_fields(const field *table, const void *record, vit22_error *err);
/* A string, number or boolean as the text that field_set takes; free it with mem_free. Any other value is
 * VIT22_ERROR_USAGE, naming `key`. */
char *json_setting_text(const char *key, const json_t *value, vit22_error *err);
/* Sets the fields that `object` names and leaves the rest. An unknown key is VIT22_ERROR_UNSUPPORTED, and a bad value
 * is VIT22_ERROR_USAGE; either is named. */
bool json_to_fields(const json_t *object, const field *table, void *record, vit22_error *err);

/* ---- Writing. Keys keep the order in which they were put, reals are the shortest that read back the same, and control
 * characters are escaped. ---- */

typedef enum { JSON_ONE_LINE, JSON_INDENTED } json_layout;

/* Adds no line end. A NULL value fails the buffer. */
void json_write(text_buffer *buffer, const json_t *value, json_layout layout);
/* Saves it atomically, indented. */
bool json_save(const char *path, const json_t *value, vit22_error *err);

#endif
