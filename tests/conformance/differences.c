/* The reference's backward operations against central differences of its forward ones. The loss is the sum of the
 * output times a random `d_out`, which is therefore the output's gradient. */
#include <math.h>

#include "harness.h"

enum { SEQUENCES = 2, QUERIES = 3, KEYS = 4, HEADS = 2, HEAD_SIZE = 5, WIDTH = HEADS * HEAD_SIZE, ROWS = 3 };

typedef struct problem problem;

struct problem {
    trial t;
    void (*forward)(problem *p);
    tensor x, out, d_out;
    linear_layer first, second;
    gelu_form gelu;
    tensor hidden, slope;
    norm_layer norm;
    attention_layer attention;
    attention_inputs in;
};

static tensor random_tensor(problem *p, int64_t rows, int64_t cols)
{
    return trial_variable(&p->t, "random", rows, cols, AROUND_ZERO);
}

static tensor zeros_like(problem *p, tensor x)
{
    return trial_variable(&p->t, "zeros", x.rows, x.cols, (spread){0, 0});
}

static tensor copy_of(problem *p, tensor x)
{
    tensor copy = zeros_like(p, x);
    op_scale(p->t.be, 1, x, copy);
    return copy;
}

static double loss_with(problem *p, tensor input, int row, int col, float value)
{
    poke(&p->t, input, row, col, value);
    p->forward(p);
    double loss = 0;
    for (int64_t r = 0; r < p->out.rows; r++)
        for (int64_t c = 0; c < p->out.cols; c++)
            loss += (double)peek(&p->t, p->out, r, c) * peek(&p->t, p->d_out, r, c);
    return loss;
}

/* An absent input has no elements. */
static void check_gradient(suite *s, problem *p, const char *name, tensor input, tensor gradient)
{
    for (int row = 0; row < input.rows; row++)
        for (int col = 0; col < input.cols; col++) {
            float was = peek(&p->t, input, row, col), above = was + 0.004F, below = was - 0.004F;
            double rise = loss_with(p, input, row, col, above) - loss_with(p, input, row, col, below);
            double want = rise / (above - below), got = peek(&p->t, gradient, row, col);
            poke(&p->t, input, row, col, was);
            expect(s, fabs(got - want) <= 5e-4 * (1 + fabs(want)), "the gradient of %s [%d, %d] is %g, not %g", name,
                   row, col, got, want);
        }
}

static linear_layer make_linear(problem *p, int out, int in, int bias_first)
{
    linear_layer layer = {.weight = trial_variable(&p->t, "weight", out, in, (spread){0, 0.7F})};
    layer.bias = random_tensor(p, 1, out - bias_first - 1);
    layer.bias_first = bias_first;
    layer.weight_grad = zeros_like(p, layer.weight);
    layer.bias_grad = zeros_like(p, layer.bias);
    return layer;
}

/* As in a parallel block, the GELU fills only the last of the second layer's inputs. */
static void mlp_forward(problem *p)
{
    tensor gelu_into = tensor_cols(p->hidden, p->hidden.cols - p->slope.cols, p->slope.cols);
    op_linear(p->t.be, &p->first, p->x, p->slope, (epilogue){p->gelu, gelu_into, .keep_slope = true});
    op_linear(p->t.be, &p->second, p->hidden, p->out, (epilogue){0});
}

static void check_mlp(suite *s, gelu_form gelu)
{
    problem p = {{s->ref}, mlp_forward, .gelu = gelu};
    p.first = make_linear(&p, 6, 4, 2);
    p.second = make_linear(&p, 5, 8, 0);
    p.x = random_tensor(&p, ROWS, 4);
    p.slope = random_tensor(&p, ROWS, 6);
    p.hidden = random_tensor(&p, ROWS, 8);
    p.d_out = random_tensor(&p, ROWS, 5);
    p.out = zeros_like(&p, p.d_out);
    mlp_forward(&p);
    tensor d_hidden = copy_of(&p, p.hidden), dx = copy_of(&p, p.x);
    op_linear_backward(s->ref, &p.second, d_hidden, p.d_out, d_hidden, p.slope);
    op_linear_backward(s->ref, &p.first, p.x, p.slope, dx, ABSENT);
    check_gradient(s, &p, "the MLP's input", p.x, dx);
    check_gradient(s, &p, "the inputs beside the GELU", tensor_cols(p.hidden, 0, 2), d_hidden);
    check_gradient(s, &p, "the first weight", p.first.weight, p.first.weight_grad);
    check_gradient(s, &p, "the first bias", p.first.bias, p.first.bias_grad);
    check_gradient(s, &p, "the second weight", p.second.weight, p.second.weight_grad);
    check_gradient(s, &p, "the second bias", p.second.bias, p.second.bias_grad);
    trial_free(&p.t);
}

static norm_layer make_norm(problem *p, int width, bool centred, bool biased)
{
    norm_layer norm = trial_norm(&p->t, width, centred, biased);
    op_zero(p->t.be, norm.gain_grad);
    op_zero(p->t.be, norm.bias_grad);
    return norm;
}

static void check_norm_parameters(suite *s, problem *p, const norm_layer *norm)
{
    check_gradient(s, p, "a norm's gain", norm->gain, norm->gain_grad);
    check_gradient(s, p, "a norm's bias", norm->bias, norm->bias_grad);
}

static void norm_forward(problem *p)
{
    op_norm(p->t.be, &p->norm, p->x, p->out);
}

static void check_norm(suite *s, bool centred, bool biased)
{
    problem p = {{s->ref}, norm_forward};
    p.norm = make_norm(&p, WIDTH, centred, biased);
    p.x = random_tensor(&p, ROWS, WIDTH);
    p.d_out = random_tensor(&p, ROWS, WIDTH);
    p.out = zeros_like(&p, p.d_out);
    tensor dx = zeros_like(&p, p.x);
    op_norm_backward(s->ref, &p.norm, p.x, p.d_out, dx);
    check_gradient(s, &p, "a norm's input", p.x, dx);
    check_norm_parameters(s, &p, &p.norm);
    trial_free(&p.t);
}

static void attention_forward(problem *p)
{
    op_attention(p->t.be, &p->attention, p->in, p->out, ABSENT);
}

static void check_attention(suite *s, bool qk_norm, bool layer_norm, float soft_cap)
{
    problem p = {{s->ref}, attention_forward, .attention = {HEADS, .soft_cap = soft_cap}, .in = {SEQUENCES}};
    if (qk_norm) {
        p.attention.q_norm = make_norm(&p, HEAD_SIZE, layer_norm, layer_norm);
        p.attention.k_norm = make_norm(&p, HEAD_SIZE, layer_norm, layer_norm);
    }
    p.in.q = random_tensor(&p, SEQUENCES * QUERIES, WIDTH);
    p.in.k = random_tensor(&p, SEQUENCES * KEYS, WIDTH);
    p.in.v = random_tensor(&p, SEQUENCES * KEYS, WIDTH);
    p.d_out = random_tensor(&p, SEQUENCES * QUERIES, WIDTH);
    p.out = zeros_like(&p, p.d_out);
    attention_inputs d = {SEQUENCES, copy_of(&p, p.in.q), copy_of(&p, p.in.k), copy_of(&p, p.in.v)};
    op_attention_backward(s->ref, &p.attention, d, p.d_out);
    check_gradient(s, &p, "q", p.in.q, d.q);
    check_gradient(s, &p, "k", p.in.k, d.k);
    check_gradient(s, &p, "v", p.in.v, d.v);
    check_norm_parameters(s, &p, &p.attention.q_norm);
    check_norm_parameters(s, &p, &p.attention.k_norm);
    trial_free(&p.t);
}

void check_finite_differences(suite *s)
{
    suite_open(s, (backend_limits){WIDTH, KEYS, HEAD_SIZE});
    for (gelu_form gelu = GELU_TANH; gelu <= GELU_SILU; gelu++)
        check_mlp(s, gelu);
    for (int kind = 0; kind < 4; kind++)
        check_norm(s, kind & 1, kind & 2);
    for (int kind = 0; kind < 6; kind++)
        check_attention(s, kind >= 2, kind >= 4, kind & 1 ? 1.5F : 0);
}
