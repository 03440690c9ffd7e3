/* One series inside a plot's frame: its line, its markers and its spread. */
#ifndef VIT22_REPORT_TRACE_H
#define VIT22_REPORT_TRACE_H

#include "report/pen.h"
#include "report/scale.h"

/* In SVG units, with y downwards. */
enum { FRAME_LEFT = 62, FRAME_RIGHT = 464, FRAME_TOP = 10, FRAME_BOTTOM = 246 };

typedef struct {
    scale x, y;
} frame;

static inline double frame_x(const frame *f, double x)
{
    return FRAME_LEFT + (FRAME_RIGHT - FRAME_LEFT) * scale_place(&f->x, x);
}

static inline double frame_y(const frame *f, double y)
{
    return FRAME_BOTTOM - (FRAME_BOTTOM - FRAME_TOP) * scale_place(&f->y, y);
}

/* Includes the series in both scales, and says whether it has a point to show. */
bool trace_include(frame *f, const plot_series *series);
/* The more `neighbours` share the frame, the coarser the thinning, which bounds the size of the plot. */
void trace_draw(text_buffer *page, const frame *f, const plot_series *series, pen with, int64_t neighbours);

#endif
