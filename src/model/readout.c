#include "model/readout.h"

readout_state readout_plan(plan *p)
{
    readout_state s = {0};
    s.means = plan_dense(p, p->images, p->arch->width);
    s.ones = plan_dense(p, 1, p->arch->width);
    s.shares = plan_dense(p, p->images, arch_patches(p->arch));
    return s;
}

/* A class token's pool has not normed the other tokens. The last block's input is free to take them. */
static tensor final_tokens(backend *be, const network *net, const readout_state *s)
{
    if (arch_last_norm(&net->arch) == s->pool->norm)
        return s->pool->y;
    op_norm(be, &net->pool.norm, s->pool->x, s->last_block->x);
    return s->last_block->x;
}

void readout_features(backend *be, const network *net, const readout_state *s, feature_kind kind, float *features)
{
    int64_t images = s->means.rows, patches = arch_patches(&net->arch);
    if (kind == FEATURES_POOLED) {
        op_download(be, s->pool->features, features);
    } else if (kind == FEATURES_AVG) {
        pool_average(be, final_tokens(be, net, s), patches, s->means);
        op_download(be, s->means, features);
    } else {
        tensor tokens = final_tokens(be, net, s);
        for (int64_t i = 0; i < images; i++)
            op_download(be, last_tokens(tokens, images, i, patches), features + i * patches * tokens.cols);
    }
}

/* The attention operation that decides what is pooled, and which of each sequence's queries do. */
typedef struct {
    attention_layer layer;
    attention_inputs qkv;
    tensor out;
    int64_t first, count;
} gaze;

static gaze gaze_of(const network *net, const readout_state *s)
{
    const architecture *a = &net->arch;
    if (a->pool == POOL_MAP)
        return (gaze){net->pool.attention, s->pool->map.qkv, s->pool->map.attended, 0, 1};
    const block_weights *w = &net->blocks[a->depth - 1];
    const block_state *b = s->last_block;
    gaze g = a->block == BLOCK_PARALLEL ? (gaze){w->parallel.attention, b->parallel.qkv, b->parallel.attended}
                                        : (gaze){w->sequential.attention, b->sequential.qkv, b->sequential.attended};
    g.count = a->pool == POOL_AVG ? arch_pooled_tokens(a) : 1;
    g.first = a->pool == POOL_AVG ? arch_tokens(a) - g.count : 0;
    return g;
}

/* With attention's weights P, the values' gradient is Pᵀ · d_out. So where d_out is constant on the queries that count
 * and zero on the rest, each head's columns of it hold the attention that each key got, and P is never stored. */
void readout_attention(backend *be, const network *net, const readout_state *s, float *shares)
{
    gaze g = gaze_of(net, s);
    int64_t images = s->shares.rows, queries = g.out.rows / images;
    g.layer.q_norm.gain_grad = g.layer.q_norm.bias_grad = (tensor){0};
    g.layer.k_norm.gain_grad = g.layer.k_norm.bias_grad = (tensor){0};

    op_zero(be, g.out);
    for (int64_t i = 0; i < images; i++)
        op_scale(be, 1.0F / (float)(g.count * g.out.cols), tensor_repeat(s->ones, g.count),
                 tensor_rows(g.out, i * queries + g.first, g.count));
    op_attention_backward(be, &g.layer, g.qkv, g.out);
    for (int64_t i = 0; i < images; i++) {
        tensor received = last_tokens(g.qkv.v, images, i, s->shares.cols);
        op_matmul(be, (product){s->ones, received, .transpose_b = true}, tensor_rows(s->shares, i, 1));
    }
    op_download(be, s->shares, shares);
}
