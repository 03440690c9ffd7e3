/* One pass along each axis, in fixed point, rounding to bytes in between. Equal bytes need Pillow 12's precision, its
 * rounding and its order of passes. */
#include "media/resize.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "media/blend.h"

enum { TALL_RATIO = 100, STRIP_ROWS = BLEND_LANES };

/* The windows of one axis, which together read source pixels [first, end). */
typedef struct {
    blend_window *windows;
    int32_t *weights;
    int64_t count, first, end;
} axis_plan;

static double filter_at(resize_filter filter, double x)
{
    double a = filter == FILTER_PLAIN_BICUBIC ? -0.75 : -0.5;
    x = fabs(x);
    if (filter == FILTER_BILINEAR)
        return x < 1 ? 1 - x : 0;
    if (x < 1)
        return ((a + 2) * x - (a + 3)) * x * x + 1;
    return x < 2 ? (((x - 5) * x + 8) * x - 4) * a : 0;
}

static int32_t to_fixed(double weight)
{
    return (int32_t)(weight * (1 << BLEND_WEIGHT_BITS) + copysign(0.5, weight));
}

/* The filter's values around `centre`, made to sum to one. */
static void weigh(resize_filter filter, blend_window w, double centre, double narrowing, int32_t *weights)
{
    double total = 0;
    for (int64_t k = 0; k < w.count; k++)
        total += filter_at(filter, ((double)(w.first + k) - centre + 0.5) * narrowing);
    for (int64_t k = 0; k < w.count; k++)
        weights[k] = to_fixed(filter_at(filter, ((double)(w.first + k) - centre + 0.5) * narrowing) / total);
}

/* The four values around `centre`, onto zeros. What falls outside the window goes to the pixel at its edge. */
static void weigh_plain(blend_window w, double centre, int32_t *weights)
{
    int64_t first = (int64_t)floor(centre - 1.5);
    for (int64_t at = first; at < first + 4; at++)
        weights[size_min(size_max(at - w.first, 0), w.count - 1)] +=
            to_fixed(filter_at(FILTER_PLAIN_BICUBIC, (double)at - centre + 0.5));
}

static bool plan_axis(resize_axis axis, int64_t source_size, resize_filter filter, axis_plan *plan, vit22_error *err)
{
    double scale = (double)(axis.to - axis.from) / (double)axis.size;
    double widening = filter == FILTER_PLAIN_BICUBIC ? 1 : fmax(scale, 1);
    double reach = (filter == FILTER_BILINEAR ? 1 : 2) * widening;
    int64_t most_weights = 2 * (int64_t)ceil(reach) + 1;
    plan->windows = mem_alloc((size_t)axis.count, sizeof *plan->windows, err);
    plan->weights = mem_alloc((size_t)(axis.count * most_weights), sizeof *plan->weights, err);
    if (!plan->windows || !plan->weights)
        return false;
    for (int64_t i = 0; i < axis.count; i++) {
        double centre = axis.from + ((double)(axis.first + i) + 0.5) * scale;
        int64_t first = size_max((int64_t)(centre - reach + 0.5), 0);
        int32_t *weights = plan->weights + i * most_weights;
        plan->end = size_min((int64_t)(centre + reach + 0.5), source_size);
        plan->windows[i] = (blend_window){first, plan->end - first, weights};
        if (filter == FILTER_PLAIN_BICUBIC)
            weigh_plain(plan->windows[i], centre, weights);
        else
            weigh(filter, plan->windows[i], centre, 1 / widening, weights);
    }
    plan->count = axis.count;
    plan->first = plan->windows[0].first;
    return true;
}

/* The part of an image that a pass reads: it starts at the first pixel of the first window. */
typedef struct {
    const uint8_t *pixels;
    int64_t width, height, channels, stride;
} region;

static region region_of(const image *img, int64_t left, int64_t top, int64_t right, int64_t bottom)
{
    return (region){image_at(img, left, top), right - left, bottom - top, img->channels, img->width * img->channels};
}

static region whole(const image *img)
{
    return region_of(img, 0, 0, img->width, img->height);
}

/* Rows become columns. Those of `to` are `stride` bytes apart. */
static void transpose(region from, uint8_t *to, int64_t stride)
{
    for (int64_t y = 0; y < from.height; y++) {
        const uint8_t *in = from.pixels + y * from.stride;
        uint8_t *out = to + y * from.channels;
        if (from.channels == 3)
            for (int64_t x = 0; x < from.width; x++)
                memcpy(out + x * stride, in + 3 * x, 3);
        else
            for (int64_t x = 0; x < from.width; x++)
                out[x * stride] = in[x];
    }
}

/* Blending is quick only between long lines, so each strip of rows is turned on its side, blended and turned back. */
static bool pass_across(region from, const axis_plan *plan, image *to, vit22_error *err)
{
    int64_t channels = from.channels, rows = size_min(from.height, STRIP_ROWS), line = rows * channels;
    uint8_t *turned = image_shape(to, plan->count, from.height, channels, err)
                          ? mem_alloc((size_t)(from.width + plan->count), (size_t)line, err)
                          : NULL;
    if (!turned)
        return false;
    uint8_t *blended = turned + from.width * line;
    for (int64_t y = 0; y < from.height; y += rows) {
        region strip = from;
        strip.pixels += y * from.stride;
        strip.height = size_min(rows, from.height - y);
        transpose(strip, turned, line);
        blend_lines(plan->windows, plan->count, turned, line, line, blended);
        transpose((region){blended, strip.height, plan->count, channels, line}, image_at(to, 0, y),
                  plan->count * channels);
    }
    mem_free(turned);
    return true;
}

static bool pass_down(region from, const axis_plan *plan, image *to, vit22_error *err)
{
    if (!image_shape(to, from.width, plan->count, from.channels, err))
        return false;
    blend_lines(plan->windows, plan->count, from.pixels, from.stride, from.width * from.channels, to->pixels);
    return true;
}

bool image_resize(const image *from, resize_axis x, resize_axis y, resize_filter filter, image *to, vit22_error *err)
{
    axis_plan across = {0}, down = {0};
    image between = {0};
    bool ok = plan_axis(x, from->width, filter, &across, err) && plan_axis(y, from->height, filter, &down, err);
    if (ok) {
        region used = region_of(from, across.first, down.first, across.end, down.end);
        /* A tall strip is shortened first, or it could grow huge between the passes. */
        if (from->height > TALL_RATIO * from->width && y.size < from->height)
            ok = pass_down(used, &down, &between, err) && pass_across(whole(&between), &across, to, err);
        else
            ok = pass_across(used, &across, &between, err) && pass_down(whole(&between), &down, to, err);
    }
    image_free(&between);
    mem_free(across.windows);
    mem_free(across.weights);
    mem_free(down.windows);
    mem_free(down.weights);
    return ok;
}
