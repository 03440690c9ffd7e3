/* From one image's logits to probabilities: the softmax of logits over temperature. Among equal logits the class with
 * the lower index comes first. */
#ifndef VIT22_EVAL_PROBABILITY_H
#define VIT22_EVAL_PROBABILITY_H

#include <stdbool.h>
#include <stdint.h>

bool logits_finite(const float *logits, int64_t classes);

/* Everything below needs finite logits. */
typedef struct {
    const float *logits; /* borrowed */
    int64_t classes;
    double temperature;
    int64_t best;     /* the most likely class */
    double log_total; /* of exp((logit - best logit) / temperature) */
} softmax;

softmax softmax_of(const float *logits, int64_t classes, double temperature);
double softmax_log_probability(const softmax *s, int64_t index);
/* How many classes come before this one. */
int64_t softmax_rank(const softmax *s, int64_t index);

typedef struct {
    int64_t index;
    double probability;
} guess;

/* The `count` most likely classes, best first. `count` is at most `classes`. */
void softmax_top(const softmax *s, int64_t count, guess *guesses);

#endif
