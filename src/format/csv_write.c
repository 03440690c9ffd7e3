#include "format/csv_write.h"

#include <string.h>

void csv_write_text(text_buffer *csv, const char *text, const char *after)
{
    const char *first = text + strspn(text, "'"); /* so that a reader can always take one apostrophe away */
    first += strspn(first, " ");
    bool formula = *first != '\0' && strchr("=+-@\t\r\n", *first);
    bool quoted = formula || *text == ' ' || text_ends_with(text, " ") || strpbrk(text, ",;\"\t\r\n");
    buffer_format(csv, "%s%s", quoted ? "\"" : "", formula ? "'" : "");
    for (; *text; text++)
        buffer_append(csv, *text == '"' ? "\"\"" : text, *text == '"' ? 2 : 1);
    buffer_format(csv, "%s%s", quoted ? "\"" : "", after);
}
