#include "base/fault.h"

#include <stdatomic.h>

/* The library's only mutable global. Outside tests it stays zero, and is only read. */
static _Atomic int64_t calls_left[FAULT_KIND_COUNT];

void fault_arm(fault_kind kind, int64_t nth)
{
    atomic_store(&calls_left[kind], nth);
}

bool fault_pending(fault_kind kind)
{
    return atomic_load(&calls_left[kind]) > 0;
}

bool fault_strikes(fault_kind kind)
{
    return fault_pending(kind) && atomic_fetch_sub(&calls_left[kind], 1) == 1;
}
