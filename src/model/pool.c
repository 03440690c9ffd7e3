#include "model/pool.h"

/* ---- Multi-head attention pooling ---- */

static void map_plan(plan *p, pool_state *s)
{
    int64_t d = p->arch->width;
    s->y = plan_padded(p, plan_tokens(p), d);
    s->kv = plan_padded(p, plan_tokens(p), 2 * d);
    s->qkv = (attention_inputs){.sequences = p->images,
                                .q = plan_padded(p, p->images, d),
                                .k = tensor_cols(s->kv, 0, d),
                                .v = tensor_cols(s->kv, d, d)};
    s->attended = plan_padded(p, p->images, d);
    s->pooled = plan_padded(p, p->images, d);
    s->mlp = mlp_plan(p, p->images);
}

/* features = z + mlp(z), where z = attention(latent · W_q, norm(x) · W_kv) · W_proj. */
static void map_forward(backend *be, const pool_weights *w, const pool_state *s)
{
    tensor latents = tensor_repeat(w->latent.value, s->features.rows);

    op_norm(be, &w->norm, s->x, s->y);
    op_linear(be, &w->kv, s->y, s->kv, (epilogue){0});
    op_linear(be, &w->q, latents, s->qkv.q, (epilogue){0});
    op_attention(be, &w->attention, s->qkv, s->attended, s->stats);
    op_linear(be, &w->proj, s->attended, s->pooled, (epilogue){0});
    mlp_forward(be, &w->mlp, &s->mlp, (branch){s->pooled, s->features});
}

static void map_backward(backend *be, const pool_weights *w, const pool_state *s, tensor dx)
{
    tensor latents = tensor_repeat(w->latent.value, s->features.rows);
    tensor d_z = s->features, d_latents = s->attended;

    mlp_backward(be, &w->mlp, &s->mlp, (branch){s->pooled, s->features}, d_z);
    op_linear_backward(be, &w->proj, s->attended, d_z, s->attended, (tensor){0});
    op_attention_backward(be, &w->attention, s->qkv, s->attended);
    op_linear_backward(be, &w->q, latents, s->qkv.q, d_latents, (tensor){0});
    op_sum_rows(be, d_latents, 1, w->latent.grad);
    op_linear_backward(be, &w->kv, s->y, s->kv, s->y, (tensor){0});
    op_zero(be, dx);
    op_norm_backward(be, &w->norm, s->x, s->y, dx);
}

/* ---- The class token: features = norm(each sequence's first token) ---- */

static tensor first_tokens(const pool_state *s, tensor tokens)
{
    return tensor_cols(tensor_reshape(tokens, s->features.rows), 0, tokens.cols);
}

static void token_forward(backend *be, const pool_weights *w, const pool_state *s)
{
    op_norm(be, &w->norm, first_tokens(s, s->x), s->features);
}

static void token_backward(backend *be, const pool_weights *w, const pool_state *s, tensor dx)
{
    op_zero(be, dx);
    op_norm_backward(be, &w->norm, first_tokens(s, s->x), s->features, first_tokens(s, dx));
}

/* ---- The average: features = norm(each sequence's mean token) ---- */

static void avg_plan(plan *p, pool_state *s)
{
    s->pooled = plan_padded(p, p->images, p->arch->width);
    if (p->training)
        s->d_pooled = plan_padded(p, p->images, p->arch->width);
}

static void avg_forward(backend *be, const pool_weights *w, const pool_state *s)
{
    int64_t images = s->features.rows, tokens = s->x.rows / images;

    op_zero(be, s->pooled);
    for (int64_t i = 0; i < images; i++)
        op_sum_rows(be, tensor_rows(s->x, i * tokens, tokens), 1.0F / (float)tokens, tensor_rows(s->pooled, i, 1));
    op_norm(be, &w->norm, s->pooled, s->features);
}

static void avg_backward(backend *be, const pool_weights *w, const pool_state *s, tensor dx)
{
    int64_t images = s->features.rows, tokens = s->x.rows / images;

    op_zero(be, s->d_pooled);
    op_norm_backward(be, &w->norm, s->pooled, s->features, s->d_pooled);
    for (int64_t i = 0; i < images; i++) {
        tensor d_mean = tensor_repeat(tensor_rows(s->d_pooled, i, 1), tokens);
        op_scale(be, 1.0F / (float)tokens, d_mean, tensor_rows(dx, i * tokens, tokens));
    }
}

/* ---- Any ---- */

pool_state pool_plan(plan *p)
{
    pool_state s = {.kind = p->arch->pool, .features = plan_padded(p, p->images, p->arch->width)};
    if (s.kind == POOL_MAP)
        map_plan(p, &s);
    else if (s.kind == POOL_AVG)
        avg_plan(p, &s);
    return s;
}

void pool_forward(backend *be, const pool_weights *w, const pool_state *s)
{
    if (s->kind == POOL_MAP)
        map_forward(be, w, s);
    else if (s->kind == POOL_TOKEN)
        token_forward(be, w, s);
    else
        avg_forward(be, w, s);
}

void pool_backward(backend *be, const pool_weights *w, const pool_state *s, tensor dx)
{
    if (s->kind == POOL_MAP)
        map_backward(be, w, s, dx);
    else if (s->kind == POOL_TOKEN)
        token_backward(be, w, s, dx);
    else
        avg_backward(be, w, s, dx);
}
