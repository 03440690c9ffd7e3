/* Usage: step_worker NAME=VALUE...
 * Keeps `vit22 bench` warm with these options, and takes turns as bench/turns.py describes. A call is one step. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/machine.h"
#include "train/bench.h"

typedef struct {
    double start, length;
    int64_t steps;
    bool begun;
} turn;

static void after_step(void *user, const vit22_progress *progress)
{
    turn *t = user;
    if (strcmp(progress->stage, "timing") != 0)
        return;
    if (t->begun) {
        double seconds = machine_seconds() - t->start;
        t->steps++;
        if (seconds < t->length)
            return;
        printf("{\"seconds\": %.9g}\n", seconds / (double)t->steps);
        fflush(stdout);
    }
    char request[256];
    if (!fgets(request, sizeof request, stdin))
        exit(0);
    *t = (turn){machine_seconds(), strtod(request, NULL), 0, true};
}

static bool set_option(options *o, char *word, vit22_error *err)
{
    char *equals = strchr(word, '=');
    if (!equals)
        return FAIL(err, VIT22_ERROR_USAGE, "'%s' is not NAME=VALUE", word);
    *equals = '\0';
    return options_set(o, word, equals + 1, err);
}

int main(int argc, char **argv)
{
    vit22_error err;
    options o;
    options_init(&o);
    bool ok = options_set(&o, "steps", "1000000000", &err);
    for (int i = 1; ok && i < argc; i++)
        ok = set_option(&o, argv[i], &err);

    turn t = {0};
    vit22_observer observer = {.size = sizeof observer, .user = &t, .progress = after_step};
    bench_result result;
    if (ok && bench_run(&o, &observer, &result, &err))
        return 0;
    fprintf(stderr, "step_worker: %s\n", err.message);
    return 1;
}
