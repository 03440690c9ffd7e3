#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "report/trace.h"
#include "support/test.h"

enum { LONG = 20000, LAYERS = 56 };

static const double counting[] = {0, 1, 2, 3, 4};
static text_buffer figure;

static const char *drawn(plot p)
{
    buffer_free(&figure);
    p.title = p.title ? p.title : "Title";
    plot_draw(&figure, &p);
    assert_ok(buffer_check(&figure, &err));
    assert_null(strstr(figure.text, "nan"));
    assert_null(strstr(figure.text, "inf"));
    return figure.text;
}

/* With whole x, whose axis has no margin: `counting` then falls at 62, 162.5, 263, 363.5 and 464. */
static const char *drawn_alone(plot_series series, bool log)
{
    return drawn((plot){.x.whole = true, .y.log = log, .series = &series, .series_count = 1});
}

/* The first path of this class. It holds until the next call. */
static const char *path_of(const char *svg, const char *class)
{
    static char path[16384];
    snprintf(path, sizeof path, "<path class=\"%s\"", class);
    assert_contains(svg, path);
    const char *start = strstr(strstr(svg, path), " d=\"") + 4;
    snprintf(path, sizeof path, "%.*s", (int)strcspn(start, "\""), start);
    return path;
}

/* The data's ends, which keep a margin from the frame, are at y = 233.4 and 22.6. */
TEST(points_fall_where_their_values_say)
{
    const char *want = "M62.0 233.4 162.5 180.7 263.0 128.0 363.5 75.3 464.0 22.6";
    const double powers[] = {1, 10, 100, 1e3, 1e4}, matrix[] = {0, 9, 1, 9, 2, 9, 3, 9, 4, 9};
    plot_series series = {.count = 5, .x = counting, .y = counting};
    assert_string_equal(path_of(drawn_alone(series, false), "line"), want);
    series.y = powers;
    assert_string_equal(path_of(drawn_alone(series, true), "line"), want);
    series.y = matrix;
    series.stride = 2;
    assert_string_equal(path_of(drawn_alone(series, false), "line"), want);
}

TEST(a_log_axis_has_a_small_tick_at_each_digit)
{
    plot_series series = {.count = 2, .x = counting, .y = (double[]){1, 100}};
    assert_int_equal(count_matches(drawn_alone(series, true), "h-3"), 21); /* 0.8, 0.9, 1... 9, 10... 90, 100 */
    assert_int_equal(count_matches(drawn_alone(series, false), "h-3"), 0);
}

TEST(what_cannot_be_shown_leaves_a_gap)
{
    const double holes[] = {NAN, INFINITY, 0, -1};
    for (size_t i = 0; i < COUNT_OF(holes); i++) {
        plot_series series = {.count = 5, .x = counting, .y = (double[]){1, holes[i], 100, 1e4, holes[i]}};
        assert_string_equal(path_of(drawn_alone(series, true), "line"), "M62.0 233.4h0M263.0 128.0 363.5 22.6");
    }
}

TEST(one_point_no_points_and_a_constant_are_drawn)
{
    plot_series series = {.count = 1, .x = counting + 2, .y = (double[]){7, 7}};
    assert_string_equal(path_of(drawn_alone(series, false), "markers"), "M263.0 128.0h0");
    series.count = 2;
    assert_string_equal(path_of(drawn_alone(series, true), "line"), "M62.0 128.0 464.0 128.0");
    series.y = (double[]){NAN, NAN};
    assert_contains(drawn_alone(series, false), "No data");
    assert_contains(drawn_alone((plot_series){0}, true), "No data");
    assert_contains(drawn((plot){0}), "No data");
}

TEST(spread_is_bars_on_a_short_series_and_a_band_on_a_long_one)
{
    double x[40], y[40], low[40], high[40];
    for (int i = 0; i < 40; i++) {
        x[i] = i;
        y[i] = 2;
        low[i] = i == 1 ? NAN : 1;
        high[i] = i == 1 ? NAN : 3;
    }
    plot_series series = {.count = 2, .x = x, .y = y, .low = low, .high = high};
    assert_string_equal(path_of(drawn_alone(series, false), "bars"), "M59.0 22.6h6m-3 0V233.4m-3 0h6");
    series.count = 40;
    const char *band = path_of(drawn_alone(series, false), "band");
    assert_int_equal(count_matches(band, " 22.6"), 39);
    assert_int_equal(count_matches(band, " 233.4"), 39);
    assert_null(strstr(figure.text, "markers"));
}

static plot_series long_noise(double *x, double *y)
{
    for (int i = 0; i < LONG; i++) {
        x[i] = i;
        y[i] = sin(i);
    }
    return (plot_series){.count = LONG, .x = x, .y = y};
}

TEST(thinning_keeps_the_ends_the_spikes_and_the_gaps)
{
    static double x[LONG], y[LONG];
    plot_series series = long_noise(x, y);
    y[0] = y[LONG - 1] = 0;
    y[5000] = 9;
    y[5001] = -9;
    y[12345] = NAN;
    const char *line = path_of(drawn_alone(series, false), "line");
    assert_true(text_starts_with(line, "M62.0 128.0 ") && text_ends_with(line, " 464.0 128.0"));
    assert_contains(line, " 162.5 22.6 162.5 233.4 ");
    assert_int_equal(count_matches(line, "M"), 2);
    assert_in_range(strlen(line), 4000, 7000);

    for (int i = 0; i < LONG; i += 2)
        y[i] = NAN;
    assert_in_range(strlen(path_of(drawn_alone(series, false), "line")), 4000, 8000);
}

TEST(many_layers_take_a_ramp_and_the_plot_stays_small)
{
    static double x[LONG], y[LONG];
    plot_series noise = long_noise(x, y), series[LAYERS];
    short_text names[LAYERS];
    for (int i = 0; i < LAYERS; i++) {
        snprintf(names[i].text, sizeof names[i].text, "layer %d", i);
        series[i] = noise;
        series[i].name = names[i].text;
    }
    const char *svg = drawn((plot){.series = series, .series_count = LAYERS, .ordered = true});
    assert_in_range(strlen(svg), 50000, 100000);
    assert_contains(svg, "<li>layer 0<svg");
    assert_contains(svg, "</svg>layer 55</li>");
    for (int i = 0; i < LAYERS; i++) {
        char stroke[32];
        snprintf(stroke, sizeof stroke, "stroke=\"#%06x\"", ramp_colour(i / (LAYERS - 1.0)));
        assert_int_equal(count_matches(svg, stroke), 1);
    }
}

TEST(no_two_of_many_series_share_a_pen_unless_one_is_faint)
{
    pen pens[28];
    pen_box box = {.coloured = COUNT_OF(pens)};
    for (size_t i = 0; i < COUNT_OF(pens); i++) {
        pen faint = pen_next(&box, &(plot_series){.faint = true});
        pens[i] = pen_next(&box, &(plot_series){0});
        assert_true(faint.colour == pens[i].colour && faint.opacity < pens[i].opacity);
        for (size_t j = 0; j < i; j++)
            assert_true(pens[i].colour != pens[j].colour || pens[i].dashes != pens[j].dashes);
    }
}

TEST(axes_stretch_to_show_marks)
{
    plot_series series = {.count = 3, .x = counting, .y = counting};
    plot_mark marks[] = {{4, "limit"}, {NAN, "nowhere"}};
    plot p = {.x.whole = true, .series = &series, .series_count = 1, .thresholds = marks, .threshold_count = 2};
    assert_string_equal(path_of(drawn(p), "mark"), "M62.0 22.6H464");
    assert_contains(figure.text, ">limit</text>");
    assert_null(strstr(figure.text, "nowhere"));
    p = (plot){.x.whole = true, .series = &series, .series_count = 1, .events = marks, .event_count = 2};
    assert_string_equal(path_of(drawn(p), "mark"), "M464.0 10.0V246");
}

TEST(every_label_stays_text)
{
    const char *text = "\"><q>";
    plot_series series = {.name = text, .count = 1, .x = counting, .y = counting};
    plot_axis x = {.label = text, .names = (const char *[]){text, NULL}}, y = {.label = text};
    plot_mark mark = {0, text};
    const char *svg = drawn((plot){text, text, x, y, &series, 1, false, &mark, &mark, 1, 1});
    assert_null(strstr(svg, "<q>"));
    assert_int_equal(count_matches(svg, "&quot;&gt;&lt;q&gt;"), 10);
}

TEST(a_locale_with_decimal_commas_changes_nothing)
{
    plot_series series = {.name = "a", .count = 3, .x = counting, .y = (double[]){1e-5, 2.5e-5, 3e-5}};
    if (!setlocale(LC_ALL, "de_DE.ISO-8859-1"))
        skip();
    char *in_german = strdup(drawn_alone(series, false));
    setlocale(LC_ALL, "C");
    assert_string_equal(in_german, drawn_alone(series, false));
    free(in_german);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(points_fall_where_their_values_say),
        cmocka_unit_test(a_log_axis_has_a_small_tick_at_each_digit),
        cmocka_unit_test(what_cannot_be_shown_leaves_a_gap),
        cmocka_unit_test(one_point_no_points_and_a_constant_are_drawn),
        cmocka_unit_test(spread_is_bars_on_a_short_series_and_a_band_on_a_long_one),
        cmocka_unit_test(thinning_keeps_the_ends_the_spikes_and_the_gaps),
        cmocka_unit_test(many_layers_take_a_ramp_and_the_plot_stays_small),
        cmocka_unit_test(no_two_of_many_series_share_a_pen_unless_one_is_faint),
        cmocka_unit_test(axes_stretch_to_show_marks),
        cmocka_unit_test(every_label_stays_text),
        cmocka_unit_test(a_locale_with_decimal_commas_changes_nothing),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    buffer_free(&figure);
    return failures;
}
