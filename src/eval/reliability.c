#include "eval/reliability.h"

#include <math.h>
#include <stdlib.h>

int64_t binning_count(binning bins)
{
    return bins.count > 0 ? bins.count : DEFAULT_BINS;
}

const char *binning_name(binning bins)
{
    return bins.kind == BINS_OF_EQUAL_MASS ? "mass" : "width";
}

static int compare_forecasts(const void *a, const void *b)
{
    double first = ((const forecast *)a)->confidence, second = ((const forecast *)b)->confidence;
    return (first > second) - (first < second);
}

void forecasts_sort(forecast *forecasts, int64_t count)
{
    qsort(forecasts, (size_t)count, sizeof *forecasts, compare_forecasts);
}

/* The edge that has `below` bins under it. */
static double edge(const forecast *sorted, int64_t count, binning bins, int64_t below)
{
    if (bins.kind == BINS_OF_EQUAL_WIDTH || count == 0)
        return (double)below / (double)binning_count(bins);
    return sorted[below * (count - 1) / binning_count(bins)].confidence;
}

double reliability_measure(const forecast *sorted, int64_t count, binning bins, reliability_bin *filled)
{
    double gaps = 0;
    for (int64_t index = 0, next = 0; index < binning_count(bins); index++) {
        reliability_bin bin = {edge(sorted, count, bins, index), edge(sorted, count, bins, index + 1)};
        double total = 0;
        for (; next < count && sorted[next].confidence <= bin.high; next++) {
            bin.count++;
            bin.right += sorted[next].right;
            total += sorted[next].confidence;
        }
        gaps += fabs(total - (double)bin.right);
        bin.confidence = bin.count > 0 ? total / (double)bin.count : NAN;
        bin.accuracy = wilson_interval(bin.right, bin.count);
        if (filled)
            filled[index] = bin;
    }
    return count > 0 ? gaps / (double)count : NAN;
}

share_interval wilson_interval(int64_t right, int64_t count)
{
    if (count == 0)
        return (share_interval){NAN, NAN};
    const double z = 1.959963984540054; /* 97.5% of a normal distribution lies below it */
    double n = (double)count, k = (double)right;
    double centre = (k + z * z / 2) / (n + z * z), reach = z * sqrt(k * (n - k) / n + z * z / 4) / (n + z * z);
    return (share_interval){right == 0 ? 0 : centre - reach, right == count ? 1 : centre + reach};
}
