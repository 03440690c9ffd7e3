/* matmul, linear and linear_backward. */
#include <math.h>

#include "base/memory.h"
#include "harness.h"

/* [m, k] times [k, n]. */
typedef struct {
    int m, n, k;
} sizes;

typedef struct {
    sizes size;
    int options;
} product_case;

enum { TRANSPOSE_A = 1, TRANSPOSE_B = 2, ACCUMULATE = 4, MATMUL_OPTIONS = 8 };

enum {
    BIAS = 1 << 0,
    MIDDLE_BIAS = 1 << 1, /* with BIAS: only on some outputs */
    PREPARED = 1 << 2,
    GELU_APART = 1 << 3,
    GELU_IN_PLACE = 1 << 4,
    GELU_ON_ALL = 1 << 5, /* and not only on the first outputs */
    SLOPE = 1 << 6,
    RESIDUAL = 1 << 7,
    ROW_SCALE = 1 << 8,
    REPEATED_ROWS = 1 << 9, /* x and the residual have stride 0 */
    FROZEN = 1 << 10,       /* no gradients of weights */
    NO_DX = 1 << 11,
    DX_IS_X = 1 << 12,
    COL_SCALE = 1 << 13,
    ONLY_PREPARED = 1 << 14, /* this and the next two leave the layer no plain weight */
    INTEGER = 1 << 15
};

static const int forward_options[] = {
    0,
    BIAS | PREPARED,
    BIAS | MIDDLE_BIAS | GELU_APART,
    BIAS | GELU_APART | SLOPE,
    BIAS | MIDDLE_BIAS | GELU_APART | GELU_ON_ALL | SLOPE | PREPARED,
    BIAS | GELU_IN_PLACE | GELU_ON_ALL,
    GELU_IN_PLACE | PREPARED,
    BIAS | RESIDUAL | PREPARED,
    BIAS | RESIDUAL | ROW_SCALE,
    RESIDUAL | REPEATED_ROWS,
    BIAS | COL_SCALE | RESIDUAL | ROW_SCALE | ONLY_PREPARED,
    COL_SCALE | GELU_APART,
    ONLY_PREPARED,
};

static const int integer_options[] = {
    0,
    BIAS | MIDDLE_BIAS | GELU_APART,
    BIAS | GELU_IN_PLACE | GELU_ON_ALL,
    BIAS | COL_SCALE | RESIDUAL | ROW_SCALE,
    RESIDUAL | REPEATED_ROWS,
};

static const int backward_options[] = {
    BIAS,          BIAS | MIDDLE_BIAS | SLOPE, BIAS | DX_IS_X | SLOPE, DX_IS_X | SLOPE | GELU_ON_ALL, BIAS | NO_DX,
    BIAS | FROZEN,
};

static void run_matmul(trial *t, const void *config)
{
    const product_case *c = config;
    sizes s = c->size;
    product p = {.transpose_a = c->options & TRANSPOSE_A,
                 .transpose_b = c->options & TRANSPOSE_B,
                 .accumulate = c->options & ACCUMULATE};
    p.a = trial_input(t, "a", p.transpose_a ? s.k : s.m, p.transpose_a ? s.m : s.k, AROUND_ZERO);
    p.b = trial_input(t, "b", p.transpose_b ? s.n : s.k, p.transpose_b ? s.k : s.n, AROUND_ZERO);
    op_matmul(t->be, p, p.accumulate ? trial_variable(t, "c", s.m, s.n, AROUND_ZERO) : trial_output(t, "c", s.m, s.n));
}

/* The weights keep the outputs near 1, where GELU bends. */
static linear_layer make_layer(trial *t, const product_case *c)
{
    sizes s = c->size;
    linear_layer layer = {.weight = trial_input(t, "weight", s.n, s.k, (spread){0, 2 / sqrtf((float)s.k)})};
    if (c->options & BIAS) {
        layer.bias_first = c->options & MIDDLE_BIAS ? s.n / 3 : 0;
        layer.bias = trial_input(t, "bias", 1, c->options & MIDDLE_BIAS ? (s.n + 1) / 2 : s.n, AROUND_ZERO);
    }
    if (c->options & (PREPARED | ONLY_PREPARED))
        layer.prepared = trial_prepare(t, layer.weight);
    if (c->options & INTEGER) {
        layer.prepared = trial_prepare_int8(t, layer.weight);
        layer.arithmetic = ARITHMETIC_INTEGER;
    }
    if (c->options & (ONLY_PREPARED | INTEGER))
        layer.weight = ABSENT;
    return layer;
}

static tensor make_rows(trial *t, const char *name, const product_case *c, int cols)
{
    if (c->options & REPEATED_ROWS)
        return tensor_repeat(trial_input(t, name, 1, cols, AROUND_ZERO), c->size.m);
    return trial_input(t, name, c->size.m, cols, AROUND_ZERO);
}

static int64_t gelu_cols(const product_case *c, int all)
{
    return c->options & GELU_ON_ALL ? all : (2 * all + 2) / 3;
}

static int smallest_factor(int n)
{
    for (int factor = 2; factor < n; factor++)
        if (n % factor == 0)
            return factor;
    return n;
}

static void run_linear(trial *t, const void *config)
{
    const product_case *c = config;
    sizes s = c->size;
    linear_layer layer = make_layer(t, c);
    tensor x = make_rows(t, "x", c, s.k), y = trial_output(t, "y", s.m, s.n);
    epilogue then = {.gelu = (gelu_form)((s.m + s.n + c->options) % 4), .keep_slope = c->options & SLOPE};
    if (c->options & GELU_APART)
        then.gelu_into = trial_output(t, "gelu", s.m, gelu_cols(c, s.n));
    if (c->options & GELU_IN_PLACE)
        then.gelu_into = tensor_cols(y, 0, gelu_cols(c, s.n));
    if (c->options & RESIDUAL)
        then.residual = make_rows(t, "residual", c, s.n);
    if (c->options & ROW_SCALE)
        then.row_scale = trial_input(t, "row scale", 1, smallest_factor(s.m), AROUND_ONE);
    if (c->options & COL_SCALE)
        then.col_scale = trial_input(t, "column scale", 1, s.n, AROUND_ZERO);
    op_linear(t->be, &layer, x, y, then);
}

static void run_linear_backward(trial *t, const void *config)
{
    const product_case *c = config;
    sizes s = c->size;
    linear_layer layer = make_layer(t, c);
    if (!(c->options & FROZEN)) {
        layer.weight_grad = trial_variable(t, "the weight's gradient", s.n, s.k, AROUND_ZERO);
        if (c->options & BIAS)
            layer.bias_grad = trial_variable(t, "the bias's gradient", 1, layer.bias.cols, AROUND_ZERO);
    }
    tensor x = (c->options & DX_IS_X ? trial_variable : trial_input)(t, "x", s.m, s.k, AROUND_ZERO);
    tensor dy = trial_input(t, "dy", s.m, s.n, AROUND_ZERO);
    tensor dx = c->options & DX_IS_X ? x : c->options & NO_DX ? ABSENT : trial_output(t, "dx", s.m, s.k);
    tensor slope = c->options & SLOPE ? trial_variable(t, "slope", s.m, gelu_cols(c, s.k), AROUND_ZERO) : ABSENT;
    op_linear_backward(t->be, &layer, x, dy, dx, slope);
}

static void compare_case(suite *s, const char *name, trial_body body, sizes size, int options)
{
    compare(s, body, &(product_case){size, options}, "%s, m %d, n %d, k %d, options 0x%x", name, size.m, size.n, size.k,
            (unsigned)options);
}

/* Takes the options in turn, so that successive calls go through them all. */
static void compare_in_turn(suite *s, sizes size, size_t turn)
{
    compare_case(s, "matmul", run_matmul, size, (int)(turn % MATMUL_OPTIONS));
    compare_case(s, "linear", run_linear, size, forward_options[turn % COUNT_OF(forward_options)]);
    compare_case(s, "linear_backward", run_linear_backward, size, backward_options[turn % COUNT_OF(backward_options)]);
}

static void compare_every_option(suite *s, sizes size)
{
    for (int options = 0; options < MATMUL_OPTIONS; options++)
        compare_case(s, "matmul", run_matmul, size, options);
    for (size_t i = 0; i < COUNT_OF(forward_options); i++)
        compare_case(s, "linear", run_linear, size, forward_options[i]);
    for (size_t i = 0; i < COUNT_OF(backward_options); i++)
        compare_case(s, "linear_backward", run_linear_backward, size, backward_options[i]);
}

static void multiply_vector(const float *matrix, int rows, int cols, const double *vector, double *result)
{
    for (int row = 0; row < rows; row++) {
        result[row] = 0;
        for (int col = 0; col < cols; col++)
            result[row] += matrix[row * cols + col] * vector[col];
    }
}

/* Too large for the reference to be quick, so it is held to c · v = a · (b · v). With v of ±1, one element that is
 * wrong by 0.01 fails it. */
static void check_product_past_every_block(suite *s)
{
    enum { M = 811, N = 803, K = 809 };
    trial t = {s->tested[0]};
    run_matmul(&t, &(product_case){{M, N, K}});
    float *a = download(&t, t.operands[0].view), *b = download(&t, t.operands[1].view);
    float *c = download(&t, t.operands[2].view);
    double v[N], bv[K], abv[M], cv[M];
    for (int i = 0; i < N; i++)
        v[i] = b[i] > AROUND_ZERO.centre ? 1 : -1;
    multiply_vector(b, K, N, v, bv);
    multiply_vector(a, M, K, bv, abv);
    multiply_vector(c, M, N, v, cv);
    for (int row = 0; row < M; row++)
        expect(s, fabs(cv[row] - abv[row]) < 0.005, "large matmul: row %d gives %.9g, not %.9g", row, cv[row],
               abv[row]);
    mem_free(a);
    mem_free(b);
    mem_free(c);
    trial_free(&t);
}

void compare_products(suite *s)
{
    enum { LARGEST_TILE = 33 };
    static const sizes awkward[] = {{1, 1, 1},     {1, 257, 49},  {49, 1, 197},  {197, 49, 1},  {49, 197, 24},
                                    {257, 49, 24}, {49, 24, 257}, {812, 19, 17}, {14, 811, 17}, {14, 19, 811}};
    static const sizes large[] = {{197, 257, 104}, {257, 104, 197}, {98, 197, 257}};
    suite_open(s, (backend_limits){1, 1, 1});
    size_t turn = 0;
    for (int m = 1; m <= LARGEST_TILE; m++)
        for (int n = 1; n <= LARGEST_TILE; n++)
            compare_in_turn(s, (sizes){m, n, 1 + (m + 2 * n) % LARGEST_TILE}, turn++);
    for (size_t i = 0; i < COUNT_OF(awkward); i++)
        compare_every_option(s, awkward[i]);
    for (size_t i = 0; i < COUNT_OF(large); i++)
        compare_in_turn(s, large[i], 2 + i);
    check_product_past_every_block(s);
}

static void compare_integers_in_turn(suite *s, sizes size, size_t turn)
{
    int options = integer_options[turn % COUNT_OF(integer_options)] | INTEGER;
    compare_case(s, "integer linear", run_linear, size, options);
}

void compare_integer_products(suite *s)
{
    enum { STRIP = 13, PANEL = 65, VECTORS = 33 };
    /* Either side of a group, and then past a run of columns, a strip of rows and a stretch. */
    static const sizes awkward[] = {{7, 9, 255}, {7, 9, 256},  {7, 9, 257}, {1, 257, 49},
                                    {3, 5, 771}, {13, 129, 9}, {415, 3, 5}, {2, 3, 4101}};
    /* Enough for five threads, by rows and by columns; and more rows of a slab than one thread has room for. */
    static const sizes large[] = {{200, 9, 301}, {7, 300, 301}, {311, 1, 4101}};
    suite_open(s, (backend_limits){1, 1, 1});
    size_t turn = 0;
    for (int m = 1; m <= STRIP; m++)
        for (int n = 1; n <= PANEL; n++)
            compare_integers_in_turn(s, (sizes){m, n, 1 + (m + 2 * n) % VECTORS}, turn++);
    for (size_t i = 0; i < COUNT_OF(awkward); i++)
        for (turn = 0; turn < COUNT_OF(integer_options); turn++)
            compare_integers_in_turn(s, awkward[i], turn);
    for (size_t i = 0; i < COUNT_OF(large); i++)
        compare_integers_in_turn(s, large[i], 3);
}
