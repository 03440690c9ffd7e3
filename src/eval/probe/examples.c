#include "eval/probe/examples.h"

#include <math.h>

enum { BLOCK_ROWS = 1536, FEWEST_BLOCK_ROWS = 96, BLOCK_LOGITS = 1 << 22 };

/* A deviation below this share of the mean is rounding, which a weight would only magnify. */
static const double least_variation = 1e-5;

examples examples_part(const examples *all, row_range rows)
{
    examples part = *all;
    part.features = tensor_rows(all->features, rows.first, rows.count);
    part.labels += rows.first;
    return part;
}

void examples_weigh(const examples *e, row_range left_out, class_weight *weights)
{
    double rows = 0;
    for (int64_t c = 0; c < e->classes; c++)
        weights[c].share = 0;
    for (int64_t row = 0; row < e->features.rows; row++)
        if (!range_holds(left_out, row)) {
            weights[e->labels[row]].share++;
            rows++;
        }
    for (int64_t c = 0; c < e->classes; c++) {
        double count = weights[c].share, share = e->balanced ? 1 / (double)e->classes : count / rows;
        weights[c] = (class_weight){share, share / count};
    }
}

linear_layer head_upload(const examples *e, const float *head, float *memory)
{
    int64_t width = e->features.cols;
    op_upload(e->be, head, tensor_of(memory, 1, head_floats(e->classes, width)));
    return (linear_layer){.weight = tensor_of(memory, e->classes, width),
                          .bias = tensor_of(memory + e->classes * width, 1, e->classes)};
}

int64_t examples_block_rows(int64_t rows, int64_t classes)
{
    return size_min(rows, size_min(BLOCK_ROWS, size_max(FEWEST_BLOCK_ROWS, BLOCK_LOGITS / classes)));
}

/* Sums are of differences from the first row, which keeps a large mean from cancelling the variance. */
static void measure(const examples *e, int64_t rows, float *origin, float *x, feature_scale *scales)
{
    int64_t width = e->features.cols;
    op_download(e->be, tensor_rows(e->features, 0, 1), origin);
    for (int64_t i = 0; i < width; i++)
        scales[i] = (feature_scale){0, 0};
    for (int64_t row = 1; row < rows; row++) {
        op_download(e->be, tensor_rows(e->features, row, 1), x);
        for (int64_t i = 0; i < width; i++) {
            double difference = (double)x[i] - origin[i];
            scales[i].mean += difference;
            scales[i].scale += difference * difference;
        }
    }
    for (int64_t i = 0; i < width; i++) {
        double shift = scales[i].mean / (double)rows, mean = origin[i] + shift;
        double deviation = sqrt(fmax(scales[i].scale / (double)rows - shift * shift, 0));
        scales[i] = (feature_scale){mean, deviation > least_variation * fabs(mean) + 1e-20 ? 1 / deviation : 0};
    }
}

bool examples_standardise(const examples *e, int64_t measured, feature_scale *scales, vit22_error *err)
{
    int64_t width = e->features.cols;
    float *x = mem_alloc(2 * (size_t)width, sizeof *x, err);
    if (!x)
        return false;
    measure(e, measured, x + width, x, scales);
    for (int64_t row = 0; row < e->features.rows; row++) {
        op_download(e->be, tensor_rows(e->features, row, 1), x);
        for (int64_t i = 0; i < width; i++)
            x[i] = (float)((x[i] - scales[i].mean) * scales[i].scale);
        op_upload(e->be, x, tensor_rows(e->features, row, 1));
    }
    mem_free(x);
    return true;
}

void head_fold(const examples *e, const feature_scale *scales, float *head)
{
    int64_t width = e->features.cols;
    float *bias = head + e->classes * width;
    for (int64_t c = 0; c < e->classes; c++) {
        float *weight = head + c * width;
        double at_mean = 0;
        for (int64_t i = 0; i < width; i++) {
            weight[i] = (float)(weight[i] * scales[i].scale);
            at_mean += weight[i] * scales[i].mean;
        }
        bias[c] = (float)(bias[c] - at_mean);
    }
}
