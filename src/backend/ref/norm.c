/* RMSNorm and LayerNorm. */
#include "backend/ref/ref.h"

#include <math.h>

/* A row is normalised as (x - mean) · scale. */
typedef struct {
    double mean, scale;
} moments;

static moments moments_of(const norm_layer *layer, const double *x)
{
    int64_t n = layer->gain.cols;
    double mean = 0, variance = 0;
    for (int64_t i = 0; layer->centred && i < n; i++)
        mean += x[i] / (double)n;
    for (int64_t i = 0; i < n; i++)
        variance += (x[i] - mean) * (x[i] - mean) / (double)n;
    return (moments){mean, 1 / sqrt(variance + layer->epsilon)};
}

void ref_norm_row(const norm_layer *layer, double *x)
{
    moments m = moments_of(layer, x);
    for (int64_t i = 0; i < layer->gain.cols; i++) {
        x[i] = (x[i] - m.mean) * m.scale * layer->gain.data[i];
        if (tensor_present(layer->bias))
            x[i] += layer->bias.data[i];
    }
}

/* With z the normalised row and dz = dy · gain:  dx = scale · (dz - z · mean(dz · z) - mean(dz)).
 * The last term is there only when the norm is centred. */
void ref_norm_row_backward(const norm_layer *layer, const double *x, const double *dy, double *dx, norm_sums sums)
{
    int64_t n = layer->gain.cols;
    moments m = moments_of(layer, x);
    double mean_dz = 0, mean_dz_z = 0;
    for (int64_t i = 0; i < n; i++) {
        double z = (x[i] - m.mean) * m.scale, dz = dy[i] * layer->gain.data[i];
        mean_dz += dz / (double)n;
        mean_dz_z += dz * z / (double)n;
        sums.gain[i] += dy[i] * z;
        sums.bias[i] += dy[i];
    }
    for (int64_t i = 0; i < n; i++) {
        double z = (x[i] - m.mean) * m.scale, dz = dy[i] * layer->gain.data[i];
        dx[i] = m.scale * (dz - z * mean_dz_z - (layer->centred ? mean_dz : 0));
    }
}

void ref_norm_flush(const norm_layer *layer, norm_sums sums)
{
    for (int64_t i = 0; i < layer->gain.cols; i++) {
        if (tensor_present(layer->gain_grad))
            add_to(&layer->gain_grad.data[i], sums.gain[i]);
        if (tensor_present(layer->bias_grad))
            add_to(&layer->bias_grad.data[i], sums.bias[i]);
        sums.gain[i] = sums.bias[i] = 0;
    }
}

void ref_norm(backend *be, const norm_layer *layer, tensor x, tensor y)
{
    ref_backend *ref = ref_of(be);
    for (int64_t row = 0; row < x.rows; row++) {
        load_row(x, row, ref->row);
        ref_norm_row(layer, ref->row);
        store_row(ref->row, y, row);
    }
}

void ref_norm_backward(backend *be, const norm_layer *layer, tensor x, tensor dy, tensor dx)
{
    ref_backend *ref = ref_of(be);
    for (int64_t row = 0; row < x.rows; row++) {
        load_row(x, row, ref->row);
        load_row(dy, row, ref->d_row);
        ref_norm_row_backward(layer, ref->row, ref->d_row, ref->d_in, ref->sums[0]);
        for (int64_t i = 0; i < x.cols; i++)
            add_to(element(dx, row, i), ref->d_in[i]);
    }
    ref_norm_flush(layer, ref->sums[0]);
}
