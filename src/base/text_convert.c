/* Values to text and back, whatever locale the host program has set. */
#include "base/text.h"

#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#ifdef __APPLE__
#include <xlocale.h>
#endif

enum { DRAFT_SIZE = 16384 }; /* room for a message that names a few paths of the greatest length */

static const char unit_letters[] = "kMGTPE";

/* Switches this thread alone, and returns what to switch back to. Asking for "C" allocates nothing. */
static locale_t enter_c_locale(void)
{
    locale_t c = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    return c ? uselocale(c) : (locale_t)0;
}

static void leave_c_locale(locale_t before)
{
    if (before)
        freelocale(uselocale(before));
}

size_t text_print(char *space, size_t size, const char *format, va_list arguments)
{
    locale_t before = enter_c_locale();
    int length = vsnprintf(space, size, format, arguments);
    leave_c_locale(before);
    if (length < 0 && size > 0)
        space[0] = '\0';
    return length < 0 ? 0 : (size_t)length;
}

/* ASCII's control characters, and U+0080 to U+009F, which terminals obey too. */
static void mask_controls(char *text)
{
    for (uint8_t *c = (uint8_t *)text; *c; c++) {
        if (c[0] == 0xc2 && c[1] >= 0x80 && c[1] <= 0x9f)
            c[0] = c[1] = '?';
        else if (*c < ' ' || *c == 0x7f)
            *c = '?';
    }
}

static bool continues_character(char byte)
{
    return ((uint8_t)byte & 0xc0) == 0x80;
}

void text_print_line(char *line, size_t size, const char *format, va_list arguments)
{
    char draft[DRAFT_SIZE]; /* which also lets an argument point into `line` */
    text_print(draft, sizeof draft, format, arguments);
    mask_controls(draft);
    size_t length = strlen(draft);
    if (length < size) {
        memcpy(line, draft, length + 1);
        return;
    }
    size_t head = (size - sizeof "...") / 2, tail = length - head;
    while (head > 0 && continues_character(draft[head]))
        head--;
    while (tail < length && continues_character(draft[tail]))
        tail++;
    snprintf(line, size, "%.*s...%s", (int)head, draft, draft + tail);
}

bool text_to_int(const char *text, int64_t *value)
{
    const char *digits = text + (*text == '-' || *text == '+');
    if (!*digits || digits[strspn(digits, "0123456789")])
        return false;
    errno = 0;
    long long number = strtoll(text, NULL, 10);
    if (errno == ERANGE)
        return false;
    *value = number;
    return true;
}

bool text_to_real(const char *text, double *value)
{
    if (!*text || text[strspn(text, "0123456789+-.eE")])
        return false;
    char *end;
    locale_t before = enter_c_locale();
    double number = strtod(text, &end);
    leave_c_locale(before);
    if (*end || !isfinite(number))
        return false;
    *value = number;
    return true;
}

/* The bytes in "", "B", "G", "GB", "Gi" or "GiB", in either case; 0 for what is not a unit. */
static int64_t unit_size(const char *unit)
{
    if (!*unit || strcasecmp(unit, "B") == 0)
        return 1;
    bool binary = unit[1] == 'i' || unit[1] == 'I';
    const char *rest = unit + 1 + binary;
    if (*rest && strcasecmp(rest, "B") != 0)
        return 0;
    int64_t size = 1;
    for (const char *letter = unit_letters; *letter; letter++) {
        size *= binary ? 1024 : 1000;
        if (strncasecmp(unit, letter, 1) == 0)
            return size;
    }
    return 0;
}

bool text_to_bytes(const char *text, int64_t *value)
{
    short_text number = {{0}};
    size_t length = strspn(text, "0123456789.");
    int64_t unit = unit_size(text + length + (text[length] == ' '));
    if (length >= sizeof number.text || unit == 0)
        return false;
    memcpy(number.text, text, length);

    int64_t whole; /* kept apart from fractions, because a double cannot hold every size */
    if (text_to_int(number.text, &whole)) {
        if (whole > INT64_MAX / unit)
            return false;
        *value = whole * unit;
        return true;
    }
    double real;
    if (unit == 1 || !text_to_real(number.text, &real) || real * (double)unit >= 0x1p63)
        return false;
    *value = llround(real * (double)unit);
    return true;
}

PRINTF_LIKE(1) static short_text short_format(const char *format, ...)
{
    short_text result;
    va_list arguments;
    va_start(arguments, format);
    text_print(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

short_text text_of_rounded(double value, int digits)
{
    return short_format("%.*g", digits, value);
}

short_text text_of_real(double value)
{
    if (value == trunc(value) && fabs(value) < 1e15)
        return short_format("%.0f", value); /* 100, not 1e+02 */
    for (int digits = 1; digits < 17; digits++) {
        short_text result = text_of_rounded(value, digits);
        double read_back;
        if (text_to_real(result.text, &read_back) && read_back == value)
            return result;
    }
    return text_of_rounded(value, 17);
}

short_text text_of_bytes(int64_t bytes)
{
    if (bytes < 1000)
        return short_format("%lld B", (long long)bytes);
    double amount = (double)bytes / 1000;
    const char *letter = unit_letters;
    for (; amount >= 999.5; letter++) /* more would round to four digits */
        amount /= 1000;
    return short_format("%.3g %cB", amount, *letter);
}
