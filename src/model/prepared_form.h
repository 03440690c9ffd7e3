/* A matrix that is held only as the back end laid it out: its room, and how its layer multiplies. */
#ifndef VIT22_MODEL_PREPARED_FORM_H
#define VIT22_MODEL_PREPARED_FORM_H

#include "backend/backend.h"
#include "model/params.h"

/* In floats. With no `be`, it is the most that any back end asks for. */
int64_t prepared_room(backend *be, const param *p, bool int8);
/* For a layer whose `weight` points at that room. */
void prepared_bind(linear_layer *layer, bool int8);

#endif
