/* Ranks as a grid, data by model. Along the model axis each large matrix is divided by its segments, so that a rank
 * has a part of it. Along the data axis that part is cut into pieces, of which a rank holds one. */
#ifndef VIT22_MODEL_MESH_H
#define VIT22_MODEL_MESH_H

#include "model/arch.h"

typedef struct {
    int data, model;
} mesh_shape;

typedef struct {
    mesh_shape shape;
    int data, model; /* this rank's place along each axis */
} mesh_place;

#define MESH_ALONE ((mesh_shape){1, 1})

static inline int mesh_ranks(mesh_shape shape)
{
    return shape.data * shape.model;
}

/* The model axis moves most, so its ranks are neighbours, which a launcher puts on one host. */
static inline mesh_place mesh_place_of(mesh_shape shape, int rank)
{
    return (mesh_place){shape, rank / shape.model, rank % shape.model};
}

/* The floats in each piece of a part. The last pieces may be short or empty. Checkpoints depend on this rule. */
int64_t mesh_piece_floats(int64_t part_floats, int pieces);

/* As "2x4". */
short_text mesh_to_text(mesh_shape shape);
bool mesh_from_text(const char *text, mesh_shape *shape, vit22_error *err);
/* A usage error if the model axis does not divide what it must. */
bool mesh_check(mesh_shape shape, const architecture *arch, vit22_error *err);

#endif
