#include "format/safetensors.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/random.h"
#include "support/test.h"

#define ENTRY(name, type, shape, offsets)                                                                              \
    "\"" name "\":{\"dtype\":\"" type "\",\"shape\":[" shape "],\"data_offsets\":[" offsets "]}"

static const char *path(void)
{
    return scratch_path("weights.safetensors");
}

static void save(const char *header, const void *data, size_t size)
{
    text_buffer file = {0};
    uint64_t length = strlen(header);
    buffer_append(&file, (const char *)&length, sizeof length);
    buffer_append(&file, header, length);
    buffer_append(&file, data, size);
    write_file(path(), file.text, file.length);
    buffer_free(&file);
}

static safetensors_reader *must_open(void)
{
    safetensors_reader *reader = safetensors_open(path(), &err);
    assert_ok(reader);
    return reader;
}

static void assert_open_fails(const char *words)
{
    assert_fails(safetensors_open(path(), &err), VIT22_ERROR_DAMAGED, words);
    assert_contains(err.message, "weights.safetensors");
}

static void assert_refused(const char *header, size_t data_size, const char *words)
{
    static const char zeros[64];
    save(header, zeros, data_size);
    assert_open_fails(words);
}

static const char mixed_header[] =
    "  {" ENTRY("single", "F32", "2", "9,17") "," ENTRY("half", "F16", "2,1", "1,5") "," ENTRY(
        "brain", "BF16", "2", "5,9") "," ENTRY("count", "U8", "",
                                               "0,1") "," ENTRY("none", "F32", "0,3",
                                                                "5,5") ",\"__metadata__\":{\"format\":\"pt\"}}";
static const uint8_t mixed_data[] = {7, 0x00, 0x3E, 0x80, 0xC0, 0xC0, 0x3F, 0x10, 0xC0,
                                     0, 0,    0xC0, 0x3F, 0,    0,    0x10, 0xC0};

TEST(mixed_types_load_alike_at_any_alignment_and_in_pieces)
{
    static const char *const names[] = {"single", "half", "brain"};
    for (int spaces = 0; spaces < 3; spaces++) {
        save(mixed_header + spaces, mixed_data, sizeof mixed_data);
        safetensors_reader *reader = must_open();
        for (size_t i = 0; i < COUNT_OF(names); i++) {
            float values[3];
            assert_ok(safetensors_read(reader, safetensors_find(reader, names[i]), 0, 2, values, &err));
            assert_ok(safetensors_read(reader, safetensors_find(reader, names[i]), 1, 1, values + 2, &err));
            assert_memory_equal(values, ((float[]){1.5F, -2.25F, -2.25F}), sizeof values);
        }
        safetensors_close(reader);
    }
}

TEST(tensors_are_listed_by_name_and_wrong_requests_are_named)
{
    float value;
    save(mixed_header, mixed_data, sizeof mixed_data);
    safetensors_reader *reader = must_open();
    assert_int_equal(safetensors_count(reader), 5);
    assert_string_equal(safetensors_at(reader, 0)->name, "brain");
    assert_string_equal(safetensors_metadata(reader, "format"), "pt");
    assert_null(safetensors_metadata(reader, "vit22"));
    assert_ptr_equal(safetensors_expect(reader, &(safetensors_tensor){"half", 2, {2, 1}}, &err),
                     safetensors_at(reader, 2));
    assert_fails(safetensors_expect(reader, &(safetensors_tensor){"half", 2, {1, 2}}, &err), VIT22_ERROR_DAMAGED,
                 "\"half\" should have the shape [1, 2], but has [2, 1]");
    assert_fails(safetensors_expect(reader, &(safetensors_tensor){"head"}, &err), VIT22_ERROR_DAMAGED,
                 "\"head\" is missing; use a file that holds the whole model");
    assert_fails(safetensors_read(reader, safetensors_find(reader, "count"), 0, 1, &value, &err),
                 VIT22_ERROR_UNSUPPORTED, "\"count\" is of type U8");
    assert_fails(safetensors_read(reader, safetensors_find(reader, "half"), 2, 1, &value, &err), VIT22_ERROR_USAGE,
                 "outside");
    safetensors_close(reader);
}

TEST(every_half_has_its_value)
{
    enum { ALL = 1 << 16 };
    static uint16_t halves[ALL];
    static float values[ALL];
    for (int i = 0; i < ALL; i++)
        halves[i] = (uint16_t)i;
    save("{" ENTRY("all", "F16", "65536", "0,131072") "}", halves, sizeof halves);
    safetensors_reader *reader = must_open();
    assert_ok(safetensors_read(reader, safetensors_at(reader, 0), 0, ALL, values, &err));
    for (int i = 0; i < 0x7C00; i++) {
        double want = i < 1024 ? ldexp(i, -24) : ldexp(1024 + i % 1024, i / 1024 - 25);
        assert_near(values[i], want, 0);
        assert_near(values[0x8000 + i], -want, 0);
    }
    assert_true(values[0x7C00] == INFINITY && values[0xFC00] == -INFINITY && isnan(values[0x7C01]));
    safetensors_close(reader);
}

/* The file is sparse. */
TEST(a_tensor_beyond_4_gib_loads)
{
    const char *header =
        "{" ENTRY("big", "F32", "1250000000", "0,5000000000") "," ENTRY("far", "F32", "1", "5000000000,5000000004") "}";
    save(header, "", 0);
    assert_int_equal(truncate(path(), (off_t)(8 + strlen(header) + 4999999996)), 0);
    FILE *file = fopen(path(), "ab");
    assert_int_equal(fwrite((float[]){41, 42}, sizeof(float), 2, file), 2);
    fclose(file);
    float values[2];
    safetensors_reader *reader = must_open();
    assert_ok(safetensors_read(reader, safetensors_find(reader, "big"), 1249999999, 1, values, &err));
    assert_ok(safetensors_read(reader, safetensors_find(reader, "far"), 0, 1, values + 1, &err));
    assert_memory_equal(values, ((float[]){41, 42}), sizeof values);
    safetensors_close(reader);
}

TEST(a_header_that_does_not_match_the_data_names_the_tensor)
{
    assert_refused("{" ENTRY("w", "F32", "2,3", "0,8") "}", 8,
                   "\"w\" has 8 bytes, which is too few for F32 of shape [2, 3]; download or copy it again");
    assert_refused("{" ENTRY("w", "F16", "2", "0,8") "}", 8, "too many");
    assert_refused("{" ENTRY("w", "F32", "4294967296,4294967296,4294967296,4294967296", "0,0") "}", 0, "...]");
    assert_refused("{" ENTRY("a", "F32", "2", "0,8") "," ENTRY("b", "F32", "2", "4,12") "}", 12,
                   "\"a\" and \"b\" overlap; download or copy it again");
    assert_refused("{" ENTRY("w", "F32", "2", "0,8") "}", 5, "cut off: tensor \"w\" ends 3 bytes past");
    assert_refused("{" ENTRY("w", "F32", "2", "4,12") "}", 12, "4 bytes before tensor \"w\"");
    assert_refused("{" ENTRY("w", "F32", "2", "0,8") "}", 10, "2 bytes follow");
}

TEST(a_malformed_header_is_refused)
{
    assert_refused("{" ENTRY("w", "F32", "-1", "0,4") "}", 4, "\"shape\" of tensor \"w\"");
    assert_refused("{" ENTRY("w", "F32", "1,1,1,1,1,1,1,1,1", "0,4") "}", 4, "at most 8");
    assert_refused("{" ENTRY("w", "F32", "1", "4,0") "}", 4, "\"data_offsets\" of tensor \"w\"");
    assert_refused("{" ENTRY("w", "F32", "1", "4") "}", 4, "\"data_offsets\"");
    assert_refused("{" ENTRY("w", "F32", "1", "0,4") "," ENTRY("w", "F32", "1", "0,4") "}", 4, "duplicate");
    assert_refused("{\"w\": 3}", 0, "no \"dtype\"");
    assert_refused("{\"__metadata__\": {\"step\": 3}}", 0, "\"step\" is not a string");
    assert_refused("{\"__metadata__\": []}", 0, "not an object");
    assert_refused("{\"w\"", 0, "not valid JSON");
}

TEST(other_kinds_of_file_are_recognised)
{
    static const char *const cases[][2] = {
        {"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "git lfs pull"},
        {"PK\3\4 archive/data.pkl", "pickle, which is never loaded because it can run code; use the model's"},
        {"\x80\2\x8a\nl\xfc\x9c\x46\xf9 j\xa8P\x19.", "pickle"},
        {"<!DOCTYPE html><html>", "web page"},
        {"just some notes", "not a safetensors file"},
        {"tiny", "too short"},
        {"", "empty"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_text(path(), cases[i][0]);
        assert_open_fails(cases[i][1]);
    }
}

TEST(the_header_and_the_tensors_are_limited)
{
    uint64_t length = SAFETENSORS_HEADER_LIMIT + 1;
    write_file(path(), &length, sizeof length);
    assert_int_equal(truncate(path(), (off_t)length + 8), 0);
    assert_open_fails("past the limit of 32000000");
    text_buffer header = {0};
    for (int i = 0; i <= SAFETENSORS_TENSOR_LIMIT; i++)
        buffer_format(&header, "%c\"%d\":0", i ? ',' : '{', i);
    buffer_format(&header, "}");
    assert_refused(header.text, 0, "100001 tensors are past the limit");
    buffer_free(&header);
}

TEST(a_file_cut_anywhere_is_refused)
{
    size_t size;
    save(mixed_header, mixed_data, sizeof mixed_data);
    read_file(path(), &size);
    while (--size > 8) {
        assert_int_equal(truncate(path(), (off_t)size), 0);
        assert_open_fails("cut off");
    }
}

TEST(a_file_that_opens_after_damage_can_be_read_within_its_bounds)
{
    static const char replacements[] = "0123456789-,\"[]{}e\xFF";
    random_stream random = random_start(3, RANDOM_SYNTHETIC, 0, 0);
    for (int i = 0; i < 300; i++) {
        char header[sizeof mixed_header];
        memcpy(header, mixed_header, sizeof header);
        header[random_below(&random, sizeof header - 1)] = replacements[random_below(&random, sizeof replacements - 1)];
        save(header, mixed_data, sizeof mixed_data);
        safetensors_reader *reader = safetensors_open(path(), &err);
        assert_true(reader || err.status == VIT22_ERROR_DAMAGED);
        for (int64_t at = 0; reader && at < safetensors_count(reader); at++) {
            float values[2];
            const safetensors_tensor *t = safetensors_at(reader, at);
            assert_true(safetensors_read(reader, t, 0, safetensors_elements(t), values, &err) ||
                        err.status == VIT22_ERROR_UNSUPPORTED);
        }
        safetensors_close(reader);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mixed_types_load_alike_at_any_alignment_and_in_pieces),
        cmocka_unit_test(tensors_are_listed_by_name_and_wrong_requests_are_named),
        cmocka_unit_test(every_half_has_its_value),
        cmocka_unit_test(a_tensor_beyond_4_gib_loads),
        cmocka_unit_test(a_header_that_does_not_match_the_data_names_the_tensor),
        cmocka_unit_test(a_malformed_header_is_refused),
        cmocka_unit_test(other_kinds_of_file_are_recognised),
        cmocka_unit_test(the_header_and_the_tensors_are_limited),
        cmocka_unit_test(a_file_cut_anywhere_is_refused),
        cmocka_unit_test(a_file_that_opens_after_damage_can_be_read_within_its_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
