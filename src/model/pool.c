#include "model/pool.h"

/* Each pool goes from `y` to `pooled`, and back from `d_pooled` to a `dy` that it sets. */

/* ---- Multi-head attention pooling ---- */

static map_state map_plan(plan *p, const pool_state *pool)
{
    int64_t d = p->arch->width, keys = size_mul(p->images, pool->count);
    map_state s;
    s.read = keys == pool->y.rows ? pool->y : plan_padded(p, keys, d);
    s.kv = plan_split(p, keys, 2 * d);
    s.qkv = (attention_inputs){.sequences = p->images * p->ranks,
                               .q = plan_split(p, p->images, d),
                               .k = tensor_cols(s.kv, 0, d / p->ranks),
                               .v = tensor_cols(s.kv, d / p->ranks, d / p->ranks)};
    s.attended = plan_split(p, p->images, d);
    s.z = plan_padded(p, p->images, d);
    s.mlp = mlp_plan(p, p->images, false);
    return s;
}

static void copy_pooled_tokens(backend *be, const pool_state *s, tensor from, tensor to)
{
    int64_t images = s->pooled.rows;
    for (int64_t i = 0; i < images; i++)
        op_copy(be, last_tokens(from, images, i, s->count), last_tokens(to, images, i, s->count));
}

/* pooled = z + mlp(z), where z = attention(latent · W_q, y · W_kv) · W_proj. */
static void map_forward(backend *be, const pool_weights *w, const pool_state *pool)
{
    const map_state *s = &pool->map;
    tensor latents = tensor_repeat(w->latent.value, s->z.rows);

    if (s->read.data != pool->y.data)
        copy_pooled_tokens(be, pool, pool->y, s->read);
    linear_forward(be, &w->kv, s->read, s->kv, (epilogue){0});
    linear_forward(be, &w->q, latents, s->qkv.q, (epilogue){0});
    op_attention(be, &w->attention, s->qkv, s->attended, pool->stats);
    linear_forward(be, &w->proj, s->attended, s->z, (epilogue){0});
    mlp_forward(be, &w->mlp, &s->mlp, (branch){s->z, pool->pooled});
}

static void map_backward(backend *be, const pool_weights *w, const pool_state *pool, tensor dy)
{
    const map_state *s = &pool->map;
    tensor latents = tensor_repeat(w->latent.value, s->z.rows);
    tensor d_z = pool->d_pooled, d_latents = s->z;

    mlp_backward(be, &w->mlp, &s->mlp, (branch){s->z, pool->pooled}, d_z);
    linear_backward(be, &w->proj, s->attended, d_z, s->attended, (tensor){0});
    op_attention_backward(be, &w->attention, s->qkv, s->attended);
    linear_backward(be, &w->q, latents, s->qkv.q, d_latents, (tensor){0});
    op_sum_rows(be, d_latents, 1, w->latent.grad);
    linear_backward(be, &w->kv, s->read, s->kv, s->read, (tensor){0});
    if (s->read.data != dy.data) {
        op_zero(be, dy);
        copy_pooled_tokens(be, pool, s->read, dy);
    }
}

/* ---- The class token, the mean, or both: the first is the first columns of `pooled`, and the second the last ---- */

void pool_average(backend *be, tensor tokens, int64_t count, tensor means)
{
    op_zero(be, means);
    for (int64_t i = 0; i < means.rows; i++)
        op_sum_rows(be, last_tokens(tokens, means.rows, i, count), 1.0F / (float)count, tensor_rows(means, i, 1));
}

static void plain_forward(backend *be, const pool_state *s)
{
    int64_t images = s->pooled.rows, d = s->y.cols;
    if (s->kind != POOL_AVG)
        op_copy(be, first_tokens(s->y, images), tensor_cols(s->pooled, 0, d));
    if (s->kind != POOL_TOKEN)
        pool_average(be, s->y, s->count, tensor_cols(s->pooled, s->pooled.cols - d, d));
}

static void plain_backward(backend *be, const pool_state *s, tensor dy)
{
    int64_t images = s->pooled.rows, d = s->y.cols;
    tensor d_means = tensor_cols(s->d_pooled, s->pooled.cols - d, d);

    op_zero(be, dy);
    for (int64_t i = 0; s->kind != POOL_TOKEN && i < images; i++) {
        tensor d_mean = tensor_repeat(tensor_rows(d_means, i, 1), s->count);
        op_scale(be, 1.0F / (float)s->count, d_mean, last_tokens(dy, images, i, s->count));
    }
    if (s->kind != POOL_AVG)
        op_add(be, first_tokens(dy, images), tensor_cols(s->d_pooled, 0, d), first_tokens(dy, images));
}

/* ---- Any ---- */

pool_state pool_plan(plan *p, tensor x)
{
    const architecture *a = p->arch;
    pool_state s = {.kind = a->pool, .norm = arch_last_norm(a), .count = arch_pooled_tokens(a), .x = x};
    if (s.kind == POOL_TOKEN && s.norm == LAST_NORM_BEFORE) /* the same result, from one token's work */
        s.norm = LAST_NORM_AFTER;
    bool after = s.norm == LAST_NORM_AFTER;

    s.y = s.norm == LAST_NORM_BEFORE ? plan_padded(p, x.rows, x.cols) : x;
    if (s.kind == POOL_MAP)
        s.map = map_plan(p, &s);
    s.pooled = plan_padded(p, p->images, arch_pooled_width(a));
    s.d_pooled = after && p->training ? plan_padded(p, p->images, s.pooled.cols) : s.pooled;
    s.normed = after ? plan_padded(p, p->images, s.pooled.cols) : s.pooled;
    s.features = a->projection ? plan_padded(p, p->images, a->projection) : s.normed;
    return s;
}

void pool_forward(backend *be, const pool_weights *w, const pool_state *s)
{
    if (s->norm == LAST_NORM_BEFORE)
        op_norm(be, &w->norm, s->x, s->y);
    if (s->kind == POOL_MAP)
        map_forward(be, w, s);
    else
        plain_forward(be, s);
    if (s->norm == LAST_NORM_AFTER)
        op_norm(be, &w->norm, s->pooled, s->normed);
    if (w->projection.weight.rows > 0)
        linear_forward(be, &w->projection, s->normed, s->features, (epilogue){0});
}

void pool_backward(backend *be, const pool_weights *w, const pool_state *s, tensor dx)
{
    tensor dy = s->norm == LAST_NORM_BEFORE ? s->y : dx;

    if (tensor_present(w->projection.weight))
        linear_backward(be, &w->projection, s->normed, s->features, s->normed, (tensor){0});
    if (s->norm == LAST_NORM_AFTER) {
        op_zero(be, s->d_pooled);
        op_norm_backward(be, &w->norm, s->pooled, s->normed, s->d_pooled);
    }
    if (s->kind == POOL_MAP)
        map_backward(be, w, s, dy);
    else
        plain_backward(be, s, dy);
    if (s->norm == LAST_NORM_BEFORE) {
        op_zero(be, dx);
        op_norm_backward(be, &w->norm, s->x, dy, dx);
    }
}
