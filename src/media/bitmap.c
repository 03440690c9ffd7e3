/* FFmpeg allocates before it looks at a file's length, and draws what it can of a short one. So both are checked here.
 */
#include "media/bitmap.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "media/codec.h"

/* ---- BMP ---- */

enum { BMP_LENGTH_AT = 2, BMP_PIXELS_AT = 10, BMP_INFO_AT = 14, OS2_INFO_BYTES = 12, USED_INFO_BYTES = 20 };
enum { BMP_PLAIN, BMP_RUNS_8, BMP_RUNS_4, BMP_MASKED };

bool decode_bmp(const uint8_t *bytes, size_t size, image *img, int *orientation, vit22_error *err)
{
    (void)orientation;
    const uint8_t *info = bytes + BMP_INFO_AT;
    bool old = info[0] == OS2_INFO_BYTES;
    if (size < (size_t)BMP_INFO_AT + (old ? OS2_INFO_BYTES : USED_INFO_BYTES))
        return fail_cut_off("BMP", err);
    int field = old ? 2 : 4;
    int64_t width = (int32_t)little_endian_at(info + 4, field);
    int64_t height = llabs((int32_t)little_endian_at(info + 4 + field, field)); /* negative from the top down */
    int64_t bits = little_endian_at(info + 6 + 2 * field, 2);
    uint32_t compression = old ? BMP_PLAIN : little_endian_at(info + 16, 4);
    if (!image_check_size(width, height, VIT22_ERROR_DAMAGED, err))
        return false;
    if (compression > BMP_MASKED)
        return FAIL(err, VIT22_ERROR_UNSUPPORTED, "a BMP of compression %" PRIu32 " cannot be read; save it as PNG",
                    compression);
    int64_t end = compression == BMP_RUNS_8 || compression == BMP_RUNS_4
                      ? little_endian_at(bytes + BMP_LENGTH_AT, 4)
                      : little_endian_at(bytes + BMP_PIXELS_AT, 4) + round_up(width * bits, 32) / 8 * height;
    if (end > (int64_t)size)
        return fail_cut_off("BMP", err);
    /* Many programs write a wrong length, which FFmpeg would mind. */
    uint8_t header[] = {'B', 'M', (uint8_t)size, (uint8_t)(size >> 8), (uint8_t)(size >> 16), (uint8_t)(size >> 24)};
    return bitmap_unpack((bitmap){true, header, bytes + sizeof header, sizeof header, size - sizeof header}, img, err);
}

/* ---- PNM ---- */

typedef struct {
    const uint8_t *next, *end;
} cursor;

static bool is_space(uint8_t c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static bool is_digit(uint8_t c)
{
    return c >= '0' && c <= '9';
}

bool starts_as_pnm(const uint8_t *bytes, size_t size)
{
    if (size < 3 || bytes[0] != 'P' || bytes[1] < '1' || bytes[1] > '6' || !is_space(bytes[2]))
        return false;
    size_t at = 3;
    while (at < size && is_space(bytes[at]))
        at++;
    return at == size || is_digit(bytes[at]) || bytes[at] == '#';
}

static void skip_comment(cursor *text)
{
    if (text->next < text->end && *text->next == '#')
        while (text->next < text->end && *text->next != '\n' && *text->next != '\r')
            text->next++;
}

/* Takes the one space after it too. */
static bool read_number(cursor *text, int64_t *number, vit22_error *err)
{
    for (skip_comment(text); text->next < text->end && is_space(*text->next); skip_comment(text))
        text->next++;
    for (*number = 0; text->next < text->end && is_digit(*text->next); text->next++)
        *number = size_add(size_mul(*number, 10), *text->next - '0');
    skip_comment(text);
    if (text->next == text->end)
        return fail_cut_off("PNM", err);
    return is_space(*text->next++) || fail_to_decode("PNM", false, "expected a number in its header", err);
}

/* A sample written as text ends with a space, or it may have lost a digit. Bits need none. */
static int64_t count_written_samples(cursor text, bool bits)
{
    int64_t count = 0;
    for (; text.next < text.end; text.next++)
        count += is_digit(*text.next) && (bits || (text.next + 1 < text.end && !is_digit(text.next[1])));
    return count;
}

bool decode_pnm(const uint8_t *bytes, size_t size, image *img, int *orientation, vit22_error *err)
{
    (void)orientation;
    int kind = bytes[1] - '0';
    bool as_text = kind <= 3, bits = kind % 3 == 1;
    cursor text = {bytes + 2, bytes + size};
    int64_t width, height, white = 1;
    if (!read_number(&text, &width, err) || !read_number(&text, &height, err) ||
        !image_check_size(width, height, VIT22_ERROR_DAMAGED, err) || (!bits && !read_number(&text, &white, err)))
        return false;
    if (white < 1 || white > UINT16_MAX)
        return fail_to_decode("PNM", false, "its largest value is not from 1 to 65535", err);
    int64_t row = width * (kind % 3 == 0 ? 3 : 1), left = text.end - text.next;
    if (as_text ? count_written_samples(text, bits) < row * height
                : left < (bits          ? ceil_div(row, 8)
                          : white > 255 ? 2 * row
                                        : row) *
                             height)
        return fail_cut_off("PNM", err);
    /* FFmpeg is told that the samples need no scaling: its own turns white to black at some largest values. */
    char header[64];
    int length = snprintf(header, sizeof header, "P%d\n%" PRId64 " %" PRId64 "\n%s", kind, width, height,
                          bits          ? ""
                          : white > 255 ? "65535\n"
                                        : "255\n");
    return bitmap_unpack((bitmap){false, header, text.next, (size_t)length, (size_t)left, (uint32_t)white}, img, err);
}
