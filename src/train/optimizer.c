#include "train/optimizer.h"

#include <math.h>

/* What one step does to one parameter. */
typedef struct {
    double grad_scale, rate;
    double keep; /* what weight decay leaves */
} treatment;

static void update_adamw(optimizer *opt, const recipe *r, network *net, const param *p, treatment how)
{
    adamw_step step = {
        .grad_scale = how.grad_scale,
        .rate = how.rate,
        .keep = how.keep,
        .beta1 = r->beta1,
        .beta2 = r->beta2,
        .epsilon = r->adam_eps,
        .correction1 = 1 - pow(r->beta1, (double)opt->updates),
        .correction2 = 1 - pow(r->beta2, (double)opt->updates),
    };
    op_adamw(net->be, &step, param_view(p, net->grads), param_view(p, net->weights), param_view(p, opt->buffers[0]),
             param_view(p, opt->buffers[1]));
}

/* m = momentum · m + g;  w = w · keep - rate · m. */
static void update_sgd(optimizer *opt, const recipe *r, network *net, const param *p, treatment how)
{
    tensor m = param_view(p, opt->buffers[0]), weight = param_view(p, net->weights);
    op_blend(net->be, (float)r->momentum, m, (float)how.grad_scale, param_view(p, net->grads), m);
    op_blend(net->be, (float)how.keep, weight, (float)-how.rate, m, weight);
}

static const struct {
    void (*update)(optimizer *opt, const recipe *r, network *net, const param *p, treatment how);
    int buffer_count;
    const char *prefixes[OPTIMIZER_BUFFER_LIMIT];
} rules[] = {
    [OPTIMIZER_ADAMW] = {update_adamw, 2, {"optimizer.m.", "optimizer.v."}},
    [OPTIMIZER_SGD] = {update_sgd, 1, {"optimizer.m."}},
};

int optimizer_buffer_count(optimizer_kind kind)
{
    return rules[kind].buffer_count;
}

const char *optimizer_buffer_prefix(optimizer_kind kind, int buffer)
{
    return rules[kind].prefixes[buffer];
}

bool optimizer_open(optimizer *opt, optimizer_kind kind, const network *net, vit22_error *err)
{
    for (; opt->buffer_count < rules[kind].buffer_count; opt->buffer_count++) {
        opt->buffers[opt->buffer_count] = net->be->allocate(net->be, net->params.floats, err);
        if (!opt->buffers[opt->buffer_count])
            return false;
    }
    return true;
}

void optimizer_close(optimizer *opt, backend *be)
{
    for (int i = 0; i < opt->buffer_count; i++)
        be->release(be, opt->buffers[i]);
    *opt = (optimizer){0};
}

static double decay_of(const recipe *r, const param *p)
{
    if (p->decay == DECAY_NONE)
        return 0;
    double decay = p->decay == DECAY_HEAD ? r->head_weight_decay : r->weight_decay;
    return r->independent_decay ? decay : decay * r->lr;
}

void optimizer_update(optimizer *opt, const recipe *r, network *net, double schedule, double grad_scale)
{
    opt->updates++;
    for (int64_t i = 0; i < net->params.count; i++) {
        const param *p = &net->params.items[i];
        double share = schedule * pow(r->layer_decay, (double)(net->arch.depth + 1 - p->layer));
        treatment how = {.grad_scale = grad_scale, .rate = share * r->lr, .keep = 1 - share * decay_of(r, p)};
        rules[r->optimizer].update(opt, r, net, p, how);
    }
}
