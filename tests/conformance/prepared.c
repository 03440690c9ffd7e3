/* A trial's weight, in each of the forms that a back end prepares. */
#include "backend/quantise.h"
#include "harness.h"

static float *make_room(trial *t, int64_t floats)
{
    vit22_error err;
    t->prepared = must_have(t->be->allocate(t->be, floats, &err), &err);
    return t->prepared;
}

/* Counted from the last. */
static weight_run run_at(int64_t out, int64_t in, int64_t index)
{
    int64_t first = round_up(out, PREPARED_RUN) - (index + 1) * PREPARED_RUN;
    return (weight_run){out, in, first, size_min(PREPARED_RUN, out - first)};
}

const void *trial_prepare(trial *t, tensor weight)
{
    float *memory = make_room(t, t->be->prepared_floats(t->be, weight.rows, weight.cols));
    for (int64_t i = 0; i < ceil_div(weight.rows, PREPARED_RUN); i++) {
        weight_run run = run_at(weight.rows, weight.cols, i);
        float *host = download(t, tensor_rows(weight, run.first, run.count));
        t->be->prepare_rows(t->be, run, host, memory);
        mem_free(host);
    }
    return memory;
}

const void *trial_prepare_integers(trial *t, int64_t out, int64_t in, const int8_t *values, const float *scales)
{
    float *memory = make_room(t, t->be->prepared_int8_floats(t->be, out, in));
    for (int64_t i = 0; i < ceil_div(out, PREPARED_RUN); i++) {
        weight_run run = run_at(out, in, i);
        t->be->prepare_int8_rows(t->be, run, values + run.first * in, scales + run.first, memory);
    }
    return memory;
}

const void *trial_prepare_int8(trial *t, tensor weight)
{
    vit22_error err;
    float *host = download(t, weight), *scales = must_have(mem_alloc((size_t)weight.rows, sizeof(float), &err), &err);
    int8_t *values = must_have(mem_alloc((size_t)(weight.rows * weight.cols), 1, &err), &err);
    for (int64_t row = 0; row < weight.rows; row++)
        scales[row] = quantise_row(host + row * weight.cols, weight.cols, values + row * weight.cols);
    trial_prepare_integers(t, weight.rows, weight.cols, values, scales);
    mem_free(values);
    mem_free(scales);
    mem_free(host);
    return t->prepared;
}
