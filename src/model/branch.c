#include "model/branch.h"

tensor branch_plan(plan *p)
{
    return p->training && p->arch->layer_scale ? plan_padded(p, plan_tokens(p), p->arch->width) : (tensor){0};
}

void branch_join(backend *be, const linear_layer *last, tensor hidden, branch b)
{
    if (tensor_present(b.unscaled))
        linear_forward(be, last, hidden, b.unscaled, (epilogue){0});
    if (!tensor_present(b.out))
        return;
    tensor x = first_tokens(b.x, b.out.rows); /* all of them, unless `out` has fewer */
    if (!tensor_present(b.unscaled)) {
        linear_forward(be, last, hidden, b.out,
                       (epilogue){.col_scale = b.scale.value, .row_scale = b.drop_path, .residual = x});
        return;
    }
    op_multiply(be, b.unscaled, tensor_repeat(b.scale.value, b.out.rows), b.out);
    if (tensor_present(b.drop_path))
        op_scale_rows(be, b.out, b.drop_path, b.out);
    op_add(be, b.out, x, b.out);
}

tensor branch_gradient(backend *be, branch b, tensor dx)
{
    if (tensor_present(b.drop_path)) {
        op_scale_rows(be, dx, b.drop_path, b.out);
        dx = b.out;
    }
    if (!tensor_present(b.scale.value))
        return dx;
    op_multiply(be, b.unscaled, dx, b.unscaled);
    op_sum_rows(be, b.unscaled, 1, b.scale.grad);
    op_multiply(be, dx, tensor_repeat(b.scale.value, dx.rows), b.out);
    return b.out;
}
