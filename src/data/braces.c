#include "data/braces.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

enum { MOST_DIGITS = 18 };

typedef struct {
    const char *open, *close;
    int64_t count;
    int64_t first, step; /* of a range; the step of a list is 0 */
    int digits;          /* to which a range's numbers are padded */
} brace_pair;

static bool read_range(brace_pair *pair)
{
    const char *from = pair->open + 1;
    size_t from_digits = strspn(from, "0123456789");
    if (from_digits == 0 || from_digits > MOST_DIGITS || !text_starts_with(from + from_digits, ".."))
        return false;
    const char *to = from + from_digits + 2;
    size_t to_digits = strspn(to, "0123456789");
    if (to_digits == 0 || to_digits > MOST_DIGITS || to + to_digits != pair->close)
        return false;
    int64_t last = strtoll(to, NULL, 10);
    bool padded = (*from == '0' && from_digits > 1) || (*to == '0' && to_digits > 1);
    pair->first = strtoll(from, NULL, 10);
    pair->step = last < pair->first ? -1 : 1;
    pair->count = (last - pair->first) * pair->step + 1;
    pair->digits = padded ? (int)size_max((int64_t)from_digits, (int64_t)to_digits) : 1;
    return true;
}

static bool read_list(brace_pair *pair)
{
    pair->count = 1;
    for (const char *at = pair->open; at < pair->close; at++)
        pair->count += *at == ',';
    return pair->count > 1;
}

static bool find_pair(const char *text, brace_pair *pair)
{
    for (const char *open = strchr(text, '{'); open; open = strchr(open + 1, '{')) {
        *pair = (brace_pair){open, open + 1 + strcspn(open + 1, "{}")};
        if (*pair->close == '}' && (read_range(pair) || read_list(pair)))
            return true;
    }
    return false;
}

bool braces_present(const char *pattern)
{
    brace_pair pair;
    return find_pair(pattern, &pair);
}

static void append_choice(text_buffer *word, brace_pair pair, int64_t choice)
{
    if (pair.step) {
        buffer_format(word, "%0*" PRId64, pair.digits, pair.first + choice * pair.step);
        return;
    }
    const char *item = pair.open + 1;
    for (; choice > 0; choice--)
        item += strcspn(item, ",") + 1;
    buffer_append(word, item, strcspn(item, ",}"));
}

/* The last pair changes fastest. */
static void spell_word(text_buffer *word, const char *pattern, int64_t index, int64_t total)
{
    word->length = 0;
    for (brace_pair pair; find_pair(pattern, &pair); pattern = pair.close + 1) {
        total = size_max(total / pair.count, 1);
        buffer_append(word, pattern, (size_t)(pair.open - pattern));
        append_choice(word, pair, index / total % pair.count);
    }
    buffer_append(word, pattern, strlen(pattern));
}

bool braces_expand(const char *pattern, word_taker *take, void *context, vit22_error *err)
{
    int64_t total = 1, pairs = 0;
    brace_pair pair;
    for (const char *rest = pattern; find_pair(rest, &pair); rest = pair.close + 1, pairs++)
        total = size_mul(total, pair.count);
    if (total > BRACE_WORD_LIMIT || pairs > BRACE_PAIR_LIMIT)
        return FAIL(err, VIT22_ERROR_USAGE, "%s: past the limit of %d pairs of braces, or of %d names", pattern,
                    BRACE_PAIR_LIMIT, BRACE_WORD_LIMIT);
    text_buffer word = {0};
    bool ok = true;
    for (int64_t i = 0; ok && i < total; i++) {
        spell_word(&word, pattern, i, total);
        ok = buffer_check(&word, err) && take(context, word.text, err);
    }
    buffer_free(&word);
    return ok;
}
