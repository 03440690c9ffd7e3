/* What the two drivers share. An input here starts with the byte that picks the parser. */
#ifndef VIT22_TESTS_FUZZ_OFFER_H
#define VIT22_TESTS_FUZZ_OFFER_H

#include "base/random.h"
#include "fuzz.h"

enum { LARGEST_INPUT = 1 << 15 };

typedef struct {
    uint8_t bytes[LARGEST_INPUT];
    size_t size;
} seed;

/* Prepares every parser, and returns their seeds. */
const seed *prepare_parsers(size_t *count);
/* Whether it was accepted. A refusal must have a status and one line of explanation. */
bool offer(const uint8_t *bytes, size_t size);

/* Each makes one change, keeps within `room`, and returns the new size. The second keeps JSON valid, for the most part:
 * it puts an awkward value, or another of the text's own, in place of a number, string or word. */
size_t mutate_bytes(uint8_t *bytes, size_t size, size_t room, random_stream *random);
size_t mutate_value(uint8_t *bytes, size_t size, size_t room, random_stream *random);

#endif
