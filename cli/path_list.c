#include "path_list.h"

#include <stdlib.h>
#include <string.h>

typedef enum { PLAIN_BYTES, UTF16_LITTLE, UTF16_BIG } encoding;

/* Without a mark, UTF-16 is told from zero-separated names by the line end that it finishes with. */
static encoding encoding_of(const unsigned char *bytes, size_t size)
{
    if (size < 2)
        return PLAIN_BYTES;
    if (memcmp(bytes, "\xFF\xFE", 2) == 0)
        return UTF16_LITTLE;
    if (memcmp(bytes, "\xFE\xFF", 2) == 0)
        return UTF16_BIG;
    bool little = size % 2 == 0 && size >= 4 && memcmp(bytes + size - 3, "\0\n\0", 3) == 0;
    return little ? UTF16_LITTLE : PLAIN_BYTES;
}

static size_t put_utf8(unsigned long code, char *out)
{
    static const unsigned char leads[] = {0x00, 0xC0, 0xE0, 0xF0};
    size_t more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    out[0] = (char)(leads[more] | code >> 6 * more);
    for (size_t i = 1; i <= more; i++)
        out[i] = (char)(0x80 | (code >> 6 * (more - i) & 0x3F));
    return more + 1;
}

static unsigned long unit_at(const unsigned char *bytes, encoding from)
{
    return (unsigned long)(from == UTF16_LITTLE ? bytes[0] | bytes[1] << 8 : bytes[0] << 8 | bytes[1]);
}

/* Half of a surrogate pair is kept, and names a file that is not found. */
static size_t convert_utf16(const unsigned char *bytes, size_t size, encoding from, char *out)
{
    size_t length = 0;
    for (size_t i = 0; i + 2 <= size; i += 2) {
        unsigned long code = unit_at(bytes + i, from), low = i + 4 <= size ? unit_at(bytes + i + 2, from) : 0;
        if ((code & 0xFC00) == 0xD800 && (low & 0xFC00) == 0xDC00) {
            code = 0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF));
            i += 2;
        }
        length += put_utf8(code, out + length);
    }
    return length;
}

/* In place. `text` has a zero after its `size` bytes. Between zero bytes, anything is part of a name. */
static size_t separate(char *text, size_t size)
{
    bool in_lines = !memchr(text, 0, size);
    size_t kept = 0;
    for (size_t at = 0, length; at < size; at += length + 1) {
        if ((in_lines || at == 0) && strncmp(text + at, "\xEF\xBB\xBF", 3) == 0)
            at += 3;
        length = strcspn(text + at, in_lines ? "\r\n" : "");
        if (length > (in_lines ? strspn(text + at, " \t") : 0)) {
            memmove(text + kept, text + at, length);
            kept += length;
            text[kept++] = '\0';
        }
    }
    return kept;
}

bool path_list_parse(const unsigned char *bytes, size_t size, path_list *list)
{
    encoding from = encoding_of(bytes, size);
    *list = (path_list){calloc((from == PLAIN_BYTES ? size : size / 2 * 3) + 1, 1)};
    if (!list->text)
        return false;
    if (from != PLAIN_BYTES)
        size = convert_utf16(bytes, size, from, list->text);
    else if (size > 0)
        memcpy(list->text, bytes, size);
    list->size = separate(list->text, size);
    return true;
}

bool path_list_respell(const char *path, char *respelt, size_t size)
{
    size_t length = strlen(path);
    if (length >= size)
        return false;
    size_t quote = length > 2 && path[0] == '"' && path[length - 1] == '"';
    length -= 2 * quote;
    memcpy(respelt, path + quote, length);
    respelt[length] = '\0';
    for (char *next = respelt; (next = strchr(next, '\\'));)
        *next = '/';
    return strcmp(path, respelt) != 0;
}
