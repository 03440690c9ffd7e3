/* Sums, scalings and the optimiser's update. */
#ifndef VIT22_KERNELS_LOOPS_ELEMENTWISE_H
#define VIT22_KERNELS_LOOPS_ELEMENTWISE_H

#include "kernels/loops/common.h"

static void blend(float alpha, tensor a, float beta, tensor b, tensor out)
{
    for (int64_t row = 0; row < out.rows; row++) {
        const float *first = tensor_row(a, row), *second = tensor_present(b) ? tensor_row(b, row) : NULL;
        float *to = tensor_row(out, row);
        FOR_EACH_VECTOR(out.cols, {
            vec v = vec_mul(vec_set(alpha), load(first + at, count));
            store(to + at, second ? vec_fma(vec_set(beta), load(second + at, count), v) : v, count);
        });
    }
}

static void multiply_into(tensor factor, tensor t)
{
    for (int64_t row = 0; row < t.rows; row++) {
        const float *by = tensor_row(factor, row);
        float *to = tensor_row(t, row);
        FOR_EACH_VECTOR(t.cols, store(to + at, vec_mul(load(to + at, count), load(by + at, count)), count));
    }
}

static void sum_rows(tensor x, float factor, float *total)
{
    enum { GROUP = 8 };
    for (int64_t first = 0; first < x.rows; first += GROUP) {
        int64_t end = size_min(first + GROUP, x.rows);
        FOR_EACH_VECTOR(x.cols, {
            vec sum = vec_set(0);
            for (int64_t row = first; row < end; row++)
                sum = vec_add(sum, load(tensor_row(x, row) + at, count));
            store(total + at, vec_fma(sum, vec_set(factor), load(total + at, count)), count);
        });
    }
}

/* In float, unless the squares leave its range. */
static double sum_few_squares(const float *x, int64_t length)
{
    vec squares = vec_set(0);
    FOR_EACH_VECTOR(length, squares = vec_add(squares, vec_mul(load(x + at, count), load(x + at, count))));
    double sum = vec_sum(squares);
    if (sum > 1e-30 && sum < 1e30)
        return sum;
    sum = 0;
    for (int64_t i = 0; i < length; i++)
        sum += (double)x[i] * x[i];
    return sum;
}

static double sum_squares(tensor t)
{
    enum { RUN = 256 };
    double sum = 0;
    for (int64_t row = 0; row < t.rows; row++)
        for (int64_t col = 0; col < t.cols; col += RUN)
            sum += sum_few_squares(tensor_row(t, row) + col, size_min(RUN, t.cols - col));
    return sum;
}

static void adamw(const adamw_step *step, tensor grad, tensor weight, tensor m, tensor v)
{
    const vec grad_scale = vec_set((float)step->grad_scale), keep = vec_set((float)step->keep);
    const vec forget1 = vec_set((float)(1 - step->beta1)), forget2 = vec_set((float)(1 - step->beta2));
    const vec descent = vec_set((float)(-step->rate / step->correction1));
    const vec unbias = vec_set((float)(1 / sqrt(step->correction2))), epsilon = vec_set((float)step->epsilon);
    for (int64_t row = 0; row < weight.rows; row++) {
        const float *grads = tensor_row(grad, row);
        float *weights = tensor_row(weight, row), *means = tensor_row(m, row), *squares = tensor_row(v, row);
        FOR_EACH_VECTOR(weight.cols, {
            vec g = vec_mul(load(grads + at, count), grad_scale);
            vec mean = load(means + at, count), square = load(squares + at, count);
            mean = vec_fma(forget1, vec_sub(g, mean), mean);
            square = vec_fma(forget2, vec_sub(vec_mul(g, g), square), square);
            vec direction = vec_div(mean, vec_fma(vec_sqrt(square), unbias, epsilon));
            store(means + at, mean, count);
            store(squares + at, square, count);
            store(weights + at, vec_fma(descent, direction, vec_mul(load(weights + at, count), keep)), count);
        });
    }
}

#endif
