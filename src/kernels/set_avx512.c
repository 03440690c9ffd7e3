#include "kernels/kernels.h"

#ifdef __x86_64__
#include "kernels/vec/avx512.h"

#include "kernels/loops/all.h"

const kernel_set kernels_avx512 = KERNEL_SET;
#endif
