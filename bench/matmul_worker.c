/* Usage: matmul_worker THREADS
 * Takes turns, as bench/turns.py describes, at the products of a linear layer. A request's words are "peak", where a
 * call is one FLOP, or FORM ROWS OUT IN, with the forms of bench/peers/products.py. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/machine.h"
#include "base/memory.h"
#include "base/random.h"
#include "train/bench.h"

enum { REQUEST_SIZE = 256 };

typedef struct {
    char words[REQUEST_SIZE]; /* that asked for it */
    tensor x, y;              /* [rows, in] and [rows, out] */
    linear_layer layer;
    float *packed;
} operands;

static vit22_error err;

static void need(bool ok)
{
    if (!ok) {
        fprintf(stderr, "matmul_worker: %s\n", err.message);
        exit(1);
    }
}

/* The CPU back end's memory is the host's. */
static tensor random_tensor(backend *be, int64_t rows, int64_t cols)
{
    float *values = be->allocate(be, rows * cols, &err);
    need(values);
    random_stream random = random_start(0, RANDOM_SYNTHETIC, 0, 0);
    for (int64_t i = 0; i < rows * cols; i++)
        values[i] = (float)(random_uniform(&random) - 0.5);
    return tensor_of(values, rows, cols);
}

static bool starts_with(const char *words, const char *form)
{
    return strncmp(words, form, strlen(form)) == 0;
}

static void release(backend *be, operands *o)
{
    float *all[] = {o->x.data, o->y.data, o->layer.weight.data, o->packed};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        be->release(be, all[i]);
}

static void prepare(backend *be, const char *words, operands *o)
{
    char *rest = strchr(words, '\t');
    need(rest || FAIL(&err, VIT22_ERROR_USAGE, "a request needs a shape"));
    int64_t rows = strtoll(rest, &rest, 10), out = strtoll(rest, &rest, 10), in = strtoll(rest, &rest, 10);
    release(be, o);
    *o = (operands){.x = random_tensor(be, rows, in), .y = random_tensor(be, rows, out)};
    o->layer.weight = random_tensor(be, out, in);
    (void)snprintf(o->words, sizeof o->words, "%s", words);
    if (!starts_with(words, "packed"))
        return;
    o->layer.prepared = o->packed = be->allocate(be, be->prepared_floats(be, out, in), &err);
    need(o->packed);
    for (int64_t first = 0; first < out; first += PREPARED_RUN) {
        weight_run run = {out, in, first, size_min(PREPARED_RUN, out - first)};
        be->prepare_rows(be, run, o->layer.weight.data + first * in, o->packed);
    }
}

static void multiply(backend *be, const operands *o)
{
    if (starts_with(o->words, "input gradient"))
        op_matmul(be, (product){.a = o->y, .b = o->layer.weight}, o->x);
    else if (starts_with(o->words, "weight gradient"))
        op_matmul(be, (product){.a = o->y, .b = o->x, .transpose_a = true}, o->layer.weight);
    else
        op_linear(be, &o->layer, o->x, o->y, (epilogue){0});
}

static double seconds_per_call(backend *be, const char *words, double length, operands *o)
{
    if (starts_with(words, "peak"))
        return 1 / bench_peak(be, length);
    if (strcmp(words, o->words) != 0)
        prepare(be, words, o);
    double start = machine_seconds(), seconds;
    int64_t calls = 0;
    do {
        multiply(be, o);
        calls++;
        seconds = machine_seconds() - start;
    } while (seconds < length);
    return seconds / (double)calls;
}

int main(int argc, char **argv)
{
    int64_t threads = 0;
    need((argc == 2 && text_to_int(argv[1], &threads)) || FAIL(&err, VIT22_ERROR_USAGE, "bench/run.py runs this"));
    backend *be = backend_open_cpu(NULL, (int)threads, (backend_limits){1, 1, 1}, &err);
    need(be);
    operands o = {0};
    for (char request[REQUEST_SIZE], *words; fgets(request, sizeof request, stdin);) {
        double length = strtod(request, &words);
        printf("{\"seconds\": %.9g}\n", seconds_per_call(be, words + strspn(words, "\t"), length, &o));
        fflush(stdout);
    }
    release(be, &o);
    backend_close(be);
    return 0;
}
