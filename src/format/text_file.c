#include "format/text_file.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"

/* UTF-16 with no mark is known by its first character, if that is a Latin one. */
text_encoding text_encoding_of(const uint8_t *bytes, size_t size)
{
    if (size < 2)
        return TEXT_UTF8;
    if ((bytes[0] == 0xFF && bytes[1] == 0xFE) || (bytes[0] != 0 && bytes[1] == 0))
        return TEXT_UTF16_LITTLE;
    if ((bytes[0] == 0xFE && bytes[1] == 0xFF) || (bytes[0] == 0 && bytes[1] != 0))
        return TEXT_UTF16_BIG;
    return TEXT_UTF8;
}

uint32_t text_utf16_unit(const uint8_t *bytes, text_encoding from)
{
    return (uint32_t)(from == TEXT_UTF16_LITTLE ? bytes[0] | bytes[1] << 8 : bytes[0] << 8 | bytes[1]);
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
static bool convert_utf16(const file_content *in, text_encoding from, file_content *out)
{
    for (size_t i = 0; i + 2 <= in->size; i += 2) {
        uint32_t code = text_utf16_unit(in->bytes + i, from);
        if ((code & 0xF800) == 0xD800) {
            i += 2;
            uint32_t low = i + 2 <= in->size ? text_utf16_unit(in->bytes + i, from) : 0;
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
    text_encoding from = text_encoding_of(content->bytes, content->size);
    if (from == TEXT_UTF8)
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

bool text_decode(const char *path, file_content *content, vit22_error *err)
{
    if (!make_utf8(path, content, err) || !check_no_zeros(path, content, err)) {
        mem_free(content->bytes);
        *content = (file_content){0};
        return false;
    }
    drop_mark_and_carriage_returns(content);
    return true;
}

bool text_file_read(const char *path, int64_t limit, file_content *content, vit22_error *err)
{
    return file_read(path, limit, content, err) && text_decode(path, content, err);
}
