#include "offer.h"

#include <stdlib.h>
#include <string.h>

static seed seeds[128];
static size_t seed_count, parser_count;

void seed_bytes(const void *bytes, size_t size)
{
    assert_true(seed_count < COUNT_OF(seeds) && size < LARGEST_INPUT);
    seed *s = &seeds[seed_count++];
    s->bytes[0] = (uint8_t)parser_count;
    memcpy(s->bytes + 1, bytes, size);
    s->size = size + 1;
}

void seed_text(const char *text)
{
    seed_bytes(text, strlen(text));
}

void seed_json(const char *text)
{
    seed_text(text);
    seed *s = &seeds[seed_count - 1];
    for (size_t i = 1; i < s->size; i++)
        s->bytes[i] = s->bytes[i] == '\'' ? '"' : s->bytes[i];
}

void seed_file(const char *path)
{
    size_t size;
    const char *bytes = read_file(path, &size);
    seed_bytes(bytes, size);
}

const char *input_as_file(fuzz_input input, const char *path)
{
    write_file(path, input.bytes, input.size);
    return path;
}

const seed *prepare_parsers(size_t *count)
{
    /* Whatever an input names, nothing is downloaded, and no real cache is touched. */
    setenv("HF_HUB_OFFLINE", "1", 1);
    setenv("HF_HUB_CACHE", scratch_path("hub"), 1);
    setenv("HF_HOME", scratch_path("hub"), 1);
    setenv("XDG_CACHE_HOME", scratch_path("cache"), 1);
    for (; fuzz_parsers[parser_count].name; parser_count++) {
        size_t before = seed_count;
        fuzz_parsers[parser_count].prepare();
        assert_true(seed_count > before);
    }
    *count = seed_count;
    return seeds;
}

bool offer(const uint8_t *bytes, size_t size)
{
    if (size == 0)
        return false;
    const fuzz_parser *parser = &fuzz_parsers[bytes[0] % parser_count];
    uint8_t *copy = calloc(size, 1);
    assert_ok(copy);
    memcpy(copy, bytes + 1, size - 1);
    err.status = VIT22_OK;
    err.message[0] = '\0';
    bool accepted = parser->parse((fuzz_input){copy, size - 1, (const char *)copy});
    free(copy);
    if (!accepted && (err.status == VIT22_OK || !err.message[0] || strpbrk(err.message, "\r\n\033")))
        fail_here(__FILE__, __LINE__, "%s: refused with status %d and \"%s\"", parser->name, err.status, err.message);
    return accepted;
}
