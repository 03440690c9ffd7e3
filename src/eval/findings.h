/* What a page of scores shows beyond the scores themselves, as plain numbers and pictures. */
#ifndef VIT22_EVAL_FINDINGS_H
#define VIT22_EVAL_FINDINGS_H

#include "eval/evaluate.h"

enum { MOST_COVERAGE_POINTS = 200, THRESHOLDS = 6, MOST_MISTAKES = 24, THUMBNAIL_SIDE = 128 };

/* A model that declines to answer below a confidence. */
typedef struct {
    double threshold;
    double coverage; /* the share of all images that it answers for */
    double accuracy; /* on those; NaN if there are none */
} coverage_point;

typedef struct {
    answer answer;
    const data_sample *sample;
    text_buffer thumbnail; /* a PNG of the whole image, no larger than THUMBNAIL_SIDE either way */
} mistake;

typedef struct {
    int64_t bin_count;
    reliability_bin *bins, *uncalibrated_bins;
    coverage_point curve[MOST_COVERAGE_POINTS]; /* by rising coverage */
    int64_t curve_count;
    coverage_point thresholds[THRESHOLDS]; /* at round confidences */
    mistake mistakes[MOST_MISTAKES];       /* with the largest log loss, the worst first */
    int64_t mistake_count;
} findings;

/* They point into the data set. Free them even after a failure. */
bool findings_gather(const full_evaluation *e, const dataset *data, const vit22_observer *observer, findings *found,
                     vit22_error *err);
void findings_free(findings *found);

#endif
