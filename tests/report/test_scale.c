#include <float.h>
#include <math.h>
#include <string.h>

#include "base/random.h"
#include "report/scale.h"
#include "support/test.h"

static const plot_axis linear = {0}, logarithmic = {.log = true}, steps = {.from_zero = true, .whole = true};

static scale fitted(const plot_axis *axis, double low, double high)
{
    scale s = scale_start(axis);
    scale_include(&s, low);
    scale_include(&s, high);
    scale_fit(&s, 0);
    return s;
}

static void assert_ticks(const plot_axis *axis, double low, double high, const char *want)
{
    scale s = fitted(axis, low, high);
    text_buffer labels = {0};
    for (int i = 0; i < s.tick_count; i++)
        buffer_format(&labels, "%s%s", i ? " " : "", s.ticks[i].label.text);
    assert_string_equal(labels.text, want);
    buffer_free(&labels);
}

TEST(linear_ticks_are_round_numbers)
{
    assert_ticks(&linear, 0.43, 2.31, "0.5 1 1.5 2");
    assert_ticks(&linear, -0.3, 0.3, "-0.3 -0.2 -0.1 0 0.1 0.2 0.3");
    assert_ticks(&linear, 0, 3e-5, "0 5e-6 1e-5 1.5e-5 2e-5 2.5e-5 3e-5");
    assert_ticks(&linear, 0, 1e-3, "0 2e-4 4e-4 6e-4 8e-4 1e-3");
    assert_ticks(&linear, 91.02, 91.13, "91.02 91.04 91.06 91.08 91.1 91.12");
}

TEST(steps_are_whole_and_shortened)
{
    assert_ticks(&steps, 1, 3, "0 1 2 3");
    assert_ticks(&steps, 10, 600, "0 100 200 300 400 500 600");
    assert_ticks(&steps, 10, 1e6, "0 200k 400k 600k 800k 1000k");
    assert_ticks(&steps, 10, 2e6, "0 0.5M 1M 1.5M 2M");
}

TEST(log_ticks_suit_the_number_of_decades)
{
    assert_ticks(&logarithmic, 20, 65, "20 30 40 50 60");
    assert_ticks(&logarithmic, 1, 60, "1 2 5 10 20 50");
    assert_ticks(&logarithmic, 1e-3, 0.3, "0.001 0.003 0.01 0.03 0.1 0.3");
    assert_ticks(&logarithmic, 0.5, 2e5, "1 1e1 1e2 1e3 1e4 1e5");
    assert_ticks(&logarithmic, 1e-20, 10, "1e-20 1e-15 1e-10 1e-5 1");
}

TEST(values_fall_in_proportion)
{
    scale even = fitted(&linear, 2, 6), decades = fitted(&logarithmic, 1, 1e4);
    assert_near(scale_place(&even, 3), 0.25, 1e-12);
    assert_near(scale_place(&decades, 10), 0.25, 1e-12);
    assert_near(scale_place(&decades, -1), 0, 0);
}

TEST(a_constant_lies_in_the_middle)
{
    scale zero = fitted(&linear, 0, 0), even = fitted(&linear, -7, -7), decades = fitted(&logarithmic, 3, 3);
    assert_near(scale_place(&zero, 0), 0.5, 1e-12);
    assert_near(scale_place(&even, -7), 0.5, 1e-12);
    assert_near(scale_place(&decades, 3), 0.5, 1e-12);
}

static void assert_readable(const plot_axis *axis, double low, double high)
{
    scale s = fitted(axis, low, high);
    assert_true(isfinite(s.high - s.low) && s.high > s.low);
    assert_in_range(s.tick_count, 2, TICK_LIMIT);
    for (int i = 0; i < s.tick_count; i++) {
        double read_back;
        assert_true(text_to_real(s.ticks[i].label.text, &read_back));
        assert_near(read_back, s.ticks[i].value, 1e-9 * fabs(read_back));
        assert_true(i == 0 || s.ticks[i].value > s.ticks[i - 1].value);
    }
}

TEST(any_range_gets_rising_ticks_whose_labels_are_true)
{
    static const double edges[] = {NAN, INFINITY, -DBL_MAX, -1, 0, DBL_TRUE_MIN, 1, 1 + DBL_EPSILON, DBL_MAX};
    for (size_t i = 0; i < COUNT_OF(edges); i++) {
        for (size_t j = 0; j < COUNT_OF(edges); j++) {
            assert_readable(&linear, edges[i], edges[j]);
            assert_readable(&logarithmic, edges[i], edges[j]);
        }
    }
    random_stream stream = random_start(1, RANDOM_SYNTHETIC, 0, 0);
    for (int i = 0; i < 5000; i++) {
        double low = random_normal(&stream) * pow(10, 8 * random_normal(&stream));
        double span = fabs(low) * pow(10, 3 * random_normal(&stream));
        assert_readable(&linear, low, low + span);
        assert_readable(&logarithmic, fabs(low), fabs(low) + span);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(linear_ticks_are_round_numbers),
        cmocka_unit_test(steps_are_whole_and_shortened),
        cmocka_unit_test(log_ticks_suit_the_number_of_decades),
        cmocka_unit_test(values_fall_in_proportion),
        cmocka_unit_test(a_constant_lies_in_the_middle),
        cmocka_unit_test(any_range_gets_rising_ticks_whose_labels_are_true),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
