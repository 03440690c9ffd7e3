#include "data/likeness.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "media/resize.h"

enum {
    LARGEST_DIFFERENCE = 12, /* of any value, out of 255 */
    TOTAL_DIFFERENCE = 3 * THUMBNAIL_VALUES / 2,
    SORTINGS = 12,
    KEY_BITS = 20,
    NEIGHBOURS = 16,
    CLEARLY_BRIGHTER = 6 /* so that noise on a plain background changes no bit */
};

static const float aspect_tolerance = 0.03F;

bool thumbnail_make(const image *rgb, image *spare, thumbnail *made, vit22_error *err)
{
    if (!image_resize(rgb, resize_span(0, rgb->width, THUMBNAIL_SIDE), resize_span(0, rgb->height, THUMBNAIL_SIDE),
                      FILTER_BILINEAR, spare, err))
        return false;
    memcpy(made->values, spare->pixels, sizeof made->values);
    made->aspect = (float)rgb->width / (float)rgb->height;
    return true;
}

static bool look_alike(const thumbnail *a, const thumbnail *b)
{
    if (a->aspect == 0 || fabsf(a->aspect - b->aspect) > aspect_tolerance * a->aspect)
        return false;
    int total = 0;
    for (int i = 0; i < THUMBNAIL_VALUES; i++) {
        int difference = abs(a->values[i] - b->values[i]);
        total += difference;
        if (difference > LARGEST_DIFFERENCE || total > TOTAL_DIFFERENCE)
            return false;
    }
    return true;
}

/* Each high bit compares two values, which copies mostly agree on. The low bits are the brightness. */
static uint64_t key_of(const thumbnail *t, const int64_t places[2 * KEY_BITS])
{
    uint64_t bits = 0, brightness = 0;
    for (int bit = 0; bit < KEY_BITS; bit++)
        bits = bits << 1 | (t->values[places[bit]] > t->values[places[KEY_BITS + bit]] + CLEARLY_BRIGHTER);
    for (int i = 0; i < THUMBNAIL_VALUES; i++)
        brightness += t->values[i];
    return bits << 32 | brightness;
}

static void join_neighbours(clusters sets, const thumbnail *thumbnails, const keyed *order)
{
    for (int64_t i = 1; i < sets.count; i++)
        for (int64_t j = i - 1; j >= size_max(0, i - NEIGHBOURS) && order[j].key >> 32 == order[i].key >> 32; j--)
            if (look_alike(&thumbnails[order[i].index], &thumbnails[order[j].index]))
                clusters_join(sets, order[i].index, order[j].index);
}

bool likeness_join(clusters sets, const thumbnail *thumbnails, vit22_error *err)
{
    keyed *order = mem_alloc((size_t)sets.count, sizeof *order, err);
    if (!order)
        return false;
    for (uint64_t sorting = 0; sorting < SORTINGS; sorting++) {
        random_stream random = random_start(0, RANDOM_SPLIT, sorting, 2);
        int64_t places[2 * KEY_BITS];
        for (size_t i = 0; i < COUNT_OF(places); i++)
            places[i] = random_below(&random, THUMBNAIL_VALUES);
        for (int64_t i = 0; i < sets.count; i++)
            order[i] = (keyed){key_of(&thumbnails[i], places), i};
        keyed_sort(order, sets.count);
        join_neighbours(sets, thumbnails, order);
    }
    mem_free(order);
    return true;
}
