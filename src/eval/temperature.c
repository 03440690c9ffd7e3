/* The log loss is convex in the sharpness, 1 / temperature, so this is Newton's method inside a shrinking bracket. */
#include "eval/temperature.h"

#include <inttypes.h>
#include <math.h>

#include "base/memory.h"
#include "base/observer.h"
#include "base/parallel.h"
#include "base/text.h"

enum { BLOCK_FLOATS = 1 << 22, BLOCK_IMAGES = 4096, MOST_PASSES = 64, FEW_IMAGES = 100, FEW_MISTAKES = 5 };

static const double PRECISION = 1e-7; /* of the temperature, relative */
static const double ROUNDING = 1e-12; /* a relative gain in the loss that another order of summing could undo */

/* The loss at one temperature, with its derivatives by the sharpness. */
typedef struct {
    double temperature;
    double loss, slope, curvature;
    int64_t mistakes;
} loss_point;

typedef struct {
    const labelled_logits *set;
    const vit22_observer *observer;
    int64_t block;       /* images */
    float *computed;     /* [block, classes], if the set holds no logits */
    loss_point *images;  /* [block] */
    const float *logits; /* of the block at hand, as are the next two */
    const int64_t *labels;
    double temperature;
} search;

/* ---- One pass over the images ---- */

static void measure_image(void *context, int64_t index, int thread)
{
    (void)thread;
    const search *s = context;
    int64_t classes = s->set->classes, best = 0;
    const float *logits = s->logits + index * classes;
    for (int64_t i = 1; i < classes; i++)
        best = logits[i] > logits[best] ? i : best;
    double others = 0, mean = 0, square = 0; /* the best class weighs 1 and has no gap */
    for (int64_t i = 0; i < classes; i++) {
        double gap = (double)logits[best] - logits[i], weight = i == best ? 0 : exp(-gap / s->temperature);
        others += weight;
        mean += weight * gap;
        square += weight * gap * gap;
    }
    mean /= 1 + others;
    double label_gap = (double)logits[best] - logits[s->labels[index]];
    s->images[index] = (loss_point){.loss = label_gap / s->temperature + log1p(others),
                                    .slope = label_gap - mean,
                                    .curvature = square / (1 + others) - mean * mean,
                                    .mistakes = best != s->labels[index]};
}

static bool add_block(search *s, int64_t first, loss_point *sum, vit22_error *err)
{
    const labelled_logits *set = s->set;
    int64_t count = size_min(s->block, set->count - first);
    if (!observe_may_continue(s->observer, err) ||
        (!set->logits && !set->compute(set->context, first, count, s->computed, err)))
        return false;
    s->logits = set->logits ? set->logits + first * set->classes : s->computed;
    s->labels = set->labels + first;
    parallel_for((int)size_max(set->threads, 1), count, measure_image, s);
    for (const loss_point *one = s->images; one < s->images + count; one++) {
        sum->loss += one->loss;
        sum->slope += one->slope;
        sum->curvature += one->curvature;
        sum->mistakes += one->mistakes;
    }
    /* Any logit that is not finite makes its gap so, and the slope NaN. */
    return isfinite(sum->slope) ||
           FAIL(err, VIT22_ERROR_DAMAGED, "the model's logits are not finite, so no temperature fits them");
}

static bool measure(search *s, double temperature, loss_point *at, vit22_error *err)
{
    *at = (loss_point){s->temperature = temperature};
    for (int64_t first = 0; first < s->set->count; first += s->block)
        if (!add_block(s, first, at, err))
            return false;
    at->loss /= (double)s->set->count;
    at->slope /= (double)s->set->count;
    at->curvature /= (double)s->set->count;
    return true;
}

/* ---- The search ---- */

/* How far to move the sharpness, perhaps infinitely: to no slope or, without mistakes, to the loss that Laplace's rule
 * of succession allows. That loss falls exponentially, so the step is taken on its logarithm. */
static double newton_step(const loss_point *at, int64_t count)
{
    if (at->mistakes == 0)
        return at->slope < 0 ? log(log1p(1 / ((double)count + 1)) / at->loss) * at->loss / at->slope : 0;
    if (at->slope == 0)
        return 0;
    return at->curvature > 0 ? -at->slope / at->curvature : copysign(INFINITY, -at->slope);
}

/* From the point at temperature 1 to the one that is sought, or to the bound that is in the way. */
static bool descend(search *s, loss_point *at, vit22_error *err)
{
    double low = 0, high = INFINITY; /* temperatures that are known to lie on either side */
    double last_move = INFINITY;
    if (at->mistakes == 0 && newton_step(at, s->set->count) <= 0)
        return true; /* softer logits would lose more */
    for (int pass = 0; pass < MOST_PASSES; pass++) {
        double now = at->temperature, step = newton_step(at, s->set->count);
        *(step > 0 ? &high : &low) = now;
        double next = 1 / now + step > 0 ? 1 / (1 / now + step) : INFINITY;
        next = fmin(fmax(next, TEMPERATURE_LOWEST), TEMPERATURE_HIGHEST);
        double move = fabs(log(next / now));
        if (move < PRECISION)
            break;
        bool bracketed = low > 0 && isfinite(high);
        if (bracketed && (next <= low || next >= high || move > last_move / 2))
            next = sqrt(low * high);
        else if (!bracketed && move > last_move / 2) /* creeping up on it: overshoot, to get a bracket */
            next = step > 0 ? fmax(next / 2, TEMPERATURE_LOWEST) : fmin(next * 2, TEMPERATURE_HIGHEST);
        last_move = fabs(log(next / now));
        if (!measure(s, next, at, err))
            return false;
    }
    return true;
}

static loss_point unless_clearly_better(loss_point kept, loss_point other)
{
    return other.loss < kept.loss * (1 - ROUNDING) ? other : kept;
}

static bool choose(search *s, double earlier, temperature_fit *fit, vit22_error *err)
{
    loss_point plain, before, found;
    if (!measure(s, 1, &plain, err))
        return false;
    before = found = plain;
    if ((earlier != 1 && !measure(s, earlier, &before, err)) || !descend(s, &found, err))
        return false;
    loss_point best = unless_clearly_better(before.loss <= plain.loss ? before : plain, found);
    *fit = (temperature_fit){
        .temperature = best.temperature,
        .nll = best.loss,
        .uncalibrated_nll = plain.loss,
        .count = s->set->count,
        .mistakes = plain.mistakes,
        .at_bound = best.temperature <= TEMPERATURE_LOWEST || best.temperature >= TEMPERATURE_HIGHEST,
    };
    return true;
}

bool temperature_search(const labelled_logits *set, double earlier, const vit22_observer *observer,
                        temperature_fit *fit, vit22_error *err)
{
    search s = {set, observer, size_min(size_min(set->count, BLOCK_IMAGES), ceil_div(BLOCK_FLOATS, set->classes))};
    bool ok = (s.images = mem_alloc((size_t)s.block, sizeof *s.images, err)) &&
              (set->logits || (s.computed = mem_alloc((size_t)s.block, (size_t)set->classes * sizeof(float), err))) &&
              choose(&s, earlier, fit, err);
    mem_free(s.computed);
    mem_free(s.images);
    return ok;
}

void temperature_warn(const temperature_fit *fit, const vit22_observer *observer)
{
    short_text value = text_of_rounded(fit->temperature, 3);
    if (fit->mistakes == 0)
        observe_warning(observer,
                        "the model makes no mistakes on the %" PRId64 " images that fit the temperature, so they "
                        "cannot show how sure it should be, and %s is a guess; use more or harder images",
                        fit->count, value.text);
    else if (fit->count < FEW_IMAGES || fit->mistakes < FEW_MISTAKES)
        observe_warning(observer,
                        "the temperature %s is rough: it rests on only %" PRId64 " mistake%s in %" PRId64
                        " image%s; use a few hundred images or more",
                        value.text, fit->mistakes, fit->mistakes == 1 ? "" : "s", fit->count,
                        fit->count == 1 ? "" : "s");
    if (fit->at_bound)
        observe_warning(observer, "the temperature stopped at its bound of %s: %s", value.text,
                        fit->temperature > 1 ? "the logits say little about these labels; check that the classes match"
                                             : "the logits barely differ; the model may need more training");
}
