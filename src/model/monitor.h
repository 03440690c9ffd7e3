/* What attention did, by layer and head, over any number of forward passes. */
#ifndef VIT22_MODEL_MONITOR_H
#define VIT22_MODEL_MONITOR_H

#include "model/arch.h"

/* Logits are taken before any cap. A NaN, once seen, stays until the monitor is reset. */
typedef struct {
    double logit_max;        /* the largest absolute logit */
    double signed_logit_max; /* the largest logit */
    double entropy;          /* the mean, in nats */
} head_record;

/* Plain data, so that a checkpoint can hold it. */
typedef struct {
    int64_t layers;       /* the blocks, and then the pool if it has attention */
    int64_t heads;        /* in each layer */
    int64_t images;       /* since the last reset; with none, the records mean nothing */
    head_record *records; /* [layers, heads] */
} attention_monitor;

int64_t monitor_layers(const architecture *arch);
attention_monitor *monitor_new(const architecture *arch, vit22_error *err);
void monitor_free(attention_monitor *monitor);
void monitor_reset(attention_monitor *monitor);

/* `stats` is [layers, images, heads, HEAD_STAT_COUNT], on the host. */
void monitor_add(attention_monitor *monitor, const float *stats, int64_t images);
/* Adds all that another monitor of the same shape has seen. */
void monitor_merge(attention_monitor *monitor, const attention_monitor *other);

head_record monitor_head(const attention_monitor *monitor, int64_t layer, int64_t head);
/* Over a layer's heads: the largest logits and the mean entropy. */
head_record monitor_layer(const attention_monitor *monitor, int64_t layer);

#endif
