#include "model/block.h"

/* The last three runs of `width` columns. */
static attention_inputs queries_keys_values(const plan *p, tensor fused)
{
    int64_t d = p->arch->width / p->ranks, first = fused.cols - 3 * d;
    return (attention_inputs){.sequences = p->images * p->ranks,
                              .q = tensor_cols(fused, first, d),
                              .k = tensor_cols(fused, first + d, d),
                              .v = tensor_cols(fused, first + 2 * d, d)};
}

/* ---- The parallel block of ViT-22B ---- */

static parallel_state parallel_plan(plan *p)
{
    int64_t tokens = plan_tokens(p), d = p->arch->width, m = p->arch->mlp_width;
    parallel_state s = {.training = p->training};
    s.y = plan_padded(p, tokens, d);
    s.uqkv = plan_split(p, tokens, m + 3 * d);
    s.u = tensor_cols(s.uqkv, 0, m / p->ranks);
    s.qkv = queries_keys_values(p, s.uqkv);
    s.both = plan_split(p, tokens, d + m);
    s.attended = tensor_cols(s.both, 0, d / p->ranks);
    s.hidden = tensor_cols(s.both, d / p->ranks, m / p->ranks);
    return s;
}

/* out = x + [attention(q, k, v), gelu(u)] · W_out, where [u, q, k, v] = norm(x) · W_in. */
static void parallel_forward(backend *be, const parallel_weights *w, const parallel_state *s, branch b, tensor stats)
{
    epilogue gelu_of_u = {.gelu = w->gelu, .gelu_into = s->hidden, .keep_slope = s->training};

    op_norm(be, &w->norm, b.x, s->y);
    linear_forward(be, &w->in, s->y, s->uqkv, gelu_of_u);
    op_attention(be, &w->attention, s->qkv, s->attended, stats);
    branch_join(be, &w->out, s->both, b);
}

static void parallel_backward(backend *be, const parallel_weights *w, const parallel_state *s, branch b, tensor dx)
{
    linear_backward(be, &w->out, s->both, branch_gradient(be, b, dx), s->both, s->u);
    op_attention_backward(be, &w->attention, s->qkv, s->attended);
    linear_backward(be, &w->in, s->y, s->uqkv, s->y, (tensor){0});
    op_norm_backward(be, &w->norm, b.x, s->y, dx);
}

/* ---- The sequential block of the classic ViT: this branch, and then an MLP's ---- */

static sequential_state sequential_plan(plan *p)
{
    int64_t tokens = plan_tokens(p), d = p->arch->width;
    sequential_state s;
    s.y = plan_padded(p, tokens, d);
    s.projected = plan_split(p, tokens, 3 * d);
    s.qkv = queries_keys_values(p, s.projected);
    s.attended = plan_split(p, tokens, d);
    s.middle = plan_padded(p, tokens, d);
    s.mlp = mlp_plan(p, tokens, p->arch->swiglu);
    return s;
}

/* out = x + attention(q, k, v) · W_proj, where [q, k, v] = norm(x) · W_qkv. */
static void attend_forward(backend *be, const sequential_weights *w, const sequential_state *s, branch b, tensor stats)
{
    op_norm(be, &w->norm, b.x, s->y);
    linear_forward(be, &w->qkv, s->y, s->projected, (epilogue){0});
    op_attention(be, &w->attention, s->qkv, s->attended, stats);
    branch_join(be, &w->proj, s->attended, b);
}

static void attend_backward(backend *be, const sequential_weights *w, const sequential_state *s, branch b, tensor dx)
{
    linear_backward(be, &w->proj, s->attended, branch_gradient(be, b, dx), s->attended, (tensor){0});
    op_attention_backward(be, &w->attention, s->qkv, s->attended);
    linear_backward(be, &w->qkv, s->y, s->projected, s->y, (tensor){0});
    op_norm_backward(be, &w->norm, b.x, s->y, dx);
}

/* ---- Either ---- */

static branch only_branch(const block_weights *w, const block_state *s)
{
    return (branch){s->x, s->out, s->drop_path, w->parallel.scale, s->unscaled[0]};
}

static branch first_branch(const block_weights *w, const block_state *s)
{
    return (branch){s->x, s->sequential.middle, tensor_rows(s->drop_path, 0, 1), w->sequential.scale, s->unscaled[0]};
}

static branch second_branch(const block_weights *w, const block_state *s)
{
    return (branch){s->sequential.middle, s->out, tensor_rows(s->drop_path, 1, 1), w->sequential.mlp.scale,
                    s->unscaled[1]};
}

block_state block_plan(plan *p)
{
    block_state s = {.kind = p->arch->block};
    if (s.kind == BLOCK_PARALLEL)
        s.parallel = parallel_plan(p);
    else
        s.sequential = sequential_plan(p);
    for (int64_t i = 0; i < block_branches(s.kind); i++)
        s.unscaled[i] = branch_plan(p);
    return s;
}

void block_forward(backend *be, const block_weights *w, const block_state *s)
{
    if (s->kind == BLOCK_PARALLEL) {
        parallel_forward(be, &w->parallel, &s->parallel, only_branch(w, s), s->stats);
    } else {
        attend_forward(be, &w->sequential, &s->sequential, first_branch(w, s), s->stats);
        mlp_forward(be, &w->sequential.mlp, &s->sequential.mlp, second_branch(w, s));
    }
}

/* Tokens meet only as keys and values, so from the queries on, the same steps can run on fewer rows. */
void block_forward_first_tokens(backend *be, const block_weights *w, const block_state *s)
{
    block_state few = *s;
    attention_inputs *qkv = s->kind == BLOCK_PARALLEL ? &few.parallel.qkv : &few.sequential.qkv;
    int64_t images = qkv->sequences;
    qkv->q = first_tokens(qkv->q, images);
    if (s->kind == BLOCK_PARALLEL) {
        few.parallel.attended = first_tokens(s->parallel.attended, images);
        few.parallel.both = first_tokens(s->parallel.both, images);
    } else {
        few.sequential.attended = first_tokens(s->sequential.attended, images);
        few.sequential.middle = first_tokens(s->sequential.middle, images);
        few.sequential.mlp = mlp_shorten(s->sequential.mlp, images);
    }
    few.out = first_tokens(s->out, images);
    block_forward(be, w, &few);
}

void block_recompute(backend *be, const block_weights *w, const block_state *s)
{
    block_state again = *s;
    again.out = again.stats = (tensor){0};
    block_forward(be, w, &again);
}

void block_backward(backend *be, const block_weights *w, const block_state *s, tensor dx)
{
    if (s->kind == BLOCK_PARALLEL) {
        parallel_backward(be, &w->parallel, &s->parallel, only_branch(w, s), dx);
    } else {
        mlp_backward(be, &w->sequential.mlp, &s->sequential.mlp, second_branch(w, s), dx);
        attend_backward(be, &w->sequential, &s->sequential, first_branch(w, s), dx);
    }
}
