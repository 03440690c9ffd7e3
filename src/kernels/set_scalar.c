#include "kernels/kernels.h"

#include "kernels/vec/scalar.h"

#include "kernels/loops/all.h"

const kernel_set kernels_scalar = KERNEL_SET;
