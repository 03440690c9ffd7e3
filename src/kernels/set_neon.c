#include "kernels/kernels.h"

#ifdef __aarch64__
#include "kernels/vec/neon.h"

#include "kernels/loops/all.h"

const kernel_set kernels_neon = KERNEL_SET;
#endif
