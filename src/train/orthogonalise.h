/* Muon's core: moving a matrix's singular values near 1, by five Newton-Schulz steps. */
#ifndef VIT22_TRAIN_ORTHOGONALISE_H
#define VIT22_TRAIN_ORTHOGONALISE_H

#include "backend/backend.h"

int64_t orthogonalise_scratch_floats(int64_t rows, int64_t cols);
/* In place. `scratch` is the back end's memory. A matrix of zeros stays as it is. */
void orthogonalise(backend *be, tensor x, float *scratch);

#endif
