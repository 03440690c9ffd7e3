/* IDX and gzip, text in each encoding, JSON, and pieces of the feature cache. */
#include <string.h>
#include <zlib.h>

#include "base/memory.h"
#include "base/path.h"
#include "eval/feature_cache.h"
#include "fixtures/fixtures.h"
#include "format/idx.h"
#include "format/json.h"
#include "format/text_lines.h"
#include "fuzz.h"

enum { MEMORY = 1 << 20, WIDTH = 2, VECTORS = 3 };

static const char *path, *packed, *cache_root, *piece;

static void seed_idx(void)
{
    path = scratch_path("input");
    packed = scratch_path("input.gz");
    const char *const paths[] = {path, packed};
    for (int i = 0; i < 4; i++) {
        fixture_idx(paths[i % 2], (const uint8_t *)"twelve bytes", (int[]){3, 2, 2}, i < 2 ? 1 : 3);
        seed_file(paths[i % 2]);
    }
}

static bool read_last_item(const char *from)
{
    static uint8_t item[MEMORY];
    idx_file *file = idx_open(from, MEMORY, &err);
    if (!file)
        return false;
    int64_t count = idx_shape_of(file).sizes[0];
    assert_ok(count == 0 || idx_read(file, count - 1, 1, item, &err));
    idx_close(file);
    return true;
}

/* A plain file is packed too, which no mutation of a packed one would get past the checksum. */
static bool parse_idx(fuzz_input input)
{
    bool accepted = read_last_item(input_as_file(input, path));
    if (input.size > 0 && input.bytes[0] == 0) {
        gzFile file = gzopen(packed, "wb0");
        assert_true(gzwrite(file, input.bytes, (unsigned)input.size) == (int)input.size && gzclose(file) == Z_OK);
        assert_int_equal(read_last_item(packed), accepted);
    }
    return accepted;
}

static void seed_texts(void)
{
    static const char little[] = "\xFF\xFEx\0\r\0\n\0\x3D\xD8\0\xDEy\0", big[] = "\0x\0\n\0 \0\n\0\xE9";
    seed_text("\xEF\xBB\xBFone\r\ntwo\r \t\nthree");
    seed_bytes(little, sizeof little - 1);
    seed_bytes(big, sizeof big - 1);
}

static line_outcome count_line(void *count, text_line line, vit22_error *fault)
{
    (void)fault;
    assert_true(line.length > 0 && !memchr(line.text, '\n', line.length) && line.number > *(int64_t *)count);
    ++*(int64_t *)count;
    return LINE_TAKEN;
}

/* The two readers agree on where lines end. */
static bool parse_text(fuzz_input input)
{
    line_cursor cursor = {0};
    int64_t lines = 0;
    file_content text;
    assert_ok(text_lines_read(input_as_file(input, path), &cursor, count_line, &lines, &err));
    if (!text_file_read(path, MEMORY, &text, &err))
        return false;
    assert_int_equal(strlen((const char *)text.bytes), text.size);
    assert_int_equal(count_matches((const char *)text.bytes, "\n"), cursor.line_ends);
    mem_free(text.bytes);
    return true;
}

static void seed_objects(void)
{
    seed_json("{'a': [1, -2.5e-7, null, true, [{}]], '\\u2028\\\\': {'\\n': 'é\\uef80\\ud83d\\ude00'}}");
}

/* Any bytes survive as a string, and any object survives being written. */
static bool parse_json(fuzz_input input)
{
    json_t *string = json_of_text(input.text);
    assert_non_null(string);
    char *bytes = json_to_text(string, &err);
    assert_string_equal(bytes, input.text);
    mem_free(bytes);
    json_decref(string);

    json_t *object = json_parse(input.text, input.size, &err);
    if (!object)
        return false;
    text_buffer text = {0};
    json_write(&text, object, input.size % 2 ? JSON_INDENTED : JSON_ONE_LINE);
    json_t *again = json_parse(text.text, text.length, &err);
    assert_ok(json_equal(object, again));
    buffer_free(&text);
    json_decref(again);
    json_decref(object);
    return true;
}

static void seed_pieces(void)
{
    cache_root = scratch_path("pieces");
    feature_cache *cache = feature_cache_open(cache_root, 0, WIDTH, NULL, &err);
    assert_ok(cache);
    for (int key = 0; key < VECTORS; key++)
        feature_cache_add(cache, (uint64_t)key, (float[WIDTH]){(float)key, 7});
    feature_cache_close(cache);
    text_list names;
    assert_ok(folder_list(scratch_path("pieces/features/%016d", 0), &names, &err));
    piece = scratch_path("pieces/features/%016d/%s", 0, names.items[0]);
    text_list_free(&names);
    seed_file(piece);
}

/* A vector is right or it is missing. */
static bool parse_piece(fuzz_input input)
{
    input_as_file(input, piece);
    feature_cache *cache = feature_cache_open(cache_root, 0, WIDTH, NULL, &err);
    assert_ok(cache);
    int found = 0;
    for (int key = 0; key < VECTORS; key++) {
        float vector[WIDTH];
        if (feature_cache_read(cache, (uint64_t)key, vector)) {
            assert_true(vector[0] == (float)key && vector[1] == 7);
            found++;
        }
    }
    feature_cache_close(cache);
    return found == VECTORS || FAIL(&err, VIT22_ERROR_DAMAGED, "a vector is missing");
}

const fuzz_parser fuzz_parsers[] = {
    {"IDX", seed_idx, parse_idx},
    {"text", seed_texts, parse_text},
    {"JSON", seed_objects, parse_json},
    {"feature cache", seed_pieces, parse_piece},
    {NULL},
};
