#include "format/text_lines.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

enum { CHUNK_SIZE = 1 << 16 };

typedef struct {
    const char *path;
    line_taker *take;
    void *context;
    line_cursor *taken; /* at the start of `line` */
    line_cursor now;
    char *line;
    size_t length, capacity;
    bool stopped;
} scanner;

static bool offer_line(scanner *s, bool ended, vit22_error *err)
{
    size_t blanks = 0;
    while (blanks < s->length && (s->line[blanks] == ' ' || s->line[blanks] == '\t'))
        blanks++;
    text_line line = {s->line, s->length, s->taken->line_ends + 1, ended};
    line_outcome outcome = blanks == s->length ? LINE_TAKEN : s->take(s->context, line, err);
    if (outcome == LINE_FAILED)
        return FAIL_WITHIN(err, "%s: line %" PRId64, s->path, line.number);
    s->stopped = outcome == LINE_LEFT;
    s->length = 0;
    if (outcome == LINE_TAKEN)
        *s->taken = s->now;
    return true;
}

static bool add_character(scanner *s, uint32_t code, vit22_error *err)
{
    bool completes = code == '\n' && s->now.after_return;
    s->now.after_return = code == '\r';
    if (code == '\r' || code == '\n') {
        s->now.line_ends += !completes;
        return offer_line(s, true, err);
    }
    if (s->length == LINE_SIZE_LIMIT)
        return FAIL(err, VIT22_ERROR_DAMAGED, "%s: line %" PRId64 ": longer than the limit of %d bytes", s->path,
                    s->taken->line_ends + 1, LINE_SIZE_LIMIT);
    if (s->length == s->capacity && !mem_grow(&s->line, &s->capacity, s->length + 1, 1, err))
        return false;
    s->line[s->length++] = (char)(s->now.encoding != TEXT_UTF8 && code > 0x7F ? '?' : code);
    return true;
}

static size_t mark_size(const uint8_t *bytes, size_t size, text_encoding encoding)
{
    if (encoding == TEXT_UTF8)
        return size >= 3 && memcmp(bytes, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    return text_utf16_unit(bytes, encoding) == 0xFEFF ? 2 : 0;
}

static bool scan_chunk(scanner *s, const uint8_t *bytes, size_t size, vit22_error *err)
{
    size_t at = 0;
    if (s->now.offset == 0) {
        s->now.encoding = text_encoding_of(bytes, size);
        at = mark_size(bytes, size, s->now.encoding);
        s->now.offset = (int64_t)at;
    }
    size_t unit = s->now.encoding == TEXT_UTF8 ? 1 : 2;
    for (; !s->stopped && at + unit <= size; at += unit) {
        s->now.offset += (int64_t)unit;
        if (!add_character(s, unit == 1 ? bytes[at] : text_utf16_unit(bytes + at, s->now.encoding), err))
            return false;
    }
    return true;
}

bool text_lines_read(const char *path, line_cursor *cursor, line_taker *take, void *context, vit22_error *err)
{
    scanner s = {path, take, context, cursor, *cursor};
    file_reader *file = file_open(path, err);
    if (!file)
        return false;
    uint8_t *chunk = mem_alloc(CHUNK_SIZE, 1, err);
    bool ok = chunk != NULL;
    for (int64_t at = cursor->offset; ok && !s.stopped && at < file_size(file); at += CHUNK_SIZE) {
        size_t size = (size_t)size_min(CHUNK_SIZE, file_size(file) - at);
        ok = file_read_at(file, at, chunk, size, err) && scan_chunk(&s, chunk, size, err);
    }
    ok = ok && (s.stopped || offer_line(&s, false, err));
    mem_free(s.line);
    mem_free(chunk);
    file_close(file);
    return ok;
}
