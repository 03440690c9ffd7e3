/* Usage: step_times TURNS VARIANT...
 * Times single training steps of several models in turn, on one thread, and prints a line of seconds for each turn. A
 * variant is options with commas between, such as "arch=tiny,block=sequential". Steps that lie a fraction of a second
 * apart meet nearly the same noise, so their ratios show differences that whole runs hide. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/random.h"
#include "train/options.h"
#include "train/trainer.h"

enum { MAX_VARIANTS = 8 };

static vit22_error err;

static void need(bool ok)
{
    if (!ok) {
        fprintf(stderr, "%s\n", err.message);
        exit(1);
    }
}

static options read_variant(char *text)
{
    options o;
    options_init(&o);
    for (char *rest, *name = strtok_r(text, ",", &rest); name; name = strtok_r(NULL, ",", &rest)) {
        char *equals = strchr(name, '=');
        need(equals || FAIL(&err, VIT22_ERROR_USAGE, "'%s' is not NAME=VALUE", name));
        *equals = '\0';
        need(options_set(&o, name, equals + 1, &err));
    }
    return o;
}

static trainer *open_variant(char *text)
{
    options o = read_variant(text);
    architecture arch;
    need(options_architecture(&o, (shape_hints){0}, &arch, &err));
    o.recipe.micro_batch = o.recipe.batch;
    o.recipe.schedule = SCHEDULE_CONSTANT;
    recipe_resolve(&o.recipe, 1);
    backend *be = backend_open_cpu(NULL, 1, arch_backend_limits(&arch), &err);
    trainer *t = be ? trainer_new(be, &arch, &o.recipe, &err) : NULL;
    need(t && network_initialise(t->net, 0, 0, &err));
    random_stream random = random_start(0, RANDOM_SYNTHETIC, 0, 0);
    for (int64_t i = 0; i < o.recipe.batch * arch_input_floats(&arch); i++)
        t->pixels[i] = (float)random_normal(&random);
    return t;
}

/* Labels change with the step, so that gradients never dwindle. */
static bool draw_labels(void *context, const micro_batch *piece, vit22_error *unused)
{
    (void)unused;
    const architecture *arch = context;
    for (int64_t i = 0; i < piece->count; i++) {
        int64_t label = (piece->step + i) % arch->classes;
        piece->targets[i] = (loss_target){label, label, 1};
    }
    return true;
}

/* The thread's own time, which leaves out waiting for a core. */
static double step_seconds(trainer *t, int64_t step)
{
    struct timespec start, end;
    step_report report;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    need(trainer_step(t, step, (batch_source){t->recipe.batch, draw_labels, &t->net->arch}, NULL, &report, &err));
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
    need(report.applied || FAIL(&err, VIT22_ERROR_DIVERGED, "a step was not finite"));
    return (double)(end.tv_sec - start.tv_sec) + 1e-9 * (double)(end.tv_nsec - start.tv_nsec);
}

int main(int argc, char **argv)
{
    int count = argc - 2;
    need((count >= 1 && count <= MAX_VARIANTS) || FAIL(&err, VIT22_ERROR_USAGE, "usage: step_times TURNS VARIANT..."));
    trainer *variants[MAX_VARIANTS];
    for (int i = 0; i < count; i++) {
        variants[i] = open_variant(argv[i + 2]);
        step_seconds(variants[i], 1); /* touches its memory */
    }
    for (long turn = 0, turns = strtol(argv[1], NULL, 10); turn < turns; turn++) {
        double seconds[MAX_VARIANTS];
        for (int i = 0; i < count; i++) {
            int which = turn % 2 ? count - 1 - i : i;
            seconds[which] = step_seconds(variants[which], turn + 2);
        }
        for (int i = 0; i < count; i++)
            printf("%.6f%c", seconds[i], i + 1 < count ? ' ' : '\n');
    }
    return 0;
}
