#include "report/trace.h"

#include <math.h>

#include "base/memory.h"
#include "report/html.h"

enum {
    MOST_COLUMNS = 256, /* for thinning: in one series, */
    LEAST_COLUMNS = 48,
    COLUMN_BUDGET = 3072, /* and in all of a plot's together */
    MOST_MARKERS = 16
};

/* In SVG units. */
typedef struct {
    int64_t index;
    int64_t gaps; /* before it in the series: only points with the same number are joined */
    double x, y;
    double top, bottom; /* of the spread */
} point;

/* A series as it is drawn: its two ends, and two points for each column. */
typedef struct {
    point points[2 * MOST_COLUMNS + 2];
    int count;
} outline;

static double value_at(const plot_series *series, const double *values, int64_t index)
{
    return values ? values[index * size_max(series->stride, 1)] : NAN;
}

static bool can_show(const frame *f, const plot_series *series, int64_t index)
{
    return scale_can_show(&f->x, series->x[index]) && scale_can_show(&f->y, value_at(series, series->y, index));
}

bool trace_include(frame *f, const plot_series *series)
{
    bool any = false;
    for (int64_t i = 0; i < series->count; i++) {
        scale_include(&f->x, series->x[i]); /* so that a gap at either end shows as one */
        if (can_show(f, series, i)) {
            any = true;
            scale_include(&f->y, value_at(series, series->y, i));
            scale_include(&f->y, value_at(series, series->low, i));
            scale_include(&f->y, value_at(series, series->high, i));
        }
    }
    return any;
}

/* ---- Thinning ---- */

static point point_at(const frame *f, const plot_series *series, int64_t index, int64_t gaps)
{
    double y = frame_y(f, value_at(series, series->y, index));
    double low = value_at(series, series->low, index), high = value_at(series, series->high, index);
    return (point){
        .index = index,
        .gaps = gaps,
        .x = frame_x(f, series->x[index]),
        .y = y,
        .top = isnan(high) ? y : frame_y(f, high),
        .bottom = isnan(low) ? y : frame_y(f, low),
    };
}

static void keep(outline *o, point p)
{
    if (o->count == 0 || o->points[o->count - 1].index < p.index)
        o->points[o->count++] = p;
}

typedef struct {
    int number;
    point upper, lower;
    double top, bottom; /* of the spread of all its points */
} column;

static column column_of(int number, point p)
{
    return (column){number, p, p, p.top, p.bottom};
}

static void column_add(column *c, point p)
{
    if (p.y < c->upper.y)
        c->upper = p;
    if (p.y > c->lower.y)
        c->lower = p;
    c->top = fmin(c->top, p.top);
    c->bottom = fmax(c->bottom, p.bottom);
}

static void keep_column(outline *o, column c)
{
    c.upper.top = c.lower.top = c.top;
    c.upper.bottom = c.lower.bottom = c.bottom;
    keep(o, c.upper.index < c.lower.index ? c.upper : c.lower);
    keep(o, c.upper.index < c.lower.index ? c.lower : c.upper);
}

/* In a series that fits as it is, each point is a column of its own. */
static void thin(const frame *f, const plot_series *series, int columns, outline *o)
{
    bool fits = series->count <= 2 * columns;
    column open = {0};
    point last = {0};
    int64_t gaps = 0;
    o->count = 0;
    for (int64_t i = 0; i < series->count; i++) {
        if (!can_show(f, series, i)) {
            gaps++;
            continue;
        }
        last = point_at(f, series, i, gaps);
        int number = fits ? (int)i : (int)((last.x - FRAME_LEFT) / (FRAME_RIGHT - FRAME_LEFT + 1) * columns);
        if (o->count == 0) {
            keep(o, last);
            open = column_of(number, last);
        } else if (number > open.number) {
            keep_column(o, open);
            open = column_of(number, last);
        } else {
            column_add(&open, last);
        }
    }
    if (o->count > 0) {
        keep_column(o, open);
        keep(o, last);
    }
}

/* ---- Drawing ---- */

/* Where the run of joined points that starts at `first` ends. */
static int run_end(const outline *o, int first)
{
    int end = first + 1;
    while (end < o->count && o->points[end].gaps == o->points[first].gaps)
        end++;
    return end;
}

/* With round caps, "h0" is a dot, so a point with no neighbours still shows. */
static void draw_line(text_buffer *page, const outline *o)
{
    buffer_format(page, "<path class=\"line\" d=\"");
    for (int first = 0, end; first < o->count; first = end) {
        end = run_end(o, first);
        for (int i = first; i < end; i++)
            buffer_format(page, "%c%.1f %.1f", i == first ? 'M' : ' ', o->points[i].x, o->points[i].y);
        if (end == first + 1)
            buffer_format(page, "h0");
    }
    buffer_format(page, "\"/>");
}

static void draw_band(text_buffer *page, const outline *o, pen with)
{
    buffer_format(page, "<path class=\"band\" stroke=\"none\" fill=\"#%06x\" fill-opacity=\"0.16\" d=\"", with.colour);
    for (int first = 0, end; first < o->count; first = end) {
        end = run_end(o, first);
        for (int i = first; i < end; i++)
            buffer_format(page, "%c%.1f %.1f", i == first ? 'M' : ' ', o->points[i].x, o->points[i].top);
        for (int i = end - 1; i >= first; i--)
            buffer_format(page, " %.1f %.1f", o->points[i].x, o->points[i].bottom);
        buffer_format(page, "z");
    }
    buffer_format(page, "\"/>");
}

static void draw_bars(text_buffer *page, const outline *o)
{
    buffer_format(page, "<path class=\"bars\" stroke-width=\"1\" stroke-dasharray=\"none\" d=\"");
    for (const point *p = o->points; p < o->points + o->count; p++)
        if (p->bottom > p->top)
            buffer_format(page, "M%.1f %.1fh6m-3 0V%.1fm-3 0h6", p->x - 3, p->top, p->bottom);
    buffer_format(page, "\"/>");
}

static void draw_markers(text_buffer *page, const outline *o, pen with)
{
    buffer_format(page, "<path class=\"markers\" stroke-width=\"%g\" stroke-dasharray=\"none\" d=\"", 3.5 * with.width);
    for (const point *p = o->points; p < o->points + o->count; p++)
        buffer_format(page, "M%.1f %.1fh0", p->x, p->y);
    buffer_format(page, "\"/>");
}

void trace_draw(text_buffer *page, const frame *f, const plot_series *series, pen with, int64_t neighbours)
{
    outline o;
    thin(f, series, (int)size_min(size_max(COLUMN_BUDGET / neighbours, LEAST_COLUMNS), MOST_COLUMNS), &o);
    if (o.count == 0)
        return;
    bool sparse = o.count <= MOST_MARKERS, spread = series->low || series->high;
    buffer_format(page, "<g class=\"series\"");
    pen_write(page, with);
    buffer_format(page, ">");
    if (series->name)
        html_wrap(page, "<title>", series->name, "</title>");
    if (spread && sparse)
        draw_bars(page, &o);
    else if (spread)
        draw_band(page, &o, with);
    draw_line(page, &o);
    if (sparse)
        draw_markers(page, &o, with);
    buffer_format(page, "</g>\n");
}
