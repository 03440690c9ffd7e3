/* Line plots, as SVG inside a page. Nothing here allocates, but for the buffer that it appends to. */
#ifndef VIT22_REPORT_PLOT_H
#define VIT22_REPORT_PLOT_H

#include "base/text.h"

typedef struct {
    const char *label;
    bool log;
    bool from_zero;           /* a linear axis then reaches 0, whatever the data */
    bool whole;               /* ticks fall on whole numbers, as steps do */
    double reach;             /* if not 0, the axis goes at least this far */
    const char *const *names; /* optional, ends with NULL: the ticks are then these, at 0, 1, 2... */
} plot_axis;

/* A point that is not finite, or not positive on a log axis, leaves a gap. A short series gets markers. A long one is
 * thinned to the lowest and highest point in each narrow column of the plot. */
typedef struct {
    const char *name; /* for the legend; NULL leaves it out */
    int64_t count;
    const double *x, *y;      /* [count], with x ascending */
    const double *low, *high; /* optional, [count]: the spread, as a band, or as error bars on a short series */
    int64_t stride;           /* if not 0, doubles from one y, low or high to the next: for a column of a matrix */
    bool faint;               /* pale and thin, and in the colour of the series after it, as raw values under a mean */
    bool aside;               /* grey and dashed, and takes no colour: for what is not one of the others */
} plot_series;

/* A dashed line across the plot, with a label. Its axis stretches to show it. */
typedef struct {
    double at;
    const char *label;
} plot_mark;

typedef struct {
    const char *title;
    const char *caption; /* optional */
    plot_axis x, y;
    const plot_series *series;
    int64_t series_count;
    bool ordered; /* the series run in an order, as layers do, so many take their colours from a ramp */
    const plot_mark *thresholds, *events; /* at a y, and at an x */
    int64_t threshold_count, event_count;
} plot;

/* Appends a <figure>. */
void plot_draw(text_buffer *page, const plot *p);

#endif
