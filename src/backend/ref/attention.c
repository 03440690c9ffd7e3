/* Attention, a head of a sequence at a time and a query at a time. */
#include "backend/ref/ref.h"

#include <float.h>
#include <math.h>
#include <string.h>

typedef struct {
    const attention_layer *layer;
    tensor q, k, v, out; /* [queries or keys, size]; on the way back, `out` is its gradient */
    int64_t size;
} head;

static tensor head_part(tensor t, const attention_layer *layer, int64_t sequences, int64_t index)
{
    int64_t rows = t.rows / sequences, size = t.cols / layer->heads;
    return tensor_cols(tensor_rows(t, index / layer->heads * rows, rows), index % layer->heads * size, size);
}

static void load_normed(const norm_layer *norm, tensor x, double *rows)
{
    for (int64_t row = 0; row < x.rows; row++) {
        load_row(x, row, rows + row * x.cols);
        if (tensor_present(norm->gain))
            ref_norm_row(norm, rows + row * x.cols);
    }
}

/* Heads are numbered through all the sequences. This fills ref->q and ref->k. */
static head load_head(ref_backend *ref, const attention_layer *layer, attention_inputs in, tensor out, int64_t index)
{
    head h = {
        .layer = layer,
        .q = head_part(in.q, layer, in.sequences, index),
        .k = head_part(in.k, layer, in.sequences, index),
        .v = head_part(in.v, layer, in.sequences, index),
        .out = head_part(out, layer, in.sequences, index),
        .size = in.q.cols / layer->heads,
    };
    load_normed(&layer->q_norm, h.q, ref->q);
    load_normed(&layer->k_norm, h.k, ref->k);
    return h;
}

static double capped(double logit, double cap)
{
    return cap > 0 ? cap * tanh(logit / cap) : logit;
}

static double capped_slope(double logit, double cap)
{
    return cap > 0 ? 1 - pow(tanh(logit / cap), 2) : 1;
}

/* Fills ref->logits, before the cap, and ref->weights, after the softmax. */
static void weigh_keys(ref_backend *ref, const head *h, int64_t query)
{
    double largest = -INFINITY, total = 0;
    for (int64_t key = 0; key < h->k.rows; key++) {
        double dot = 0;
        for (int64_t i = 0; i < h->size; i++)
            dot += ref->q[query * h->size + i] * ref->k[key * h->size + i];
        ref->logits[key] = dot / sqrt((double)h->size);
        ref->weights[key] = capped(ref->logits[key], h->layer->soft_cap);
        largest = fmax(largest, ref->weights[key]);
    }
    for (int64_t key = 0; key < h->k.rows; key++) {
        ref->weights[key] = exp(ref->weights[key] - largest);
        total += ref->weights[key];
    }
    for (int64_t key = 0; key < h->k.rows; key++)
        ref->weights[key] /= total;
}

static void add_query_to_stats(const ref_backend *ref, const head *h, double stats[HEAD_STAT_COUNT])
{
    for (int64_t key = 0; key < h->k.rows; key++) {
        double logit = ref->logits[key], weight = ref->weights[key];
        stats[HEAD_LOGIT_MAX] = fmax(stats[HEAD_LOGIT_MAX], logit);
        stats[HEAD_LOGIT_MIN] = fmin(stats[HEAD_LOGIT_MIN], logit);
        if (isnan(logit) || logit > FLT_MAX)
            stats[HEAD_ENTROPY] = NAN;
        else if (weight > 0)
            stats[HEAD_ENTROPY] -= weight * log(weight) / (double)h->q.rows;
    }
}

static void mix_values(const ref_backend *ref, const head *h, int64_t query)
{
    for (int64_t i = 0; i < h->size; i++) {
        double sum = 0;
        for (int64_t key = 0; key < h->v.rows; key++)
            sum += ref->weights[key] * *element(h->v, key, i);
        *element(h->out, query, i) = (float)sum;
    }
}

void ref_attention(backend *be, const attention_layer *layer, attention_inputs in, tensor out, tensor stats)
{
    ref_backend *ref = ref_of(be);
    for (int64_t index = 0; index < in.sequences * layer->heads; index++) {
        head h = load_head(ref, layer, in, out, index);
        double head_stats[HEAD_STAT_COUNT] = {[HEAD_LOGIT_MAX] = -INFINITY, [HEAD_LOGIT_MIN] = INFINITY};
        for (int64_t query = 0; query < h.q.rows; query++) {
            weigh_keys(ref, &h, query);
            mix_values(ref, &h, query);
            if (tensor_present(stats))
                add_query_to_stats(ref, &h, head_stats);
        }
        if (tensor_present(stats))
            store_row(head_stats, head_part(stats, layer, in.sequences, index), 0);
    }
}

/* Back through mix_values: adds to ref->dv and fills ref->d_weights. */
static void mix_values_backward(ref_backend *ref, const head *h, int64_t query)
{
    const float *d_out = tensor_row(h->out, query);
    for (int64_t key = 0; key < h->v.rows; key++) {
        double d_weight = 0;
        for (int64_t i = 0; i < h->size; i++) {
            d_weight += (double)d_out[i] * *element(h->v, key, i);
            ref->dv[key * h->size + i] += ref->weights[key] * d_out[i];
        }
        ref->d_weights[key] = d_weight;
    }
}

/* Back through weigh_keys: adds to ref->dq and ref->dk. */
static void weigh_keys_backward(ref_backend *ref, const head *h, int64_t query)
{
    double expected = 0;
    for (int64_t key = 0; key < h->k.rows; key++)
        expected += ref->weights[key] * ref->d_weights[key];
    for (int64_t key = 0; key < h->k.rows; key++) {
        double d_capped = ref->weights[key] * (ref->d_weights[key] - expected);
        double d_dot = d_capped * capped_slope(ref->logits[key], h->layer->soft_cap) / sqrt((double)h->size);
        for (int64_t i = 0; i < h->size; i++) {
            ref->dq[query * h->size + i] += d_dot * ref->k[key * h->size + i];
            ref->dk[key * h->size + i] += d_dot * ref->q[query * h->size + i];
        }
    }
}

/* Back through load_normed: replaces x by its gradient. */
static void store_normed_gradient(ref_backend *ref, const norm_layer *norm, norm_sums sums, const double *d_rows,
                                  tensor x)
{
    for (int64_t row = 0; row < x.rows; row++) {
        const double *gradient = d_rows + row * x.cols;
        if (tensor_present(norm->gain)) {
            load_row(x, row, ref->row);
            ref_norm_row_backward(norm, ref->row, gradient, ref->d_in, sums);
            gradient = ref->d_in;
        }
        store_row(gradient, x, row);
    }
}

static void head_backward(ref_backend *ref, const head *h)
{
    memset(ref->dq, 0, (size_t)(h->q.rows * h->size) * sizeof(double));
    memset(ref->dk, 0, (size_t)(h->k.rows * h->size) * sizeof(double));
    memset(ref->dv, 0, (size_t)(h->v.rows * h->size) * sizeof(double));
    for (int64_t query = 0; query < h->q.rows; query++) {
        weigh_keys(ref, h, query);
        mix_values_backward(ref, h, query);
        weigh_keys_backward(ref, h, query);
    }
    store_normed_gradient(ref, &h->layer->q_norm, ref->sums[0], ref->dq, h->q);
    store_normed_gradient(ref, &h->layer->k_norm, ref->sums[1], ref->dk, h->k);
    for (int64_t key = 0; key < h->v.rows; key++)
        store_row(ref->dv + key * h->size, h->v, key);
}

void ref_attention_backward(backend *be, const attention_layer *layer, attention_inputs in, tensor d_out)
{
    ref_backend *ref = ref_of(be);
    for (int64_t index = 0; index < in.sequences * layer->heads; index++) {
        head h = load_head(ref, layer, in, d_out, index);
        head_backward(ref, &h);
    }
    ref_norm_flush(&layer->q_norm, ref->sums[0]);
    ref_norm_flush(&layer->k_norm, ref->sums[1]);
}
