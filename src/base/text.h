/* Strings and numbers as text. Nothing here depends on the locale. */
#ifndef VIT22_BASE_TEXT_H
#define VIT22_BASE_TEXT_H

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* The caller frees these with mem_free. */
char *text_copy(const char *text, vit22_error *err);
char *text_format(vit22_error *err, const char *format, ...) PRINTF_LIKE(2);

/* vsnprintf, always with a decimal point. Returns the length of the whole text, whether or not it fitted. */
size_t text_print(char *space, size_t size, const char *format, va_list arguments);
/* The same for a message, which is kept to one line: control characters become '?', and if it is too long its middle
 * goes, since the cause comes after the path. */
void text_print_line(char *line, size_t size, const char *format, va_list arguments);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
/* True if `name` is one of `words`, which are in lower case and end with NULL, whatever the case of its ASCII. */
bool text_is_among(const char *name, const char *const *words);
/* Natural order, in which "2" comes before "10". Zero only for equal strings. */
int text_compare_natural(const char *a, const char *b);
/* Edits between two short words, counting a swap of neighbours as one. */
int text_distance(const char *a, const char *b);

/* Each takes the whole text or fails. */
bool text_to_int(const char *text, int64_t *value);
bool text_to_real(const char *text, double *value); /* finite only */
bool text_to_bytes(const char *text,
                   int64_t *value); /* "512M" and "1.5 GB" in powers of 1000, "2GiB" in powers of 1024 */

/* Returned by value, to go straight into a printf: `text_of_bytes(n).text`. */
typedef struct {
    char text[40];
} short_text;

short_text text_of_real(double value);                /* the shortest that reads back the same */
short_text text_of_rounded(double value, int digits); /* as "%.*g" */
short_text text_of_bytes(int64_t bytes);              /* "1.5 GB" */

/* A growing string, which starts as {0}. After a failed allocation it ignores appends, so check it once, at the end. */
typedef struct {
    char *text;
    size_t length, capacity;
    bool failed;
} text_buffer;

void buffer_append(text_buffer *buffer, const char *text, size_t length);
void buffer_format(text_buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
bool buffer_check(const text_buffer *buffer, vit22_error *err);
void buffer_free(text_buffer *buffer);

/* A list of owned strings, which starts as {0}. */
typedef struct {
    char **items;
    size_t count, capacity;
} text_list;

bool text_list_add(text_list *list, const char *text, vit22_error *err);
void text_list_sort_natural(text_list *list);
void text_list_free(text_list *list);

#endif
