/* Products of matrices, with the epilogues of a linear layer. */
#include "backend/ref/ref.h"

#include <math.h>

typedef struct {
    double value, slope;
} gelu_point;

/* Every form is x · gate(x). */
static gelu_point gelu_at(gelu_form form, double x)
{
    double gate, d_gate;
    if (form == GELU_ERF) {
        gate = erfc(-x / M_SQRT2) / 2;
        d_gate = exp(-x * x / 2) / sqrt(2 * M_PI);
    } else if (form == GELU_SIGMOID || form == GELU_SILU) {
        double steepness = form == GELU_SILU ? 1 : 1.702;
        gate = 1 / (1 + exp(-steepness * x));
        d_gate = steepness * gate * (1 - gate);
    } else {
        double t = tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x));
        gate = (1 + t) / 2;
        d_gate = (1 - t * t) / 2 * sqrt(2 / M_PI) * (1 + 3 * 0.044715 * x * x);
    }
    return (gelu_point){x * gate, gate + x * d_gate};
}

/* One element of the product. */
static double product_at(product p, int64_t row, int64_t col)
{
    const float *a = p.transpose_a ? element(p.a, 0, row) : element(p.a, row, 0);
    const float *b = p.transpose_b ? element(p.b, col, 0) : element(p.b, 0, col);
    int64_t a_step = p.transpose_a ? p.a.stride : 1, b_step = p.transpose_b ? 1 : p.b.stride;
    int64_t depth = p.transpose_a ? p.a.rows : p.a.cols;
    double sum = 0;
    for (int64_t i = 0; i < depth; i++)
        sum += (double)a[i * a_step] * b[i * b_step];
    return sum;
}

void ref_matmul(backend *be, product p, tensor c)
{
    (void)be;
    for (int64_t row = 0; row < c.rows; row++)
        for (int64_t col = 0; col < c.cols; col++)
            *element(c, row, col) = (float)(product_at(p, row, col) + (p.accumulate ? *element(c, row, col) : 0));
}

static double bias_at(const linear_layer *layer, int64_t output)
{
    int64_t i = output - layer->bias_first;
    return tensor_present(layer->bias) && i >= 0 && i < layer->bias.cols ? layer->bias.data[i] : 0;
}

static void finish_output(const epilogue *then, double value, tensor y, int64_t row, int64_t col)
{
    if (tensor_present(then->gelu_into) && col < then->gelu_into.cols) {
        gelu_point gelu = gelu_at(then->gelu, value);
        *element(then->gelu_into, row, col) = (float)gelu.value;
        if (then->keep_slope)
            value = gelu.slope;
        else if (then->gelu_into.data == y.data)
            value = gelu.value;
    }
    if (tensor_present(then->col_scale))
        value *= then->col_scale.data[col];
    if (tensor_present(then->row_scale))
        value *= scale_of_row(then->row_scale, y.rows, row);
    if (tensor_present(then->residual))
        value += *element(then->residual, row, col);
    *element(y, row, col) = (float)value;
}

void ref_linear(backend *be, const linear_layer *layer, tensor x, tensor y, epilogue then)
{
    (void)be;
    tensor weight = layer->prepared ? tensor_of((float *)layer->prepared, y.cols, x.cols) : layer->weight;
    for (int64_t row = 0; row < y.rows; row++) {
        for (int64_t col = 0; col < y.cols; col++) {
            double sum = layer->arithmetic == ARITHMETIC_FLOAT
                             ? product_at((product){x, weight, .transpose_b = true}, row, col)
                             : ref_integer_product(layer, tensor_rows(x, row, 1), y.cols, col);
            finish_output(&then, sum + bias_at(layer, col), y, row, col);
        }
    }
}

void ref_linear_backward(backend *be, const linear_layer *layer, tensor x, tensor dy, tensor dx, tensor slope)
{
    /* The weight's gradient comes first, since dx may be x. */
    if (tensor_present(layer->weight_grad))
        ref_matmul(be, (product){dy, x, .transpose_a = true, .accumulate = true}, layer->weight_grad);
    if (tensor_present(layer->bias_grad))
        ref_sum_rows(be, tensor_cols(dy, layer->bias_first, layer->bias_grad.cols), 1, layer->bias_grad);
    if (!tensor_present(dx))
        return;
    ref_matmul(be, (product){dy, layer->weight}, dx);
    if (!tensor_present(slope))
        return;
    tensor d_gelu = tensor_cols(dx, dx.cols - slope.cols, slope.cols);
    for (int64_t row = 0; row < slope.rows; row++)
        for (int64_t col = 0; col < slope.cols; col++)
            *element(slope, row, col) *= *element(d_gelu, row, col);
}
