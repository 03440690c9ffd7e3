/* A target as an ordinary test: each parser takes its seeds, and then the same few hundred mutations every time. */
#include <string.h>

#include "offer.h"

enum { MUTATIONS_PER_PARSER = 500 };

static void try_parser(int parser, const seed *seeds, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!offer(seeds[i].bytes, seeds[i].size))
            fail_here(__FILE__, __LINE__, "%s: seed %zu is refused: %s", fuzz_parsers[parser].name, i, err.message);
    int accepted = 0;
    for (size_t round = 0; round < MUTATIONS_PER_PARSER; round++) {
        static seed changed;
        random_stream random = random_start(0, RANDOM_SYNTHETIC, (uint64_t)parser, round);
        changed = seeds[round % count];
        for (int64_t left = 1 + (random_below(&random, 4) == 0); left > 0; left--)
            changed.size = 1 + (random_below(&random, 2) ? mutate_value : mutate_bytes)(
                                   changed.bytes + 1, changed.size - 1, LARGEST_INPUT - 1, &random);
        accepted += offer(changed.bytes, changed.size);
    }
    print_message("%s: %d of %d accepted\n", fuzz_parsers[parser].name, accepted, MUTATIONS_PER_PARSER);
}

TEST(seeds_are_accepted_and_their_mutations_do_no_harm)
{
    size_t count;
    const seed *seeds = prepare_parsers(&count);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && seeds[end].bytes[0] == seeds[first].bytes[0])
            end++;
        try_parser(seeds[first].bytes[0], seeds + first, end - first);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(seeds_are_accepted_and_their_mutations_do_no_harm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
