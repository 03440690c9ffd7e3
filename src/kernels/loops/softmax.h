/* Softmax down the columns of a block of scores, measuring logits and entropy on the way. */
#ifndef VIT22_KERNELS_LOOPS_SOFTMAX_H
#define VIT22_KERNELS_LOOPS_SOFTMAX_H

#include "kernels/loops/common.h"

/* Near 0 the exponential form cancels, and a large cap would magnify that, so a series takes over. */
ALWAYS_INLINE vec tanh_of(vec x)
{
    vec minus_abs = vec_minus_abs(x), one = vec_set(1), square = vec_mul(x, x);
    vec tail = vec_add(minus_abs, minus_abs);
    exp_of_negative(1, &tail, &tail);
    vec size = vec_div(vec_sub(one, tail), vec_add(one, tail));
    vec far = vec_if_less(x, vec_set(0), vec_sub(vec_set(0), size), size);
    vec series = vec_fma(square, vec_set(-17.0F / 315), vec_set(2.0F / 15));
    series = vec_fma(square, vec_fma(square, series, vec_set(-1.0F / 3)), one);
    return vec_if_less(square, vec_set(0.04F), vec_mul(x, series), far);
}

/* Replaces one vector of columns by tanh(logit / cap), and returns their largest. */
static vec squash_columns(const score_block *block, int64_t col)
{
    vec top = vec_set(-1), to_unit = vec_set(block->scale / block->cap);
    for (int64_t key = 0; key < block->scores.rows; key++) {
        int64_t at = key * block->scores.stride + col;
        vec score = vec_load(block->scores.data + at);
        /* Adding score · 0 keeps an overflow visible, as NaN. */
        vec t = vec_fma(score, vec_set(0), tanh_of(vec_mul(score, to_unit)));
        top = vec_max(top, t);
        vec_store(block->scores.data + at, t);
        if (block->cap_slope)
            vec_store(block->cap_slope + at, vec_sub(vec_set(1), vec_mul(t, t)));
    }
    return top;
}

/* With z = logit - max, each query's entropy is ln(Σ exp z) - Σ z exp z / Σ exp z. */
static void summarise(logit_summary *summary, int64_t queries, vec max, vec min, vec total, vec mean_z)
{
    float lanes[4][LANES];
    vec_store(lanes[0], max);
    vec_store(lanes[1], min);
    vec_store(lanes[2], total);
    vec_store(lanes[3], mean_z);
    double totals = 1; /* each is between 1 and the number of keys, so one logarithm serves them all */
    for (int64_t i = 0; i < queries; i++) {
        summary->max = lanes[0][i] > summary->max ? lanes[0][i] : summary->max;
        summary->min = lanes[1][i] < summary->min ? lanes[1][i] : summary->min;
        totals *= lanes[2][i];
        summary->entropy_sum -= lanes[3][i];
    }
    summary->entropy_sum += log(totals);
}

typedef struct {
    vec total, weighted; /* Σ exp z and Σ z exp z */
} column_sums;

/* Replaces `n` keys' scores by exp z, where z = (score - top) · to_logit. */
ALWAYS_INLINE void exponentiate(int n, float *scores, int64_t stride, vec top, vec to_logit, column_sums *sums)
{
    vec z[BUNDLE], e[BUNDLE];
    EACH(i, n) z[i] = vec_mul(vec_sub(vec_load(scores + i * stride), top), to_logit);
    exp_of_negative(n, z, e);
    EACH(i, n)
    {
        sums->total = vec_add(sums->total, e[i]);
        sums->weighted = vec_fma(e[i], z[i], sums->weighted);
        vec_store(scores + i * stride, e[i]);
    }
}

ALWAYS_INLINE void softmax_columns(const score_block *block, logit_summary *summary)
{
    const int64_t keys = block->scores.rows, stride = block->scores.stride;
    const vec scale = vec_set(block->scale), to_logit = block->cap > 0 ? vec_set(block->cap) : scale;
    for (int64_t col = 0; col < block->scores.cols; col += LANES) {
        float *column = block->scores.data + col;
        vec max = vec_load(column), min = max;
        for (int64_t key = 1; key < keys; key++) {
            max = vec_max(max, vec_load(column + key * stride));
            min = vec_min(min, vec_load(column + key * stride));
        }

        vec top = block->cap > 0 ? squash_columns(block, col) : max;
        column_sums sums = {vec_set(0), vec_set(0)};
        int64_t done = 0;
        for (; done + BUNDLE <= keys; done += BUNDLE)
            exponentiate(BUNDLE, column + done * stride, stride, top, to_logit, &sums);
        for (; done < keys; done++)
            exponentiate(1, column + done * stride, stride, top, to_logit, &sums);

        vec share = vec_div(vec_set(1), sums.total);
        for (int64_t key = 0; key < keys; key++)
            vec_store(column + key * stride, vec_mul(vec_load(column + key * stride), share));
        if (summary)
            summarise(summary, size_min(LANES, block->scores.cols - col), vec_mul(max, scale), vec_mul(min, scale),
                      sums.total, vec_mul(sums.weighted, share));
    }
}

/* Compiled twice, so that the smallest logit and the entropy cost nothing when nobody wants them. */
static void softmax(const score_block *block, logit_summary *summary)
{
    if (summary)
        softmax_columns(block, summary);
    else
        softmax_columns(block, NULL);
}

/* d_score = scale · cap_slope · p · (dp - Σ p · dp). */
static void softmax_backward(const score_block *block, float *gradient)
{
    const int64_t stride = block->scores.stride, end = block->scores.rows * stride;
    const float *p = block->scores.data, *cap_slope = block->cap > 0 ? block->cap_slope : NULL;
    const vec scale = vec_set(block->scale);
    for (int64_t col = 0; col < block->scores.cols; col += LANES) {
        vec expected = vec_set(0);
        for (int64_t at = col; at < end; at += stride)
            expected = vec_add(expected, vec_mul(vec_load(p + at), vec_load(gradient + at)));
        for (int64_t at = col; at < end; at += stride) {
            vec d = vec_mul(vec_mul(vec_load(p + at), scale), vec_sub(vec_load(gradient + at), expected));
            vec_store(gradient + at, cap_slope ? vec_mul(d, vec_load(cap_slope + at)) : d);
        }
    }
}

#endif
