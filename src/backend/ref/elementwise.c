/* The operations that visit each element once. */
#include "backend/ref/ref.h"

#include <math.h>

static void copy_patch(patch_grid grid, const float *corner, float *patch)
{
    for (int64_t channel = 0; channel < grid.channels; channel++)
        for (int64_t y = 0; y < grid.patch; y++)
            for (int64_t x = 0; x < grid.patch; x++)
                *patch++ = corner[(y * grid.size + x) * grid.channels + channel];
}

void ref_patchify(backend *be, patch_grid grid, tensor images, tensor patches)
{
    (void)be;
    int64_t side = grid.size / grid.patch * grid.patch, next = 0;
    for (int64_t image = 0; image < images.rows; image++)
        for (int64_t y = 0; y < side; y += grid.patch)
            for (int64_t x = 0; x < side; x += grid.patch)
                copy_patch(grid, element(images, image, (y * grid.size + x) * grid.channels),
                           tensor_row(patches, next++));
}

void ref_zero(backend *be, tensor t)
{
    (void)be;
    for (int64_t row = 0; row < t.rows; row++)
        for (int64_t col = 0; col < t.cols; col++)
            *element(t, row, col) = 0;
}

void ref_blend(backend *be, float alpha, tensor a, float beta, tensor b, tensor out)
{
    (void)be;
    for (int64_t row = 0; row < out.rows; row++)
        for (int64_t col = 0; col < out.cols; col++) {
            double value = (double)alpha * *element(a, row, col);
            if (tensor_present(b))
                value += (double)beta * *element(b, row, col);
            *element(out, row, col) = (float)value;
        }
}

void ref_multiply(backend *be, tensor a, tensor b, tensor out)
{
    (void)be;
    for (int64_t row = 0; row < out.rows; row++)
        for (int64_t col = 0; col < out.cols; col++)
            *element(out, row, col) = *element(a, row, col) * *element(b, row, col);
}

void ref_scale_rows(backend *be, tensor x, tensor scale, tensor out)
{
    (void)be;
    for (int64_t row = 0; row < out.rows; row++)
        for (int64_t col = 0; col < out.cols; col++)
            *element(out, row, col) = (float)(*element(x, row, col) * scale_of_row(scale, out.rows, row));
}

void ref_sum_rows(backend *be, tensor x, float factor, tensor total)
{
    (void)be;
    for (int64_t col = 0; col < x.cols; col++) {
        double sum = 0;
        for (int64_t row = 0; row < x.rows; row++)
            sum += *element(x, row, col);
        add_to(&total.data[col], factor * sum);
    }
}

double ref_sum_squares(backend *be, tensor t)
{
    (void)be;
    double sum = 0;
    for (int64_t row = 0; row < t.rows; row++)
        for (int64_t col = 0; col < t.cols; col++)
            sum += (double)*element(t, row, col) * *element(t, row, col);
    return sum;
}

static void adamw_element(const adamw_step *step, double grad, float *weight, float *m, float *v)
{
    double g = grad * step->grad_scale;
    double mean = *m + (1 - step->beta1) * (g - *m);
    double square = *v + (1 - step->beta2) * (g * g - *v);
    double direction = mean / step->correction1 / (sqrt(square / step->correction2) + step->epsilon);
    *weight = (float)(*weight * step->keep - step->rate * direction);
    *m = (float)mean;
    *v = (float)square;
}

void ref_adamw(backend *be, const adamw_step *step, tensor grad, tensor weight, tensor m, tensor v)
{
    (void)be;
    for (int64_t row = 0; row < weight.rows; row++)
        for (int64_t col = 0; col < weight.cols; col++)
            adamw_element(step, *element(grad, row, col), element(weight, row, col), element(m, row, col),
                          element(v, row, col));
}
