#include "support/test.h"

#include <locale.h>
#include <math.h>
#include <string.h>

#include "base/fault.h"
#include "base/random.h"
#include "base/text.h"

TEST(natural_order_compares_numbers_by_value)
{
    const char *sorted[] = {"",  "-",  "02",  "2",   "10",      "99999999999999999999", "100000000000000000000", "B",
                            "a", "a2", "a2b", "a10", "\xc3\xa9"};
    for (size_t i = 0; i < COUNT_OF(sorted); i++) {
        for (size_t j = 0; j < COUNT_OF(sorted); j++) {
            int order = text_compare_natural(sorted[i], sorted[j]);
            assert_int_equal((order > 0) - (order < 0), (i > j) - (i < j));
        }
    }
}

TEST(distance_counts_edits_and_swaps)
{
    assert_int_equal(text_distance("batch", "batch"), 0);
    assert_int_equal(text_distance("bacth", "batch"), 1);
    assert_int_equal(text_distance("kitten", "sitting"), 3);
    assert_int_equal(text_distance("", "lr"), 2);
    char long_word[1000] = "";
    memset(long_word, 'a', sizeof long_word - 1);
    assert_true(text_distance(long_word, "a") > 50);
}

TEST(prefixes_and_suffixes_may_be_longer_than_the_text)
{
    assert_true(text_starts_with("model.json", "model") && text_ends_with("model.json", ".json"));
    assert_false(text_starts_with("a", "ab") || text_ends_with("b", "ab"));
}

TEST(numbers_are_read_whole_or_not_at_all)
{
    int64_t whole;
    assert_true(text_to_int("-9223372036854775808", &whole) && whole == INT64_MIN);
    assert_true(text_to_int("010", &whole) && whole == 10);
    const char *not_whole[] = {"", "-", " 1", "1 ", "1.0", "1e3", "0x10", "9223372036854775808"};
    for (size_t i = 0; i < COUNT_OF(not_whole); i++)
        assert_false(text_to_int(not_whole[i], &whole));

    double real;
    assert_true(text_to_real("3e-3", &real) && real == 3e-3);
    const char *not_real[] = {"", ".", "nan", "inf", "1e999", "1,5", "1e", "0x1p3", " 1"};
    for (size_t i = 0; i < COUNT_OF(not_real); i++)
        assert_false(text_to_real(not_real[i], &real));
}

TEST(sizes_take_decimal_and_binary_units)
{
    const struct {
        const char *text;
        int64_t bytes;
    } sizes[] = {{"0", 0},
                 {"7B", 7},
                 {"512M", 512000000},
                 {"1.5 GB", 1500000000},
                 {"2GiB", 1LL << 31},
                 {"4ki", 4096},
                 {"9223372036854775807", INT64_MAX}};
    int64_t bytes;
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        assert_true(text_to_bytes(sizes[i].text, &bytes));
        assert_int_equal(bytes, sizes[i].bytes);
    }
    const char *not_sizes[] = {"", "G", "-1G", "1.5", "1X", "1GBs", "1..2G", "10E", "9.5E"};
    for (size_t i = 0; i < COUNT_OF(not_sizes); i++)
        assert_false(text_to_bytes(not_sizes[i], &bytes));
}

TEST(sizes_are_shown_to_three_digits)
{
    assert_string_equal(text_of_bytes(999).text, "999 B");
    assert_string_equal(text_of_bytes(999999).text, "1 MB");
    assert_string_equal(text_of_bytes(1500000000).text, "1.5 GB");
    assert_string_equal(text_of_bytes(355351182976).text, "355 GB");
    assert_string_equal(text_of_bytes(INT64_MAX).text, "9.22 EB");
}

TEST(reals_are_short_and_read_back_exactly)
{
    assert_string_equal(text_of_real(0.1).text, "0.1");
    assert_string_equal(text_of_real(100).text, "100");
    assert_string_equal(text_of_rounded(2.0 / 3, 3).text, "0.667");
    random_stream stream = random_start(1, RANDOM_SYNTHETIC, 0, 0);
    for (int i = 0; i < 1000; i++) {
        double value = ldexp(random_normal(&stream), (int)random_below(&stream, 2000) - 1000), read_back;
        assert_true(text_to_real(text_of_real(value).text, &read_back) && read_back == value);
    }
}

TEST(a_locale_with_decimal_commas_changes_nothing)
{
    if (!setlocale(LC_ALL, "de_DE.ISO-8859-1"))
        skip();
    double value;
    bool was_read = text_to_real("1.5", &value);
    short_text written = text_of_real(1.5);
    char host_point = *localeconv()->decimal_point;
    setlocale(LC_ALL, "C");
    assert_true(was_read && value == 1.5);
    assert_string_equal(written.text, "1.5");
    assert_int_equal(host_point, ',');
}

TEST(a_buffer_grows_and_reports_a_failure_at_the_end)
{
    text_buffer buffer = {0};
    buffer_append(&buffer, "abc", 2);
    buffer_format(&buffer, "%05d", 42);
    assert_ok(buffer_check(&buffer, &err));
    assert_string_equal(buffer.text, "ab00042");

    fault_arm(FAULT_ALLOCATION, 1);
    buffer_format(&buffer, "%1000d", 1);
    buffer_append(&buffer, "x", 1);
    assert_fails(buffer_check(&buffer, &err), VIT22_ERROR_MEMORY, "out of memory");
    assert_string_equal(buffer.text, "ab00042");
    buffer_free(&buffer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(natural_order_compares_numbers_by_value),
        cmocka_unit_test(distance_counts_edits_and_swaps),
        cmocka_unit_test(prefixes_and_suffixes_may_be_longer_than_the_text),
        cmocka_unit_test(numbers_are_read_whole_or_not_at_all),
        cmocka_unit_test(sizes_take_decimal_and_binary_units),
        cmocka_unit_test(sizes_are_shown_to_three_digits),
        cmocka_unit_test(reals_are_short_and_read_back_exactly),
        cmocka_unit_test(a_locale_with_decimal_commas_changes_nothing),
        cmocka_unit_test(a_buffer_grows_and_reports_a_failure_at_the_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
