/* norm and norm_backward. */
#include "harness.h"

typedef struct {
    int rows, width;
    bool centred, biased, frozen;
    spread values;
} norm_case;

static void run_norm(trial *t, const void *config)
{
    const norm_case *c = config;
    norm_layer norm = trial_norm(t, c->width, c->centred, c->biased);
    if (c->frozen)
        norm.gain_grad = norm.bias_grad = ABSENT;
    tensor x = trial_input(t, "x", c->rows, c->width, c->values);
    op_norm(t->be, &norm, x, trial_output(t, "y", c->rows, c->width));
    tensor dy = trial_input(t, "dy", c->rows, c->width, AROUND_ZERO);
    op_norm_backward(t->be, &norm, x, dy, trial_variable(t, "dx", c->rows, c->width, AROUND_ZERO));
}

static void compare_kinds(suite *s, int rows, int width, spread values)
{
    suite_open(s, (backend_limits){width, 1, 1});
    for (int kind = 0; kind < 6; kind++) {
        norm_case c = {rows, width, .centred = kind & 1, .biased = kind >= 2, .frozen = kind >= 4, values};
        compare(s, run_norm, &c, "norm of [%d, %d] around %g, centred %d, biased %d, frozen %d", rows, width,
                values.centre, c.centred, c.biased, c.frozen);
    }
}

void compare_norms(suite *s)
{
    for (int width = 1; width <= 33; width++)
        compare_kinds(s, 1 + width % 7, width, AROUND_ZERO);
    compare_kinds(s, 1, 257, AROUND_ZERO);
    compare_kinds(s, 49, 197, AROUND_ZERO);
    compare_kinds(s, 197, 104, AROUND_ZERO);
    compare_kinds(s, 257, 49, AROUND_ZERO);
    compare_kinds(s, 3, 6144, AROUND_ZERO);
    /* A mean far above the deviation defeats a variance that is taken as E[x²] - E[x]². */
    compare_kinds(s, 5, 197, (spread){30, 1.5F});
}
