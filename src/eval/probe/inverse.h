/* (gram + shift · I)⁻¹ for a Gram matrix in a back end, by Cholesky's method in double precision. */
#ifndef VIT22_EVAL_PROBE_INVERSE_H
#define VIT22_EVAL_PROBE_INVERSE_H

#include "backend/backend.h"

typedef struct inverter inverter;

int64_t inverter_bytes(int64_t size);
/* For matrices of up to [size, size]. */
inverter *inverter_new(backend *be, int64_t size, vit22_error *err);
void inverter_free(inverter *inv);

/* The result lasts until the next call. A shift that the matrix's own rounding would swamp is raised. */
tensor inverter_run(inverter *inv, tensor gram, double shift);

#endif
