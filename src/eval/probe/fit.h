/* From features with their roles to a calibrated head and its scores. */
#ifndef VIT22_EVAL_PROBE_FIT_H
#define VIT22_EVAL_PROBE_FIT_H

#include "eval/probe/roles.h"
#include "eval/tally.h"
#include "eval/temperature.h"

typedef struct {
    bool few_shot; /* ridge regression, in place of logistic */
    double l2;     /* 0 leaves it to the folds */
    const vit22_observer *observer;
} fit_options;

typedef struct {
    float *head; /* of plain features, at the natural class frequencies; free it with mem_free */
    double l2;
    temperature_fit calibration; /* without folds, the temperature is 1 and the count 0 */
    scores reported;
} fitted_head;

/* What a fit allocates, beside the features and their back end. */
int64_t fit_bytes(const probe_roles *roles, int64_t width, fit_options options);

/* `all` has a row for each of the roles'. Those that are not reported are left standardised. */
bool fit_head(const examples *all, const probe_roles *roles, fit_options options, fitted_head *result,
              vit22_error *err);

#endif
