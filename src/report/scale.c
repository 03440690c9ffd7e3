#include "report/scale.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* Sizes are kept between this and its inverse, so that no span overflows or vanishes. */
#define HUGE_VALUE 1e200
/* Values closer than this share of their size count as constant. */
#define LEAST_SPAN 1e-4
#define MOST_INTERVALS 7

static double position_of(const scale *s, double value)
{
    value = fmin(value, HUGE_VALUE);
    return s->axis->log ? log10(fmax(value, 1 / HUGE_VALUE)) : fmax(value, -HUGE_VALUE);
}

scale scale_start(const plot_axis *axis)
{
    return (scale){.axis = axis, .low = INFINITY, .high = -INFINITY};
}

bool scale_can_show(const scale *s, double value)
{
    return isfinite(value) && (value > 0 || !s->axis->log);
}

void scale_include(scale *s, double value)
{
    if (scale_can_show(s, value)) {
        s->low = fmin(s->low, position_of(s, value));
        s->high = fmax(s->high, position_of(s, value));
    }
}

double scale_place(const scale *s, double value)
{
    return fmin(fmax((position_of(s, value) - s->low) / (s->high - s->low), 0), 1);
}

/* ---- Labels ---- */

/* "2.5e-5" and "1e6", without printf's plus sign and padding. */
static short_text scientific(double value)
{
    int exponent = (int)floor(log10(fabs(value)) + 1e-9);
    short_text label = text_of_rounded(value / pow(10, exponent), 7);
    size_t length = strlen(label.text);
    if (exponent != 0)
        snprintf(label.text + length, sizeof label.text - length, "e%d", exponent);
    return label;
}

static short_text with_suffix(double value, char suffix)
{
    short_text label = text_of_rounded(value, 7);
    size_t length = strlen(label.text);
    snprintf(label.text + length, sizeof label.text - length, "%c", suffix);
    return label;
}

/* All of an axis's labels take one form, which suits the sizes from `least` to `most`. */
static short_text label_of(const plot_axis *axis, double value, double least, double most)
{
    if (value == 0)
        return (short_text){"0"};
    if (axis->whole && !axis->log && most >= 1e4 && most < 1e9)
        return most >= 2e6 ? with_suffix(value / 1e6, 'M') : with_suffix(value / 1e3, 'k');
    return most >= 1e5 || least < (axis->log ? 0.99e-3 : 0.99e-2) ? scientific(value) : text_of_rounded(value, 7);
}

static void label_ticks(scale *s)
{
    if (s->tick_count == 0)
        return;
    double first = fabs(s->ticks[0].value), most = fmax(first, fabs(s->ticks[s->tick_count - 1].value));
    for (int i = 0; i < s->tick_count; i++)
        s->ticks[i].label = label_of(s->axis, s->ticks[i].value, s->axis->log ? first : most, most);
}

/* ---- Ticks ---- */

static void add_tick(scale *s, double value)
{
    double slack = 1e-9 * (s->high - s->low), position = position_of(s, value);
    if (s->tick_count < TICK_LIMIT && scale_can_show(s, value) && position >= s->low - slack &&
        position <= s->high + slack)
        s->ticks[s->tick_count++].value = value;
}

/* The least of 1, 2, 5, 10, 20... times a power of ten that cuts `span` into few enough parts. */
static double round_step(double span)
{
    double least = span / MOST_INTERVALS, power = pow(10, floor(log10(least)));
    return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

static void add_even_ticks(scale *s, double low, double high)
{
    double step = fmax(round_step(high - low), s->axis->whole ? 1 : 0), first = floor(low / step);
    for (int i = 0; i <= MOST_INTERVALS + 1; i++)
        add_tick(s, (first + i) * step);
}

/* Over many decades, some of them; over a few, steps within each too; and over less than one, even steps. */
static void add_log_ticks(scale *s)
{
    double decades = s->high - s->low;
    if (decades < 1) {
        add_even_ticks(s, pow(10, s->low), pow(10, s->high));
        return;
    }
    int stride = (int)fmax(round_step(decades), 1);
    for (int exponent = (int)floor(s->low / stride) * stride; exponent <= s->high; exponent += stride) {
        double power = pow(10, exponent);
        add_tick(s, power);
        if (decades < 2) {
            add_tick(s, 2 * power);
            add_tick(s, 5 * power);
        } else if (decades < 3.5) {
            add_tick(s, 3 * power);
        }
    }
}

static void fit_names(scale *s)
{
    int count = 0;
    while (s->axis->names[count])
        count++;
    s->low = -0.5;
    s->high = fmax(count, 1) - 0.5;
    for (int i = 0; i < count; i += (count + TICK_LIMIT - 1) / TICK_LIMIT)
        add_tick(s, i);
}

/* ---- Ends ---- */

static void widen_if_constant(scale *s)
{
    double size = s->axis->log ? 1 : fmax(fabs(s->low), fabs(s->high));
    if (size < 1 / HUGE_VALUE) {
        s->low = s->axis->from_zero ? 0 : -1;
        s->high = 1;
    } else if (s->high - s->low < LEAST_SPAN * size) {
        double room = s->axis->log ? 0.5 : 0.1 * size;
        s->low -= room;
        s->high += room;
    }
}

void scale_fit(scale *s, double margin)
{
    const plot_axis *axis = s->axis;
    if (axis->names) {
        fit_names(s);
        return;
    }
    if (axis->reach != 0)
        scale_include(s, axis->reach);
    if (axis->from_zero)
        scale_include(s, 0);
    if (s->low > s->high) {
        s->low = 0;
        s->high = 1;
    }
    widen_if_constant(s);
    double room = margin * (s->high - s->low);
    s->high += room;
    if (axis->log || !axis->from_zero || s->low < 0)
        s->low -= room;
    if (axis->log)
        add_log_ticks(s);
    else
        add_even_ticks(s, s->low, s->high);
    label_ticks(s);
}
