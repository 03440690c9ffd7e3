#include "model/stem.h"

stem_state stem_plan(plan *p)
{
    const architecture *a = p->arch;
    int64_t patches = size_mul(p->images, arch_patches(a));
    stem_state s;
    s.pixels = plan_dense(p, p->images, arch_pixels(a));
    s.patches = plan_padded(p, patches, a->channels * a->patch * a->patch);
    s.embedded = plan_dense(p, patches, a->width);
    return s;
}

/* With each image's tokens on one row, the class token is its first columns and the patches are the rest. */
static tensor class_part(const stem_weights *w, tensor sequences)
{
    return tensor_cols(sequences, 0, w->class_token.value.cols);
}

static tensor patch_part(const stem_weights *w, tensor sequences)
{
    return tensor_cols(sequences, w->class_token.value.cols, sequences.cols - w->class_token.value.cols);
}

/* x = [class token; patches · W + b] + positions. */
void stem_forward(backend *be, const stem_weights *w, const stem_state *s, tensor x)
{
    int64_t images = s->pixels.rows;
    tensor sequences = tensor_reshape(x, images);
    tensor positions = tensor_repeat(tensor_reshape(w->positions.value, 1), images);

    op_patchify(be, w->grid, s->pixels, s->patches);
    op_linear(be, &w->patch_embed, s->patches, s->embedded, (epilogue){0});
    op_add(be, tensor_reshape(s->embedded, images), patch_part(w, positions), patch_part(w, sequences));
    if (tensor_present(w->class_token.value))
        op_add(be, tensor_repeat(w->class_token.value, images), class_part(w, positions), class_part(w, sequences));
}

void stem_backward(backend *be, const stem_weights *w, const stem_state *s, tensor dx)
{
    int64_t images = s->pixels.rows;
    tensor d_sequences = tensor_reshape(dx, images);
    tensor d_embedded = dx;

    op_sum_rows(be, d_sequences, 1, tensor_reshape(w->positions.grad, 1));
    if (tensor_present(w->class_token.value)) {
        op_sum_rows(be, class_part(w, d_sequences), 1, w->class_token.grad);
        d_embedded = s->embedded;
        op_scale(be, 1, patch_part(w, d_sequences), tensor_reshape(d_embedded, images));
    }
    op_linear_backward(be, &w->patch_embed, s->patches, d_embedded, (tensor){0}, (tensor){0});
}
