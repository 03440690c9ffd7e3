/* What a fuzz target is. A file target_NAME.c defines `fuzz_parsers`, and nothing else need know of it. */
#ifndef VIT22_TESTS_FUZZ_H
#define VIT22_TESTS_FUZZ_H

#include "base/error.h"
#include "support/test.h"

typedef struct {
    const uint8_t *bytes; /* followed by a zero byte */
    size_t size;
    const char *text; /* the same bytes */
} fuzz_input;

typedef struct {
    const char *name;
    /* Called once. It makes whatever `parse` needs, and adds seeds, all of which `parse` must accept. */
    void (*prepare)(void);
    /* Whether the input was accepted; if not, `err` says why. It asserts what must hold of any input. It runs millions
     * of times, so it may not call scratch_path or read_file, whose results are kept. */
    bool (*parse)(fuzz_input input);
} fuzz_parser;

/* Ends with a NULL name. The first byte of what the fuzzer gives picks one. */
extern const fuzz_parser fuzz_parsers[];

void seed_bytes(const void *bytes, size_t size);
void seed_text(const char *text);
/* With ' for ". */
void seed_json(const char *text);
void seed_file(const char *path);

/* Writes the input there, and returns the path. */
const char *input_as_file(fuzz_input input, const char *path);

#endif
