/* A network's first weights. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "base/random.h"
#include "model/network.h"

enum { TASK_FLOATS = 4096 };

typedef struct {
    uint64_t seed;
    float head_bias;
    const param *p;
    uint64_t name_hash;
    int64_t first, count; /* the piece being drawn */
    float *values;
} draw;

/* By the fans of the logical matrix that holds this element, so that fusing changes nothing. */
static double xavier_bound(const param *p, int64_t element)
{
    const segment *s = p->segments;
    bool by_cols = s->axis == SHARD_COLS;
    int64_t position = by_cols ? element % p->cols : element / p->cols;
    while (position >= s->first + s->count)
        s++;
    return sqrt(6.0 / (double)(s->count + (by_cols ? p->rows : p->cols)));
}

static double initial_value(const draw *d, int64_t element)
{
    random_stream stream = random_start(d->seed, RANDOM_INIT, d->name_hash, (uint64_t)element);
    switch (d->p->init) {
    case INIT_XAVIER:
        return (2 * random_uniform(&stream) - 1) * xavier_bound(d->p, element);
    case INIT_EMBEDDING:
        return random_normal(&stream) / sqrt((double)d->p->cols);
    case INIT_HEAD_BIAS:
        return d->head_bias;
    case INIT_ONE:
        return 1;
    case INIT_ZERO:
        break;
    }
    return 0;
}

static void draw_task(void *context, int64_t index, int thread)
{
    (void)thread;
    const draw *d = context;
    int64_t end = size_min((index + 1) * TASK_FLOATS, d->count);
    for (int64_t i = index * TASK_FLOATS; i < end; i++)
        d->values[i] = (float)initial_value(d, d->first + i);
}

bool network_initialise(network *net, uint64_t seed, float head_bias, vit22_error *err)
{
    draw d = {.seed = seed, .head_bias = head_bias, .values = mem_alloc(PARAM_PIECE_FLOATS, sizeof(float), err)};
    if (!d.values)
        return false;
    for (int64_t i = 0; i < net->params.count; i++) {
        d.p = &net->params.items[i];
        d.name_hash = hash_bytes(0, d.p->name, strlen(d.p->name));
        for (d.first = 0; d.first < param_elements(d.p); d.first += d.count) {
            d.count = size_min(PARAM_PIECE_FLOATS, param_elements(d.p) - d.first);
            parallel_for(net->be->threads, ceil_div(d.count, TASK_FLOATS), draw_task, &d);
            op_upload(net->be, d.values, param_piece(d.p, net->weights, d.first, d.count));
        }
    }
    mem_free(d.values);
    return true;
}
