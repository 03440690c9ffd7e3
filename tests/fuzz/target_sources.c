/* Manifests, tar shards, ranges of shards, and the list of paths on stdin. */
#include <stdlib.h>
#include <string.h>

#include "../../cli/path_list.h"
#include "data/braces.h"
#include "data/manifest.h"
#include "data/shard.h"
#include "fixtures/shards.h"

#include "fuzz.h" /* last, as its `err` would be shadowed above */

enum { MOST_WORDS = 100 };

static const char *path;

static void seed_manifests(void)
{
    seed_text("path,label,split,group\na/1.jpg,cat,train,tom\n\"b,\"\"2\"\".png\",'=dog,val,\n");
    seed_text("sep=;\nPets\n\nClass;File Name;Notes\ncaf\xE9;a\\1.jpg;\"two\nlines\"\n# none\n");
    seed_text("1.jpg\t0\ttest\n2.jpg\t1\ttrain\n");
}

static bool check_row(void *context, const manifest_row *row, vit22_error *unused)
{
    (void)context, (void)unused;
    assert_true(row->line > 0 && *row->path.text && row->label && row->group && row->split <= SPLIT_COUNT);
    return true;
}

static bool parse_manifest(fuzz_input input)
{
    text_buffer guess = {0};
    bool ok = manifest_parse(input.text, check_row, NULL, &guess, &err);
    buffer_free(&guess);
    return ok;
}

static void seed_shards(void)
{
    path = scratch_path("input.tar");
    for (int pax = 0; pax < 2; pax++) {
        tar_draft tar = {.pax = pax};
        tar_add_text(&tar, "v1.0/a.jpg", "picture");
        tar_add_text(&tar, pax ? "v1.0/a.json" : "v1.0/a.cls", pax ? "{\"label\": \"cat\"}" : "3\n");
        tar_add_other(&tar, '1', "b.png", "v1.0/a.jpg");
        tar_add_text(&tar, "b.txt", "dog");
        seed_file(tar_save(&tar, path));
    }
}

static bool check_entry(void *size, const shard_entry *entry, vit22_error *unused)
{
    (void)unused;
    assert_true(entry->label ? entry->has_image : entry->trouble != NULL);
    assert_true(!entry->has_image || (entry->offset >= 0 && entry->size >= 0 &&
                                      (size_t)entry->offset + (size_t)entry->size <= *(size_t *)size));
    return true;
}

/* Each header's checksum is mended, or no changed name or size would get past it. */
static bool parse_shard(fuzz_input input)
{
    enum { BLOCK = 512, SUM = 148, SUM_SIZE = 8, MAGIC = 257 };
    static uint8_t bytes[1 << 15];
    size_t size = input.size < sizeof bytes ? input.size : sizeof bytes;
    memcpy(bytes, input.bytes, size);
    for (uint8_t *header = bytes; header + BLOCK <= bytes + size; header += BLOCK) {
        if (memcmp(header + MAGIC, "ustar", strlen("ustar")) != 0)
            continue;
        unsigned sum = 0;
        memset(header + SUM, ' ', SUM_SIZE);
        for (int i = 0; i < BLOCK; i++)
            sum += header[i];
        for (int digit = 0; digit < 6; digit++)
            header[SUM + digit] = (uint8_t)('0' + (sum >> 3 * (5 - digit) & 7));
    }
    return shard_read(input_as_file((fuzz_input){bytes, size}, path), check_entry, &size, &err);
}

static void seed_ranges(void)
{
    seed_text("shard-{008..015}.tar");
    seed_text("{train,val}/{0..2}{x}.tar");
}

static bool count_word(void *count, const char *word, vit22_error *failure)
{
    return (word && ++*(int *)count < MOST_WORDS) || FAIL(failure, VIT22_ERROR_CANCELLED, "enough");
}

static bool parse_range(fuzz_input input)
{
    int count = 0;
    bool ok = braces_expand(input.text, count_word, &count, &err);
    assert_true(!ok || count == 1 || (count > 1 && braces_present(input.text)));
    return ok;
}

static void seed_lists(void)
{
    seed_text("\xEF\xBB\xBF"
              "a.jpg\r\n\r\nb c.png\n");
    seed_bytes("a.jpg\0b\n.png\0", 13);
    seed_bytes("\xFF\xFE"
               "a\0\x3D\xD8\x00\xDE\r\0\n\0",
               12);
}

static bool parse_list(fuzz_input input)
{
    path_list list;
    assert_true(path_list_parse(input.bytes, input.size, &list));
    for (size_t at = 0; at < list.size; at += strlen(list.text + at) + 1)
        assert_true(list.text[at] != '\0' && memchr(list.text + at, 0, list.size - at));
    free(list.text);
    return true;
}

const fuzz_parser fuzz_parsers[] = {
    {"manifest", seed_manifests, parse_manifest},
    {"shard", seed_shards, parse_shard},
    {"range", seed_ranges, parse_range},
    {"list of paths", seed_lists, parse_list},
    {NULL},
};
