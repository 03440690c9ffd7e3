/* Finding pictures that are one picture, resized or saved again, by their thumbnails. */
#ifndef VIT22_DATA_LIKENESS_H
#define VIT22_DATA_LIKENESS_H

#include "data/clusters.h"
#include "media/image.h"

enum { THUMBNAIL_SIDE = 12, THUMBNAIL_VALUES = THUMBNAIL_SIDE * THUMBNAIL_SIDE * 3 };

typedef struct {
    uint8_t values[THUMBNAIL_VALUES];
    float aspect; /* 0 if there is no picture */
} thumbnail;

/* `rgb` has three channels, and `spare` is working space. */
bool thumbnail_make(const image *rgb, image *spare, thumbnail *made, vit22_error *err);
/* Joins those of thumbnails [sets.count] that look alike. It compares each with a bounded number of others, so it can
 * miss a pair, most likely among very many that nearly match. */
bool likeness_join(clusters sets, const thumbnail *thumbnails, vit22_error *err);

#endif
