#include "model/stem.h"

stem_state stem_plan(plan *p)
{
    const architecture *a = p->arch;
    int64_t patches = size_mul(p->images, arch_patches(a));
    stem_state s;
    s.pixels = plan_dense(p, p->images, arch_input_floats(a));
    s.patches = a->frames ? tensor_reshape(s.pixels, patches) : plan_padded(p, patches, arch_patch_floats(a));
    s.embedded = plan_dense(p, patches, a->width);
    s.x = plan_dense(p, plan_tokens(p), a->width);
    s.summed = a->pre_norm ? plan_dense(p, plan_tokens(p), a->width) : s.x;
    return s;
}

/* Below, each image's tokens lie on one row: the class token's columns, then the registers', then the patches'. */
static int64_t columns_of(embedding tokens)
{
    return tokens.value.rows * tokens.value.cols;
}

/* Writes a run of tokens from column `first`, with their positions if they have any. */
static void place(backend *be, const stem_weights *w, tensor tokens, int64_t first, tensor sequences)
{
    int64_t position = first - (sequences.cols - columns_of(w->positions));
    tensor positions = tensor_repeat(tensor_reshape(w->positions.value, 1), sequences.rows);
    if (tensor_present(tokens))
        op_add(be, tokens, position >= 0 ? tensor_cols(positions, position, tokens.cols) : (tensor){0},
               tensor_cols(sequences, first, tokens.cols));
}

/* x = norm([class token; registers; patches · W + b] + positions). */
void stem_forward(backend *be, const stem_weights *w, const stem_state *s)
{
    int64_t images = s->pixels.rows, registers = columns_of(w->class_token);
    tensor sequences = tensor_reshape(s->summed, images);

    if (w->grid.patch > 0)
        op_patchify(be, w->grid, s->pixels, s->patches);
    op_linear(be, &w->patch_embed, s->patches, s->embedded, (epilogue){0});
    place(be, w, tensor_repeat(w->class_token.value, images), 0, sequences);
    place(be, w, tensor_repeat(tensor_reshape(w->registers.value, 1), images), registers, sequences);
    place(be, w, tensor_reshape(s->embedded, images), registers + columns_of(w->registers), sequences);
    if (tensor_present(w->norm.gain))
        op_norm(be, &w->norm, s->summed, s->x);
}

static void add_gradient(backend *be, embedding tokens, int64_t first, tensor d_sequences)
{
    if (tensor_present(tokens.value))
        op_sum_rows(be, tensor_cols(d_sequences, first, columns_of(tokens)), 1, tensor_reshape(tokens.grad, 1));
}

void stem_backward(backend *be, const stem_weights *w, const stem_state *s, tensor dx)
{
    int64_t images = s->pixels.rows, registers = columns_of(w->class_token);
    int64_t patches = registers + columns_of(w->registers);
    if (tensor_present(w->norm.gain)) {
        op_zero(be, s->x);
        op_norm_backward(be, &w->norm, s->summed, dx, s->x);
        dx = s->x;
    }
    tensor d_sequences = tensor_reshape(dx, images), d_embedded = patches > 0 ? s->embedded : dx;

    add_gradient(be, w->positions, d_sequences.cols - columns_of(w->positions), d_sequences);
    add_gradient(be, w->class_token, 0, d_sequences);
    add_gradient(be, w->registers, registers, d_sequences);
    if (patches > 0)
        op_copy(be, tensor_cols(d_sequences, patches, d_sequences.cols - patches), tensor_reshape(d_embedded, images));
    op_linear_backward(be, &w->patch_embed, s->patches, d_embedded, (tensor){0}, (tensor){0});
}
