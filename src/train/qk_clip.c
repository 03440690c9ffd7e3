#include "train/qk_clip.h"

#include <math.h>

static void shrink(backend *be, tensor t, head_record seen, double limit)
{
    if (seen.signed_logit_max > limit)
        op_scale(be, (float)sqrt(limit / seen.signed_logit_max), t, t);
}

static void clip_segment(network *net, const param *p, const segment *s, const attention_monitor *step, double limit)
{
    int64_t block = p->layer - 1, size = arch_head_size(&net->arch), heads = s->count / size;
    bool shared_by_heads = s->axis == SHARD_NONE;
    if (shared_by_heads) {
        shrink(net->be, param_view(p, net->trained_weights), monitor_layer(step, block), limit);
    } else if (!net->arch.qk_norm) {
        for (int64_t head = 0; head < heads; head++)
            shrink(net->be, param_rows(p, net->trained_weights, s->first + head * size, size),
                   monitor_head(step, block, p->part * heads + head), limit);
    }
}

void qk_clip(network *net, const attention_monitor *step, double limit)
{
    for (const param *p = net->trained.items; p < net->trained.items + net->trained.count; p++)
        for (const segment *s = p->segments; s < p->segments + p->segment_count; s++)
            if (param_in_block(p, &net->arch) && (s->role == ROLE_QUERY || s->role == ROLE_KEY))
                clip_segment(net, p, s, step, limit);
}
