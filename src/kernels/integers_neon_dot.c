#include "kernels/integers.h"

#ifdef __aarch64__
#include "kernels/dot/neon_dot.h"

#include "kernels/loops/integer.h"

const integer_set integers_neon_dot = {DOT_OFFSET, quantise, multiply};
#endif
