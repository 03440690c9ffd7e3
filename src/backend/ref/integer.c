/* Integer linear layers. A prepared weight is its scales [out], then its values [out, in]. */
#include "backend/ref/ref.h"

#include <math.h>
#include <string.h>

#include "backend/quantise.h"

int64_t ref_prepared_int8_floats(backend *be, int64_t out, int64_t in)
{
    (void)be;
    return size_add(out, ceil_div(size_mul(out, in), sizeof(float)));
}

void ref_prepare_int8_rows(backend *be, weight_run run, const int8_t *values, const float *scales, float *memory)
{
    (void)be;
    memcpy(memory + run.first, scales, (size_t)run.count * sizeof(float));
    memcpy((int8_t *)(memory + run.out) + run.first * run.in, values, (size_t)(run.count * run.in));
}

/* Rounding is done in floats, since that is its definition. */
static quantiser group_quantiser(const float x[GROUP_COLS])
{
    float peak = 0, squares[2] = {0, 0};
    for (int i = 0; i < GROUP_COLS; i++)
        peak = fmaxf(peak, fabsf(x[i]) + fabsf(x[i ^ PAIR_GAP]));
    float gauge = gauge_for(peak);
    for (int i = 0; i < GROUP_COLS; i++) {
        float whole = rintf(x[i] * gauge);
        squares[i / HALF_COLS] += whole * whole;
    }
    return quantiser_for(gauge, isnan(squares[0] + squares[1]) ? NAN : fmaxf(squares[0], squares[1]), TERM_LENGTH);
}

/* Leaves in x what the rounding left over. */
static double group_product(float x[GROUP_COLS], quantiser q, const int8_t *weights, int64_t count)
{
    double sum = 0;
    for (int64_t i = 0; i < count; i++) {
        float term = rintf(x[i] * q.inverse);
        sum += (double)term * weights[i];
        x[i] -= term * q.scale;
    }
    return sum * q.scale;
}

static double stretch_product(const float *x, const int8_t *weights, int64_t count)
{
    int64_t groups = ceil_div(count, GROUP_COLS);
    float values[STRETCH_COLS], scale_sum = 0;
    quantiser q[STRETCH_GROUPS];
    memset(values, 0, (size_t)groups * GROUP_COLS * sizeof *x);
    memcpy(values, x, (size_t)count * sizeof *x);
    for (int64_t g = 0; g < groups; g++) {
        q[g] = group_quantiser(values + g * GROUP_COLS);
        scale_sum += q[g].scale;
    }

    double sum = 0;
    for (int64_t g = 0; g < groups; g++) {
        int64_t first = g * GROUP_COLS, cols = size_min(GROUP_COLS, count - first);
        sum += group_product(values + first, q[g], weights + first, cols);
        if (q[g].scale > outlier_scale(scale_sum, groups))
            sum += group_product(values + first, group_quantiser(values + first), weights + first, cols);
    }
    return sum;
}

double ref_integer_product(const linear_layer *layer, tensor x, int64_t outputs, int64_t output)
{
    const float *scales = layer->prepared;
    const int8_t *weights = (const int8_t *)(scales + outputs) + output * x.cols;
    double sum = 0;
    for (int64_t first = 0; first < x.cols; first += STRETCH_COLS)
        sum += stretch_product(x.data + first, weights + first, size_min(STRETCH_COLS, x.cols - first));
    return sum * scales[output];
}
