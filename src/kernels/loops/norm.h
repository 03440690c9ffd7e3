/* RMSNorm, and LayerNorm as RMSNorm after centring. Rows go in groups: a head's row is only a few vectors long, and
 * would otherwise spend its time waiting for its own square root. */
#ifndef VIT22_KERNELS_LOOPS_NORM_H
#define VIT22_KERNELS_LOOPS_NORM_H

#include "kernels/loops/common.h"

enum { NORM_GROUP = 4 };

typedef struct {
    float mean, inverse_rms;
} row_moments;

/* x - mean, with lanes past the row's end left at zero. */
ALWAYS_INLINE vec load_centred(const float *from, int64_t count, float mean)
{
    static const float lane[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    vec centred = vec_sub(load(from, count), vec_set(mean));
    return count >= LANES ? centred : vec_if_less(vec_load(lane), vec_set((float)count), centred, vec_set(0));
}

ALWAYS_INLINE row_moments moments_of(const row_norm *norm, const float *x, int64_t width)
{
    float mean = 0;
    if (norm->centred) {
        vec sum = vec_set(0);
        FOR_EACH_VECTOR(width, sum = vec_add(sum, load(x + at, count)));
        mean = vec_sum(sum) / (float)width;
    }
    vec squares = vec_set(0);
    FOR_EACH_VECTOR(width, {
        vec v = load_centred(x + at, count, mean);
        squares = vec_fma(v, v, squares);
    });
    return (row_moments){mean, 1 / sqrtf(vec_sum(squares) / (float)width + norm->epsilon)};
}

static void norm_rows(const row_norm *norm, tensor x, tensor y)
{
    const float *gain = norm->gain, *bias = norm->bias;
    for (int64_t first = 0; first < x.rows; first += NORM_GROUP) {
        int64_t rows = size_min(NORM_GROUP, x.rows - first);
        row_moments moments[NORM_GROUP];
        for (int64_t i = 0; i < rows; i++)
            moments[i] = moments_of(norm, tensor_row(x, first + i), x.cols);

        for (int64_t i = 0; i < rows; i++) {
            const float *in = tensor_row(x, first + i);
            float *out = tensor_row(y, first + i);
            vec mean = vec_set(moments[i].mean), inverse_rms = vec_set(moments[i].inverse_rms);
            FOR_EACH_VECTOR(x.cols, {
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
    float mean_g, mean_gu;
} row_pull;

ALWAYS_INLINE row_pull pull_of(const row_norm *norm, const float *x, const float *dy, int64_t width)
{
    row_moments moments = moments_of(norm, x, width);
    vec sum_g = vec_set(0), sum_gx = vec_set(0);
    FOR_EACH_VECTOR(width, {
        vec g = vec_mul(load(dy + at, count), load(norm->gain + at, count));
        sum_g = vec_add(sum_g, g);
        sum_gx = vec_fma(g, vec_sub(load(x + at, count), vec_set(moments.mean)), sum_gx);
    });
    return (row_pull){moments, norm->centred ? vec_sum(sum_g) / (float)width : 0,
                      vec_sum(sum_gx) / (float)width * moments.inverse_rms};
}

static void norm_rows_backward(const row_norm *norm, row_norm_grads grads, tensor x, tensor dy, tensor dx)
{
    const float *gain = norm->gain;
    for (int64_t first = 0; first < x.rows; first += NORM_GROUP) {
        int64_t rows = size_min(NORM_GROUP, x.rows - first);
        row_pull pulls[NORM_GROUP];
        for (int64_t i = 0; i < rows; i++)
            pulls[i] = pull_of(norm, tensor_row(x, first + i), tensor_row(dy, first + i), x.cols);

        for (int64_t i = 0; i < rows; i++) {
            const float *in = tensor_row(x, first + i), *d_out = tensor_row(dy, first + i);
            float *d_in = tensor_row(dx, first + i);
            vec mean = vec_set(pulls[i].moments.mean), inverse_rms = vec_set(pulls[i].moments.inverse_rms);
            vec mean_g = vec_set(pulls[i].mean_g), minus_mean_gu = vec_set(-pulls[i].mean_gu);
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
