#include "report/html.h"

#include <string.h>

#include "base/file.h"

static const char style[] =
    "body{margin:0 auto;padding:20px 28px 40px;max-width:1680px;background:#fff;color:#1f2328;"
    "font:14px/1.45 system-ui,-apple-system,'Segoe UI','Liberation Sans',sans-serif;overflow-wrap:anywhere}\n"
    "h1{font-size:24px;margin:0 0 12px}\n"
    "h2{font-size:17px;margin:26px 0 12px;padding-bottom:4px;border-bottom:1px solid #d8dee4}\n"
    "p{margin:8px 0}\n"
    "a{color:#0969da}\n"
    ".notice{padding:8px 14px;border-left:4px solid #8c959f;background:#f6f8fa}\n"
    ".notice b{margin-right:4px}\n"
    ".good{border-color:#1a7f37;background:#eaf7ee}\n"
    ".warning{border-color:#bf8700;background:#fff8dc}\n"
    ".bad{border-color:#cf222e;background:#ffeeed}\n"
    "dl{columns:210px;column-gap:32px;margin:12px 0}\n"
    "dl div{display:flex;justify-content:space-between;gap:12px;break-inside:avoid;border-bottom:1px solid #eff2f5}\n"
    "dt{color:#59636e;white-space:nowrap}\n"
    "dd{margin:0;text-align:right}\n"
    ".table{overflow-x:auto;margin:12px 0}\n"
    "table{border-collapse:collapse}\n"
    "th,td{padding:4px 12px;border-bottom:1px solid #e4e8ec;text-align:left;white-space:nowrap}\n"
    "th{border-color:#8c959f}\n"
    "td.number{font-variant-numeric:tabular-nums}\n"
    "td.bad{border-color:#e4e8ec}\n"
    "td.best{font-weight:600;background:#eaf7ee}\n"
    ".grid{display:grid;grid-template-columns:repeat(auto-fill,minmax(min(100%,max(400px,30%)),1fr));gap:22px "
    "26px;margin-bottom:18px}\n"
    "figure{margin:0;max-width:760px}\n"
    "figcaption{font-weight:600}\n"
    "figure p{margin:4px 0 0;font-size:12px;color:#59636e}\n"
    "figure>svg{display:block;width:100%}\n"
    ".legend{display:flex;flex-wrap:wrap;justify-content:center;gap:0 14px;margin:2px 0 0;padding:0;font-size:12px;"
    "list-style:none}\n"
    ".legend svg{margin:0 4px}\n"
    ".row{display:flex;flex-wrap:wrap;align-items:flex-start;gap:0 48px}\n"
    ".row>figure{max-width:100%}\n"
    "td.name{white-space:normal;overflow-wrap:break-word;max-width:26em}\n"
    ".gallery{display:grid;grid-template-columns:repeat(auto-fill,minmax(150px,1fr));gap:16px 14px;padding:0;"
    "font-size:12px;list-style:none}\n"
    ".gallery img{display:block;width:128px;height:128px;margin-bottom:4px;object-fit:contain;"
    "image-rendering:pixelated;background:#f6f8fa}\n"
    ".gallery div+div{color:#a84400}\n"
    ".gallery small{font-size:11px;color:#59636e}\n";

static void append(text_buffer *page, const char *markup)
{
    buffer_append(page, markup, strlen(markup));
}

/* The length of the well-formed UTF-8 character at `c`, or 0 if there is none or it is a control character. */
static size_t printable_length(const uint8_t *c)
{
    static const uint32_t least[] = {0, 0, 0xa0, 0x800, 0x10000}; /* by length */
    if (*c < 0x80)
        return *c >= ' ' && *c != 0x7f;
    if (*c < 0xc0 || *c >= 0xf8)
        return 0;
    size_t length = *c < 0xe0 ? 2 : *c < 0xf0 ? 3 : 4;
    uint32_t code = *c & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((c[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (c[i] & 0x3fU);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= least[length] && code <= 0x10ffff && !surrogate ? length : 0;
}

void html_escape(text_buffer *page, const char *text)
{
    static const char special[] = "&<>\"'";
    static const char *const entities[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
    while (*text) {
        size_t length = printable_length((const uint8_t *)text);
        const char *found = strchr(special, *text);
        if (found)
            append(page, entities[found - special]);
        else if (length > 0)
            buffer_append(page, text, length);
        else
            append(page, "\xef\xbf\xbd");
        text += length > 0 ? length : 1;
    }
}

void html_wrap(text_buffer *page, const char *before, const char *text, const char *after)
{
    append(page, before);
    html_escape(page, text);
    append(page, after);
}

void page_begin(text_buffer *page, const char *title, int reload_seconds)
{
    append(page, "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                 "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                 "<meta http-equiv=\"Content-Security-Policy\" "
                 "content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">\n");
    if (reload_seconds > 0)
        buffer_format(page, "<meta http-equiv=\"refresh\" content=\"%d\">\n", reload_seconds);
    html_wrap(page, "<title>", title, "</title>\n");
    buffer_format(page, "<style>\n%s</style>\n</head>\n<body>\n", style);
    html_wrap(page, "<h1>", title, "</h1>\n");
}

bool page_save(text_buffer *page, const char *path, vit22_error *err)
{
    append(page, "</body>\n</html>\n");
    bool ok = buffer_check(page, err) && file_save(path, page->text, page->length, err);
    buffer_free(page);
    return ok;
}

void page_heading(text_buffer *page, const char *text)
{
    html_wrap(page, "<h2>", text, "</h2>\n");
}

void page_paragraph(text_buffer *page, const char *text)
{
    html_wrap(page, "<p>", text, "</p>\n");
}

void page_notice(text_buffer *page, page_tone tone, const char *lead, const char *text)
{
    static const char *const classes[] = {
        [TONE_PLAIN] = "notice",
        [TONE_GOOD] = "notice good",
        [TONE_WARNING] = "notice warning",
        [TONE_BAD] = "notice bad",
    };
    buffer_format(page, "<p class=\"%s\">", classes[tone]);
    html_wrap(page, "<b>", lead, "</b>");
    html_wrap(page, " ", text, "</p>\n");
}

void page_grid_begin(text_buffer *page)
{
    append(page, "<div class=\"grid\">\n");
}

void page_grid_end(text_buffer *page)
{
    append(page, "</div>\n");
}

void page_row_begin(text_buffer *page)
{
    append(page, "<div class=\"row\">\n");
}

void page_row_end(text_buffer *page)
{
    append(page, "</div>\n");
}

void facts_begin(text_buffer *page)
{
    append(page, "<dl>\n");
}

void facts_add(text_buffer *page, const char *name, const char *value)
{
    html_wrap(page, "<div><dt>", name, "</dt>");
    html_wrap(page, "<dd>", value, "</dd></div>\n");
}

void facts_end(text_buffer *page)
{
    append(page, "</dl>\n");
}

void table_begin(text_buffer *page)
{
    append(page, "<div class=\"table\"><table>");
}

/* HTML lets the next row, or the table's end, close a row. */
void table_row(text_buffer *page)
{
    append(page, "\n<tr>");
}

static const char *cell_start(cell_kind kind)
{
    static const char *const tags[] = {
        [CELL_HEADING] = "<th>",
        [CELL_TEXT] = "<td>",
        [CELL_NAME] = "<td class=\"name\">",
        [CELL_NUMBER] = "<td class=\"number\">",
        [CELL_BEST] = "<td class=\"number best\">",
        [CELL_BAD] = "<td class=\"number bad\">",
    };
    return tags[kind];
}

static const char *cell_end(cell_kind kind)
{
    return kind == CELL_HEADING ? "</th>" : "</td>";
}

void table_cell(text_buffer *page, cell_kind kind, const char *text)
{
    html_wrap(page, cell_start(kind), text, cell_end(kind));
}

void table_headings(text_buffer *page, const char *const *headings)
{
    table_row(page);
    for (; *headings; headings++)
        table_cell(page, CELL_HEADING, *headings);
}

void table_number(text_buffer *page, const char *format, ...)
{
    short_text number;
    va_list arguments;
    va_start(arguments, format);
    text_print(number.text, sizeof number.text, format, arguments);
    va_end(arguments);
    table_cell(page, CELL_NUMBER, number.text);
}

/* After "./", nothing can be read as a scheme. */
void table_link(text_buffer *page, cell_kind kind, const char *text, const char *href)
{
    append(page, cell_start(kind));
    html_wrap(page, "<a href=\"./", href, "\">");
    html_wrap(page, "", text, "</a>");
    append(page, cell_end(kind));
}

void table_end(text_buffer *page)
{
    append(page, "\n</table></div>\n");
}

static void append_base64(text_buffer *page, const uint8_t *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t first = 0; first < size; first += 3) {
        uint32_t bits = 0;
        char group[4] = {'=', '=', '=', '='};
        for (size_t i = 0; i < 3; i++)
            bits = bits << 8 | (first + i < size ? bytes[first + i] : 0);
        for (size_t i = 0; i < 4 && first + i <= size; i++)
            group[i] = digits[bits >> (18 - 6 * i) & 63];
        buffer_append(page, group, sizeof group);
    }
}

void gallery_begin(text_buffer *page)
{
    append(page, "<ul class=\"gallery\">\n");
}

void gallery_add(text_buffer *page, const text_buffer *png, const char *const *lines, const char *source)
{
    html_wrap(page, "<li><img alt=\"", source, "\" src=\"data:image/png;base64,");
    append_base64(page, (const uint8_t *)png->text, png->length);
    append(page, "\">");
    for (; *lines; lines++)
        html_wrap(page, "<div>", *lines, "</div>");
    html_wrap(page, "<small>", source, "</small></li>\n");
}

void gallery_end(text_buffer *page)
{
    append(page, "</ul>\n");
}
