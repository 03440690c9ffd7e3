/* The conformance suite's harness. It needs no test library, so that it can be cross-compiled. */
#ifndef VIT22_TESTS_CONFORMANCE_HARNESS_H
#define VIT22_TESTS_CONFORMANCE_HARNESS_H

#include "backend/backend.h"

enum { THREAD_VARIANTS = 3, OPERAND_LIMIT = 32 };

typedef struct {
    const char *name; /* a kernel set, or "ref" */
    backend *ref;
    backend *tested[THREAD_VARIANTS]; /* on 1, 2 and 5 threads */
    int64_t checks, failures;
} suite;

/* Ends the program with the error if `made` is NULL. */
void *must_have(void *made, const vit22_error *err);
/* Replaces the back ends by ones with these limits. */
void suite_open(suite *s, backend_limits limits);
void suite_close(suite *s);
/* Counts a check, and prints the message if it failed. */
void expect(suite *s, bool passed, const char *format, ...) PRINTF_LIKE(3);

/* ---- Trials: operands on one back end, each a strided and misaligned view among guard values. A guard is a NaN, so
 * reading one spoils the result, and writing one is seen. The nth operand of every trial has the same values. ---- */

typedef struct {
    const char *name;
    bool read_only;
    tensor whole, view; /* in the back end */
    float *host;        /* `whole`, as it was last copied */
} operand;

typedef struct {
    backend *be;
    operand operands[OPERAND_LIMIT];
    int count;
    float *prepared;
} trial;

typedef struct {
    float centre, reach; /* values are uniform, up to `reach` from `centre` */
} spread;

#define AROUND_ZERO ((spread){0.25F, 1.5F}) /* not quite, since a zero mean hides faults */
#define AROUND_ONE ((spread){1, 0.5F})
#define ABSENT ((tensor){0})

/* An operation must leave this as it is. */
tensor trial_input(trial *t, const char *name, int64_t rows, int64_t cols, spread values);
/* It may change this. */
tensor trial_variable(trial *t, const char *name, int64_t rows, int64_t cols, spread values);
/* This starts as guards, too. */
tensor trial_output(trial *t, const char *name, int64_t rows, int64_t cols);
/* The weight as the back end lays it out. One of these, once in a trial. The back end gets the last run first. */
const void *trial_prepare(trial *t, tensor weight);
const void *trial_prepare_int8(trial *t, tensor weight);
/* The same for a weight that is integers already. */
const void *trial_prepare_integers(trial *t, int64_t out, int64_t in, const int8_t *values, const float *scales);
void trial_free(trial *t);

/* A norm with gradients that already hold something. */
norm_layer trial_norm(trial *t, int64_t width, bool centred, bool biased);

float peek(const trial *t, tensor x, int64_t row, int64_t col);
void poke(const trial *t, tensor x, int64_t row, int64_t col, float value);
/* The caller frees it with mem_free. */
float *download(const trial *t, tensor x);
bool same_bits(const trial *t, tensor a, tensor b);

/* Makes its operands and runs its operations on `t->be`. */
typedef void (*trial_body)(trial *t, const void *config);

/* Runs the body on every back end. Each operand must end close to the reference's, with its guards in place, and with
 * the same bits on any number of threads. */
void compare(suite *s, trial_body body, const void *config, const char *format, ...) PRINTF_LIKE(4);

/* ---- The parts of the suite ---- */

void compare_products(suite *s);
void compare_integer_products(suite *s);
void compare_norms(suite *s);
void compare_attention(suite *s);
void compare_elementwise(suite *s);
/* Results that are known without a reference. */
void check_known_values(suite *s);
void check_integers(suite *s);
void check_batch_independence(suite *s);
void check_integer_batch_independence(suite *s);
/* Of the reference alone. */
void check_finite_differences(suite *s);

#endif
