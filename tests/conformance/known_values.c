/* Results that follow from the definitions, so the reference is held to them too. */
#include <float.h>
#include <math.h>

#include "harness.h"

/* Wide enough for a whole vector and a tail in every set. */
enum { WIDTH = 19 };

static tensor constant(trial *t, int64_t rows, int64_t cols, float value)
{
    return trial_variable(t, "constant", rows, cols, (spread){value, 0});
}

static void expect_row(suite *s, const trial *t, tensor row, double want, double tolerance, const char *what)
{
    for (int col = 0; col < row.cols; col++) {
        float got = peek(t, row, 0, col);
        expect(s, fabs(got - want) <= tolerance, "%s: column %d is %.9g, not %.9g", what, col, got, want);
    }
}

static void expect_gelu(suite *s, gelu_form form, float x, double value, double slope, double tolerance)
{
    trial t = {s->tested[0]};
    linear_layer layer = {.weight = constant(&t, WIDTH, 1, x)};
    tensor one = constant(&t, 1, 1, 1), y = trial_output(&t, "y", 1, WIDTH), gelu = trial_output(&t, "gelu", 1, WIDTH);
    op_linear(t.be, &layer, one, y, (epilogue){form, gelu, .keep_slope = true});
    expect_row(s, &t, gelu, value, tolerance, "GELU");
    expect_row(s, &t, y, slope, tolerance, "GELU's slope");
    op_linear(t.be, &layer, one, y, (epilogue){form, y});
    expect_row(s, &t, y, value, tolerance, "GELU in place");
    trial_free(&t);
}

static void gelu_has_its_known_values_and_saturates(suite *s)
{
    static const float far[] = {12, 100, 10000};
    expect_gelu(s, GELU_ERF, -2.7F, -0.00936083, -0.02466955, 1e-6);
    expect_gelu(s, GELU_TANH, -2.7F, -0.00888759, -0.02466786, 1e-6);
    expect_gelu(s, GELU_SIGMOID, -2.7F, -0.02699251, -0.03548474, 1e-6);
    expect_gelu(s, GELU_SILU, -2.7F, -0.17002806, -0.09634747, 1e-6);
    for (gelu_form form = GELU_TANH; form <= GELU_SIGMOID; form++) {
        expect_gelu(s, form, 0, 0, 0.5, 1e-6);
        for (size_t i = 0; i < COUNT_OF(far); i++) {
            expect_gelu(s, form, -far[i], 0, 0, 1e-7);
            expect_gelu(s, form, far[i], far[i], 1, 1e-7);
        }
    }
}

static void norms_of_threes_are_ones_and_zeros(suite *s)
{
    trial t = {s->tested[0]};
    norm_layer norm = {.gain = constant(&t, 1, WIDTH, 1), .epsilon = 1e-6F};
    tensor threes = constant(&t, 1, WIDTH, 3), y = trial_output(&t, "y", 1, WIDTH);
    op_norm(t.be, &norm, threes, y);
    expect_row(s, &t, y, 1, 1e-6, "RMSNorm of 3s");
    norm.centred = true;
    op_norm(t.be, &norm, threes, y);
    expect_row(s, &t, y, 0, 1e-6, "LayerNorm of 3s");
    trial_free(&t);
}

typedef struct {
    trial t;
    attention_inputs in;
    tensor out, stats;
} one_head;

/* WIDTH queries and keys in one head of size 4. Every logit is 2 · q · k, and value i is i. */
static void open_head(suite *s, one_head *h, float q, float k)
{
    *h = (one_head){{s->tested[0]}, {.sequences = 1}};
    h->in.q = constant(&h->t, WIDTH, 4, q);
    h->in.k = constant(&h->t, WIDTH, 4, k);
    h->in.v = constant(&h->t, WIDTH, 4, 0);
    for (int i = 0; i < WIDTH * 4; i++)
        poke(&h->t, h->in.v, i / 4, i % 4, floorf((float)i / 4));
    h->out = trial_output(&h->t, "out", WIDTH, 4);
    h->stats = trial_output(&h->t, "stats", 1, HEAD_STAT_COUNT);
}

static void attend(one_head *h, float soft_cap)
{
    op_attention(h->t.be, &(attention_layer){.heads = 1, .soft_cap = soft_cap}, h->in, h->out, h->stats);
}

static void expect_stats(suite *s, const one_head *h, double max, double min, double entropy)
{
    expect_row(s, &h->t, tensor_cols(h->stats, HEAD_LOGIT_MAX, 1), max, 1e-6 * fabs(max), "the largest logit");
    expect_row(s, &h->t, tensor_cols(h->stats, HEAD_LOGIT_MIN, 1), min, 1e-6 * fabs(min), "the smallest logit");
    expect_row(s, &h->t, tensor_cols(h->stats, HEAD_ENTROPY, 1), entropy, 1e-5, "the entropy");
}

static void equal_logits_of_any_size_give_the_mean_value(suite *s)
{
    static const float keys[] = {3, -3, 500000, -500000};
    for (size_t i = 0; i < 2 * COUNT_OF(keys); i++) {
        one_head h;
        open_head(s, &h, 1, keys[i / 2]);
        attend(&h, i % 2 ? 50 : 0);
        expect_row(s, &h.t, h.out, (WIDTH - 1) / 2.0, 1e-5, "even attention");
        expect_stats(s, &h, 2 * keys[i / 2], 2 * keys[i / 2], log(WIDTH));
        trial_free(&h.t);
    }
}

static void one_huge_logit_takes_all_the_attention(suite *s)
{
    for (int key = 0; key < WIDTH; key++) {
        one_head h;
        open_head(s, &h, 1, -1);
        poke(&h.t, h.in.k, key, 0, 2000003);
        attend(&h, 0);
        expect_row(s, &h.t, h.out, key, 1e-5, "one-hot attention");
        expect_stats(s, &h, 1e6, -2, 0);
        trial_free(&h.t);
    }
}

static void a_nan_or_overflowing_logit_shows_in_the_entropy(suite *s)
{
    static const float faults[] = {NAN, INFINITY, FLT_MAX};
    for (size_t i = 0; i < 2 * COUNT_OF(faults); i++)
        for (int key = 0; key < WIDTH; key += 6) {
            one_head h;
            open_head(s, &h, 8, 1);
            poke(&h.t, h.in.k, key, 1, faults[i / 2]);
            attend(&h, i % 2 ? 50 : 0);
            float entropy = peek(&h.t, h.stats, 0, HEAD_ENTROPY);
            expect(s, isnan(entropy), "with %g in key %d and cap %d, the entropy is %g", faults[i / 2], key, (int)i % 2,
                   entropy);
            trial_free(&h.t);
        }
}

static void the_sum_of_squares_is_finite_only_if_every_element_is(suite *s)
{
    static const float faults[] = {NAN, INFINITY, -INFINITY};
    trial t = {s->tested[1]};
    tensor x = constant(&t, 3, WIDTH, -FLT_MAX);
    double sum = op_sum_squares(t.be, x);
    expect(s, fabs(sum / FLT_MAX / FLT_MAX - 3 * WIDTH) < 1e-4, "the largest floats' squares sum to %g", sum);
    x = constant(&t, 3, WIDTH, 1);
    for (int i = 0; i < 3 * WIDTH; i++) {
        poke(&t, x, i / WIDTH, i % WIDTH, faults[i % 3]);
        expect(s, !isfinite(op_sum_squares(t.be, x)), "sum_squares misses %g at element %d", faults[i % 3], i);
        poke(&t, x, i / WIDTH, i % WIDTH, 1);
    }
    trial_free(&t);
}

static void a_nan_passes_through_every_gelu(suite *s)
{
    for (gelu_form form = GELU_TANH; form <= GELU_SILU; form++) {
        trial t = {s->tested[0]};
        linear_layer layer = {.weight = constant(&t, WIDTH, 1, NAN)};
        tensor y = constant(&t, 1, WIDTH, 0);
        op_linear(t.be, &layer, constant(&t, 1, 1, 1), y, (epilogue){form, y});
        for (int col = 0; col < WIDTH; col++)
            expect(s, isnan(peek(&t, y, 0, col)), "GELU form %d hides a NaN in column %d", (int)form, col);
        trial_free(&t);
    }
}

static void patches_run_by_channel_then_row_and_skip_the_margin(suite *s)
{
    static const float last_patch[] = {24, 26, 34, 36, 25, 27, 35, 37};
    trial t = {s->tested[0]};
    tensor image = constant(&t, 1, 5 * 5 * 2, 0), patches = trial_output(&t, "patches", 4, 8);
    for (int i = 0; i < image.cols; i++)
        poke(&t, image, 0, i, (float)i);
    op_patchify(t.be, (patch_grid){.size = 5, .channels = 2, .patch = 2}, image, patches);
    expect(s, peek(&t, patches, 1, 0) == 4, "the second patch is not the one to the right of the first");
    for (int i = 0; i < 8; i++)
        expect(s, peek(&t, patches, 3, i) == last_patch[i], "element %d of the last patch is wrong", i);
    trial_free(&t);
}

static void adamw_first_moves_a_weight_by_the_rate_against_its_gradient(suite *s)
{
    trial t = {s->tested[0]};
    adamw_step first = {.grad_scale = 0.5,
                        .rate = 0.1,
                        .keep = 0.9,
                        .beta1 = 0.9,
                        .beta2 = 0.999,
                        .epsilon = 1e-8,
                        .correction1 = 0.1,
                        .correction2 = 0.001};
    tensor weight = constant(&t, 1, WIDTH, 2), m = constant(&t, 1, WIDTH, 0), v = constant(&t, 1, WIDTH, 0);
    op_adamw(t.be, &first, constant(&t, 1, WIDTH, 0), weight, m, v);
    expect_row(s, &t, weight, 1.8, 1e-6, "a weight with no gradient");
    op_adamw(t.be, &first, constant(&t, 1, WIDTH, -8), weight, m, v);
    expect_row(s, &t, weight, 1.8 * 0.9 + 0.1, 1e-6, "AdamW's weight");
    expect_row(s, &t, m, -0.4, 1e-7, "AdamW's m");
    expect_row(s, &t, v, 0.016, 1e-8, "AdamW's v");
    trial_free(&t);
}

void check_known_values(suite *s)
{
    suite_open(s, (backend_limits){.width = WIDTH, .keys = WIDTH, .head_size = 4});
    gelu_has_its_known_values_and_saturates(s);
    norms_of_threes_are_ones_and_zeros(s);
    equal_logits_of_any_size_give_the_mean_value(s);
    one_huge_logit_takes_all_the_attention(s);
    a_nan_or_overflowing_logit_shows_in_the_entropy(s);
    the_sum_of_squares_is_finite_only_if_every_element_is(s);
    a_nan_passes_through_every_gelu(s);
    patches_run_by_channel_then_row_and_skip_the_margin(s);
    adamw_first_moves_a_weight_by_the_rate_against_its_gradient(s);
    double peak = s->tested[0]->measure_peak(s->tested[0], 0.001);
    expect(s, isfinite(peak) && peak > 0, "the measured peak is %g", peak);
}
