/* Whether a model is right as often as it says: its confidence against its accuracy, bin by bin. */
#ifndef VIT22_EVAL_RELIABILITY_H
#define VIT22_EVAL_RELIABILITY_H

#include <stdint.h>

#include "base/error.h"

enum { DEFAULT_BINS = 15, MOST_BINS = 1000 };

typedef enum { BINS_OF_EQUAL_WIDTH, BINS_OF_EQUAL_MASS } binning_kind;

/* A bin includes its upper edge. Equal mass puts the edges at quantiles, so equal confidences share a bin. */
typedef struct {
    int64_t count; /* 0 means DEFAULT_BINS */
    binning_kind kind;
} binning;

int64_t binning_count(binning bins);
/* "width" or "mass". */
const char *binning_name(binning bins);

typedef struct {
    double confidence; /* the top probability */
    bool right;
} forecast;

/* Least confident first, as the functions below take them. */
void forecasts_sort(forecast *forecasts, int64_t count);

typedef struct {
    double low, high;
} share_interval;

/* Wilson's 95% interval for a share. NaN for a count of 0. */
share_interval wilson_interval(int64_t right, int64_t count);

typedef struct {
    double low, high; /* its edges */
    int64_t count, right;
    double confidence; /* the mean; NaN if it is empty */
    share_interval accuracy;
} reliability_bin;

/* Returns the expected calibration error: the gap between a bin's mean confidence and its accuracy, averaged over
 * images. `filled` is NULL, or gets every bin. */
double reliability_measure(const forecast *sorted, int64_t count, binning bins, reliability_bin *filled);

#endif
