#include "kernels/kernels.h"

#ifdef __x86_64__
#include "kernels/vec/avx2.h"

#include "kernels/loops/all.h"

const kernel_set kernels_avx2 = KERNEL_SET;
#endif
