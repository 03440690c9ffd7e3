#include "kernels/integers.h"

#ifdef __x86_64__
#include "kernels/dot/avx2.h"

#include "kernels/loops/integer.h"

const integer_set integers_avx2 = {DOT_OFFSET, quantise, multiply};
#endif
