/* RMSNorm, and LayerNorm as RMSNorm after centring. Rows go in groups: a head's row is only a few vectors long, and
 * would otherwise spend its time waiting for its own square root. */
#ifndef VIT22_KERNELS_LOOPS_NORM_H
#define VIT22_KERNELS_LOOPS_NORM_H

#include "kernels/loops/common.h"

/* Of up to LANES rows, a row to a lane. */
typedef struct {
    float mean[LANES], inverse_rms[LANES];
} row_moments;

/* x - mean, with lanes past the row's end left at zero. */
ALWAYS_INLINE vec load_centred(const float *from, int64_t count, float mean)
{
    static const float lane[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    vec centred = vec_sub(load(from, count), vec_set(mean));
    return count >= LANES ? centred : vec_if_less(vec_load(lane), vec_set((float)count), centred, vec_set(0));
}

ALWAYS_INLINE vec per_column(const float *sums, int64_t width)
{
    return vec_div(vec_load(sums), vec_set((float)width));
}

/* Rows go side by side, so that their sums overlap. */
ALWAYS_INLINE void add_rows(int n, const float *x, int64_t stride, int64_t width, const float *means, float *sums)
{
    vec sum[BUNDLE];
    EACH(i, n) sum[i] = vec_set(0);
    FOR_EACH_VECTOR(
        width, EACH(i, n) {
            vec v = means ? load_centred(x + i * stride + at, count, means[i]) : load(x + i * stride + at, count);
            sum[i] = means ? vec_fma(v, v, sum[i]) : vec_add(sum[i], v);
        });
    EACH(i, n) sums[i] = vec_sum(sum[i]);
}

/* The mean of each row or, given those, of its squared distances from it. */
ALWAYS_INLINE vec row_means(tensor x, const float *means)
{
    float sums[LANES] = {0};
    int64_t row = 0;
    for (; row + BUNDLE <= x.rows; row += BUNDLE)
        add_rows(BUNDLE, tensor_row(x, row), x.stride, x.cols, means ? means + row : NULL, sums + row);
    for (; row < x.rows; row++)
        add_rows(1, tensor_row(x, row), x.stride, x.cols, means ? means + row : NULL, sums + row);
    return per_column(sums, x.cols);
}

ALWAYS_INLINE void measure_rows(const row_norm *norm, tensor x, row_moments *moments)
{
    vec_store(moments->mean, norm->centred ? row_means(x, NULL) : vec_set(0));
    vec rms = vec_sqrt(vec_add(row_means(x, moments->mean), vec_set(norm->epsilon)));
    vec_store(moments->inverse_rms, vec_div(vec_set(1), rms));
}

static void norm_rows(const row_norm *norm, tensor x, tensor y)
{
    const float *gain = norm->gain, *bias = norm->bias;
    for (int64_t first = 0; first < x.rows; first += LANES) {
        int64_t rows = size_min(LANES, x.rows - first);
        int64_t ahead = first + rows + LANES <= x.rows ? LANES * x.stride : 0;
        row_moments moments;
        measure_rows(norm, tensor_rows(x, first, rows), &moments);

        for (int64_t i = 0; i < rows; i++) {
            const float *in = tensor_row(x, first + i);
            float *out = tensor_row(y, first + i);
            vec mean = vec_set(moments.mean[i]), inverse_rms = vec_set(moments.inverse_rms[i]);
            FOR_EACH_VECTOR(x.cols, {
                __builtin_prefetch(in + ahead + at);
                vec unit = vec_mul(vec_sub(load(in + at, count), mean), inverse_rms);
                vec scaled = vec_mul(unit, load(gain + at, count));
                store(out + at, bias ? vec_add(scaled, load(bias + at, count)) : scaled, count);
            });
        }
    }
}

/* With u the normalised row and g = dy · gain:  dx = (g - mean(g) - u · mean(g · u)) / rms.
 * The mean(g) term comes from centring. */
typedef struct {
    row_moments moments;
    float mean_g[LANES], mean_gu[LANES];
} row_pulls;

ALWAYS_INLINE void measure_pulls(const row_norm *norm, tensor x, tensor dy, row_pulls *pulls)
{
    float sums_g[LANES] = {0}, sums_gx[LANES] = {0};
    measure_rows(norm, x, &pulls->moments);
    for (int64_t i = 0; i < x.rows; i++) {
        const float *in = tensor_row(x, i), *d_out = tensor_row(dy, i);
        vec sum_g = vec_set(0), sum_gx = vec_set(0), mean = vec_set(pulls->moments.mean[i]);
        FOR_EACH_VECTOR(x.cols, {
            vec g = vec_mul(load(d_out + at, count), load(norm->gain + at, count));
            sum_g = vec_add(sum_g, g);
            sum_gx = vec_fma(g, vec_sub(load(in + at, count), mean), sum_gx);
        });
        sums_g[i] = norm->centred ? vec_sum(sum_g) : 0;
        sums_gx[i] = vec_sum(sum_gx);
    }
    vec_store(pulls->mean_g, per_column(sums_g, x.cols));
    vec_store(pulls->mean_gu, vec_mul(per_column(sums_gx, x.cols), vec_load(pulls->moments.inverse_rms)));
}

static void norm_rows_backward(const row_norm *norm, row_norm_grads grads, tensor x, tensor dy, tensor dx)
{
    const float *gain = norm->gain;
    for (int64_t first = 0; first < x.rows; first += LANES) {
        int64_t rows = size_min(LANES, x.rows - first);
        row_pulls pulls;
        measure_pulls(norm, tensor_rows(x, first, rows), tensor_rows(dy, first, rows), &pulls);

        for (int64_t i = 0; i < rows; i++) {
            const float *in = tensor_row(x, first + i), *d_out = tensor_row(dy, first + i);
            float *d_in = tensor_row(dx, first + i);
            vec mean = vec_set(pulls.moments.mean[i]), inverse_rms = vec_set(pulls.moments.inverse_rms[i]);
            vec mean_g = vec_set(pulls.mean_g[i]), minus_mean_gu = vec_set(-pulls.mean_gu[i]);
            FOR_EACH_VECTOR(x.cols, {
                vec d = load(d_out + at, count);
                vec unit = vec_mul(vec_sub(load(in + at, count), mean), inverse_rms);
                vec g = vec_sub(vec_mul(d, load(gain + at, count)), mean_g);
                vec before = grads.add_to_dx ? load(d_in + at, count) : vec_set(0);
                store(d_in + at, vec_fma(vec_fma(unit, minus_mean_gu, g), inverse_rms, before), count);
                store(grads.gain + at, vec_fma(d, unit, load(grads.gain + at, count)), count);
                if (grads.bias)
                    store(grads.bias + at, vec_add(d, load(grads.bias + at, count)), count);
            });
        }
    }
}

#endif
