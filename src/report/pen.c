#include "report/pen.h"

#include <math.h>

/* Okabe and Ito's palette, without its yellow, which is too pale for a line. */
static const unsigned palette[] = {0x0072b2, 0xe69f00, 0x009e73, 0xd55e00, 0xcc79a7, 0x56b4e9, 0x000000};
enum { PALETTE_SIZE = COUNT_OF(palette) };

unsigned ramp_colour(double place)
{
    static const unsigned stops[] = {0x440154, 0x414487, 0x2a788e, 0x22a884, 0x7ad151}; /* viridis, short of yellow */
    enum { LAST = COUNT_OF(stops) - 1 };
    int stop = (int)fmin(place * LAST, LAST - 1);
    double share = place * LAST - stop;
    unsigned colour = 0;
    for (int shift = 0; shift < 24; shift += 8) {
        double from = stops[stop] >> shift & 0xff, to = stops[stop + 1] >> shift & 0xff;
        colour |= (unsigned)lround(from + share * (to - from)) << shift;
    }
    return colour;
}

pen_box pen_box_for(const plot *p)
{
    pen_box box = {0};
    for (int64_t i = 0; i < p->series_count; i++)
        box.coloured += !p->series[i].faint && !p->series[i].aside;
    box.ramp = p->ordered && box.coloured > PALETTE_SIZE;
    return box;
}

pen pen_next(pen_box *box, const plot_series *series)
{
    static const char *const dashes[] = {NULL, "6 4", "1 4", "8 4 1 4"};
    enum { DASH_COUNT = COUNT_OF(dashes) };
    if (series->aside)
        return (pen){0x6e7781, dashes[1 + box->asides++ % (DASH_COUNT - 1)], 1.4, 1};

    int64_t index = box->colours;
    box->colours += !series->faint;
    pen with = {palette[index % PALETTE_SIZE], dashes[index / PALETTE_SIZE % DASH_COUNT], 1.7, 1};
    if (box->ramp)
        with = (pen){ramp_colour(fmin((double)index / (double)(box->coloured - 1), 1)), NULL, 1.2, 1};
    return series->faint ? (pen){with.colour, NULL, 1, 0.3} : with;
}

void pen_write(text_buffer *page, pen with)
{
    buffer_format(page, " stroke=\"#%06x\" stroke-width=\"%g\"", with.colour, with.width);
    if (with.dashes)
        buffer_format(page, " stroke-dasharray=\"%s\"", with.dashes);
    if (with.opacity < 1)
        buffer_format(page, " stroke-opacity=\"%g\"", with.opacity);
}
