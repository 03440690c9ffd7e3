#include "eval/probe/lbfgs.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"

enum {
    MOST_PAIRS = 10,
    FEWEST_PAIRS = 3,
    PAIR_FLOATS = 1 << 27, /* large problems remember fewer steps */
    WORKING_VECTORS = 4,
    MOST_STEPS = 1000,
    MOST_TRIALS = 20, /* of one step's length */
    CALM_STEPS = 3    /* in a row that promise too little */
};

/* A step, and the change in the gradient over it. */
typedef struct {
    float *step, *change;
    double curvature; /* their product */
} pair;

struct lbfgs {
    int64_t size;
    float *memory;
    float *gradient, *direction, *trial, *trial_gradient;
    pair pairs[MOST_PAIRS]; /* the newest first */
    int capacity, remembered;
    double value;
};

static int pair_capacity(int64_t size)
{
    return (int)size_min(MOST_PAIRS, size_max(FEWEST_PAIRS, PAIR_FLOATS / 2 / size));
}

int64_t lbfgs_bytes(int64_t size)
{
    return size_mul(size, (WORKING_VECTORS + 2 * pair_capacity(size)) * (int64_t)sizeof(float));
}

lbfgs *lbfgs_new(int64_t size, vit22_error *err)
{
    lbfgs *search = mem_alloc(1, sizeof *search, err);
    float *memory = search ? mem_alloc((size_t)lbfgs_bytes(size), 1, err) : NULL;
    if (!memory) {
        mem_free(search);
        return NULL;
    }
    *search = (lbfgs){.size = size, .memory = memory, .capacity = pair_capacity(size)};
    float **working[WORKING_VECTORS] = {&search->gradient, &search->direction, &search->trial, &search->trial_gradient};
    for (int i = 0; i < WORKING_VECTORS; i++, memory += size)
        *working[i] = memory;
    for (int i = 0; i < search->capacity; i++, memory += 2 * size)
        search->pairs[i] = (pair){memory, memory + size};
    return search;
}

void lbfgs_free(lbfgs *search)
{
    if (search)
        mem_free(search->memory);
    mem_free(search);
}

/* These two go eight at a time, which the compiler turns into vectors. */
static double dot(const float *a, const float *b, int64_t count)
{
    double sums[8] = {0}, total = 0;
    int64_t i = 0;
    for (; i + 8 <= count; i += 8)
#pragma GCC unroll 8
        for (int lane = 0; lane < 8; lane++)
            sums[lane] += (double)a[i + lane] * b[i + lane];
    for (; i < count; i++)
        total += (double)a[i] * b[i];
    return total + ((sums[0] + sums[1]) + (sums[2] + sums[3])) + ((sums[4] + sums[5]) + (sums[6] + sums[7]));
}

/* out = a + factor · b. `out` may be a. */
static void add_scaled(const float *a, float factor, const float *b, int64_t count, float *out)
{
    int64_t i = 0;
    for (; i + 8 <= count; i += 8) {
        float sums[8];
        for (int lane = 0; lane < 8; lane++)
            sums[lane] = a[i + lane] + factor * b[i + lane];
        memcpy(out + i, sums, sizeof sums);
    }
    for (; i < count; i++)
        out[i] = a[i] + factor * b[i];
}

/* What the preconditioner must be multiplied by to agree with the newest pair. */
static float preconditioner_scale(lbfgs *s, const convex_function *f)
{
    if (s->remembered == 0)
        return 1;
    memcpy(s->trial, s->pairs[0].change, (size_t)s->size * sizeof(float));
    f->precondition(f->context, s->trial);
    return (float)(s->pairs[0].curvature / dot(s->trial, s->pairs[0].change, s->size));
}

/* The two-loop recursion. The direction is uphill, and steps go against it. */
static void choose_direction(lbfgs *s, const convex_function *f)
{
    float *d = s->direction, scale = preconditioner_scale(s, f);
    double shares[MOST_PAIRS];
    int pairs = s->remembered;
    memcpy(d, s->gradient, (size_t)s->size * sizeof(float));
    for (int i = 0; i < pairs; i++) {
        shares[i] = dot(s->pairs[i].step, d, s->size) / s->pairs[i].curvature;
        add_scaled(d, (float)-shares[i], s->pairs[i].change, s->size, d);
    }
    f->precondition(f->context, d);
    for (int64_t i = 0; i < s->size; i++)
        d[i] *= scale;
    for (int i = pairs; i-- > 0;) {
        double back = dot(s->pairs[i].change, d, s->size) / s->pairs[i].curvature;
        add_scaled(d, (float)(shares[i] - back), s->pairs[i].step, s->size, d);
    }
}

/* Shortens the step until the trial point is low enough. Near the end rounding hides a fall in the value, but a convex
 * function that is still falling has fallen. `fall` is the rate at which it starts to. */
static bool search_line(lbfgs *s, const convex_function *f, const float *x, double fall, bool *found, vit22_error *err)
{
    double length = 1, value;
    for (int trial = 0; trial < MOST_TRIALS; trial++) {
        add_scaled(x, (float)-length, s->direction, s->size, s->trial);
        if (!f->evaluate(f->context, s->trial, &value, s->trial_gradient, err))
            return false;
        *found = isfinite(value) &&
                 (value <= s->value - 1e-4 * length * fall || dot(s->trial_gradient, s->direction, s->size) >= 0);
        if (*found) {
            s->value = value;
            break;
        }
        double parabola = length * fall / (2 * (value - s->value + length * fall));
        length *= fmin(fmax(parabola, 0.1), 0.5);
    }
    return true;
}

/* Moves to the trial point, and remembers the step in place of the oldest. */
static void take_step(lbfgs *s, float *x)
{
    pair newest = s->pairs[s->capacity - 1];
    add_scaled(s->trial, -1, x, s->size, newest.step);
    add_scaled(s->trial_gradient, -1, s->gradient, s->size, newest.change);
    newest.curvature = dot(newest.step, newest.change, s->size);
    memmove(s->pairs + 1, s->pairs, (size_t)(s->capacity - 1) * sizeof newest);
    s->pairs[0] = newest;
    s->remembered = newest.curvature > 0 ? (int)size_min(s->remembered + 1, s->capacity) : 0;
    memcpy(x, s->trial, (size_t)s->size * sizeof(float));
    memcpy(s->gradient, s->trial_gradient, (size_t)s->size * sizeof(float));
}

bool lbfgs_minimise(lbfgs *search, const convex_function *f, double tolerance, float *x, vit22_error *err)
{
    search->remembered = 0;
    if (!f->evaluate(f->context, x, &search->value, search->gradient, err))
        return false;
    for (int step = 0, calm = 0; step < MOST_STEPS; step++) {
        choose_direction(search, f);
        double fall = dot(search->gradient, search->direction, search->size);
        calm = fall / 2 <= tolerance * search->value ? calm + 1 : 0;
        bool found = false;
        if (fall > 0 && calm < CALM_STEPS && !search_line(search, f, x, fall, &found, err))
            return false;
        if (!found)
            break;
        take_step(search, x);
    }
    return true;
}
