#include "eval/probability.h"

#include <math.h>

bool logits_finite(const float *logits, int64_t classes)
{
    for (int64_t i = 0; i < classes; i++)
        if (!isfinite(logits[i]))
            return false;
    return true;
}

softmax softmax_of(const float *logits, int64_t classes, double temperature)
{
    softmax s = {logits, classes, temperature};
    for (int64_t i = 1; i < classes; i++)
        if (logits[i] > logits[s.best])
            s.best = i;
    double total = 0;
    for (int64_t i = 0; i < classes; i++)
        total += exp(((double)logits[i] - logits[s.best]) / temperature);
    s.log_total = log(total);
    return s;
}

double softmax_log_probability(const softmax *s, int64_t index)
{
    return ((double)s->logits[index] - s->logits[s->best]) / s->temperature - s->log_total;
}

static bool comes_before(const softmax *s, int64_t a, int64_t b)
{
    return s->logits[a] > s->logits[b] || (s->logits[a] == s->logits[b] && a < b);
}

int64_t softmax_rank(const softmax *s, int64_t index)
{
    int64_t rank = 0;
    for (int64_t i = 0; i < s->classes; i++)
        rank += comes_before(s, i, index);
    return rank;
}

/* In a heap whose root is its worst guess, puts `index` at `slot` or as far below it as it belongs. */
static void sift_down(const softmax *s, guess *heap, int64_t size, int64_t slot, int64_t index)
{
    for (int64_t child = 2 * slot + 1; child < size; child = 2 * slot + 1) {
        if (child + 1 < size && comes_before(s, heap[child].index, heap[child + 1].index))
            child++;
        if (!comes_before(s, index, heap[child].index))
            break;
        heap[slot].index = heap[child].index;
        slot = child;
    }
    heap[slot].index = index;
}

/* A heap, so that asking for all of 20,000 classes is not quadratic. */
void softmax_top(const softmax *s, int64_t count, guess *guesses)
{
    if (count == 0)
        return;
    for (int64_t i = count - 1; i >= 0; i--)
        sift_down(s, guesses, count, i, i);
    for (int64_t i = count; i < s->classes; i++)
        if (comes_before(s, i, guesses[0].index))
            sift_down(s, guesses, count, 0, i);
    for (int64_t last = count - 1; last >= 0; last--) {
        int64_t worst = guesses[0].index;
        sift_down(s, guesses, last, 0, guesses[last].index);
        guesses[last] = (guess){worst, exp(softmax_log_probability(s, worst))};
    }
}
