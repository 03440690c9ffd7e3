#include "model/mlp.h"

mlp_state mlp_plan(plan *p, int64_t rows, bool gated)
{
    int64_t m = p->arch->mlp_width;
    mlp_state s = {.training = p->training};
    s.y = plan_padded(p, rows, p->arch->width);
    s.uv = plan_split(p, rows, gated ? 2 * m : m);
    s.u = tensor_cols(s.uv, 0, m / p->ranks);
    s.v = gated ? tensor_cols(s.uv, m / p->ranks, m / p->ranks) : (tensor){0};
    s.activated = p->training ? plan_split(p, rows, m) : s.u;
    s.hidden = p->training && gated ? plan_split(p, rows, m) : s.activated;
    return s;
}

mlp_state mlp_shorten(mlp_state s, int64_t rows)
{
    tensor *all[] = {&s.y, &s.uv, &s.u, &s.v, &s.activated, &s.hidden};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        *all[i] = tensor_rows(*all[i], 0, rows);
    return s;
}

/* out = x + gelu(u) · W_out, where u = norm(x) · W_in. SwiGLU has silu(u) · v in place of gelu(u). */
void mlp_forward(backend *be, const mlp_weights *w, const mlp_state *s, branch b)
{
    epilogue gelu_of_u = {.gelu = w->gelu, .gelu_into = s->activated, .keep_slope = s->training};

    op_norm(be, &w->norm, b.x, s->y);
    linear_forward(be, &w->in, s->y, s->uv, gelu_of_u);
    if (tensor_present(s->v))
        op_multiply(be, s->activated, s->v, s->hidden);
    branch_join(be, &w->out, s->hidden, b);
}

void mlp_backward(backend *be, const mlp_weights *w, const mlp_state *s, branch b, tensor dx)
{
    linear_backward(be, &w->out, s->hidden, branch_gradient(be, b, dx), s->hidden, s->u);
    if (tensor_present(s->v)) {
        op_multiply(be, s->u, s->v, s->u);
        op_multiply(be, s->hidden, s->activated, s->v);
    }
    linear_backward(be, &w->in, s->y, s->uv, s->y, (tensor){0});
    op_norm_backward(be, &w->norm, b.x, s->y, dx);
}
