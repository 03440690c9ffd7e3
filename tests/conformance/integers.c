/* What integer layers must give, known without a reference. */
#include <float.h>
#include <math.h>

#include "backend/quantise.h"
#include "base/random.h"
#include "harness.h"

/* Every shape of tile, with a whole panel and a part of one. */
enum { ROWS = 9, OUTPUTS = 67 };

/* A layer whose weights' scales are all 1. */
typedef struct {
    trial t;
    linear_layer layer;
    int64_t inputs;
    int8_t *weights; /* [OUTPUTS, inputs] */
    float *x, *y;    /* on the host: [ROWS, inputs] and [ROWS, OUTPUTS] */
} example;

/* Its weights are random, over all that a byte holds, and its input is zero. */
static example example_new(suite *s, arithmetic_kind arithmetic, int64_t inputs)
{
    vit22_error err;
    example e = {{s->tested[1]}, {.arithmetic = arithmetic}, inputs};
    e.weights = must_have(mem_alloc((size_t)(OUTPUTS * inputs), 1, &err), &err);
    e.x = must_have(mem_alloc((size_t)(ROWS * inputs), sizeof(float), &err), &err);
    random_stream random = random_start(22, RANDOM_SYNTHETIC, 0, 0);
    for (int64_t i = 0; i < OUTPUTS * inputs; i++)
        e.weights[i] = (int8_t)((int)(256 * random_uniform(&random)) - 128);
    return e;
}

static void example_run(example *e)
{
    float ones[OUTPUTS];
    for (int i = 0; i < OUTPUTS; i++)
        ones[i] = 1;
    e->layer.prepared = trial_prepare_integers(&e->t, OUTPUTS, e->inputs, e->weights, ones);
    tensor x = trial_output(&e->t, "x", ROWS, e->inputs), y = trial_output(&e->t, "y", ROWS, OUTPUTS);
    op_upload(e->t.be, e->x, x);
    op_linear(e->t.be, &e->layer, x, y, (epilogue){0});
    e->y = download(&e->t, y);
}

/* Holds a row to the sums of its unquantised input, within `relative` of each and `absolute`. */
static void expect_sums(suite *s, const example *e, int64_t row, double relative, double absolute, const char *title)
{
    for (int col = 0; col < OUTPUTS; col++) {
        double sum = 0;
        for (int64_t i = 0; i < e->inputs; i++)
            sum += (double)e->x[row * e->inputs + i] * e->weights[col * e->inputs + i];
        double want = (float)sum, got = e->y[row * OUTPUTS + col];
        expect(s, fabs(got - want) <= relative * fabs(want) + absolute,
               "%s, arithmetic %d, %d inputs: [%d, %d] is %.9g, not %.9g", title, (int)e->layer.arithmetic,
               (int)e->inputs, (int)row, col, got, want);
    }
}

static void example_free(example *e)
{
    trial_free(&e->t);
    mem_free(e->weights);
    mem_free(e->x);
    mem_free(e->y);
}

/* Whole numbers that reach the limit, which quantising leaves as they are. */
static void fill_with_terms(const example *e, int64_t row, int64_t first, int64_t count, float unit)
{
    random_stream random = random_start(22, RANDOM_SYNTHETIC, 1, (uint64_t)row);
    int limit = activation_limit(&e->layer);
    float *x = e->x + row * e->inputs + first;
    for (int64_t i = 0; i < count; i++)
        x[i] = unit * (float)((int)((2 * limit + 1) * random_uniform(&random)) - limit);
    x[row * 37 % count] = unit * (float)(row % 2 ? limit : -limit);
}

static void a_groups_sums_are_exact(suite *s, arithmetic_kind arithmetic, int64_t inputs)
{
    example e = example_new(s, arithmetic, inputs);
    for (int row = 0; row < ROWS; row++)
        fill_with_terms(&e, row, 0, inputs, 1);
    example_run(&e);
    for (int row = 0; row < ROWS; row++)
        expect_sums(s, &e, row, 0, 0, "random terms");
    example_free(&e);
}

/* One group's sums are exact. Longer rows, whose sums outgrow 32 bits, are rounded as floats from group to group. */
static void the_largest_terms_neither_saturate_nor_overflow(suite *s, arithmetic_kind arithmetic, int64_t inputs)
{
    static const int8_t weights[] = {127, -127, -128};
    example e = example_new(s, arithmetic, inputs);
    float limit = (float)activation_limit(&e.layer), terms[] = {limit, -limit, 255, -255};
    for (int64_t i = 0; i < OUTPUTS * inputs; i++)
        e.weights[i] = weights[i / inputs % 3];
    for (int64_t i = 0; i < ROWS * inputs; i++)
        e.x[i] = terms[i / inputs % 4];
    example_run(&e);
    for (int row = 0; row < ROWS; row++)
        expect_sums(s, &e, row, row % 4 < 2 && inputs <= GROUP_COLS ? 0 : 1e-6, 0, "the largest terms");
    example_free(&e);
}

/* An outlier whose weights are zero changes nothing, if the terms that count are beyond its reach. */
static void an_outlier_coarsens_only_its_own_group(suite *s, arithmetic_kind arithmetic, int64_t split)
{
    enum { TERMS = 50 };
    int64_t boundary = split ? split : GROUP_COLS;
    example e = example_new(s, arithmetic, boundary + TERMS);
    e.layer.split = split;
    for (int col = 0; col < OUTPUTS; col++)
        e.weights[col * e.inputs + boundary - 1] = 0;
    for (int row = 0; row < ROWS; row++) {
        e.x[row * e.inputs + boundary - 1] = 1e9F;
        fill_with_terms(&e, row, boundary, TERMS, 1);
    }
    example_run(&e);
    for (int row = 0; row < ROWS; row++)
        expect_sums(s, &e, row, 0, 0, "beside an outlier");
    example_free(&e);
}

static void each_token_stands_alone_at_any_size(suite *s, arithmetic_kind arithmetic)
{
    enum { INPUTS = 70, ZEROS = 0, DENORMAL = 1, TINY = 2, VAST = 3, PLAIN = 4, FIRST_SPOILT = 5 };
    example e = example_new(s, arithmetic, INPUTS);
    e.x[DENORMAL * INPUTS] = FLT_TRUE_MIN;
    fill_with_terms(&e, TINY, 0, INPUTS, 0x1p-90F);
    fill_with_terms(&e, VAST, 0, INPUTS, 0x1p100F);
    for (int row = PLAIN; row < ROWS; row++)
        fill_with_terms(&e, row, 0, INPUTS, 1);
    const struct {
        int at;
        float value;
    } faults[ROWS - FIRST_SPOILT] = {{0, NAN}, {INPUTS - 1, NAN}, {33, INFINITY}, {INPUTS - 1, -INFINITY}};
    for (int row = FIRST_SPOILT; row < ROWS; row++)
        e.x[row * INPUTS + faults[row - FIRST_SPOILT].at] = faults[row - FIRST_SPOILT].value;
    example_run(&e);
    for (int row = ZEROS; row < FIRST_SPOILT; row++)
        expect_sums(s, &e, row, 0, row == DENORMAL ? FLT_MIN : 0, "tokens of every size");
    for (int i = FIRST_SPOILT * OUTPUTS; i < ROWS * OUTPUTS; i++)
        expect(s, isnan(e.y[i]), "token %d is not finite, yet gives %g", i / OUTPUTS, e.y[i]);
    example_free(&e);
}

static void a_weights_row_rounds_to_the_nearest_with_ties_to_even(suite *s)
{
    enum { COUNT = 133 };
    static const float values[] = {0, 1, 3, 5, -3, 2.9F, 253.2F};
    static const int8_t wanted[] = {0, 0, 2, 2, -2, 1, 127};
    float row[COUNT] = {0};
    int8_t integers[COUNT];
    float scale = quantise_row(row, COUNT, integers);
    expect(s, scale > 0 && scale < 1e-30 && integers[0] == 0, "a row of zeros has the scale %g", scale);
    for (int largest = 0; largest < COUNT; largest += COUNT - 1) {
        for (int i = 0; i < COUNT; i++)
            row[i] = i == largest ? -254 : values[i % COUNT_OF(values)];
        scale = quantise_row(row, COUNT, integers);
        expect(s, scale == 2, "a row that reaches -254 has the scale %g", scale);
        for (int i = 0; i < COUNT; i++)
            expect(s, integers[i] == (i == largest ? -127 : wanted[i % COUNT_OF(wanted)]), "%g became %d", row[i],
                   integers[i]);
        row[largest] = largest ? NAN : -INFINITY;
        expect(s, isnan(quantise_row(row, COUNT, integers)), "a row with %g has a scale", row[largest]);
    }
}

void check_integers(suite *s)
{
    suite_open(s, (backend_limits){1, 1, 1});
    for (arithmetic_kind arithmetic = ARITHMETIC_WIDE; arithmetic <= ARITHMETIC_NARROW; arithmetic++) {
        a_groups_sums_are_exact(s, arithmetic, 7);
        a_groups_sums_are_exact(s, arithmetic, GROUP_COLS);
        the_largest_terms_neither_saturate_nor_overflow(s, arithmetic, GROUP_COLS);
        an_outlier_coarsens_only_its_own_group(s, arithmetic, 0);
        an_outlier_coarsens_only_its_own_group(s, arithmetic, 20);
        each_token_stands_alone_at_any_size(s, arithmetic);
    }
    the_largest_terms_neither_saturate_nor_overflow(s, ARITHMETIC_WIDE, 9 * GROUP_COLS);
    a_weights_row_rounds_to_the_nearest_with_ties_to_even(s);
}
