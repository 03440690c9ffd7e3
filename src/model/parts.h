/* Between a whole tensor's elements and those of its parts on the model axis. */
#ifndef VIT22_MODEL_PARTS_H
#define VIT22_MODEL_PARTS_H

#include "model/params.h"

/* What that rank has of a whole parameter. Its offsets are left to the caller. */
param param_part(param whole, mesh_place place);
/* The reverse, for reading and drawing values. */
param param_whole(const param *part);

/* Elements that are neighbours in both a part and the whole. */
typedef struct {
    int rank;            /* on the model axis; 0 for a tensor that all have whole */
    int64_t part, whole; /* where the run starts in each */
    int64_t count;
} element_run;

/* The longest run from that element of a part, or of a whole among so many ranks. */
element_run run_from_part(const param *part, int64_t first);
element_run run_from_whole(const param *whole, int ranks, int64_t first);

/* The held elements from the `done`th on, up to PARAM_PIECE_FLOATS of them. */
element_run run_of_held(const param *p, int64_t done);

#endif
