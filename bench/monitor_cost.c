/* What the attention monitor adds to a training step, on one thread. Its cost is far below the noise in a whole step's
 * time, so attention is timed with and without its statistics, turn about, and set against the step. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/machine.h"
#include "base/memory.h"
#include "base/random.h"
#include "train/trainer.h"

enum { TURNS = 41, STEPS = 3 };

static vit22_error err;

static void need(bool ok)
{
    if (!ok) {
        fprintf(stderr, "%s\n", err.message);
        exit(1);
    }
}

static void fill_at_random(float *values, int64_t count)
{
    random_stream random = random_start(0, RANDOM_SYNTHETIC, 0, 0);
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)random_normal(&random);
}

static bool keep_batch(void *context, const micro_batch *piece, vit22_error *unused)
{
    (void)context, (void)piece, (void)unused;
    return true;
}

static double step_seconds(trainer *t)
{
    double best = INFINITY;
    for (int64_t step = 1; step <= STEPS; step++) {
        step_report report;
        double start = machine_seconds();
        need(trainer_step(t, step, (batch_source){t->recipe.batch, keep_batch, NULL}, NULL, &report, &err));
        best = fmin(best, machine_seconds() - start);
    }
    return best;
}

static int compare_reals(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

/* Fills `extra` with each turn's estimate of the monitor's seconds in a step, in order of size. */
static void time_monitor(trainer *t, double extra[TURNS])
{
    backend *be = t->net->be;
    const architecture *arch = &t->net->arch;
    int64_t images = t->recipe.batch, rows = images * arch_tokens(arch), d = arch->width;
    float *host = mem_alloc((size_t)(rows * 5 * d), sizeof(float), &err);
    tensor all = tensor_of(be->allocate(be, rows * 5 * d, &err), rows, 5 * d);
    need(host && all.data);
    fill_at_random(host, rows * 5 * d);
    op_upload(be, host, all);
    attention_inputs in = {images, tensor_cols(all, 0, d), tensor_cols(all, d, d), tensor_cols(all, 2 * d, d)};
    tensor stats = tensor_rows(tensor_cols(all, 4 * d, arch->heads * HEAD_STAT_COUNT), 0, images);

    for (int turn = 0; turn < TURNS; turn++) {
        double seconds[2] = {0};
        for (int call = 0; call < 4; call++) { /* off, on, on, off */
            bool monitored = call == 1 || call == 2;
            double start = machine_seconds();
            op_attention(be, &t->net->blocks[0].parallel.attention, in, tensor_cols(all, 3 * d, d),
                         monitored ? stats : (tensor){0});
            seconds[monitored] += (machine_seconds() - start) / 2;
        }
        double start = machine_seconds();
        pass_monitor(t->pass, t->monitor);
        extra[turn] = machine_seconds() - start + (double)arch->depth * (seconds[1] - seconds[0]);
    }
    qsort(extra, TURNS, sizeof *extra, compare_reals);
    be->release(be, all.data);
    mem_free(host);
}

static void measure(const char *preset, int64_t images)
{
    architecture arch;
    need(arch_preset(preset, &arch, &err));
    recipe r = recipe_default();
    r.batch = r.micro_batch = images;
    recipe_resolve(&r, STEPS);
    backend *be = backend_open_cpu(NULL, 1, arch_backend_limits(&arch), &err);
    trainer *t = be ? trainer_new(be, &arch, &r, &err) : NULL;
    need(t && network_initialise(t->net, 0, 0, &err));
    fill_at_random(t->pixels, images * arch_input_floats(&arch));

    double percent = 100 / step_seconds(t), extra[TURNS];
    time_monitor(t, extra);
    printf("| `%s` | %.2f%% | %.2f%% to %.2f%% |\n", preset, percent * extra[TURNS / 2], percent * extra[TURNS / 4],
           percent * extra[3 * TURNS / 4]);
    trainer_free(t);
    backend_close(be);
}

int main(void)
{
    puts("| Model | Monitor's share of a step | Middle half of the turns |\n|---|---|---|");
    measure("micro", 16);
    measure("tiny", 4);
    measure("small", 2);
    return 0;
}
