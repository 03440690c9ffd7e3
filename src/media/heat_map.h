/* A model's input as a picture, under a heat map with a value for each patch. */
#ifndef VIT22_MEDIA_HEAT_MAP_H
#define VIT22_MEDIA_HEAT_MAP_H

#include "media/image.h"

/* A smaller picture is enlarged by a whole factor, to at least this side. */
enum { HEAT_MAP_LEAST_SIDE = 224 };

/* `seen` is square. `heat` is [side / patch, side / patch], finite and not negative; its largest value gets the
 * brightest colour, and zero the darkest, as do the pixels past the last whole patch. The result is RGB. */
bool heat_map_draw(const image *seen, int64_t patch, const float *heat, image *drawn, vit22_error *err);

#endif
