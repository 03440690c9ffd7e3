/* attention and attention_backward. */
#include "harness.h"

enum {
    QK_NORM = 1 << 0,
    LAYER_NORM = 1 << 1, /* with QK_NORM: centred */
    NORM_BIAS = 1 << 2,
    FROZEN = 1 << 3, /* no gradients of the norms' parameters */
    SOFT_CAP = 1 << 4,
    SHARP = 1 << 5, /* logits in the tens */
    NO_STATS = 1 << 6,
    SHARED_QUERY = 1 << 7 /* stride 0, as the attention pool may give it; forward only */
};

typedef struct {
    int sequences, heads, queries, keys, size;
    int options;
} attention_case;

static attention_layer make_layer(trial *t, const attention_case *c)
{
    attention_layer layer = {.heads = c->heads, .soft_cap = c->options & SOFT_CAP ? 1.5F : 0};
    if (c->options & QK_NORM) {
        layer.q_norm = trial_norm(t, c->size, c->options & LAYER_NORM, c->options & NORM_BIAS);
        layer.k_norm = trial_norm(t, c->size, c->options & LAYER_NORM, c->options & NORM_BIAS);
    }
    if (c->options & FROZEN)
        layer.q_norm.gain_grad = layer.q_norm.bias_grad = layer.k_norm.gain_grad = layer.k_norm.bias_grad = ABSENT;
    return layer;
}

static void run_attention(trial *t, const void *config)
{
    const attention_case *c = config;
    int width = c->heads * c->size, queries = c->sequences * c->queries, keys = c->sequences * c->keys;
    spread qk = c->options & SHARP ? (spread){0.25F, 5} : AROUND_ZERO;
    attention_layer layer = make_layer(t, c);
    attention_inputs in = {c->sequences};
    in.q = trial_variable(t, "q", queries, width, qk);
    in.k = trial_variable(t, "k", keys, width, qk);
    in.v = trial_variable(t, "v", keys, width, AROUND_ZERO);
    if (c->options & SHARED_QUERY)
        in.q = tensor_repeat(tensor_rows(in.q, 0, 1), queries);
    tensor stats = c->options & NO_STATS ? ABSENT : trial_output(t, "stats", c->sequences, c->heads * HEAD_STAT_COUNT);
    op_attention(t->be, &layer, in, trial_output(t, "out", queries, width), stats);
    if (!(c->options & SHARED_QUERY))
        op_attention_backward(t->be, &layer, in, trial_input(t, "d_out", queries, width, AROUND_ZERO));
}

/* The limits are exact, so that a sanitiser sees scratch space that is too small. */
static void compare_case(suite *s, attention_case c)
{
    suite_open(s, (backend_limits){c.size, c.keys, c.size});
    compare(s, run_attention, &c, "attention, %d sequences, %d heads of %d, %d queries, %d keys, options 0x%x",
            c.sequences, c.heads, c.size, c.queries, c.keys, (unsigned)c.options);
}

void compare_attention(suite *s)
{
    static const int options[] = {
        0,
        QK_NORM,
        QK_NORM | NORM_BIAS | NO_STATS,
        QK_NORM | LAYER_NORM,
        SOFT_CAP,
        SHARP,
        QK_NORM | LAYER_NORM | NORM_BIAS | SOFT_CAP,
        QK_NORM | NORM_BIAS | FROZEN,
    };
    static const attention_case awkward[] = {
        {1, 1, 197, 197, 24, QK_NORM},
        {1, 1, 197, 197, 104, SOFT_CAP},
        {1, 1, 257, 257, 104, QK_NORM},
        {1, 2, 257, 257, 24, SHARP},
        {2, 2, 49, 49, 104, QK_NORM | LAYER_NORM | NORM_BIAS},
        {3, 2, 1, 257, 104, 0},
        {7, 3, 1, 49, 24, SHARED_QUERY},
        {1, 1, 5, 1025, 8, SHARP},
        {37, 2, 5, 5, 32, QK_NORM | NORM_BIAS},
    };
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        compare_case(s, (attention_case){2, 3, 49, 49, 24, options[i]});
        compare_case(s, (attention_case){3, 2, 1, 197, 24, options[i]});
        compare_case(s, (attention_case){2, 2, 1, 1, 104, options[i]});
    }
    for (int edge = 1; edge <= 33; edge++) {
        int turn = options[(size_t)edge % COUNT_OF(options)];
        compare_case(s, (attention_case){2, 2, edge, edge, 24, turn});
        compare_case(s, (attention_case){2, 2, 7, 11, edge, turn});
    }
    for (size_t i = 0; i < COUNT_OF(awkward); i++)
        compare_case(s, awkward[i]);
}
