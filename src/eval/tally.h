/* Scores over any number of images, in memory that grows only with the classes. */
#ifndef VIT22_EVAL_TALLY_H
#define VIT22_EVAL_TALLY_H

#include <stdint.h>

#include "base/error.h"

enum { CALIBRATION_BINS = 15 };

/* With no images, every real is NaN. */
typedef struct {
    int64_t count;
    int64_t non_finite; /* images with such a logit: they count as wrong, and make nll, brier and ece NaN */
    double accuracy, top5_accuracy;
    double balanced_accuracy; /* the mean recall of the classes that occur */
    double nll;               /* the mean log loss, in nats */
    double brier;             /* the mean squared distance from the one-hot label, from 0 to 2 */
    double ece;               /* over equal-width bins of the top probability, each with its upper edge */
} scores;

typedef struct tally tally;

tally *tally_new(int64_t classes, double temperature, vit22_error *err);
void tally_free(tally *t);
/* One image's logits, before temperature. */
void tally_add(tally *t, const float *logits, int64_t label);
scores tally_scores(const tally *t);

#endif
