/* From pixels, or from the vectors of a clip's frames, to tokens. */
#ifndef VIT22_MODEL_STEM_H
#define VIT22_MODEL_STEM_H

#include "backend/backend.h"
#include "model/layers.h"
#include "model/plan.h"

typedef struct {
    tensor pixels;   /* [images, size · size · channels], filled by the caller */
    tensor patches;  /* [images · patches, channels · patch · patch] */
    tensor embedded; /* [images · patches, width] */
    tensor summed;   /* the input of a norm before the blocks; without one, it is x */
    tensor x;        /* the result: [images · tokens, width], with no gaps */
} stem_state;

stem_state stem_plan(plan *p);
void stem_forward(backend *be, const stem_weights *w, const stem_state *s);
/* dx is shaped as x. */
void stem_backward(backend *be, const stem_weights *w, const stem_state *s, tensor dx);

#endif
