#include "kernels/integers.h"

#include "kernels/dot/scalar.h"

#include "kernels/loops/integer.h"

const integer_set integers_scalar = {DOT_OFFSET, quantise, multiply};
