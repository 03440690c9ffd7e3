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

/* The rounding to integers is done in floats, since that is its definition. */
static double group_product(const float *x, const int8_t *weights, int64_t count, int limit)
{
    float largest = 0;
    for (int64_t i = 0; i < count; i++)
        if (fabsf(x[i]) > largest || isnan(x[i]))
            largest = fabsf(x[i]);
    quantiser q = quantiser_for(largest, limit);
    if (isnan(q.scale))
        return NAN;
    int64_t sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += lrintf(x[i] * q.inverse) * weights[i];
    return (double)sum * q.scale;
}

double ref_integer_product(const linear_layer *layer, tensor x, int64_t outputs, int64_t output)
{
    const float *scales = layer->prepared;
    const int8_t *weights = (const int8_t *)(scales + outputs) + output * x.cols;
    double sum = 0;
    for (int64_t first = 0, end; first < x.cols; first = end) {
        end = activation_group_end(layer, x.cols, first);
        sum += group_product(x.data + first, weights + first, end - first, activation_limit(layer));
    }
    return sum * scales[output];
}
