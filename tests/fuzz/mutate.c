#include <string.h>

#include "base/memory.h"
#include "offer.h"

typedef struct {
    size_t start, length;
} span;

static size_t below(random_stream *random, size_t limit)
{
    return limit ? (size_t)random_below(random, (int64_t)limit) : 0;
}

static size_t replace(uint8_t *bytes, size_t size, size_t room, span old, const void *with, size_t length)
{
    uint8_t copy[256];
    if (length > sizeof copy || size - old.length + length > room)
        return size;
    memcpy(copy, with, length);
    memmove(bytes + old.start + length, bytes + old.start + old.length, size - old.start - old.length);
    memcpy(bytes + old.start, copy, length);
    return size - old.length + length;
}

static span any_span(size_t size, random_stream *random)
{
    size_t start = below(random, below(random, 2) ? size : (size_t)size_min((int64_t)size, 32)); /* headers matter */
    return (span){start, (size_t)size_min(1 + (int64_t)below(random, 8), (int64_t)(size - start))};
}

size_t mutate_bytes(uint8_t *bytes, size_t size, size_t room, random_stream *random)
{
    static const uint8_t fills[] = {0, 1, 0x7F, 0x80, 0xFF};
    span at = any_span(size, random), other = any_span(size, random);
    switch (size ? below(random, 5) : 0) {
    case 0:
        return replace(bytes, size, room, at, bytes + other.start, other.length);
    case 1:
        memset(bytes + at.start, fills[below(random, sizeof fills)], at.length);
        return size;
    case 2:
        return at.start;
    default:
        bytes[at.start] ^= (uint8_t)(1 << below(random, 8));
        return size;
    }
}

static bool is_in_word(uint8_t byte)
{
    return !strchr(" \t\r\n,:=[]{}\"", byte);
}

/* The first word from a random place on, with its quotes if it has both. */
static span any_value(const uint8_t *bytes, size_t size, random_stream *random)
{
    size_t start = below(random, size);
    while (start < size && is_in_word(bytes[start]) && start > 0)
        start++;
    while (start < size && !is_in_word(bytes[start]))
        start++;
    size_t end = start;
    while (end < size && is_in_word(bytes[end]))
        end++;
    bool quoted = start > 0 && end < size && bytes[start - 1] == '"' && bytes[end] == '"';
    return (span){start - quoted, end - start + 2 * (size_t)quoted};
}

size_t mutate_value(uint8_t *bytes, size_t size, size_t room, random_stream *random)
{
    static const char awkward[] = "0 1 2 3 7 64 -1 1024 4096 65536 1000000 2147483647 2147483648 9007199254740992 "
                                  "9223372036854775807 -9223372036854775808 0.5 1e-320 1e30 1e308 -1e308 "
                                  "null true false [] {} [[1]] [4,4] \"\" \"x\" \"%n\" \"../x\" \"\\n\\u00e9\"";
    span at = any_value(bytes, size, random), other = any_value(bytes, size, random);
    if (below(random, 4) == 0)
        return replace(bytes, size, room, at, bytes + other.start, other.length);
    const char *value = awkward;
    for (size_t skipped = below(random, (size_t)count_matches(awkward, " ") + 1); skipped > 0; skipped--)
        value += strcspn(value, " ") + 1;
    return replace(bytes, size, room, at, value, strcspn(value, " "));
}
