/* A target under libFuzzer. It first writes its seeds into the folder that VIT22_FUZZ_CORPUS names, if that is set. */
#include <stdio.h>
#include <stdlib.h>

#include "offer.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned key);

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    setenv("CMOCKA_TEST_ABORT", "1", 1); /* so that a failed assertion is a crash, with a stack */
    size_t count;
    const seed *seeds = prepare_parsers(&count);
    const char *corpus = getenv("VIT22_FUZZ_CORPUS");
    for (size_t i = 0; corpus && i < count; i++) {
        char path[4096];
        snprintf(path, sizeof path, "%s/seed-%zu", corpus, i);
        write_file(path, seeds[i].bytes, seeds[i].size);
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    offer(bytes, size);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned key)
{
    random_stream random = random_start(key, RANDOM_SYNTHETIC, 0, 0);
    if (size < 2 || size > room || random_below(&random, 2))
        return LLVMFuzzerMutate(bytes, size, room);
    return 1 + mutate_value(bytes + 1, size - 1, room - 1, &random);
}
