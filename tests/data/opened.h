/* One data set at a time, opened from the scratch folder. It is closed when the program ends. */
#ifndef VIT22_TESTS_DATA_OPENED_H
#define VIT22_TESTS_DATA_OPENED_H

#include "data/dataset.h"
#include "support/test.h"

extern dataset *opened;

bool open_scratch(const char *name);
/* Each sample as "path=label " or "path=label@group ", without `prefix`, with "| " after each split but the last. It
 * lasts until the next call. */
const char *described(const char *prefix);
/* The warnings about its layout, a line each. They last until the next call. */
const char *layout_warnings(void);
/* Opens and checks it with each allocation failing in turn. It must fail for memory, or be the same data. */
void assert_survives_allocation_faults(const char *name);

#endif
