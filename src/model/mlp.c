#include "model/mlp.h"

mlp_state mlp_plan(plan *p, int64_t rows)
{
    mlp_state s = {.training = p->training};
    s.y = plan_padded(p, rows, p->arch->width);
    s.u = plan_padded(p, rows, p->arch->mlp_width);
    s.hidden = p->training ? plan_padded(p, rows, p->arch->mlp_width) : s.u;
    return s;
}

/* out = x + gelu(norm(x) · W_in) · W_out. */
void mlp_forward(backend *be, const mlp_weights *w, const mlp_state *s, branch b)
{
    op_norm(be, &w->norm, b.x, s->y);
    op_linear(be, &w->in, s->y, s->u, (epilogue){.gelu = w->gelu, .gelu_into = s->hidden, .keep_slope = s->training});
    op_linear(be, &w->out, s->hidden, b.out, branch_join(b));
}

void mlp_backward(backend *be, const mlp_weights *w, const mlp_state *s, branch b, tensor dx)
{
    op_linear_backward(be, &w->out, s->hidden, branch_gradient(be, b, dx), s->hidden, s->u);
    op_linear_backward(be, &w->in, s->y, s->u, s->y, (tensor){0});
    op_norm_backward(be, &w->norm, b.x, s->y, dx);
}
