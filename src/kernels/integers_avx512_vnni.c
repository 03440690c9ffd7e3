#include "kernels/integers.h"

#ifdef __x86_64__
#include "kernels/dot/avx512_vnni.h"

#include "kernels/loops/integer.h"

const integer_set integers_avx512_vnni = {DOT_OFFSET, quantise, multiply};
#endif
