#include "kernels/integers.h"

#ifdef VIT22_AVX_VNNI
#include "kernels/dot/avx2_vnni.h"

#include "kernels/loops/integer.h"

const integer_set integers_avx2_vnni = {DOT_OFFSET, quantise, multiply};
#endif
