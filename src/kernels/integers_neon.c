#include "kernels/integers.h"

#ifdef __aarch64__
#include "kernels/dot/neon.h"

#include "kernels/loops/integer.h"

const integer_set integers_neon = {DOT_OFFSET, quantise, multiply};
#endif
