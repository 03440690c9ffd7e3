/* How each series of a plot is drawn: colours that colour-blind readers can tell apart, then dashes. */
#ifndef VIT22_REPORT_PEN_H
#define VIT22_REPORT_PEN_H

#include "report/plot.h"

typedef struct {
    unsigned colour;    /* 0xRRGGBB */
    const char *dashes; /* static; NULL for a solid line */
    double width, opacity;
} pen;

/* Hands out a plot's pens, a series at a time. */
typedef struct {
    int64_t coloured;        /* how many series take a colour of their own */
    bool ramp;               /* they take it from the ramp */
    int64_t colours, asides; /* handed out so far */
} pen_box;

pen_box pen_box_for(const plot *p);
pen pen_next(pen_box *box, const plot_series *series);
/* As attributes of an SVG element, each after a space. */
void pen_write(text_buffer *page, pen with);

/* From dark purple at 0 to light green at 1. */
unsigned ramp_colour(double place);

#endif
