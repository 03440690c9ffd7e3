#include "escape.h"

#include <stdbool.h>
#include <string.h>

typedef struct {
    long code; /* NOT_UTF8 for a stray byte */
    size_t length;
} character;

enum { NOT_UTF8 = -1 };

static character next_character(const char *text)
{
    static const long smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    const character stray = {NOT_UTF8, 1};
    if (bytes[0] < 0x80)
        return (character){bytes[0], 1};
    if (bytes[0] < 0xC0 || bytes[0] >= 0xF8)
        return stray;
    size_t length = 2 + (bytes[0] >= 0xE0) + (bytes[0] >= 0xF0);
    long code = bytes[0] & (0x7F >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return stray;
        code = code << 6 | (bytes[i] & 0x3F);
    }
    bool surrogate = code >= 0xD800 && code <= 0xDFFF;
    return code < smallest[length] || code > 0x10FFFF || surrogate ? stray : (character){code, length};
}

/* C0, DEL and C1, and the separators and overrides that break or reorder a line. */
static bool is_control(long code)
{
    return code < 0x20 || (code >= 0x7F && code <= 0x9F) || (code >= 0x2028 && code <= 0x202E) ||
           (code >= 0x2066 && code <= 0x2069);
}

void write_printable(FILE *stream, const char *text)
{
    while (*text) {
        character c = next_character(text);
        if (c.code == NOT_UTF8 || is_control(c.code))
            fputc('?', stream);
        else
            fwrite(text, 1, c.length, stream);
        text += c.length;
    }
}

void write_json_string(FILE *stream, const char *text)
{
    fputc('"', stream);
    while (*text) {
        character c = next_character(text);
        if (c.code == NOT_UTF8)
            fputs("\\ufffd", stream);
        else if (is_control(c.code))
            fprintf(stream, "\\u%04lx", c.code);
        else if (c.code == '"' || c.code == '\\')
            fprintf(stream, "\\%c", *text);
        else
            fwrite(text, 1, c.length, stream);
        text += c.length;
    }
    fputc('"', stream);
}

void write_csv_text(FILE *stream, const char *text)
{
    const char *first = text + strspn(text, "'"); /* so that a reader can always take one apostrophe away */
    first += strspn(first, " ");
    bool formula = *first && strchr("=+-@\t\r\n", *first);
    bool padded = *text && (*text == ' ' || text[strlen(text) - 1] == ' ');
    const char *quote = formula || padded || strpbrk(text, ",;\"\t\r\n") ? "\"" : "";
    fprintf(stream, "%s%s", quote, formula ? "'" : "");
    while (*text) {
        character c = next_character(text);
        if (c.code == '"')
            fputs("\"\"", stream);
        else if ((c.code == NOT_UTF8 || is_control(c.code)) && !strchr("\t\r\n", *text))
            fputc('?', stream);
        else
            fwrite(text, 1, c.length, stream);
        text += c.length;
    }
    fputs(quote, stream);
}

static bool is_printable(const char *text)
{
    for (character c; *text; text += c.length) {
        c = next_character(text);
        if (c.code == NOT_UTF8 || is_control(c.code))
            return false;
    }
    return true;
}

void write_shell_word(FILE *stream, const char *text)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_+-.,/=";
    if (*text && *text != '=' && !text[strspn(text, plain)]) {
        fputs(text, stream);
        return;
    }
    bool printable = is_printable(text);
    fputs(printable ? "'" : "$'", stream);
    for (; *text; text++) {
        if (!printable && !strchr(plain, *text))
            fprintf(stream, "\\%03o", (unsigned char)*text);
        else if (*text == '\'')
            fputs("'\\''", stream);
        else
            fputc(*text, stream);
    }
    fputc('\'', stream);
}
