#include "data/names.h"

#include <string.h>

#include <utf8proc.h>

#include "base/memory.h"

static char *from_latin1(const char *name, vit22_error *err)
{
    utf8proc_uint8_t *text = mem_alloc(strlen(name) + 1, 2, err);
    for (utf8proc_uint8_t *next = text; text && *name; name++)
        next += utf8proc_encode_char((uint8_t)*name, next);
    return (char *)text;
}

char *name_normalise(const char *name, vit22_error *err)
{
    const utf8proc_option_t nfc = UTF8PROC_NULLTERM | UTF8PROC_STABLE | UTF8PROC_COMPOSE;
    const utf8proc_uint8_t *bytes = (const utf8proc_uint8_t *)name;
    utf8proc_ssize_t count = utf8proc_decompose(bytes, 0, NULL, 0, nfc);
    if (count < 0)
        return from_latin1(name, err);
    utf8proc_int32_t *points = mem_alloc((size_t)count + 1, sizeof *points, err);
    if (!points)
        return NULL;
    utf8proc_decompose(bytes, 0, points, count, nfc);
    utf8proc_reencode(points, count, nfc); /* to UTF-8, in place */
    return (char *)points;
}

int64_t name_find_sorted(const text_list *names, const char *name)
{
    size_t low = 0, high = names->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        int order = text_compare_natural(name, names->items[middle]);
        if (order == 0)
            return (int64_t)middle;
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return -1;
}

static bool equal_in_lower_case(const char *name, const char *word)
{
    for (; *word; name++, word++)
        if ((*name >= 'A' && *name <= 'Z' ? *name - 'A' + 'a' : *name) != *word)
            return false;
    return *name == '\0';
}

bool name_is_among(const char *name, const char *const *words)
{
    for (; *words; words++)
        if (equal_in_lower_case(name, *words))
            return true;
    return false;
}
