/* Safetensors headers, model files and their cards. */
#include <string.h>

#include "base/memory.h"
#include "format/safetensors_header.h"
#include "inputs.h"
#include "model/model_file.h"

enum { DATA_BYTES = 24 };

static const char *path, *floats, *integers;
static const char video[] = COMPAT_FOLDER "/video.safetensors";

static const char *new_model(const char *name, const char *settings)
{
    vit22_options *o = options_of(settings);
    const char *made = scratch_path("%s.safetensors", name);
    assert_ok(!vit22_convert(made, o, NULL, &err));
    vit22_options_free(o);
    return made;
}

static void seed_headers(void)
{
    path = scratch_path("input.safetensors");
    seed_json("{'__metadata__': {'crc32': '00000000'}, 'a': {'dtype': 'F32', 'shape': [1, 2], 'data_offsets': [0, 8]},"
              "'b': {'dtype': 'F16', 'shape': [2], 'data_offsets': [8, 12]},"
              "'c': {'dtype': 'BF16', 'shape': [], 'data_offsets': [12, 14]},"
              "'d': {'dtype': 'I8', 'shape': [2, 5], 'data_offsets': [14, 24]},"
              "'e': {'dtype': 'U8', 'shape': [0, 3], 'data_offsets': [24, 24]}}");
}

/* Once a header is accepted, every tensor of a known type can be read. */
static void read_tensor(const safetensors_reader *reader, const safetensors_tensor *t)
{
    float values[DATA_BYTES];
    int64_t count = size_min(safetensors_elements(t), DATA_BYTES);
    assert_ptr_equal(safetensors_find(reader, t->name), t);
    assert_ok(t->int8 ? safetensors_read_int8(reader, t, 0, count, (int8_t *)values, &err)
                      : safetensors_read(reader, t, 0, count, values, &err) || err.status == VIT22_ERROR_UNSUPPORTED);
}

static bool parse_header(fuzz_input input)
{
    text_buffer file = {0};
    buffer_append(&file, (const char *)&(uint64_t){input.size}, HEADER_START);
    buffer_append(&file, input.text, input.size);
    buffer_format(&file, "%*s", DATA_BYTES, "");
    write_file(path, file.text, file.length);
    buffer_free(&file);
    safetensors_reader *reader = safetensors_open(path, &err);
    if (!reader)
        return false;
    for (int64_t i = 0; i < safetensors_count(reader); i++)
        read_tensor(reader, safetensors_at(reader, i));
    assert_true(safetensors_verify(reader, &err) || err.status == VIT22_ERROR_DAMAGED);
    safetensors_close(reader);
    return true;
}

static void seed_files(void)
{
    floats = new_model("floats", TINY_MODEL "arch=micro classes=2 dtype=f16 block=sequential pool=token fit=pad");
    integers = new_model("integers", TINY_MODEL "arch=micro classes=0 dtype=int8 pool=avg channels=1");
    seed_file(floats);
    seed_file(integers);
}

static bool parse_file(fuzz_input input)
{
    return use_model(input_as_file(input, path));
}

/* A card that is accepted can be written, and what is written is accepted and written the same. */
static bool check_card(const char *text)
{
    text_buffer written[2] = {{0}};
    model_card card;
    if (!card_read(text, &card, &err))
        return false;
    assert_ok(card_write(&card, &written[0], &err));
    card_free(&card);
    assert_ok(card_read(written[0].text, &card, &err) && card_write(&card, &written[1], &err));
    card_free(&card);
    assert_string_equal(written[0].text, written[1].text);
    buffer_free(&written[0]);
    buffer_free(&written[1]);
    return true;
}

static void seed_cards(void)
{
    seed_metadata(floats, MODEL_CARD_KEY);
    seed_metadata(integers, MODEL_CARD_KEY);
    seed_metadata(video, MODEL_CARD_KEY);
}

static bool parse_card(fuzz_input input)
{
    if (!check_card(input.text))
        return false;
    const char *tensors = strstr(input.text, "temporal") ? video : strstr(input.text, "sequential") ? floats : integers;
    copy_with_metadata(tensors, MODEL_CARD_KEY, input, path);
    return use_model(path);
}

const fuzz_parser fuzz_parsers[] = {
    {"safetensors header", seed_headers, parse_header},
    {"model file", seed_files, parse_file},
    {"model card", seed_cards, parse_card},
    {NULL},
};
