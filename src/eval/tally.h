/* Scores over any number of images, in a few words of memory for each image and each class. */
#ifndef VIT22_EVAL_TALLY_H
#define VIT22_EVAL_TALLY_H

#include "eval/reliability.h"

/* How good the probabilities are. */
typedef struct {
    double nll;   /* the mean log loss, in nats */
    double brier; /* the mean squared distance from the one-hot label, from 0 to 2 */
    double ece;   /* see reliability.h */
} probability_scores;

/* With no images, every real is NaN. */
typedef struct {
    int64_t count;
    int64_t non_finite; /* images with such a logit: they count as wrong, and make the scores of probabilities NaN */
    double accuracy, top5_accuracy;
    double accuracy_low, accuracy_high; /* Wilson's 95% interval */
    double balanced_accuracy;           /* the mean recall of the classes that occur */
    double nll, brier, ece;             /* as in probability_scores, at the temperature */
    probability_scores uncalibrated;    /* at a temperature of 1 */
} scores;

/* What the model made of one image. */
typedef struct {
    int64_t label;
    int64_t guess;                              /* -1 if a logit was not finite, and then the reals are NaN */
    double confidence, uncalibrated_confidence; /* the probability of the guess */
    double loss;                                /* minus the log probability of the label */
} answer;

typedef struct {
    int64_t classes;
    int64_t capacity; /* the most images that will be added */
    double temperature;
    binning bins; /* {0} is the default */
} tally_plan;

typedef struct tally tally;

tally *tally_new(tally_plan plan, vit22_error *err);
void tally_free(tally *t);
/* One image's logits, before temperature. */
void tally_add(tally *t, const float *logits, int64_t label);
scores tally_scores(tally *t);

/* In the order that they were added. */
const answer *tally_answers(const tally *t);
/* Each image with finite logits, least confident first; returns their number. They last until the next call. */
int64_t tally_forecasts(tally *t, bool calibrated, const forecast **forecasts);

#endif
