#include "train/optimizer.h"

#include <math.h>

#include "base/memory.h"
#include "train/orthogonalise.h"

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
    op_adamw(net->be, &step, param_view(p, net->grads), param_view(p, net->trained_weights),
             param_view(p, opt->buffers[0]), param_view(p, opt->buffers[1]));
}

/* m = momentum · m + g;  w = w · keep - rate · m. */
static void update_sgd(optimizer *opt, const recipe *r, network *net, const param *p, treatment how)
{
    tensor m = param_view(p, opt->buffers[0]), weight = param_view(p, net->trained_weights);
    op_blend(net->be, (float)r->momentum, m, (float)how.grad_scale, param_view(p, net->grads), m);
    op_blend(net->be, (float)how.keep, weight, (float)-how.rate, m, weight);
}

/* Each logical matrix of a block moves along its Nesterov momentum, orthogonalised and scaled to the size of an AdamW
 * update. The direction is built in the gradient's place. All other parameters stay on AdamW. */
static void update_muon(optimizer *opt, const recipe *r, network *net, const param *p, treatment how)
{
    if (p->rank != 2 || !param_in_block(p, &net->arch)) {
        update_adamw(opt, r, net, p, how);
        return;
    }
    for (const segment *s = p->segments; s < p->segments + p->segment_count; s++) {
        tensor m = segment_view(p, s, opt->buffers[0]), weight = segment_view(p, s, net->trained_weights);
        tensor direction = segment_view(p, s, net->grads);
        op_blend(net->be, (float)r->momentum, m, (float)how.grad_scale, direction, m);
        op_blend(net->be, (float)r->momentum, m, (float)how.grad_scale, direction, direction);
        orthogonalise(net->be, direction, opt->scratch);
        double rate = how.rate * 0.2 * sqrt((double)size_max(weight.rows, weight.cols));
        op_blend(net->be, (float)how.keep, weight, (float)-rate, direction, weight);
    }
}

static const struct {
    void (*update)(optimizer *opt, const recipe *r, network *net, const param *p, treatment how);
    int buffer_count;
    const char *prefixes[OPTIMIZER_BUFFER_LIMIT];
} rules[] = {
    [OPTIMIZER_ADAMW] = {update_adamw, 2, {"optimizer.m.", "optimizer.v."}},
    [OPTIMIZER_SGD] = {update_sgd, 1, {"optimizer.m."}},
    [OPTIMIZER_MUON] = {update_muon, 2, {"optimizer.m.", "optimizer.v."}},
};

static int64_t scratch_floats(const architecture *arch, optimizer_kind kind)
{
    return kind == OPTIMIZER_MUON ? orthogonalise_scratch_floats(arch->width, size_max(arch->width, arch->mlp_width))
                                  : 0;
}

int64_t optimizer_bytes(const architecture *arch, int64_t gradient_bytes, optimizer_kind kind)
{
    return size_add(size_mul(gradient_bytes, rules[kind].buffer_count),
                    size_mul(scratch_floats(arch, kind), sizeof(float)));
}

const char *optimizer_buffer_prefix(optimizer_kind kind, int buffer)
{
    return rules[kind].prefixes[buffer];
}

bool optimizer_open(optimizer *opt, optimizer_kind kind, const network *net, vit22_error *err)
{
    for (; opt->buffer_count < rules[kind].buffer_count; opt->buffer_count++) {
        opt->buffers[opt->buffer_count] = net->be->allocate(net->be, net->trained.floats, err);
        if (!opt->buffers[opt->buffer_count])
            return false;
    }
    opt->scratch = net->be->allocate(net->be, scratch_floats(&net->arch, kind), err);
    return opt->scratch != NULL;
}

void optimizer_close(optimizer *opt, backend *be)
{
    for (int i = 0; i < opt->buffer_count; i++)
        be->release(be, opt->buffers[i]);
    be->release(be, opt->scratch);
    *opt = (optimizer){0};
}

static treatment treatment_of(const recipe *r, const network *net, const param *p, double schedule, double grad_scale)
{
    double share = schedule * pow(r->layer_decay, (double)(net->arch.depth + 1 - p->layer));
    double lr = param_in_classifier(p) ? r->lr * r->head_lr_factor : r->lr;
    double decay = p->decay == DECAY_HEAD ? r->head_weight_decay : r->weight_decay;
    if (p->decay == DECAY_NONE)
        decay = 0;
    return (treatment){grad_scale, share * lr, 1 - share * (r->independent_decay ? decay : decay * lr)};
}

/* Only absurd steps can overflow, so no others pay for reading the result. */
static bool overflowed(const optimizer *opt, const network *net, const param *p, treatment how, double grad_norm)
{
    if (how.keep >= -1 && (1 + how.rate) * (1 + how.grad_scale * grad_norm) < 1e9)
        return false;
    double squares = op_sum_squares(net->be, param_view(p, net->trained_weights));
    for (int i = 0; i < opt->buffer_count; i++)
        squares += op_sum_squares(net->be, param_view(p, opt->buffers[i]));
    return !isfinite(squares);
}

const param *optimizer_update(optimizer *opt, const recipe *r, network *net, double schedule, double grad_norm)
{
    double grad_scale = r->clip_grad > 0 && grad_norm > r->clip_grad ? r->clip_grad / grad_norm : 1;
    opt->updates++;
    for (const param *p = net->trained.items; p < net->trained.items + net->trained.count; p++) {
        treatment how = treatment_of(r, net, p, schedule, grad_scale);
        rules[r->optimizer].update(opt, r, net, p, how);
        if (overflowed(opt, net, p, how, grad_norm))
            return p;
    }
    return NULL;
}
