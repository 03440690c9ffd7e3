#include "media/heat_map.h"

#include <math.h>

#include "base/memory.h"
#include "media/resize.h"

/* Each is lighter than the one before, so the order can be read without telling the hues apart. */
static const uint8_t ramp[][3] = {{8, 6, 36}, {88, 20, 116}, {190, 54, 86}, {248, 142, 20}, {255, 250, 160}};

static const double heat_opacity = 0.6;

static double ramp_at(uint8_t level, int channel)
{
    int64_t steps = COUNT_OF(ramp) - 1;
    double place = level / 255.0 * (double)steps;
    int64_t below = size_min((int64_t)place, steps - 1);
    return ramp[below][channel] + (place - (double)below) * (ramp[below + 1][channel] - ramp[below][channel]);
}

/* A few patches take most of the attention. The square root keeps the others in sight. */
static bool to_levels(const float *heat, int64_t side, image *levels, vit22_error *err)
{
    if (!image_shape(levels, side, side, 1, err))
        return false;
    double most = 0;
    for (int64_t i = 0; i < side * side; i++)
        most = fmax(most, heat[i]);
    for (int64_t i = 0; i < side * side; i++)
        levels->pixels[i] = most > 0 ? (uint8_t)lrint(255 * sqrt(heat[i] / most)) : 0;
    return true;
}

/* The picture's pixels are repeated and not smoothed: they are what the model was given. */
static void blend(const image *seen, int64_t zoom, const image *smooth, image *drawn)
{
    for (int64_t y = 0; y < drawn->height; y++)
        for (int64_t x = 0; x < drawn->width; x++) {
            uint8_t level = x < smooth->width && y < smooth->height ? *image_at(smooth, x, y) : 0;
            const uint8_t *under = image_at(seen, x / zoom, y / zoom);
            for (int c = 0; c < 3; c++)
                image_at(drawn, x, y)[c] = (uint8_t)lrint(heat_opacity * ramp_at(level, c) +
                                                          (1 - heat_opacity) * under[seen->channels == 3 ? c : 0]);
        }
}

bool heat_map_draw(const image *seen, int64_t patch, const float *heat, image *drawn, vit22_error *err)
{
    int64_t zoom = ceil_div(HEAT_MAP_LEAST_SIDE, seen->width), patches = seen->width / patch;
    resize_axis enlarged = resize_span(0, patches, patches * patch * zoom);
    image levels = {0}, smooth = {0};
    bool ok = to_levels(heat, patches, &levels, err) &&
              image_resize(&levels, enlarged, enlarged, FILTER_BICUBIC, &smooth, err) &&
              image_shape(drawn, seen->width * zoom, seen->width * zoom, 3, err);
    if (ok)
        blend(seen, zoom, &smooth, drawn);
    image_free(&levels);
    image_free(&smooth);
    return ok;
}
