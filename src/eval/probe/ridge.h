/* Ridge regression, with the target 1 for a row's class and -1 for the others. It minimises the weighted mean of the
 * rows' squared error, plus l2 · ‖weight‖²; the bias has no penalty. */
#ifndef VIT22_EVAL_PROBE_RIDGE_H
#define VIT22_EVAL_PROBE_RIDGE_H

#include "eval/probe/examples.h"

typedef struct ridge ridge;

int64_t ridge_bytes(int64_t rows, int64_t width, int64_t classes);
/* The examples must outlive it. */
ridge *ridge_new(const examples *e, vit22_error *err);
void ridge_free(ridge *solver);

/* Fits all rows but those left out. Fits in a row that leave out the same ones share most of their work. */
void ridge_fit(ridge *solver, row_range left_out, double l2, float *head);

#endif
