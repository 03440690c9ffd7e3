/* Owned strings: copies, buffers and lists, and their order. */
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum { LONGEST_WORD = 63 };

char *text_copy(const char *text, vit22_error *err)
{
    size_t size = strlen(text) + 1;
    char *copy = mem_alloc(size, 1, err);
    return copy ? memcpy(copy, text, size) : NULL;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

static bool equal_in_lower_case(const char *name, const char *word)
{
    for (; *word; name++, word++)
        if ((*name >= 'A' && *name <= 'Z' ? *name - 'A' + 'a' : *name) != *word)
            return false;
    return *name == '\0';
}

bool text_is_among(const char *name, const char *const *words)
{
    for (; *words; words++)
        if (equal_in_lower_case(name, *words))
            return true;
    return false;
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Compares two runs of digits by value, however long they are, and steps past them. */
static int compare_numbers(const char **a, const char **b)
{
    const char *digits_a = *a + strspn(*a, "0"), *digits_b = *b + strspn(*b, "0");
    size_t length_a = strspn(digits_a, "0123456789"), length_b = strspn(digits_b, "0123456789");
    *a = digits_a + length_a;
    *b = digits_b + length_b;
    if (length_a != length_b)
        return length_a < length_b ? -1 : 1;
    return memcmp(digits_a, digits_b, length_a);
}

int text_compare_natural(const char *a, const char *b)
{
    const char *next_a = a, *next_b = b;
    while (*next_a || *next_b) {
        int order = is_digit(*next_a) && is_digit(*next_b) ? compare_numbers(&next_a, &next_b)
                                                           : (uint8_t)*next_a++ - (uint8_t)*next_b++;
        if (order != 0)
            return order;
    }
    return strcmp(a, b); /* they differ at most in leading zeros */
}

int text_distance(const char *a, const char *b)
{
    int64_t length_a = (int64_t)strnlen(a, LONGEST_WORD + 1), length_b = (int64_t)strnlen(b, LONGEST_WORD + 1);
    if (length_a > LONGEST_WORD || length_b > LONGEST_WORD)
        return strcmp(a, b) == 0 ? 0 : LONGEST_WORD + 1;
    uint8_t edits[LONGEST_WORD + 1][LONGEST_WORD + 1] = {{0}}; /* between the first i of a and the first j of b */
    for (int i = 0; i <= length_a; i++) {
        for (int j = 0; j <= length_b; j++) {
            int64_t best = i + j;
            if (i > 0 && j > 0) {
                best = size_min(edits[i - 1][j], edits[i][j - 1]) + 1;
                best = size_min(best, edits[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
            }
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = size_min(best, edits[i - 2][j - 2] + 1);
            edits[i][j] = (uint8_t)best;
        }
    }
    return edits[length_a][length_b];
}

/* Adds `length` bytes for the caller to fill, and ends the text after them. NULL once the buffer has failed. */
static char *buffer_extend(text_buffer *buffer, size_t length)
{
    vit22_error reported_later;
    if (buffer->failed ||
        !mem_grow(&buffer->text, &buffer->capacity, buffer->length + length + 1, 1, &reported_later)) {
        buffer->failed = true;
        return NULL;
    }
    char *space = buffer->text + buffer->length;
    space[length] = '\0';
    buffer->length += length;
    return space;
}

static void buffer_print(text_buffer *buffer, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    size_t length = text_print(NULL, 0, format, arguments);
    char *space = buffer_extend(buffer, length);
    if (space)
        text_print(space, length + 1, format, again);
    va_end(again);
}

void buffer_append(text_buffer *buffer, const char *text, size_t length)
{
    char *space = buffer_extend(buffer, length);
    if (space && length > 0)
        memcpy(space, text, length);
}

void buffer_format(text_buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_print(buffer, format, arguments);
    va_end(arguments);
}

bool buffer_check(const text_buffer *buffer, vit22_error *err)
{
    return !buffer->failed || FAIL(err, VIT22_ERROR_MEMORY, "out of memory: cannot allocate room for text");
}

void buffer_free(text_buffer *buffer)
{
    mem_free(buffer->text);
    *buffer = (text_buffer){0};
}

char *text_format(vit22_error *err, const char *format, ...)
{
    text_buffer buffer = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_print(&buffer, format, arguments);
    va_end(arguments);
    return buffer_check(&buffer, err) ? buffer.text : NULL;
}

bool text_list_add(text_list *list, const char *text, vit22_error *err)
{
    if (!mem_grow(&list->items, &list->capacity, list->count + 1, sizeof *list->items, err))
        return false;
    char *copy = text_copy(text, err);
    if (!copy)
        return false;
    list->items[list->count++] = copy;
    return true;
}

static int compare_items(const void *a, const void *b)
{
    return text_compare_natural(*(char *const *)a, *(char *const *)b);
}

void text_list_sort_natural(text_list *list)
{
    if (list->count > 1)
        qsort(list->items, list->count, sizeof *list->items, compare_items);
}

void text_list_free(text_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        mem_free(list->items[i]);
    mem_free(list->items);
    *list = (text_list){0};
}
