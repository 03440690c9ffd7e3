/* Multinomial logistic regression. It minimises the weighted mean of the rows' log loss, plus l2 / 2 · ‖weight‖²; the
 * bias has no penalty. The bits are the same at any thread count. */
#ifndef VIT22_EVAL_PROBE_LOGISTIC_H
#define VIT22_EVAL_PROBE_LOGISTIC_H

#include "eval/probe/examples.h"

typedef struct logistic logistic;

int64_t logistic_bytes(int64_t rows, int64_t width, int64_t classes);
/* The examples should be standardised, and must outlive it. The observer, which may be NULL, can cancel a fit. */
logistic *logistic_new(const examples *e, const vit22_observer *observer, vit22_error *err);
void logistic_free(logistic *solver);

/* Fits all rows but those left out. It starts from `head`: zeros, or an earlier fit. A `rough` one stops sooner, and is
 * good enough for comparing strengths of L2. */
bool logistic_fit(logistic *solver, row_range left_out, double l2, bool rough, float *head, vit22_error *err);

#endif
