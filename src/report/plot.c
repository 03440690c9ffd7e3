/* All that stands around a plot's series: its axes, marks and legend. */
#include "report/plot.h"

#include <math.h>

#include "report/html.h"
#include "report/trace.h"

enum {
    WIDTH = 480,
    HEIGHT = 286,
    CENTRE_X = (FRAME_LEFT + FRAME_RIGHT) / 2,
    CENTRE_Y = (FRAME_TOP + FRAME_BOTTOM) / 2,
    MOST_DIVIDED_DECADES = 8,
    MOST_RAMP_ENTRIES = 8 /* a longer ramp stands in the legend as one bar */
};

#define MARK_COLOUR "#24292f"

/* Says whether any series has a point to show. */
static bool fit_frame(frame *f, const plot *p)
{
    bool any = false;
    *f = (frame){scale_start(&p->x), scale_start(&p->y)};
    for (int64_t i = 0; i < p->series_count; i++)
        any |= trace_include(f, &p->series[i]);
    for (int64_t i = 0; i < p->threshold_count; i++)
        scale_include(&f->y, p->thresholds[i].at);
    for (int64_t i = 0; i < p->event_count; i++)
        scale_include(&f->x, p->events[i].at);
    scale_fit(&f->x, p->x.whole && !p->x.log ? 0 : 0.05);
    scale_fit(&f->y, 0.06);
    return any;
}

static void draw_text(text_buffer *page, double x, double y, const char *attributes, const char *text)
{
    buffer_format(page, "<text x=\"%.1f\" y=\"%.1f\"%s", x, y, attributes);
    html_wrap(page, ">", text, "</text>");
}

/* ---- Axes ---- */

static const char *tick_label(const scale *s, int index)
{
    return s->axis->names ? s->axis->names[(int)s->ticks[index].value] : s->ticks[index].label.text;
}

/* At 1 to 9 times each power of ten, where there is room: the sign of a log axis. */
static void draw_minor_ticks(text_buffer *page, const frame *f, const scale *s)
{
    if (!s->axis->log || s->tick_count == 0 || s->high - s->low > MOST_DIVIDED_DECADES)
        return;
    for (int exponent = (int)floor(s->low); exponent < s->high; exponent++) {
        for (int digit = 1; digit <= 9; digit++) {
            double value = digit * pow(10, exponent), place = scale_place(s, value);
            if (place <= 0 || place >= 1)
                continue;
            if (s == &f->x)
                buffer_format(page, "M%.1f %dv3", frame_x(f, value), FRAME_BOTTOM);
            else
                buffer_format(page, "M%d %.1fh-3", FRAME_LEFT, frame_y(f, value));
        }
    }
}

static void draw_grid(text_buffer *page, const frame *f)
{
    buffer_format(page, "<path fill=\"none\" stroke=\"#e8ebef\" d=\"");
    for (int i = 0; i < f->x.tick_count; i++)
        buffer_format(page, "M%.1f %dV%d", frame_x(f, f->x.ticks[i].value), FRAME_TOP, FRAME_BOTTOM + 4);
    for (int i = 0; i < f->y.tick_count; i++)
        buffer_format(page, "M%d %.1fH%d", FRAME_LEFT - 4, frame_y(f, f->y.ticks[i].value), FRAME_RIGHT);
    buffer_format(page, "\"/><path fill=\"none\" stroke=\"#8c959f\" d=\"M%d %dV%dH%d", FRAME_LEFT, FRAME_TOP,
                  FRAME_BOTTOM, FRAME_RIGHT);
    draw_minor_ticks(page, f, &f->x);
    draw_minor_ticks(page, f, &f->y);
    buffer_format(page, "\"/>\n");
}

static void draw_labels(text_buffer *page, const frame *f)
{
    buffer_format(page, "<g class=\"x-ticks\">");
    for (int i = 0; i < f->x.tick_count; i++)
        draw_text(page, frame_x(f, f->x.ticks[i].value), FRAME_BOTTOM + 17, "", tick_label(&f->x, i));
    buffer_format(page, "</g>\n<g class=\"y-ticks\" text-anchor=\"end\">");
    for (int i = 0; i < f->y.tick_count; i++)
        draw_text(page, FRAME_LEFT - 7, frame_y(f, f->y.ticks[i].value) + 4, "", tick_label(&f->y, i));
    buffer_format(page, "</g>\n");
    if (f->x.axis->label)
        draw_text(page, CENTRE_X, HEIGHT - 5, " class=\"axis\"", f->x.axis->label);
    if (f->y.axis->label)
        draw_text(page, -CENTRE_Y, 12, " class=\"axis\" transform=\"rotate(-90)\"", f->y.axis->label);
}

/* ---- Marks ---- */

static void draw_mark_label(text_buffer *page, double x, double y, bool leftwards, const char *label)
{
    if (label)
        draw_text(page, x + (leftwards ? -5 : 5), y, leftwards ? " text-anchor=\"end\"" : "", label);
}

static void draw_mark_line(text_buffer *page, double x, double y, char direction, int end)
{
    buffer_format(page,
                  "<path class=\"mark\" stroke=\"" MARK_COLOUR "\" stroke-width=\"1\" stroke-dasharray=\"4 3\" "
                  "d=\"M%.1f %.1f%c%d\"/>",
                  x, y, direction, end);
}

/* Labels have a white edge, to be legible over lines. */
static void draw_marks(text_buffer *page, const frame *f, const plot *p)
{
    buffer_format(page, "<g fill=\"" MARK_COLOUR "\" font-size=\"11\" text-anchor=\"start\" stroke=\"#fff\" "
                        "stroke-width=\"3\" paint-order=\"stroke\">");
    for (int64_t i = 0; i < p->threshold_count; i++) {
        if (scale_can_show(&f->y, p->thresholds[i].at)) {
            double y = frame_y(f, p->thresholds[i].at);
            draw_mark_line(page, FRAME_LEFT, y, 'H', FRAME_RIGHT);
            draw_mark_label(page, FRAME_LEFT, y - 4, false, p->thresholds[i].label);
        }
    }
    for (int64_t i = 0; i < p->event_count; i++) {
        if (scale_can_show(&f->x, p->events[i].at)) {
            double x = frame_x(f, p->events[i].at);
            draw_mark_line(page, x, FRAME_TOP, 'V', FRAME_BOTTOM);
            draw_mark_label(page, x, FRAME_TOP - 1 + 13 * (double)i, x > CENTRE_X, p->events[i].label);
        }
    }
    buffer_format(page, "</g>\n");
}

/* ---- The legend ---- */

static void draw_entry(text_buffer *page, const char *name, pen with)
{
    buffer_format(page, "<li><svg width=\"22\" height=\"9\"><path d=\"M2 4.5h18\" stroke-linecap=\"round\"");
    with.width += with.dashes ? 0.3 : 1.3;
    pen_write(page, with);
    html_wrap(page, "/></svg>", name, "</li>");
}

static void draw_ramp(text_buffer *page)
{
    enum { STEPS = 24, STEP_WIDTH = 5 };
    buffer_format(page, "<svg width=\"%d\" height=\"9\" shape-rendering=\"crispEdges\">", STEPS * STEP_WIDTH);
    for (int i = 0; i < STEPS; i++)
        buffer_format(page, "<rect x=\"%d\" width=\"%d\" height=\"9\" fill=\"#%06x\"/>", i * STEP_WIDTH, STEP_WIDTH,
                      ramp_colour(i / (STEPS - 1.0)));
    buffer_format(page, "</svg>");
}

/* The first and last names of the coloured series, with the ramp between them. */
static void draw_ramp_entry(text_buffer *page, const plot *p)
{
    const char *first = NULL, *last = NULL;
    for (const plot_series *series = p->series; series < p->series + p->series_count; series++) {
        if (series->name && !series->aside && !series->faint) {
            first = first ? first : series->name;
            last = series->name;
        }
    }
    if (first) {
        html_wrap(page, "<li>", first, "");
        draw_ramp(page);
        html_wrap(page, "", last, "</li>");
    }
}

static void draw_legend(text_buffer *page, const plot *p)
{
    pen_box box = pen_box_for(p);
    bool as_bar = box.ramp && box.coloured > MOST_RAMP_ENTRIES;
    buffer_format(page, "<ul class=\"legend\">");
    if (as_bar)
        draw_ramp_entry(page, p);
    for (int64_t i = 0; i < p->series_count; i++) {
        const plot_series *series = &p->series[i];
        pen with = pen_next(&box, series);
        if (series->name && (!as_bar || series->aside))
            draw_entry(page, series->name, with);
    }
    buffer_format(page, "</ul>\n");
}

/* ---- The figure ---- */

static void draw_series(text_buffer *page, const frame *f, const plot *p)
{
    pen_box box = pen_box_for(p);
    buffer_format(page, "\n<g fill=\"none\" stroke-linecap=\"round\">\n");
    for (int64_t i = 0; i < p->series_count; i++)
        trace_draw(page, f, &p->series[i], pen_next(&box, &p->series[i]), p->series_count);
    buffer_format(page, "</g>\n");
}

void plot_draw(text_buffer *page, const plot *p)
{
    frame f;
    bool any = fit_frame(&f, p);
    if (!any)
        f.y.tick_count = 0;
    html_wrap(page, "<figure>\n<figcaption>", p->title, "</figcaption>\n");
    buffer_format(page,
                  "<svg viewBox=\"0 0 %d %d\" font-size=\"12\" fill=\"#424a53\" text-anchor=\"middle\" "
                  "stroke-linejoin=\"round\" role=\"img\"",
                  WIDTH, HEIGHT);
    html_wrap(page, " aria-label=\"", p->title, "\">\n");
    draw_grid(page, &f);
    draw_labels(page, &f);
    if (any) {
        draw_series(page, &f, p);
        draw_marks(page, &f, p);
    } else {
        draw_text(page, CENTRE_X, CENTRE_Y, "", "No data");
    }
    buffer_format(page, "</svg>\n");
    if (any)
        draw_legend(page, p);
    if (p->caption)
        html_wrap(page, "<p>", p->caption, "</p>\n");
    buffer_format(page, "</figure>\n");
}
