#include "kernels/integers.h"

#ifdef __x86_64__
#include "kernels/dot/avx512.h"

#include "kernels/loops/integer.h"

const integer_set integers_avx512 = {DOT_OFFSET, quantise, multiply};
#endif
