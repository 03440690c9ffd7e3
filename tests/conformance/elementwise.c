/* The operations that visit each element once. */
#include <inttypes.h>

#include "harness.h"

typedef struct {
    int groups, rows, cols; /* the groups divide the rows */
} shape;

static void run_blends(trial *t, const void *config)
{
    const shape *s = config;
    tensor a = trial_input(t, "a", s->rows, s->cols, AROUND_ZERO);
    tensor b = trial_input(t, "b", s->rows, s->cols, AROUND_ZERO);
    tensor one_row = tensor_repeat(tensor_rows(b, 0, 1), s->rows);
    op_blend(t->be, 0.7F, a, -1.3F, b, trial_output(t, "blend", s->rows, s->cols));
    op_scale(t->be, -2.5F, a, trial_output(t, "scaled", s->rows, s->cols));
    op_scale(t->be, 1, one_row, trial_output(t, "copy of a repeated row", s->rows, s->cols));
    op_add(t->be, a, one_row, trial_output(t, "sum with a repeated row", s->rows, s->cols));
    tensor over_a = trial_variable(t, "blend over a", s->rows, s->cols, AROUND_ZERO);
    op_blend(t->be, 0.9F, over_a, 0.1F, b, over_a);
    tensor over_b = trial_variable(t, "blend over b", s->rows, s->cols, AROUND_ZERO);
    op_blend(t->be, 2, a, 3, over_b, over_b);
    op_multiply(t->be, a, one_row, trial_output(t, "product with a repeated row", s->rows, s->cols));
    tensor product_over_a = trial_variable(t, "product over a", s->rows, s->cols, AROUND_ZERO);
    op_multiply(t->be, product_over_a, b, product_over_a);
    op_zero(t->be, trial_output(t, "zeroed", s->rows, s->cols));
}

static void run_row_operations(trial *t, const void *config)
{
    const shape *s = config;
    tensor x = trial_input(t, "x", s->rows, s->cols, AROUND_ZERO);
    tensor scale = trial_input(t, "scale", 1, s->groups, AROUND_ONE);
    op_scale_rows(t->be, x, scale, trial_output(t, "scaled rows", s->rows, s->cols));
    tensor over_x = trial_variable(t, "rows scaled over x", s->rows, s->cols, AROUND_ZERO);
    op_scale_rows(t->be, over_x, scale, over_x);
    op_sum_rows(t->be, x, 0.3F, trial_variable(t, "sum of rows", 1, s->cols, AROUND_ZERO));
    double squares = op_sum_squares(t->be, x);
    /* Both halves of the double are kept, for the comparison between thread counts. */
    tensor kept = trial_output(t, "sum of squares", 1, 2);
    poke(t, kept, 0, 0, (float)squares);
    poke(t, kept, 0, 1, (float)(squares - (float)squares));
}

static void run_adamw(trial *t, const void *config)
{
    const shape *s = config;
    adamw_step step = {.grad_scale = 0.5,
                       .rate = 0.3,
                       .keep = 0.9,
                       .beta1 = 0.8,
                       .beta2 = 0.95,
                       .epsilon = 0.01,
                       .correction1 = 0.36,
                       .correction2 = 0.0975};
    tensor grad = trial_input(t, "grad", s->rows, s->cols, AROUND_ZERO);
    tensor weight = trial_variable(t, "weight", s->rows, s->cols, AROUND_ZERO);
    tensor m = trial_variable(t, "m", s->rows, s->cols, AROUND_ZERO);
    op_adamw(t->be, &step, grad, weight, m, trial_variable(t, "v", s->rows, s->cols, AROUND_ONE));
}

static void compare_shape(suite *s, shape size)
{
    compare(s, run_blends, &size, "blends of [%d, %d]", size.rows, size.cols);
    compare(s, run_row_operations, &size, "rows of [%d, %d]", size.rows, size.cols);
    compare(s, run_adamw, &size, "adamw on [%d, %d]", size.rows, size.cols);
}

static void run_patchify(trial *t, const void *config)
{
    enum { IMAGES = 3 };
    const patch_grid *g = config;
    int64_t side = g->size / g->patch;
    tensor images = trial_input(t, "images", IMAGES, g->size * g->size * g->channels, AROUND_ZERO);
    op_patchify(t->be, *g, images, trial_output(t, "patches", IMAGES * side * side, g->channels * g->patch * g->patch));
}

void compare_elementwise(suite *s)
{
    static const shape awkward[] = {{1, 1, 257}, {7, 49, 197},  {197, 197, 49},
                                    {1, 257, 1}, {2, 514, 104}, {1, 1, 70001}};
    static const patch_grid grids[] = {{28, 1, 7}, {28, 3, 4}, {45, 3, 14}, {5, 3, 1}, {16, 1, 16}};
    suite_open(s, (backend_limits){1, 1, 1});
    for (int cols = 1; cols <= 33; cols++)
        compare_shape(s, (shape){3, 6, cols});
    for (size_t i = 0; i < COUNT_OF(awkward); i++)
        compare_shape(s, awkward[i]);
    for (size_t i = 0; i < COUNT_OF(grids); i++)
        compare(s, run_patchify, &grids[i], "patchify, size %" PRId64 ", patch %" PRId64, grids[i].size,
                grids[i].patch);
}
