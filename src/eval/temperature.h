/* Fitting the one positive number that logits are divided by, which changes no image's top class. */
#ifndef VIT22_EVAL_TEMPERATURE_H
#define VIT22_EVAL_TEMPERATURE_H

#include <stdint.h>

#include "base/error.h"

#define TEMPERATURE_LOWEST 0.01
#define TEMPERATURE_HIGHEST 100.0

/* Fills logits [count, classes] for the images from `first` on, with the same values every time. */
typedef bool (*logit_source)(void *context, int64_t first, int64_t count, float *logits, vit22_error *err);

typedef struct {
    int64_t count, classes; /* at least 1 each */
    const int64_t *labels;
    const float *logits;  /* [count, classes], before any temperature; or NULL, and then ... */
    logit_source compute; /* ... this is called for a block at a time, in order, on each of about six passes */
    void *context;
    int threads; /* they change no bit */
} labelled_logits;

typedef struct {
    double temperature;
    double nll, uncalibrated_nll; /* the mean log loss at that temperature, and at 1 */
    int64_t count, mistakes;
    bool at_bound;
} temperature_fit;

/* Finds the lowest log loss between the two bounds. Without mistakes the loss has no lowest point, so the logits are
 * sharpened only until the mean confidence is (count + 1) / (count + 2). Either way the loss is no higher than at 1 or
 * at `earlier`, the temperature that the model had. A logit that is not finite is VIT22_ERROR_DAMAGED. The observer,
 * which may be NULL, can cancel. */
bool temperature_search(const labelled_logits *set, double earlier, const vit22_observer *observer,
                        temperature_fit *fit, vit22_error *err);
/* Warns of a fit on no mistakes or on few images, or that ended at a bound. */
void temperature_warn(const temperature_fit *fit, const vit22_observer *observer);

#endif
