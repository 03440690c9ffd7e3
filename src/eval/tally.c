#include "eval/tally.h"

#include <math.h>

#include "base/memory.h"
#include "eval/probability.h"

typedef struct {
    int64_t count, right;
} class_record;

struct tally {
    int64_t classes;
    double temperature;
    int64_t count, non_finite, right, in_top5;
    double nll, brier;                       /* sums */
    double overconfidence[CALIBRATION_BINS]; /* each bin's summed confidence, less its right answers */
    class_record *by_class;
};

tally *tally_new(int64_t classes, double temperature, vit22_error *err)
{
    tally *t = mem_alloc(1, sizeof *t, err);
    if (!t)
        return NULL;
    *t = (tally){classes, temperature, .by_class = mem_alloc((size_t)classes, sizeof(class_record), err)};
    if (!t->by_class) {
        mem_free(t);
        return NULL;
    }
    return t;
}

void tally_free(tally *t)
{
    if (t)
        mem_free(t->by_class);
    mem_free(t);
}

static double brier_score(const softmax *s, int64_t label)
{
    double sum = 0;
    for (int64_t i = 0; i < s->classes; i++) {
        double miss = exp(softmax_log_probability(s, i)) - (i == label);
        sum += miss * miss;
    }
    return sum;
}

void tally_add(tally *t, const float *logits, int64_t label)
{
    t->count++;
    t->by_class[label].count++;
    if (!logits_finite(logits, t->classes)) {
        t->non_finite++;
        return;
    }
    softmax s = softmax_of(logits, t->classes, t->temperature);
    bool right = s.best == label;
    t->right += right;
    t->by_class[label].right += right;
    t->in_top5 += softmax_rank(&s, label) < 5;
    t->nll -= softmax_log_probability(&s, label);
    t->brier += brier_score(&s, label);
    double confidence = exp(softmax_log_probability(&s, s.best)); /* in (0, 1] */
    t->overconfidence[(int)ceil(confidence * CALIBRATION_BINS) - 1] += confidence - right;
}

static double mean_of(double sum, int64_t count)
{
    return count > 0 ? sum / (double)count : NAN;
}

static double mean_recall(const tally *t)
{
    double sum = 0;
    int64_t present = 0;
    for (int64_t i = 0; i < t->classes; i++)
        if (t->by_class[i].count > 0) {
            sum += mean_of((double)t->by_class[i].right, t->by_class[i].count);
            present++;
        }
    return mean_of(sum, present);
}

scores tally_scores(const tally *t)
{
    double gaps = 0;
    for (int bin = 0; bin < CALIBRATION_BINS; bin++)
        gaps += fabs(t->overconfidence[bin]);
    return (scores){
        .count = t->count,
        .non_finite = t->non_finite,
        .accuracy = mean_of((double)t->right, t->count),
        .top5_accuracy = mean_of((double)t->in_top5, t->count),
        .balanced_accuracy = mean_recall(t),
        .nll = t->non_finite ? NAN : mean_of(t->nll, t->count),
        .brier = t->non_finite ? NAN : mean_of(t->brier, t->count),
        .ece = t->non_finite ? NAN : mean_of(gaps, t->count),
    };
}
