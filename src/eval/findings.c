#include "eval/findings.h"

#include <math.h>

#include "base/memory.h"
#include "base/observer.h"
#include "media/encode.h"

/* ---- Accuracy against coverage ---- */

/* Going down from the most confident image, a point is set after each further 1 / MOST_COVERAGE_POINTS of them, but
 * never between equal confidences, which no threshold can part. */
static void trace_coverage(const forecast *sorted, int64_t count, int64_t images, findings *found)
{
    int64_t right = 0, steps_taken = 0;
    for (int64_t i = count - 1; i >= 0; i--) {
        int64_t answered = count - i, steps = answered * MOST_COVERAGE_POINTS / count;
        right += sorted[i].right;
        if (steps == steps_taken || (i > 0 && sorted[i - 1].confidence == sorted[i].confidence))
            continue;
        steps_taken = steps;
        found->curve[found->curve_count++] =
            (coverage_point){sorted[i].confidence, (double)answered / (double)images, (double)right / (double)answered};
    }
}

static coverage_point coverage_at(const forecast *sorted, int64_t count, int64_t images, double threshold)
{
    int64_t answered = 0, right = 0;
    for (int64_t i = count - 1; i >= 0 && sorted[i].confidence >= threshold; i--) {
        answered++;
        right += sorted[i].right;
    }
    return (coverage_point){threshold, (double)answered / (double)images,
                            answered > 0 ? (double)right / (double)answered : NAN};
}

static void study_confidence(const full_evaluation *e, findings *found)
{
    static const double thresholds[THRESHOLDS] = {0, 0.5, 0.7, 0.9, 0.95, 0.99};
    const forecast *sorted;
    int64_t count = tally_forecasts(e->tally, false, &sorted), images = e->summary.scores.count;
    reliability_measure(sorted, count, e->bins, found->uncalibrated_bins);
    count = tally_forecasts(e->tally, true, &sorted);
    reliability_measure(sorted, count, e->bins, found->bins);
    trace_coverage(sorted, count, images, found);
    for (int i = 0; i < THRESHOLDS; i++)
        found->thresholds[i] = coverage_at(sorted, count, images, thresholds[i]);
}

/* ---- The worst mistakes ---- */

static void offer_mistake(findings *found, mistake m)
{
    int64_t place = found->mistake_count;
    found->mistake_count = size_min(place + 1, MOST_MISTAKES);
    for (; place > 0 && found->mistakes[place - 1].answer.loss < m.answer.loss; place--)
        if (place < MOST_MISTAKES)
            found->mistakes[place] = found->mistakes[place - 1];
    if (place < MOST_MISTAKES)
        found->mistakes[place] = m;
}

static resize_axis shrunk(int64_t side, int64_t longer_side)
{
    return resize_span(0, side, size_max(side * size_min(THUMBNAIL_SIDE, longer_side) / longer_side, 1));
}

static bool draw_thumbnail(const dataset *data, mistake *m, vit22_error *err)
{
    image whole = {0}, small = {0};
    bool ok = dataset_image(data, m->sample, &whole, err);
    /* A clip's middle may be damaged where no sample lies. */
    if (!ok && data->kind == MEDIA_VIDEOS && err->status == VIT22_ERROR_DAMAGED &&
        (ok = image_shape(&whole, 1, 1, 1, err)))
        whole.pixels[0] = 128;
    int64_t longer = size_max(whole.width, whole.height);
    ok = ok &&
         image_resize(&whole, shrunk(whole.width, longer), shrunk(whole.height, longer), FILTER_BICUBIC, &small, err) &&
         encode_png(&small, &m->thumbnail, err);
    image_free(&small);
    image_free(&whole);
    return ok;
}

bool findings_gather(const full_evaluation *e, const dataset *data, const vit22_observer *observer, findings *found,
                     vit22_error *err)
{
    *found = (findings){binning_count(e->bins)};
    if (!(found->bins = mem_alloc((size_t)found->bin_count, sizeof *found->bins, err)) ||
        !(found->uncalibrated_bins = mem_alloc((size_t)found->bin_count, sizeof *found->bins, err)))
        return false;
    study_confidence(e, found);
    const answer *answers = tally_answers(e->tally);
    for (int64_t i = 0; i < e->summary.scores.count; i++)
        if (answers[i].guess >= 0 && answers[i].guess != answers[i].label)
            offer_mistake(found, (mistake){answers[i], e->samples[i]});
    for (int64_t i = 0; i < found->mistake_count; i++)
        if (!observe_may_continue(observer, err) || !draw_thumbnail(data, &found->mistakes[i], err))
            return false;
    return true;
}

void findings_free(findings *found)
{
    for (int64_t i = 0; i < found->mistake_count; i++)
        buffer_free(&found->mistakes[i].thumbnail);
    mem_free(found->uncalibrated_bins);
    mem_free(found->bins);
    *found = (findings){0};
}
