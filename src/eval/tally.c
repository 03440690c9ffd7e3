#include "eval/tally.h"

#include <math.h>

#include "base/memory.h"
#include "eval/probability.h"

typedef struct {
    int64_t count, right;
} class_record;

struct tally {
    tally_plan plan;
    int64_t count, non_finite, right, in_top5;
    probability_scores sums, uncalibrated_sums; /* but for the ECE, which is no sum */
    class_record *by_class;
    answer *answers;     /* [capacity] */
    forecast *forecasts; /* [capacity]: room to sort in */
};

tally *tally_new(tally_plan plan, vit22_error *err)
{
    tally *t = mem_alloc(1, sizeof *t, err);
    if (!t)
        return NULL;
    t->plan = plan;
    if ((t->by_class = mem_alloc((size_t)plan.classes, sizeof *t->by_class, err)) &&
        (t->answers = mem_alloc((size_t)plan.capacity, sizeof *t->answers, err)) &&
        (t->forecasts = mem_alloc((size_t)plan.capacity, sizeof *t->forecasts, err)))
        return t;
    tally_free(t);
    return NULL;
}

void tally_free(tally *t)
{
    if (!t)
        return;
    mem_free(t->forecasts);
    mem_free(t->answers);
    mem_free(t->by_class);
    mem_free(t);
}

/* Returns the confidence. */
static double add_probabilities(const softmax *s, int64_t label, probability_scores *sums)
{
    double brier = 0;
    for (int64_t i = 0; i < s->classes; i++) {
        double miss = exp(softmax_log_probability(s, i)) - (i == label);
        brier += miss * miss;
    }
    sums->brier += brier;
    sums->nll -= softmax_log_probability(s, label);
    return exp(softmax_log_probability(s, s->best));
}

void tally_add(tally *t, const float *logits, int64_t label)
{
    answer *a = &t->answers[t->count++];
    t->by_class[label].count++;
    if (!logits_finite(logits, t->plan.classes)) {
        *a = (answer){label, -1, NAN, NAN, NAN};
        t->non_finite++;
        return;
    }
    softmax s = softmax_of(logits, t->plan.classes, t->plan.temperature);
    t->right += s.best == label;
    t->by_class[label].right += s.best == label;
    t->in_top5 += softmax_rank(&s, label) < 5;
    double confidence = add_probabilities(&s, label, &t->sums);
    *a = (answer){label, s.best, confidence, confidence, -softmax_log_probability(&s, label)};
    if (t->plan.temperature == 1) {
        t->uncalibrated_sums = t->sums;
    } else {
        softmax plain = softmax_of(logits, t->plan.classes, 1);
        a->uncalibrated_confidence = add_probabilities(&plain, label, &t->uncalibrated_sums);
    }
}

const answer *tally_answers(const tally *t)
{
    return t->answers;
}

int64_t tally_forecasts(tally *t, bool calibrated, const forecast **forecasts)
{
    int64_t count = 0;
    for (const answer *a = t->answers; a < t->answers + t->count; a++)
        if (a->guess >= 0)
            t->forecasts[count++] =
                (forecast){calibrated ? a->confidence : a->uncalibrated_confidence, a->guess == a->label};
    forecasts_sort(t->forecasts, count);
    *forecasts = t->forecasts;
    return count;
}

static double mean_of(double sum, int64_t count)
{
    return count > 0 ? sum / (double)count : NAN;
}

static double mean_recall(const tally *t)
{
    double sum = 0;
    int64_t present = 0;
    for (int64_t i = 0; i < t->plan.classes; i++)
        if (t->by_class[i].count > 0) {
            sum += mean_of((double)t->by_class[i].right, t->by_class[i].count);
            present++;
        }
    return mean_of(sum, present);
}

static probability_scores score_probabilities(tally *t, bool calibrated)
{
    if (t->non_finite > 0)
        return (probability_scores){NAN, NAN, NAN};
    const probability_scores *sums = calibrated ? &t->sums : &t->uncalibrated_sums;
    const forecast *sorted;
    int64_t count = tally_forecasts(t, calibrated, &sorted);
    return (probability_scores){mean_of(sums->nll, count), mean_of(sums->brier, count),
                                reliability_measure(sorted, count, t->plan.bins, NULL)};
}

scores tally_scores(tally *t)
{
    probability_scores calibrated = score_probabilities(t, true);
    share_interval interval = wilson_interval(t->right, t->count);
    return (scores){
        .count = t->count,
        .non_finite = t->non_finite,
        .accuracy = mean_of((double)t->right, t->count),
        .top5_accuracy = mean_of((double)t->in_top5, t->count),
        .accuracy_low = interval.low,
        .accuracy_high = interval.high,
        .balanced_accuracy = mean_recall(t),
        .nll = calibrated.nll,
        .brier = calibrated.brier,
        .ece = calibrated.ece,
        .uncalibrated = score_probabilities(t, false),
    };
}
