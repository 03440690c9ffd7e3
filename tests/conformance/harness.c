#include "harness.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"

enum { GUARD_COLS_BEFORE = 1, GUARD_COLS = 3, FAILURES_SHOWN = 40 };

/* A signalling NaN, whose bits no arithmetic can produce. */
static const uint32_t guard_bits = 0x7FA5A5A5;

/* Of an operand's largest value, with a floor for the gradients that are truly zero. */
static const double relative_tolerance = 2e-5, absolute_tolerance = 2e-6;

void *must_have(void *made, const vit22_error *err)
{
    if (!made) {
        fprintf(stderr, "conformance: %s\n", err->message);
        exit(EXIT_FAILURE);
    }
    return made;
}

void suite_open(suite *s, backend_limits limits)
{
    static const int threads[THREAD_VARIANTS] = {1, 2, 5};
    vit22_error err;
    suite_close(s);
    s->ref = must_have(backend_open_ref(limits, &err), &err);
    for (int i = 0; i < THREAD_VARIANTS; i++)
        s->tested[i] = must_have(strcmp(s->name, "ref") == 0 ? backend_open_ref(limits, &err)
                                                             : backend_open_cpu(s->name, threads[i], limits, &err),
                                 &err);
}

void suite_close(suite *s)
{
    backend_close(s->ref);
    for (int i = 0; i < THREAD_VARIANTS; i++)
        backend_close(s->tested[i]);
}

void expect(suite *s, bool passed, const char *format, ...)
{
    s->checks++;
    if (passed || ++s->failures > FAILURES_SHOWN)
        return;
    va_list arguments;
    va_start(arguments, format);
    printf("FAILED %s: ", s->name);
    vprintf(format, arguments);
    printf("\n");
    va_end(arguments);
}

static uint32_t bits_at(const float *value)
{
    uint32_t bits;
    memcpy(&bits, value, sizeof bits);
    return bits;
}

static int64_t floats_of(const operand *o)
{
    return o->whole.rows * o->whole.cols;
}

static tensor within_guards(tensor whole)
{
    return tensor_cols(tensor_rows(whole, 1, whole.rows - 2), GUARD_COLS_BEFORE, whole.cols - GUARD_COLS);
}

static void fill(tensor host, spread values, int seed)
{
    random_stream random = random_start(22, RANDOM_SYNTHETIC, (uint64_t)seed, 0);
    for (int64_t row = 0; row < host.rows; row++)
        for (int64_t col = 0; col < host.cols; col++)
            tensor_row(host, row)[col] = values.centre + values.reach * (float)(2 * random_uniform(&random) - 1);
}

static tensor add_operand(trial *t, operand o, int64_t rows, int64_t cols, const spread *values)
{
    vit22_error err;
    if (t->count == OPERAND_LIMIT)
        abort();
    o.whole = tensor_of(NULL, rows + 2, cols + GUARD_COLS);
    o.whole.data = must_have(t->be->allocate(t->be, floats_of(&o), &err), &err);
    o.view = within_guards(o.whole);
    o.host = must_have(mem_alloc((size_t)floats_of(&o), sizeof(float), &err), &err);
    for (int64_t i = 0; i < floats_of(&o); i++)
        memcpy(&o.host[i], &guard_bits, sizeof guard_bits);
    if (values)
        fill(within_guards(tensor_of(o.host, o.whole.rows, o.whole.cols)), *values, t->count);
    op_upload(t->be, o.host, o.whole);
    t->operands[t->count++] = o;
    return o.view;
}

tensor trial_input(trial *t, const char *name, int64_t rows, int64_t cols, spread values)
{
    return add_operand(t, (operand){name, .read_only = true}, rows, cols, &values);
}

tensor trial_variable(trial *t, const char *name, int64_t rows, int64_t cols, spread values)
{
    return add_operand(t, (operand){name}, rows, cols, &values);
}

tensor trial_output(trial *t, const char *name, int64_t rows, int64_t cols)
{
    return add_operand(t, (operand){name}, rows, cols, NULL);
}

void trial_free(trial *t)
{
    for (int i = 0; i < t->count; i++) {
        t->be->release(t->be, t->operands[i].whole.data);
        mem_free(t->operands[i].host);
    }
    if (t->prepared)
        t->be->release(t->be, t->prepared);
}

norm_layer trial_norm(trial *t, int64_t width, bool centred, bool biased)
{
    norm_layer norm = {.centred = centred, .epsilon = 0.01F}; /* large enough that leaving it out would show */
    norm.gain = trial_input(t, "gain", 1, width, AROUND_ONE);
    norm.gain_grad = trial_variable(t, "the gain's gradient", 1, width, AROUND_ZERO);
    if (biased) {
        norm.bias = trial_input(t, "the norm's bias", 1, width, AROUND_ZERO);
        norm.bias_grad = trial_variable(t, "the norm's bias's gradient", 1, width, AROUND_ZERO);
    }
    return norm;
}

float peek(const trial *t, tensor x, int64_t row, int64_t col)
{
    float value;
    op_download(t->be, tensor_cols(tensor_rows(x, row, 1), col, 1), &value);
    return value;
}

void poke(const trial *t, tensor x, int64_t row, int64_t col, float value)
{
    op_upload(t->be, &value, tensor_cols(tensor_rows(x, row, 1), col, 1));
}

float *download(const trial *t, tensor x)
{
    vit22_error err;
    float *host = must_have(mem_alloc((size_t)(x.rows * x.cols), sizeof(float), &err), &err);
    op_download(t->be, x, host);
    return host;
}

bool same_bits(const trial *t, tensor a, tensor b)
{
    float *first = download(t, a), *second = download(t, b);
    bool same = true;
    for (int64_t i = 0; i < a.rows * a.cols; i++)
        same = same && !isnan(first[i]) && bits_at(&first[i]) == bits_at(&second[i]);
    mem_free(first);
    mem_free(second);
    return same;
}

static void run_trial(trial *t, backend *be, trial_body body, const void *config)
{
    *t = (trial){be};
    body(t, config);
    for (int i = 0; i < t->count; i++)
        op_download(be, t->operands[i].whole, t->operands[i].host);
}

static double tolerance_of(const operand *want)
{
    float largest = 0;
    for (int64_t i = 0; i < floats_of(want); i++)
        if (fabsf(want->host[i]) > largest)
            largest = fabsf(want->host[i]);
    return relative_tolerance * largest + absolute_tolerance;
}

/* The index of the first float that is wrong, or -1. A NaN is right only where it is an untouched guard. */
static int64_t first_difference(const operand *got, const operand *want, bool exact)
{
    double tolerance = exact ? 0 : tolerance_of(want);
    for (int64_t i = 0; i < floats_of(want); i++) {
        bool same = bits_at(&got->host[i]) == bits_at(&want->host[i]);
        if (exact || bits_at(&want->host[i]) == guard_bits ? !same
                                                           : !(fabs((double)got->host[i] - want->host[i]) <= tolerance))
            return i;
    }
    return -1;
}

static void compare_operands(suite *s, const char *title, const trial *got, const trial *want)
{
    for (int i = 0; i < want->count; i++) {
        const operand *a = &got->operands[i], *b = &want->operands[i];
        int64_t wrong = first_difference(a, b, b->read_only || want->be != s->ref), at = size_max(wrong, 0);
        expect(s, wrong < 0, "%s: on %d threads, %s [%" PRId64 ", %" PRId64 "] is %.9g, but %s gives %.9g", title,
               got->be->threads, b->name, at / b->whole.cols - 1, at % b->whole.cols - GUARD_COLS_BEFORE, a->host[at],
               want->be == s->ref ? "the reference" : "one thread", b->host[at]);
    }
}

void compare(suite *s, trial_body body, const void *config, const char *format, ...)
{
    char title[200];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(title, sizeof title, format, arguments);
    va_end(arguments);

    trial truth, single, several;
    run_trial(&truth, s->ref, body, config);
    run_trial(&single, s->tested[0], body, config);
    compare_operands(s, title, &single, &truth);
    for (int i = 1; i < THREAD_VARIANTS; i++) {
        run_trial(&several, s->tested[i], body, config);
        compare_operands(s, title, &several, &single);
        trial_free(&several);
    }
    trial_free(&single);
    trial_free(&truth);
}
