/* What inference computes for an image must not depend on the images beside it. */
#include "harness.h"

enum { TOKENS = 49, IMAGES = 5, ROWS = TOKENS * IMAGES, HEADS = 3, HEAD_SIZE = 24, WIDTH = HEADS * HEAD_SIZE };

/* Single rows, and whole images. */
static const struct {
    int first, count;
} parts[] = {{0, 1}, {100, 1}, {ROWS - 1, 1}, {7, 2}, {TOKENS, TOKENS}};

static void check_linear(suite *s, int inputs, bool prepared, arithmetic_kind arithmetic)
{
    trial t = {s->tested[1]};
    linear_layer layer = {.weight = trial_input(&t, "weight", WIDTH, inputs, (spread){0, 0.2F})};
    layer.bias = trial_input(&t, "bias", 1, WIDTH, AROUND_ZERO);
    layer.arithmetic = arithmetic;
    if (prepared)
        layer.prepared = (arithmetic == ARITHMETIC_FLOAT ? trial_prepare : trial_prepare_int8)(&t, layer.weight);
    tensor x = trial_input(&t, "x", ROWS, inputs, AROUND_ZERO), y = trial_output(&t, "y", ROWS, WIDTH);
    op_linear(t.be, &layer, x, y, (epilogue){GELU_TANH, tensor_cols(y, 0, 41)});
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        int first = parts[i].first, count = parts[i].count;
        tensor alone = trial_output(&t, "alone", count, WIDTH);
        op_linear(t.be, &layer, tensor_rows(x, first, count), alone, (epilogue){GELU_TANH, tensor_cols(alone, 0, 41)});
        expect(s, same_bits(&t, alone, tensor_rows(y, first, count)),
               "linear, %d inputs, prepared %d, arithmetic %d: %d rows from %d differ when alone", inputs, prepared,
               (int)arithmetic, count, first);
    }
    trial_free(&t);
}

static void check_norm(suite *s, bool centred)
{
    trial t = {s->tested[1]};
    norm_layer norm = trial_norm(&t, WIDTH, centred, centred);
    tensor x = trial_input(&t, "x", ROWS, WIDTH, AROUND_ZERO), y = trial_output(&t, "y", ROWS, WIDTH);
    op_norm(t.be, &norm, x, y);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        int first = parts[i].first, count = parts[i].count;
        tensor alone = trial_output(&t, "alone", count, WIDTH);
        op_norm(t.be, &norm, tensor_rows(x, first, count), alone);
        expect(s, same_bits(&t, alone, tensor_rows(y, first, count)), "norm: %d rows from %d differ when alone", count,
               first);
    }
    trial_free(&t);
}

static void check_attention(suite *s, int queries)
{
    trial t = {s->tested[2]};
    attention_layer layer = {.heads = HEADS, .q_norm = trial_norm(&t, HEAD_SIZE, false, false)};
    layer.k_norm = layer.q_norm;
    tensor qkv = trial_input(&t, "qkv", ROWS, 3 * WIDTH, AROUND_ZERO);
    tensor q = tensor_rows(tensor_cols(qkv, 0, WIDTH), 0, IMAGES * queries);
    tensor k = tensor_cols(qkv, WIDTH, WIDTH), v = tensor_cols(qkv, 2 * WIDTH, WIDTH);
    tensor out = trial_output(&t, "out", q.rows, WIDTH), alone = trial_output(&t, "alone", queries, WIDTH);
    op_attention(t.be, &layer, (attention_inputs){IMAGES, q, k, v}, out, ABSENT);
    for (int i = 0; i < IMAGES; i++) {
        attention_inputs one = {1, tensor_rows(q, i * queries, queries), tensor_rows(k, i * TOKENS, TOKENS),
                                tensor_rows(v, i * TOKENS, TOKENS)};
        op_attention(t.be, &layer, one, alone, ABSENT);
        expect(s, same_bits(&t, alone, tensor_rows(out, i * queries, queries)),
               "attention, %d queries: sequence %d differs when alone", queries, i);
    }
    trial_free(&t);
}

void check_batch_independence(suite *s)
{
    suite_open(s, (backend_limits){WIDTH, TOKENS, HEAD_SIZE});
    for (int variant = 0; variant < 2; variant++) {
        check_linear(s, 49, variant, ARITHMETIC_FLOAT);
        check_linear(s, 811, variant, ARITHMETIC_FLOAT);
        check_norm(s, variant);
        check_attention(s, variant ? TOKENS : 1);
    }
}

void check_integer_batch_independence(suite *s)
{
    suite_open(s, (backend_limits){1, 1, 1});
    check_linear(s, 49, true, ARITHMETIC_INTEGER);
    check_linear(s, 301, true, ARITHMETIC_INTEGER);
}
