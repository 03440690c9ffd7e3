/* An axis fitted to its data: where a value falls, and where the ticks are. */
#ifndef VIT22_REPORT_SCALE_H
#define VIT22_REPORT_SCALE_H

#include "report/plot.h"

enum { TICK_LIMIT = 12 };

typedef struct {
    double value;
    short_text label;
} tick;

/* Start it, include every value, then fit it. */
typedef struct {
    const plot_axis *axis;
    double low, high; /* the ends; on a log axis, their logarithms */
    tick ticks[TICK_LIMIT];
    int tick_count;
} scale;

scale scale_start(const plot_axis *axis);
/* Whether the value is finite, and positive on a log axis. */
bool scale_can_show(const scale *s, double value);
/* Passes over a value that it cannot show. */
void scale_include(scale *s, double value);
/* Settles the ends, leaving `margin` of the data's span free at each, and chooses the ticks. */
void scale_fit(scale *s, double margin);
/* From 0 at the low end to 1 at the high end. What is too low to show is at 0. */
double scale_place(const scale *s, double value);

#endif
