#include "format/text_file.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"

typedef enum { UTF8, UTF16_LITTLE, UTF16_BIG } encoding;

/* UTF-16 with no mark is known by its first character, if that is a Latin one. */
static encoding encoding_of(const file_content *content)
{
    const uint8_t *b = content->bytes;
    if (content->size < 2)
        return UTF8;
    if ((b[0] == 0xFF && b[1] == 0xFE) || (b[0] != 0 && b[1] == 0))
        return UTF16_LITTLE;
    if ((b[0] == 0xFE && b[1] == 0xFF) || (b[0] == 0 && b[1] != 0))
        return UTF16_BIG;
    return UTF8;
}

static uint32_t unit_at(const uint8_t *bytes, encoding from)
{
    return (uint32_t)(from == UTF16_LITTLE ? bytes[0] | bytes[1] << 8 : bytes[0] << 8 | bytes[1]);
}

static size_t put_utf8(uint32_t code, uint8_t *out)
{
    static const uint8_t leads[] = {0x00, 0xC0, 0xE0, 0xF0};
    size_t more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    out[0] = (uint8_t)(leads[more] | code >> 6 * more);
    for (size_t i = 1; i <= more; i++)
        out[i] = (uint8_t)(0x80 | (code >> 6 * (more - i) & 0x3F));
    return more + 1;
}

/* False if the text ends within a character or holds half of a surrogate pair. */
static bool convert_utf16(const file_content *in, encoding from, file_content *out)
{
    for (size_t i = 0; i + 2 <= in->size; i += 2) {
        uint32_t code = unit_at(in->bytes + i, from);
        if ((code & 0xF800) == 0xD800) {
            i += 2;
            uint32_t low = i + 2 <= in->size ? unit_at(in->bytes + i, from) : 0;
            if (code >= 0xDC00 || (low & 0xFC00) != 0xDC00)
                return false;
            code = 0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF));
        }
        out->size += put_utf8(code, out->bytes + out->size);
    }
    return in->size % 2 == 0;
}

static bool make_utf8(const char *path, file_content *content, vit22_error *err)
{
    encoding from = encoding_of(content);
    if (from == UTF8)
        return true;
    file_content converted = {mem_alloc(content->size / 2 + 1, 3, err), 0};
    if (!converted.bytes)
        return false;
    bool whole = convert_utf16(content, from, &converted);
    mem_free(content->bytes);
    *content = converted;
    return whole || FAIL(err, VIT22_ERROR_DAMAGED, "%s: expected text, but found broken UTF-16", path);
}

static void drop_mark_and_carriage_returns(file_content *content)
{
    uint8_t *text = content->bytes;
    size_t kept = 0;
    for (size_t i = text_starts_with((const char *)text, "\xEF\xBB\xBF") ? 3 : 0; i < content->size; i++)
        if (text[i] != '\r')
            text[kept++] = text[i];
        else if (text[i + 1] != '\n')
            text[kept++] = '\n';
    text[kept] = 0;
    content->size = kept;
}

static bool check_no_zeros(const char *path, const file_content *content, vit22_error *err)
{
    return !memchr(content->bytes, 0, content->size) ||
           FAIL(err, VIT22_ERROR_DAMAGED, "%s: expected text in UTF-8 or UTF-16, but found a zero character", path);
}

bool text_file_read(const char *path, int64_t limit, file_content *content, vit22_error *err)
{
    if (!file_read(path, limit, content, err))
        return false;
    if (!make_utf8(path, content, err) || !check_no_zeros(path, content, err)) {
        mem_free(content->bytes);
        *content = (file_content){0};
        return false;
    }
    drop_mark_and_carriage_returns(content);
    return true;
}
