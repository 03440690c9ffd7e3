/* Limited-memory BFGS, for a smooth, convex and positive function of floats on the host. */
#ifndef VIT22_EVAL_PROBE_LBFGS_H
#define VIT22_EVAL_PROBE_LBFGS_H

#include "base/error.h"

typedef struct {
    /* A failure ends the search. */
    bool (*evaluate)(void *context, const float *x, double *value, float *gradient, vit22_error *err);
    /* Multiplies in place by a guess at the inverse Hessian, which may follow the last point evaluated. */
    void (*precondition)(void *context, float *vector);
    void *context;
} convex_function;

typedef struct lbfgs lbfgs;

int64_t lbfgs_bytes(int64_t size);
lbfgs *lbfgs_new(int64_t size, vit22_error *err);
void lbfgs_free(lbfgs *search);

/* Moves x downhill until steps promise less than `tolerance` of the value, rounding stops them, or a thousand have been
 * taken. */
bool lbfgs_minimise(lbfgs *search, const convex_function *f, double tolerance, float *x, vit22_error *err);

#endif
