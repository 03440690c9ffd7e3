/* Lets tests fail the Nth allocation or write. */
#ifndef VIT22_BASE_FAULT_H
#define VIT22_BASE_FAULT_H

#include <stdbool.h>
#include <stdint.h>

typedef enum { FAULT_ALLOCATION, FAULT_WRITE, FAULT_KIND_COUNT } fault_kind;

/* The `nth` call of this kind from now fails, once; 0 disarms. A failed write looks like a full disk. */
void fault_arm(fault_kind kind, int64_t nth);
/* True until the armed call has come. */
bool fault_pending(fault_kind kind);
/* Counts a call, and says whether it must fail. */
bool fault_strikes(fault_kind kind);

#endif
