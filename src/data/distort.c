#include "data/distort.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"

enum { LEVELS = 256 };

static uint8_t clamp_to_byte(double value)
{
    return value <= 0 ? 0 : value >= 255 ? 255 : (uint8_t)value;
}

/* ---- New levels for old, a channel at a time ---- */

static uint8_t stretched(int level, int darkest, int brightest)
{
    if (brightest == darkest)
        return (uint8_t)level;
    double scale = 255.0 / (brightest - darkest);
    return clamp_to_byte(level * scale - darkest * scale);
}

static void make_table(const int64_t counts[LEVELS], int64_t area, distortion kind, double amount,
                       uint8_t table[LEVELS])
{
    int darkest = 0, brightest = LEVELS - 1;
    while (darkest < brightest && counts[darkest] == 0)
        darkest++;
    while (darkest < brightest && counts[brightest] == 0)
        brightest--;
    int64_t per_level = (area - counts[brightest]) / 255, darker = 0;
    for (int level = 0; level < LEVELS; darker += counts[level++])
        if (kind == DISTORT_AUTOCONTRAST)
            table[level] = stretched(level, darkest, brightest);
        else if (kind == DISTORT_EQUALISE)
            table[level] = (uint8_t)(per_level ? size_min((darker + per_level / 2) / per_level, 255) : level);
        else if (kind == DISTORT_POSTERISE)
            table[level] = (uint8_t)(level & (0xFF00 >> (int)amount));
        else
            table[level] = (uint8_t)(level < amount ? level : 255 - level);
}

static void map_levels(image *img, distortion kind, double amount)
{
    uint8_t *pixels = img->pixels;
    int64_t bytes = image_bytes(img), channels = img->channels;
    for (int64_t c = 0; c < channels; c++) {
        int64_t counts[LEVELS] = {0};
        for (int64_t i = c; i < bytes; i += channels)
            counts[pixels[i]]++;
        uint8_t table[LEVELS];
        make_table(counts, bytes / channels, kind, amount, table);
        for (int64_t i = c; i < bytes; i += channels)
            pixels[i] = table[pixels[i]];
    }
}

/* ---- Moving towards or away from a plainer image ---- */

static uint8_t grey_at(const image *img, int64_t index)
{
    return img->channels == 1 ? img->pixels[index] : grey_of(img->pixels + 3 * index);
}

static int mean_grey(const image *img)
{
    int64_t area = img->width * img->height, sum = 0;
    for (int64_t i = 0; i < area; i++)
        sum += grey_at(img, i);
    return (int)((2 * sum + area) / (2 * area));
}

/* A 3 x 3 mean in which the centre counts five times. `to` starts as a copy, and keeps its border. */
static void smooth(const image *from, image *to)
{
    int64_t across = from->channels, down = from->width * across;
    for (int64_t y = 1; y < from->height - 1; y++)
        for (int64_t i = y * down + across; i < (y + 1) * down - across; i++) {
            int sum = 4 * from->pixels[i];
            for (int64_t middle = i - down; middle <= i + down; middle += down)
                sum += from->pixels[middle - across] + from->pixels[middle] + from->pixels[middle + across];
            to->pixels[i] = (uint8_t)((sum + 6) / 13);
        }
}

/* `to` starts as a copy, becomes the image that a factor of 0 gives, and then the blend. */
static void enhance(const image *from, distortion kind, float factor, image *to)
{
    int64_t bytes = image_bytes(from);
    uint8_t *plain = to->pixels;
    if (kind == DISTORT_SHARPNESS)
        smooth(from, to);
    else if (kind == DISTORT_COLOUR)
        for (int64_t i = 0; i < from->width * from->height; i++)
            memset(plain + i * from->channels, grey_at(from, i), (size_t)from->channels);
    else
        memset(plain, kind == DISTORT_CONTRAST ? mean_grey(from) : 0, (size_t)bytes);
    for (int64_t i = 0; i < bytes; i++)
        plain[i] = clamp_to_byte((float)plain[i] + factor * (float)(from->pixels[i] - plain[i]));
}

/* ---- Geometry ---- */

/* Output position (x, y) shows the source at (xx · x + xy · y + x0, yx · x + yy · y + y0). */
typedef struct {
    double xx, xy, x0, yx, yy, y0;
} affine_map;

static affine_map map_of(const image *img, distortion kind, double amount)
{
    double width = (double)img->width, height = (double)img->height, angle = amount * M_PI / 180;
    affine_map map = {.xx = 1, .yy = 1};
    if (kind == DISTORT_ROTATE)
        map = (affine_map){.xx = cos(angle), .xy = -sin(angle), .yx = sin(angle), .yy = cos(angle)};
    else if (kind == DISTORT_SHEAR_X)
        map.xy = amount;
    else if (kind == DISTORT_SHEAR_Y)
        map.yx = amount;
    map.x0 = ((1 - map.xx) * width - map.xy * height) / 2 + (kind == DISTORT_SHIFT_X ? amount * width : 0);
    map.y0 = ((1 - map.yy) * height - map.yx * width) / 2 + (kind == DISTORT_SHIFT_Y ? amount * height : 0);
    return map;
}

/* Pixel centres lie at halves. */
static void interpolate(const image *img, double x, double y, uint8_t *out)
{
    int64_t left = (int64_t)(x + 0.5) - 1, top = (int64_t)(y + 0.5) - 1;
    double across = x - 0.5 - (double)left, down = y - 0.5 - (double)top;
    int64_t x0 = size_max(left, 0), x1 = size_min(left + 1, img->width - 1);
    int64_t y0 = size_max(top, 0), y1 = size_min(top + 1, img->height - 1);
    const uint8_t *a = image_at(img, x0, y0), *b = image_at(img, x1, y0);
    const uint8_t *c = image_at(img, x0, y1), *d = image_at(img, x1, y1);
    for (int64_t i = 0; i < img->channels; i++) {
        double upper = a[i] + (b[i] - a[i]) * across, lower = c[i] + (d[i] - c[i]) * across;
        out[i] = (uint8_t)(upper + (lower - upper) * down);
    }
}

static void warp(const image *from, affine_map map, image *to)
{
    memset(to->pixels, 0, (size_t)image_bytes(to));
    for (int64_t row = 0; row < to->height; row++)
        for (int64_t column = 0; column < to->width; column++) {
            double u = (double)column + 0.5, v = (double)row + 0.5;
            double x = map.xx * u + map.xy * v + map.x0, y = map.yx * u + map.yy * v + map.y0;
            if (x >= 0 && x < (double)from->width && y >= 0 && y < (double)from->height)
                interpolate(from, x, y, image_at(to, column, row));
        }
}

bool image_distort(const image *from, distortion kind, double amount, image *to, vit22_error *err)
{
    if (!image_convert(from, from->channels, to, err))
        return false;
    if (kind >= DISTORT_ROTATE)
        warp(from, map_of(from, kind, amount), to);
    else if (kind >= DISTORT_BRIGHTNESS)
        enhance(from, kind, (float)amount, to);
    else if (kind != DISTORT_NOTHING)
        map_levels(to, kind, amount);
    return true;
}
