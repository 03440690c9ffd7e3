/* Attention, a head at a time and a block of queries at a time, so that scratch space is linear in the tokens. The way
 * back computes the norms and probabilities again rather than keeping them. */
#include <math.h>

#include "backend/cpu/cpu.h"

enum { QUERY_BLOCK = 96, SCORE_STRIDE = 112 /* an odd number of cache lines, which spreads a column over L1's sets */ };

/* One thread's buffers. Each holds a head's keys or a block's queries, plain or packed, or a block of scores. */
typedef struct {
    float *k, *k_packed, *v_packed, *dk, *dv;
    float *q, *dq, *block_packed;
    float *scores, *d_scores, *cap_slope;
} head_scratch;

typedef struct {
    const cpu_backend *cpu;
    const attention_layer *layer;
    attention_inputs in;
    tensor out, stats, d_out, partials;
    int64_t parts; /* of each head's queries, on the way forward */
} attention_job;

/* One head of one sequence. */
typedef struct {
    const kernel_set *kernels;
    const attention_layer *layer;
    span queries, cols; /* its place in q and in the output */
    tensor q, k, v;
    tensor normed_k;
    head_scratch scratch;
} head;

static int64_t packed_floats(int64_t rows, int64_t head_size)
{
    return size_mul(round_up(rows, MAX_PANEL_COLS), round_up(head_size, MAX_PANEL_COLS));
}

int64_t attention_scratch_floats(int64_t keys, int64_t head_size)
{
    int64_t per_block = size_add(packed_floats(QUERY_BLOCK, head_size), size_mul(keys, SCORE_STRIDE));
    return size_add(size_mul(5, packed_floats(keys, head_size)), size_mul(3, per_block));
}

static head_scratch divide_scratch(float *space, int64_t keys, int64_t head_size)
{
    int64_t k = packed_floats(keys, head_size), q = packed_floats(QUERY_BLOCK, head_size), s = keys * SCORE_STRIDE;
    float *block = space + 5 * k, *scores = block + 3 * q;
    return (head_scratch){.k = space,
                          .k_packed = space + k,
                          .v_packed = space + 2 * k,
                          .dk = space + 3 * k,
                          .dv = space + 4 * k,
                          .q = block,
                          .dq = block + q,
                          .block_packed = block + 2 * q,
                          .scores = scores,
                          .d_scores = scores + s,
                          .cap_slope = scores + 2 * s};
}

/* x itself when the norm is off. */
static tensor normed(const kernel_set *kernels, const norm_layer *layer, tensor x, float *space)
{
    if (!tensor_present(layer->gain))
        return x;
    row_norm norm = norm_for_kernels(layer);
    tensor y = tensor_of(space, x.rows, x.cols);
    kernels->norm(&norm, x, y);
    return y;
}

/* Replaces x by its gradient, given that of normed(x). */
static void normed_backward(const kernel_set *kernels, const norm_layer *layer, row_norm_grads grads, tensor x,
                            tensor dy)
{
    row_norm norm = norm_for_kernels(layer);
    if (tensor_present(layer->gain))
        kernels->norm_backward(&norm, grads, x, dy, x);
    else
        kernels->blend(1, dy, 0, (tensor){0}, x);
}

static head head_at(const attention_job *job, int64_t index, int thread)
{
    attention_inputs in = job->in;
    int64_t sequence = index / job->layer->heads, size = in.q.cols / job->layer->heads;
    span keys = span_part(in.k.rows, 1, in.sequences, sequence);
    head h = {job->cpu->kernels, job->layer, .queries = span_part(in.q.rows, 1, in.sequences, sequence),
              .cols = {index % job->layer->heads * size, size}};
    h.q = tensor_block(in.q, h.queries, h.cols);
    h.k = tensor_block(in.k, keys, h.cols);
    h.v = tensor_block(in.v, keys, h.cols);
    h.scratch = divide_scratch(cpu_scratch(job->cpu, thread), keys.count, size);
    h.normed_k = normed(h.kernels, &h.layer->k_norm, h.k, h.scratch.k);
    return h;
}

/* by_key · by_queryᵀ, as [keys, queries]. Columns up to a whole vector are filled with zeros. */
static tensor pair_up(const head *h, tensor by_key, tensor by_query, float *space)
{
    tensor padded = {space, by_key.rows, round_up(by_query.rows, h->kernels->lanes), SCORE_STRIDE};
    right_operand right = h->kernels->pack_right_transposed(by_query, h->scratch.block_packed);
    h->kernels->multiply(left_of(by_key), right, by_key.cols, false, padded);
    return tensor_cols(padded, 0, by_query.rows);
}

static score_block scores_of(const head *h, tensor normed_q)
{
    return (score_block){.scores = pair_up(h, h->normed_k, normed_q, h->scratch.scores),
                         .scale = 1 / sqrtf((float)normed_q.cols),
                         .cap = h->layer->soft_cap};
}

static void forward_part(void *context, int64_t task, int thread)
{
    const attention_job *job = context;
    int64_t index = task / job->parts;
    head h = head_at(job, index, thread);
    const kernel_set *kernels = h.kernels;
    span part = span_part(h.q.rows, kernels->lanes, job->parts, task % job->parts);
    tensor out = tensor_block(job->out, h.queries, h.cols);
    right_operand v = kernels->pack_right(h.v, h.scratch.v_packed);
    logit_summary summary = {-INFINITY, INFINITY, 0};

    for (int64_t first = part.first, end = first + part.count; first < end; first += QUERY_BLOCK) {
        int64_t count = size_min(QUERY_BLOCK, end - first);
        score_block p = scores_of(&h, normed(kernels, &h.layer->q_norm, tensor_rows(h.q, first, count), h.scratch.q));
        kernels->softmax(&p, tensor_present(job->stats) ? &summary : NULL);
        kernels->multiply(left_of_transposed(p.scores), v, h.k.rows, false, tensor_rows(out, first, count));
    }

    if (tensor_present(job->stats)) {
        float *stats = tensor_row(job->stats, index / h.layer->heads) + index % h.layer->heads * HEAD_STAT_COUNT;
        stats[HEAD_LOGIT_MAX] = summary.max;
        stats[HEAD_LOGIT_MIN] = summary.min;
        stats[HEAD_ENTROPY] = (float)(summary.entropy_sum / (double)h.q.rows);
    }
}

static void backward_head(const head *h, tensor d_out, row_norm_grads q_grads, row_norm_grads k_grads)
{
    const kernel_set *kernels = h->kernels;
    const head_scratch *scratch = &h->scratch;
    int64_t keys = h->k.rows, size = h->k.cols;
    tensor dk = tensor_of(scratch->dk, keys, size), dv = tensor_of(scratch->dv, keys, size);
    right_operand k = kernels->pack_right(h->normed_k, scratch->k_packed);

    for (int64_t first = 0; first < h->q.rows; first += QUERY_BLOCK) {
        int64_t count = size_min(QUERY_BLOCK, h->q.rows - first);
        tensor raw_q = tensor_rows(h->q, first, count), dy = tensor_rows(d_out, first, count);
        tensor q = normed(kernels, &h->layer->q_norm, raw_q, scratch->q), dq = tensor_of(scratch->dq, count, size);
        score_block p = scores_of(h, q);
        p.cap_slope = scratch->cap_slope;
        kernels->softmax(&p, NULL);

        kernels->multiply(left_of(p.scores), kernels->pack_right(dy, scratch->block_packed), count, first > 0, dv);
        tensor d_scores = pair_up(h, h->v, dy, scratch->d_scores);
        kernels->softmax_backward(&p, d_scores.data);
        kernels->multiply(left_of(d_scores), kernels->pack_right(q, scratch->block_packed), count, first > 0, dk);
        kernels->multiply(left_of_transposed(d_scores), k, keys, false, dq);
        normed_backward(kernels, &h->layer->q_norm, q_grads, raw_q, dq);
    }
    normed_backward(kernels, &h->layer->k_norm, k_grads, h->k, dk);
    kernels->blend(1, dv, 0, (tensor){0}, h->v);
}

/* A run of heads, which sums its own gradients of the shared gains: the queries', then the keys'. */
static void backward_piece(void *context, int64_t piece, int thread)
{
    const attention_job *job = context;
    float *partial = tensor_row(job->partials, piece);
    row_norm_grads q_grads = norm_start_partials(&job->layer->q_norm, partial);
    row_norm_grads k_grads = norm_start_partials(&job->layer->k_norm, partial + job->partials.cols / 2);
    span heads = span_part(job->in.sequences * job->layer->heads, 1, job->partials.rows, piece);
    for (int64_t index = heads.first; index < heads.first + heads.count; index++) {
        head h = head_at(job, index, thread);
        backward_head(&h, tensor_block(job->d_out, h.queries, h.cols), q_grads, k_grads);
    }
}

/* Where heads alone would leave threads idle, each head's queries are divided too, which changes no bit of them. */
static int64_t query_parts(const cpu_backend *cpu, int64_t heads, int64_t queries)
{
    enum { KEYS_COST = 16 /* each part norms and packs the keys and values again: about this many queries' work */ };
    int64_t threads = cpu->interface.threads, lanes = cpu->kernels->lanes, vectors = ceil_div(queries, lanes);
    int64_t best = 1, least = INT64_MAX;
    for (int64_t parts = 1; parts <= size_min(threads, vectors); parts++) {
        int64_t cost = ceil_div(heads * parts, threads) * (ceil_div(vectors, parts) * lanes + KEYS_COST);
        if (cost < least) {
            least = cost;
            best = parts;
        }
    }
    return best;
}

void cpu_attention(backend *be, const attention_layer *layer, attention_inputs in, tensor out, tensor stats)
{
    attention_job job = {cpu_of(be), layer, in, .out = out, .stats = stats};
    int64_t heads = in.sequences * layer->heads;
    /* A head's entropy is one sum over its queries, in order. */
    job.parts = tensor_present(stats) ? 1 : query_parts(job.cpu, heads, in.q.rows / in.sequences);
    parallel_for(be->threads, heads * job.parts, forward_part, &job);
}

void cpu_attention_backward(backend *be, const attention_layer *layer, attention_inputs in, tensor d_out)
{
    int64_t per_norm = norm_partial_floats(in.q.cols / layer->heads);
    attention_job job = {cpu_of(be), layer, in, .d_out = d_out};
    job.partials = tensor_of(job.cpu->partials, size_min(MAX_PIECES, in.sequences * layer->heads), 2 * per_norm);
    parallel_for(be->threads, job.partials.rows, backward_piece, &job);
    norm_collect_partials(job.cpu, &layer->q_norm, tensor_cols(job.partials, 0, per_norm));
    norm_collect_partials(job.cpu, &layer->k_norm, tensor_cols(job.partials, per_norm, per_norm));
}
