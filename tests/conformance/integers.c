/* What integer layers must give, known without a reference. */
#include <float.h>
#include <math.h>
#include <string.h>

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

/* Its input is zero. Its weights are random: over all that a byte holds, unless they must be bounded. */
static example example_new(suite *s, bool bounded, int64_t inputs)
{
    vit22_error err;
    example e = {{s->tested[1]}, {.arithmetic = ARITHMETIC_INTEGER}, inputs};
    e.weights = must_have(mem_alloc((size_t)(OUTPUTS * inputs), 1, &err), &err);
    e.x = must_have(mem_alloc((size_t)(ROWS * inputs), sizeof(float), &err), &err);
    random_stream random = random_start(22, RANDOM_SYNTHETIC, 0, 0);
    for (int64_t i = 0; i < OUTPUTS * inputs; i++)
        e.weights[i] = (int8_t)(((int)(256 * random_uniform(&random)) - 128) / (bounded ? 4 : 1));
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
        expect(s, fabs(got - want) <= relative * fabs(want) + absolute, "%s, %d inputs: [%d, %d] is %.9g, not %.9g",
               title, (int)e->inputs, (int)row, col, got, want);
    }
}

static void example_free(example *e)
{
    trial_free(&e->t);
    mem_free(e->weights);
    mem_free(e->x);
    mem_free(e->y);
}

/* Whole numbers, which quantising leaves as they are: in each group one pair reaches the limit, and the rest are small.
 */
static void fill_with_terms(const example *e, int64_t row, int64_t first, int64_t count, float unit)
{
    random_stream random = random_start(22, RANDOM_SYNTHETIC, 1, (uint64_t)row);
    float *x = e->x + row * e->inputs + first;
    for (int64_t i = 0; i < count; i++)
        x[i] = unit * (float)((int)(21 * random_uniform(&random)) - 10);
    for (int64_t group = 0; group < count; group += GROUP_COLS) {
        int64_t at = group + row * 37 % size_min(GROUP_COLS, count - group);
        x[at] = unit * (float)(row % 2 ? BYTE_LIMIT : -BYTE_LIMIT);
        if ((at ^ PAIR_GAP) < count)
            x[at ^ PAIR_GAP] = 0;
    }
}

static void expect_exact_sums(suite *s, example *e, const char *title)
{
    example_run(e);
    for (int row = 0; row < ROWS; row++)
        expect_sums(s, e, row, 0, 0, title);
    example_free(e);
}

static void sums_are_exact(suite *s, bool bounded, int64_t inputs)
{
    example e = example_new(s, bounded, inputs);
    for (int row = 0; row < ROWS; row++)
        fill_with_terms(&e, row, 0, inputs, 1);
    expect_exact_sums(s, &e, "random terms");
}

/* Each half of x and of the weights is flat, so their product is as large as their lengths allow. The terms are ±25,
 * whatever x's size. Weights of 39 are bounded; 41 would overflow a 16-bit sum, and so would the extremes. */
static void flat_halves_neither_saturate_nor_overflow(suite *s, int weight, int64_t inputs)
{
    example e = example_new(s, false, inputs);
    for (int64_t i = 0; i < OUTPUTS * inputs; i++)
        e.weights[i] = (int8_t)(i / inputs % 2 ? -weight : size_min(weight, INT8_MAX));
    for (int64_t i = 0; i < ROWS * inputs; i++)
        e.x[i] = i / inputs % 2 ? -255 : 255;
    example_run(&e);
    /* The gauge takes a pair to 508, so each term to 254. */
    quantiser q = quantiser_for(gauge_for(2 * 255), HALF_COLS * 254 * 254, TERM_LENGTH);
    expect(s, rintf(255 * q.inverse) == 25, "255 became %g", 255 * q.inverse);
    for (int64_t i = 0; i < ROWS * inputs; i++)
        e.x[i] = copysignf(25 * q.scale, e.x[i]);
    for (int row = 0; row < ROWS; row++)
        expect_sums(s, &e, row, 2e-6, 0, "flat halves");
    example_free(&e);
}

/* Both of a pair round away from zero, to a sum of 128, and meet the weights that are stored as 255 and as 0. */
static void the_largest_pairs_do_not_saturate(suite *s, bool bounded)
{
    example e = example_new(s, bounded, GROUP_COLS);
    memset(e.weights, 0, OUTPUTS * GROUP_COLS);
    for (int col = 0; col < OUTPUTS; col++)
        for (int k = 0; k < GROUP_COLS; k += bounded ? PAIR_GAP : 1)
            e.weights[col * GROUP_COLS + k] = col % 2 ? INT8_MIN : INT8_MAX;
    for (int i = 0; i < ROWS * GROUP_COLS; i += PAIR_GAP)
        e.x[i] = i / GROUP_COLS % 2 ? -63.5F : 63.5F;
    example_run(&e);
    for (int i = 0; i < ROWS * GROUP_COLS; i++)
        e.x[i] = rintf(e.x[i]);
    for (int row = 0; row < ROWS; row++)
        expect_sums(s, &e, row, 0, 0, "the largest pairs");
    example_free(&e);
}

/* One long half, wherever it is, must take its run off the 16-bit sums. */
static void one_unbounded_half_is_noticed(suite *s, int col, int first)
{
    enum { INPUTS = 2 * GROUP_COLS - 3, TERMS = 4 };
    example e = example_new(s, true, INPUTS);
    memset(e.weights + col * INPUTS + first, INT8_MAX, TERMS);
    for (int row = 0; row < ROWS; row++) {
        for (int i = 0; i < INPUTS; i++)
            e.x[row * INPUTS + i] = i >= first && i < first + TERMS ? 70 : 0;
        e.x[row * INPUTS + (first ^ HALF_COLS)] = e.x[row * INPUTS + (first ^ GROUP_COLS)] = BYTE_LIMIT;
    }
    expect_exact_sums(s, &e, "one unbounded half");
}

/* Outliers whose weights are zero change nothing: their neighbours round to zero, and are then the remainder. A row has
 * from none to as many as can count as outliers. */
static void outliers_do_not_drown_their_groups(suite *s, bool bounded, int64_t inputs)
{
    enum { PLACE = 5 };
    example e = example_new(s, bounded, inputs);
    for (int col = 0; col < OUTPUTS; col++)
        for (int64_t i = PLACE; i < inputs; i += GROUP_COLS)
            e.weights[col * inputs + i] = 0;
    int64_t most = size_min(ceil_div(inputs, GROUP_COLS), STRETCH_GROUPS) / OUTLIER_RATIO;
    for (int row = 0; row < ROWS; row++) {
        fill_with_terms(&e, row, 0, inputs, 1);
        for (int64_t i = 0; i < most * row / (ROWS - 1); i++)
            e.x[row * inputs + (row % 2 + 3 * i) * GROUP_COLS + PLACE] = BYTE_LIMIT * 0x1p40F;
    }
    expect_exact_sums(s, &e, "beside outliers");
}

static void each_token_stands_alone_at_any_size(suite *s, bool bounded)
{
    enum { INPUTS = 70, ZEROS = 0, DENORMAL = 1, TINY = 2, VAST = 3, PLAIN = 4, FIRST_SPOILT = 5 };
    example e = example_new(s, bounded, INPUTS);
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
    static const float values[] = {0, 1, 3, 5, -3, 2.9F, 53.2F};
    static const int8_t wanted[] = {0, 0, 2, 2, -2, 1, 27};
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

static void a_weights_row_is_bounded_and_no_coarser_than_that_needs(suite *s)
{
    enum { COUNT = 3 * HALF_COLS - 2 };
    for (int first = 0; first < COUNT; first += HALF_COLS) {
        float row[COUNT] = {0};
        int8_t integers[COUNT];
        for (int i = 0; i < HALF_COLS - 2; i++)
            row[first + i] = i % 3 ? 0.7F : -0.7F;
        quantise_row(row, COUNT, integers);
        expect(s, integers[first] == -40 && row_is_bounded(integers, COUNT), "a flat half became %d", integers[first]);
        integers[first] = -62; /* 62² + 29 · 40² is just over 224² */
        expect(s, !row_is_bounded(integers, COUNT), "a long half at %d counts as bounded", first);
    }
}

void check_integers(suite *s)
{
    suite_open(s, (backend_limits){1, 1, 1});
    for (int bounded = 0; bounded < 2; bounded++) {
        sums_are_exact(s, bounded, 7);
        sums_are_exact(s, bounded, 4 * GROUP_COLS + 19);
        the_largest_pairs_do_not_saturate(s, bounded);
        outliers_do_not_drown_their_groups(s, bounded, 5 * GROUP_COLS - 9);
        outliers_do_not_drown_their_groups(s, bounded, STRETCH_COLS + 7);
        each_token_stands_alone_at_any_size(s, bounded);
    }
    static const int flat_weights[] = {39, 41, 128};
    for (size_t i = 0; i < COUNT_OF(flat_weights); i++)
        flat_halves_neither_saturate_nor_overflow(s, flat_weights[i], 9 * GROUP_COLS);
    one_unbounded_half_is_noticed(s, 0, 0);
    one_unbounded_half_is_noticed(s, PREPARED_RUN - 1, HALF_COLS);
    one_unbounded_half_is_noticed(s, OUTPUTS - 1, GROUP_COLS + HALF_COLS);
    a_weights_row_rounds_to_the_nearest_with_ties_to_even(s);
    a_weights_row_is_bounded_and_no_coarser_than_that_needs(s);
}
