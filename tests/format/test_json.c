#include "format/json.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "support/test.h"

static json_t *parse(const char *text)
{
    return json_parse(text, strlen(text), &err);
}

/* Frees the value. */
static void assert_written(json_t *value, json_layout layout, const char *want)
{
    text_buffer text = {0};
    json_write(&text, value, layout);
    assert_ok(buffer_check(&text, &err));
    assert_string_equal(text.text, want);
    buffer_free(&text);
    json_decref(value);
}

/* Through text and back, as the key "x". It frees the value. */
static json_t *round_trip(json_t *value)
{
    json_t *object = json_object();
    text_buffer text = {0};
    assert_ok(json_put(object, "x", value, &err));
    json_write(&text, object, JSON_ONE_LINE);
    json_t *again = parse(text.text);
    assert_ok(again);
    buffer_free(&text);
    json_decref(object);
    return again;
}

TEST(faults_are_placed_by_file_line_and_column)
{
    const char *path = scratch_path("run.json");
    write_text(path, "{\r\n  \"lr\": 1,\r\n  oops\r\n}");
    assert_fails(json_read(path, 100, &err), VIT22_ERROR_DAMAGED, "run.json: line 3, column 6");
    assert_fails(parse("{\"a\": 1, \"a\": 2}"), VIT22_ERROR_DAMAGED, "duplicate");
    assert_fails(parse("[1]"), VIT22_ERROR_DAMAGED, "object");
    assert_fails(parse(""), VIT22_ERROR_DAMAGED, "line 1");
    assert_fails(parse("{} {}"), VIT22_ERROR_DAMAGED, "line 1");
}

TEST(common_slips_are_named)
{
    static const char *const slips[][2] = {
        {" \n", "it is empty"},
        {"{\"a\": 1,\n}", "line 2, column 1: not valid JSON: remove the comma"},
        {"{\"a\": [1, ]}", "remove the comma"},
        {"// rates\n{}", "cannot have comments"},
        {"{\"a\": 1 # rate\n}", "cannot have comments"},
        {"{'a': 1}", "double quotes"},
        {"{\"a\": NaN}", "must be finite"},
        {"{\"a\": Infinity}", "must be finite"},
        {"{\"a\": \"\\u0000\"}", "a zero character"},
        {"{\"a\": \"x,}", "premature end"},
    };
    for (size_t i = 0; i < COUNT_OF(slips); i++)
        assert_fails(parse(slips[i][0]), VIT22_ERROR_DAMAGED, slips[i][1]);
}

TEST(a_file_in_utf16_reads_like_a_clean_one)
{
    static const char bytes[] = "\xFF\xFE{\0\"\0x\0\"\0:\0\"\0\xE9\0\"\0}\0";
    write_file(scratch_path("wide.json"), bytes, sizeof bytes - 1);
    assert_written(json_read(scratch_path("wide.json"), 100, &err), JSON_ONE_LINE, "{\"x\": \"é\"}");
}

static json_t *parse_repeated(const char *start, const char *first, const char *second, int count, const char *end)
{
    text_buffer text = {0};
    buffer_format(&text, "%s", start);
    for (int i = 0; i < 2 * count; i++)
        buffer_append(&text, i < count ? first : second, strlen(i < count ? first : second));
    buffer_format(&text, "%s", end);
    json_t *value = parse(text.text);
    buffer_free(&text);
    return value;
}

TEST(nesting_and_values_are_limited_but_not_inside_strings)
{
    json_t *deepest = parse_repeated("{\"x\":", "[", "]", JSON_DEPTH_LIMIT - 1, "}");
    json_t *quoted = parse_repeated("{\"\\\\\":\"\\\"", "[", "{", 1000, "\"}");
    assert_non_null(deepest);
    assert_non_null(quoted);
    assert_fails(parse_repeated("{\"x\":", "[", "]", JSON_DEPTH_LIMIT, "}"), VIT22_ERROR_DAMAGED, "nested deeper");
    assert_fails(parse_repeated("{\"x\":[", "0,", "", JSON_VALUE_LIMIT, "0]}"), VIT22_ERROR_DAMAGED,
                 "more JSON values");
    json_decref(deepest);
    json_decref(quoted);
}

TEST(reals_are_short_and_non_finite_ones_are_null)
{
    assert_written(json_of_real(0.1), JSON_ONE_LINE, "0.1");
    assert_written(json_of_real(3), JSON_ONE_LINE, "3.0");
    assert_written(json_of_real(NAN), JSON_ONE_LINE, "null");
    assert_written(json_of_real(-INFINITY), JSON_ONE_LINE, "null");
}

TEST(any_real_reads_back_exactly)
{
    random_stream random = random_start(1, RANDOM_SYNTHETIC, 0, 0);
    for (int exponent = -1070; exponent < 1020; exponent += 3) {
        double value = ldexp(random_normal(&random), exponent);
        json_t *again = round_trip(json_of_real(value));
        assert_true(json_is_real(json_object_get(again, "x")));
        assert_near(json_real_value(json_object_get(again, "x")), value, 0);
        json_decref(again);
    }
}

TEST(control_characters_are_escaped_and_other_scripts_are_kept)
{
    assert_written(json_of_text("\"\\\n\x1b[2J\x7f\xC2\x9B\xE2\x80\xA8 猫é"), JSON_ONE_LINE,
                   "\"\\\"\\\\\\u000a\\u001b[2J\\u007f\\u009b\\u2028 猫é\"");
    assert_written(json_of_text("caf\xE9"), JSON_ONE_LINE, "\"caf\xEE\xBF\xA9\"");
}

/* The bytes are those at the edges of UTF-8's rules, and of the characters that stand for stray bytes. */
TEST(any_bytes_read_back_exactly)
{
    static const char alphabet[] =
        "a\"\\\n\x80\x8F\x90\x9F\xA0\xA8\xBD\xBE\xBF\xC0\xC2\xE0\xE2\xED\xEE\xF0\xF4\xF5\xFF";
    random_stream random = random_start(2, RANDOM_SYNTHETIC, 0, 0);
    for (int i = 0; i < 20000; i++) {
        char text[8] = {0};
        for (int at = 0; at < i % 8; at++)
            text[at] = alphabet[random_below(&random, sizeof alphabet - 1)];
        json_t *again = round_trip(json_of_text(text));
        char *back = json_to_text(json_object_get(again, "x"), &err);
        assert_string_equal(back, text);
        mem_free(back);
        json_decref(again);
    }
}

TEST(a_saved_file_is_indented_and_keeps_the_order_of_keys)
{
    const char *line = "{\"z\": [1, true], \"a\": {\"b\": [{\"c\": null}], \"d\": {}}, \"e\": []}";
    json_t *value = parse(line);
    assert_ok(json_save(scratch_path("out.json"), value, &err));
    assert_string_equal(read_file(scratch_path("out.json"), NULL),
                        "{\n  \"z\": [1, true],\n  \"a\": {\n    \"b\": [\n      {\n        \"c\": null\n      }\n"
                        "    ],\n    \"d\": {}\n  },\n  \"e\": []\n}\n");
    assert_written(value, JSON_ONE_LINE, line);
}

TEST(a_value_that_could_not_be_made_is_a_memory_error)
{
    json_t *list = json_array();
    assert_fails(json_push(list, NULL, &err), VIT22_ERROR_MEMORY, "memory");
    assert_fails(json_put(NULL, "x", list, &err), VIT22_ERROR_MEMORY, "memory");
    assert_fails(json_save(scratch_path("never.json"), NULL, &err), VIT22_ERROR_MEMORY, "memory");
}

typedef struct {
    int64_t width, memory;
    double rate;
    bool norm;
    enum { SMALL, LARGE } size;
    char name[FIELD_TEXT_SIZE];
} settings;

static const char *const sizes[] = {"small", "large", NULL};
static const field table[] = {
    {"mlp-width", FIELD_INT, offsetof(settings, width), 1, 10000},
    {"max-memory", FIELD_BYTES, offsetof(settings, memory), 0, 1e15},
    {"rate", FIELD_REAL, offsetof(settings, rate), 0, 1},
    {"qk-norm", FIELD_SWITCH, offsetof(settings, norm)},
    {"size", FIELD_CHOICE, offsetof(settings, size), .choices = sizes},
    {"name", FIELD_TEXT, offsetof(settings, name)},
    {0},
};

static bool set_from(const char *text, settings *record)
{
    json_t *object = parse(text);
    bool ok = json_to_fields(object, table, record, &err);
    json_decref(object);
    return ok;
}

TEST(fields_have_natural_types_and_read_back)
{
    const char *text = "{\"mlp_width\": 256, \"max_memory\": 8000000000, \"rate\": 0.003, \"qk_norm\": true, "
                       "\"size\": \"large\", \"name\": \"a b\"}";
    settings saved = {256, 8000000000, 0.003, true, LARGE, "a b"}, read = {0};
    assert_written(json_of_fields(table, &saved, &err), JSON_ONE_LINE, text);
    assert_ok(set_from(text, &read));
    for (const field *f = table; f->name; f++)
        assert_true(field_equal(f, &saved, &read));
}

TEST(settings_may_be_written_as_flags_are_and_leave_the_rest)
{
    settings read = {.rate = 0.5};
    assert_ok(set_from("{\"mlp-width\": 1e3, \"qk_norm\": \"on\"}", &read));
    assert_int_equal(read.width, 1000);
    assert_true(read.norm);
    assert_near(read.rate, 0.5, 0);
}

TEST(a_wrong_setting_is_named)
{
    settings read;
    assert_fails(set_from("{\"rotary\": true}", &read), VIT22_ERROR_UNSUPPORTED, "rotary");
    assert_fails(set_from("{\"rate\": 2}", &read), VIT22_ERROR_USAGE, "rate");
    assert_fails(set_from("{\"rate\": null}", &read), VIT22_ERROR_USAGE, "rate");
    assert_fails(set_from("{\"size\": [1]}", &read), VIT22_ERROR_USAGE, "a list");
    assert_fails(set_from("{\"mlp_width\": 2.5}", &read), VIT22_ERROR_USAGE, "2.5");
    assert_fails(set_from("{\"mlp_width\": 2, \"mlp-width\": 3}", &read), VIT22_ERROR_USAGE, "the same setting");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(faults_are_placed_by_file_line_and_column),
        cmocka_unit_test(common_slips_are_named),
        cmocka_unit_test(a_file_in_utf16_reads_like_a_clean_one),
        cmocka_unit_test(nesting_and_values_are_limited_but_not_inside_strings),
        cmocka_unit_test(reals_are_short_and_non_finite_ones_are_null),
        cmocka_unit_test(any_real_reads_back_exactly),
        cmocka_unit_test(control_characters_are_escaped_and_other_scripts_are_kept),
        cmocka_unit_test(any_bytes_read_back_exactly),
        cmocka_unit_test(a_saved_file_is_indented_and_keeps_the_order_of_keys),
        cmocka_unit_test(a_value_that_could_not_be_made_is_a_memory_error),
        cmocka_unit_test(fields_have_natural_types_and_read_back),
        cmocka_unit_test(settings_may_be_written_as_flags_are_and_leave_the_rest),
        cmocka_unit_test(a_wrong_setting_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
