#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "data/dataset.h"

data_fingerprint dataset_fingerprint(const dataset *data, split_kind kind)
{
    const data_split *split = &data->splits[kind];
    data_fingerprint print = {.count = split->count, .classes = (int64_t)data->classes.count};
    for (size_t i = 0; i < data->classes.count; i++)
        print.class_hash = hash_bytes(print.class_hash, data->classes.items[i], strlen(data->classes.items[i]) + 1);
    for (int64_t i = 0; i < split->count; i++) {
        uint64_t facts[] = {(uint64_t)split->samples[i].label, split->samples[i].identity};
        print.sample_hash = hash_bytes(print.sample_hash, facts, sizeof facts);
    }
    return print;
}

bool fingerprint_equal(data_fingerprint a, data_fingerprint b)
{
    return a.count == b.count && a.classes == b.classes && a.class_hash == b.class_hash &&
           a.sample_hash == b.sample_hash;
}

bool fingerprint_check(data_fingerprint before, data_fingerprint now, vit22_error *err)
{
    if (before.classes != now.classes)
        return FAIL(err, VIT22_ERROR_CONFLICT, "the data has changed: it had %" PRId64 " classes, and now has %" PRId64,
                    before.classes, now.classes);
    if (before.class_hash != now.class_hash)
        return FAIL(err, VIT22_ERROR_CONFLICT, "the data has changed: its classes have other names");
    if (before.count != now.count)
        return FAIL(err, VIT22_ERROR_CONFLICT, "the data has changed: it had %" PRId64 " images, and now has %" PRId64,
                    before.count, now.count);
    if (before.sample_hash != now.sample_hash)
        return FAIL(err, VIT22_ERROR_CONFLICT,
                    "the data has changed: some of its %" PRId64 " images were renamed, edited or relabelled",
                    now.count);
    return true;
}

fingerprint_text fingerprint_to_text(data_fingerprint print)
{
    fingerprint_text word;
    snprintf(word.text, sizeof word.text, "%" PRId64 "-%" PRId64 "-%016" PRIx64 "-%016" PRIx64, print.count,
             print.classes, print.class_hash, print.sample_hash);
    return word;
}

/* Reads a number and the dash after it. */
static uint64_t take_number(const char **text, int base)
{
    char *end;
    uint64_t number = strtoull(*text, &end, base);
    *text = end + (*end == '-');
    return number;
}

bool fingerprint_from_text(const char *text, data_fingerprint *print)
{
    const char *next = text;
    print->count = (int64_t)take_number(&next, 10);
    print->classes = (int64_t)take_number(&next, 10);
    print->class_hash = take_number(&next, 16);
    print->sample_hash = take_number(&next, 16);
    return strcmp(fingerprint_to_text(*print).text, text) == 0;
}
