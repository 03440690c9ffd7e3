#include "format/delimited.h"

#include <csv.h>
#include <inttypes.h>
#include <string.h>
#include <utf8proc.h>

#include "base/memory.h"
#include "base/text.h"

enum { PARSER_BLOCK = 1 << 16 };

typedef struct {
    struct csv_parser parser;
    text_buffer texts; /* for each cell of the row under way: as written, then as text, each ended by a zero */
    size_t count;
    bool ended;
    delimited_cell *cells;
    size_t capacity;
} table_reader;

char delimited_stated_separator(const char *text)
{
    text += *text == '"';
    if (!text_starts_with(text, "sep=") && !text_starts_with(text, "SEP="))
        return 0;
    return (char)(strchr("\n\"", text[4]) ? 0 : text[4]);
}

/* ---- Cells ---- */

static bool is_utf8(const uint8_t *bytes, size_t size)
{
    utf8proc_int32_t code;
    for (utf8proc_ssize_t length; size > 0; bytes += length, size -= (size_t)length)
        if ((length = *bytes < 0x80 ? 1 : utf8proc_iterate(bytes, (utf8proc_ssize_t)size, &code)) < 0)
            return false;
    return true;
}

static utf8proc_int32_t from_windows_1252(uint8_t byte)
{
    static const uint16_t codes[32] = {0x20AC, 0x81,   0x201A, 0x192,  0x201E, 0x2026, 0x2020, 0x2021,
                                       0x2C6,  0x2030, 0x160,  0x2039, 0x152,  0x8D,   0x17D,  0x8F,
                                       0x90,   0x2018, 0x2019, 0x201C, 0x201D, 0x2022, 0x2013, 0x2014,
                                       0x2DC,  0x2122, 0x161,  0x203A, 0x153,  0x9D,   0x17E,  0x178};
    return byte >= 0x80 && byte < 0xA0 ? codes[byte - 0x80] : byte;
}

static bool is_padding(utf8proc_int32_t code)
{
    if (code < 0x80)
        return code == ' ' || code == '\t' || code == '\n';
    return code == 0x200B || code == 0xFEFF || utf8proc_category(code) == UTF8PROC_CATEGORY_ZS;
}

static bool is_protected(const uint8_t *bytes, size_t size)
{
    size_t at = 0;
    while (at < size && bytes[at] == '\'')
        at++;
    if (at == 0)
        return false;
    while (at < size && bytes[at] == ' ')
        at++;
    return at < size && strchr("=+-@\t\n", bytes[at]);
}

static size_t code_at(const uint8_t *bytes, size_t size, bool utf8, utf8proc_int32_t *code)
{
    *code = from_windows_1252(*bytes);
    return utf8 && *bytes >= 0x80 ? (size_t)utf8proc_iterate(bytes, (utf8proc_ssize_t)size, code) : 1;
}

static void append_windows_1252(text_buffer *texts, const uint8_t *bytes, size_t size)
{
    utf8proc_uint8_t encoded[4];
    for (size_t at = 0; at < size; at++)
        buffer_append(texts, (const char *)encoded,
                      (size_t)utf8proc_encode_char(from_windows_1252(bytes[at]), encoded));
}

/* Protected text is exact, spaces and all, unless it has been padded since. */
static void append_text(text_buffer *texts, const uint8_t *bytes, size_t size)
{
    bool utf8 = is_utf8(bytes, size), exact = is_protected(bytes, size);
    size_t start = exact, end = exact ? size : 0;
    for (size_t at = 0, length; !exact && at < size; at += length) {
        utf8proc_int32_t code;
        length = code_at(bytes + at, size - at, utf8, &code);
        if (is_padding(code))
            continue;
        if (end == 0)
            start = at + is_protected(bytes + at, size - at);
        end = at + length;
    }
    if (utf8)
        buffer_append(texts, (const char *)bytes + start, end - start);
    else
        append_windows_1252(texts, bytes + start, end - start);
    buffer_append(texts, "", 1);
}

static void on_cell(void *bytes, size_t size, void *context)
{
    table_reader *reader = context;
    if (++reader->count > ROW_CELL_LIMIT)
        return;
    size_t apostrophe = is_protected(bytes, size);
    buffer_append(&reader->texts, (const char *)bytes + apostrophe, size - apostrophe);
    buffer_append(&reader->texts, "", 1);
    append_text(&reader->texts, bytes, size);
}

/* ---- Rows ---- */

static void on_row(int line_end, void *context)
{
    (void)line_end;
    ((table_reader *)context)->ended = true;
}

static bool fail_parsing(table_reader *reader, vit22_error *err)
{
    if (csv_error(&reader->parser) != CSV_EPARSE)
        return FAIL(err, VIT22_ERROR_MEMORY, "out of memory while reading a row");
    return FAIL(err, VIT22_ERROR_DAMAGED,
                "a cell starts with a quote and does not end with one; close it, and double any quote inside it");
}

/* Strict, so that an open quote cannot swallow rows. Only a quote within a bare cell, as in 12" disc, is let by. */
static bool feed(table_reader *reader, const char *text, size_t size, vit22_error *err)
{
    struct csv_parser *parser = &reader->parser;
    for (size_t at = 0; (at += csv_parse(parser, text + at, size - at, on_cell, on_row, reader)) < size; at++) {
        if (csv_error(parser) != CSV_EPARSE || parser->quoted)
            return fail_parsing(reader, err);
        csv_set_opts(parser, 0);
        size_t taken = csv_parse(parser, text + at, 1, on_cell, on_row, reader);
        csv_set_opts(parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
        if (taken == 0)
            return fail_parsing(reader, err);
    }
    return true;
}

/* Feeds whole lines until a row ends, and moves `text` and `line` past them. */
static bool parse_row(table_reader *reader, const char **text, int64_t *line, vit22_error *err)
{
    const char *start = *text;
    reader->texts.length = reader->count = 0;
    for (reader->ended = false; !reader->ended; ++*line) {
        if (!**text)
            return csv_fini(&reader->parser, on_cell, on_row, reader) == 0 || fail_parsing(reader, err);
        size_t size = strcspn(*text, "\n");
        size += (*text)[size] == '\n';
        if (*text + size - start > ROW_SIZE_LIMIT)
            return FAIL(err, VIT22_ERROR_DAMAGED, "the row is longer than the limit of %s; is a quote left open?",
                        text_of_bytes(ROW_SIZE_LIMIT).text);
        if (!feed(reader, *text, size, err))
            return false;
        *text += size;
    }
    return true;
}

static bool gather_cells(table_reader *reader, delimited_row *row, vit22_error *err)
{
    if (reader->count > ROW_CELL_LIMIT)
        return FAIL(err, VIT22_ERROR_DAMAGED, "the row has more cells than the limit of %d", ROW_CELL_LIMIT);
    if (!buffer_check(&reader->texts, err) ||
        !mem_grow(&reader->cells, &reader->capacity, reader->count, sizeof *reader->cells, err))
        return false;
    const char *written = reader->texts.text;
    for (size_t i = 0; i < reader->count; i++) {
        const char *text = written + strlen(written) + 1;
        reader->cells[i] = (delimited_cell){text, written};
        row->filled += *text != '\0';
        written = text + strlen(text) + 1;
    }
    row->cells = reader->cells;
    row->count = reader->count;
    return true;
}

/* libcsv reports a failure in its own way. */
static void *reallocate(void *block, size_t size)
{
    vit22_error ignored;
    return mem_grow(&block, &(size_t){0}, size, 1, &ignored) ? block : NULL;
}

bool delimited_read(const char *text, char separator, int64_t most_rows, row_taker *take, void *context,
                    vit22_error *err)
{
    table_reader reader = {0};
    csv_init(&reader.parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
    csv_set_delim(&reader.parser, (unsigned char)separator);
    csv_set_blk_size(&reader.parser, PARSER_BLOCK);
    csv_set_realloc_func(&reader.parser, reallocate);
    csv_set_free_func(&reader.parser, mem_free);
    bool ok = true;
    for (int64_t line = 1; ok && *text && most_rows > 0;) {
        delimited_row row = {.line = line};
        ok = (parse_row(&reader, &text, &line, err) && gather_cells(&reader, &row, err) &&
              (row.filled == 0 || take(context, row, err))) ||
             FAIL_WITHIN(err, "line %" PRId64, row.line);
        most_rows -= row.filled > 0;
    }
    csv_free(&reader.parser);
    buffer_free(&reader.texts);
    mem_free(reader.cells);
    return ok;
}
