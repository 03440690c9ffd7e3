/* A network's first weights. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "base/random.h"
#include "model/network.h"
#include "model/parts.h"

enum { TASK_FLOATS = 4096 };

typedef struct {
    uint64_t seed;
    float head_bias;
    const param *p;
    uint64_t name_hash;
    int64_t first, count; /* the piece being drawn */
    float *values;
} draw;

/* Draws from piece element `at` to `end` or the end of its run within a logical matrix, and returns where it stopped.
 * The bound is by that matrix's fans, so that fusing changes nothing. */
static int64_t draw_xavier_run(const draw *d, int64_t at, int64_t end)
{
    enum { RUN = 256 };
    const param *p = d->p;
    const segment *s = p->segments;
    bool by_cols = s->axis == SHARD_COLS;
    int64_t row = (d->first + at) / p->cols, col = (d->first + at) % p->cols;
    while ((by_cols ? col : row) >= s->first + s->count)
        s++;
    double bound = sqrt(6.0 / (double)(s->count + (by_cols ? p->rows : p->cols)));
    int64_t count = size_min(size_min(RUN, end - at), (by_cols ? s->first + s->count : p->cols) - col);
    double units[RUN];
    random_uniform_run(d->seed, RANDOM_INIT, d->name_hash, (uint64_t)(d->first + at), count, units);
    for (int64_t i = 0; i < count; i++)
        d->values[at + i] = (float)((2 * units[i] - 1) * bound);
    return at + count;
}

static double initial_value(const draw *d, int64_t element)
{
    random_stream stream = random_start(d->seed, RANDOM_INIT, d->name_hash, (uint64_t)element);
    switch (d->p->init) {
    case INIT_EMBEDDING:
        return random_normal(&stream) / sqrt((double)d->p->cols);
    case INIT_TIME:
        return random_normal(&stream);
    case INIT_HEAD_BIAS:
        return d->head_bias;
    case INIT_ONE:
        return 1;
    case INIT_XAVIER: /* drawn in runs */
    case INIT_ZERO:
        break;
    }
    return 0;
}

static void draw_task(void *context, int64_t index, int thread)
{
    (void)thread;
    const draw *d = context;
    int64_t at = index * TASK_FLOATS, end = size_min(at + TASK_FLOATS, d->count);
    while (d->p->init == INIT_XAVIER && at < end)
        at = draw_xavier_run(d, at, end);
    for (; at < end; at++)
        d->values[at] = (float)initial_value(d, d->first + at);
}

void param_draw(const param *p, uint64_t seed, float head_bias, int64_t first, int64_t count, int threads,
                float *values)
{
    draw d = {seed, head_bias, p, hash_bytes(0, p->name, strlen(p->name)), first, count, NULL};
    d.values = values;
    parallel_for(threads, ceil_div(count, TASK_FLOATS), draw_task, &d);
}

static bool initialise(network *net, uint64_t seed, float head_bias, bool classifier_only, vit22_error *err)
{
    float *values = mem_alloc(PARAM_PIECE_FLOATS, sizeof(float), err);
    if (!values)
        return false;
    for (const param *p = net->params.items; p < net->params.items + net->params.count; p++) {
        if (classifier_only && !param_in_classifier(p))
            continue;
        param whole = param_whole(p);
        element_run run;
        for (int64_t done = 0; done < p->held_count; done += run.count) {
            run = run_of_held(p, done);
            param_draw(&whole, seed, head_bias, run.whole, run.count, net->be->threads, values);
            op_upload(net->be, values, param_piece(p, net->weights, done, run.count));
        }
    }
    mem_free(values);
    return true;
}

bool network_initialise(network *net, uint64_t seed, float head_bias, vit22_error *err)
{
    return initialise(net, seed, head_bias, false, err);
}

bool network_initialise_classifier(network *net, float head_bias, vit22_error *err)
{
    return initialise(net, 0, head_bias, true, err);
}
