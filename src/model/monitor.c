#include "model/monitor.h"

#include <math.h>

#include "base/memory.h"

static const head_record nothing_seen = {.logit_max = 0, .signed_logit_max = -INFINITY, .entropy = 0};

/* Unlike fmax, it keeps a NaN. */
static double larger(double a, double b)
{
    return isnan(a) || a > b ? a : b;
}

/* `share` is b's part of the joint mean. */
static head_record combine(head_record a, head_record b, double share)
{
    return (head_record){.logit_max = larger(a.logit_max, b.logit_max),
                         .signed_logit_max = larger(a.signed_logit_max, b.signed_logit_max),
                         .entropy = a.entropy + (b.entropy - a.entropy) * share};
}

/* A kernel's maximum may skip a NaN logit, but its entropy cannot. */
static head_record record_of(const float *stats)
{
    if (isnan(stats[HEAD_ENTROPY]))
        return (head_record){NAN, NAN, NAN};
    return (head_record){.logit_max = larger(fabsf(stats[HEAD_LOGIT_MAX]), fabsf(stats[HEAD_LOGIT_MIN])),
                         .signed_logit_max = stats[HEAD_LOGIT_MAX],
                         .entropy = stats[HEAD_ENTROPY]};
}

int64_t monitor_layers(const architecture *arch)
{
    return arch->depth + (arch->pool == POOL_MAP);
}

attention_monitor *monitor_new(const architecture *arch, vit22_error *err)
{
    attention_monitor *monitor = mem_alloc(1, sizeof *monitor, err);
    if (!monitor)
        return NULL;
    monitor->layers = monitor_layers(arch);
    monitor->heads = arch->heads;
    monitor->records = mem_alloc((size_t)(monitor->layers * monitor->heads), sizeof *monitor->records, err);
    if (!monitor->records) {
        mem_free(monitor);
        return NULL;
    }
    monitor_reset(monitor);
    return monitor;
}

void monitor_free(attention_monitor *monitor)
{
    if (monitor)
        mem_free(monitor->records);
    mem_free(monitor);
}

void monitor_reset(attention_monitor *monitor)
{
    monitor->images = 0;
    for (int64_t i = 0; i < monitor->layers * monitor->heads; i++)
        monitor->records[i] = nothing_seen;
}

void monitor_add(attention_monitor *monitor, const float *stats, int64_t images)
{
    for (int64_t layer = 0; layer < monitor->layers; layer++) {
        head_record *heads = monitor->records + layer * monitor->heads;
        for (int64_t seen = monitor->images + 1; seen <= monitor->images + images; seen++)
            for (int64_t h = 0; h < monitor->heads; h++, stats += HEAD_STAT_COUNT)
                heads[h] = combine(heads[h], record_of(stats), 1 / (double)seen);
    }
    monitor->images += images;
}

void monitor_merge(attention_monitor *monitor, const attention_monitor *other)
{
    if (other->images == 0)
        return;
    monitor->images += other->images;
    double share = (double)other->images / (double)monitor->images;
    for (int64_t i = 0; i < monitor->layers * monitor->heads; i++)
        monitor->records[i] = combine(monitor->records[i], other->records[i], share);
}

head_record monitor_head(const attention_monitor *monitor, int64_t layer, int64_t head)
{
    return monitor->records[layer * monitor->heads + head];
}

head_record monitor_layer(const attention_monitor *monitor, int64_t layer)
{
    head_record all = nothing_seen;
    for (int64_t h = 0; h < monitor->heads; h++)
        all = combine(all, monitor_head(monitor, layer, h), 1 / (double)(h + 1));
    return all;
}
