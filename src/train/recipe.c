#include "train/recipe.h"

#include <float.h>
#include <math.h>

#include "base/memory.h"

static const char *const optimizer_names[] = {"adamw", "sgd", "muon", NULL};
static const char *const schedule_names[] = {"cosine", "rsqrt", "linear", "constant", NULL};
static const char *const loss_names[] = {"softmax", "sigmoid", NULL};
static const char *const recompute_names[] = {"auto", "on", "off", NULL};

#define AT(member) offsetof(recipe, member)
#define MOST_STEPS 1e12

const field recipe_fields[] = {
    {"steps", FIELD_INT, AT(steps), 0, MOST_STEPS, NULL, "Length of the run, in optimiser steps"},
    {"epochs", FIELD_REAL, AT(epochs), 0, 1e6, NULL, "Length of the run, in passes over the training split"},
    {"batch", FIELD_INT, AT(batch), 1, 1 << 24, NULL, "Images in a batch"},
    {"micro-batch", FIELD_INT, AT(micro_batch), 1, 1 << 24, NULL, "Images run at a time; their gradients add up"},
    {"recompute", FIELD_CHOICE, AT(recompute), 0, 0, recompute_names,
     "Save memory by running each block again on the way back; the results are the same"},
    {"optimizer", FIELD_CHOICE, AT(optimizer), 0, 0, optimizer_names, "The update rule"},
    {"lr", FIELD_REAL, AT(lr), 0, FLT_MAX, NULL, "Peak learning rate"},
    {"momentum", FIELD_REAL, AT(momentum), 0, 0.999999, NULL, "Momentum of SGD and Muon"},
    {"beta1", FIELD_REAL, AT(beta1), 0, 0.999999, NULL, "AdamW's decay of the mean gradient"},
    {"beta2", FIELD_REAL, AT(beta2), 0, 0.999999, NULL, "AdamW's decay of the mean squared gradient"},
    {"adam-eps", FIELD_REAL, AT(adam_eps), 1e-30, 1e6, NULL, "AdamW's epsilon"},
    {"schedule", FIELD_CHOICE, AT(schedule), 0, 0, schedule_names, "How the rate falls after the warm-up"},
    {"warmup", FIELD_INT, AT(warmup), 0, MOST_STEPS, NULL, "Steps over which the rate rises to its peak"},
    {"cooldown", FIELD_INT, AT(cooldown), 0, MOST_STEPS, NULL, "Last steps, over which the rate falls towards 0"},
    {"weight-decay", FIELD_REAL, AT(weight_decay), 0, 1e6, NULL, "Decoupled decay of the matrices"},
    {"head-weight-decay", FIELD_REAL, AT(head_weight_decay), 0, 1e6, NULL, "Decay of the classifier's matrix"},
    {"independent-decay", FIELD_SWITCH, AT(independent_decay), 0, 0, NULL,
     "Multiply decay by the schedule alone, and not by the rate"},
    {"layer-decay", FIELD_REAL, AT(layer_decay), 0, 1, NULL, "Each layer's rate as a share of the next one's"},
    {"head-lr-factor", FIELD_REAL, AT(head_lr_factor), 0, 1e6, NULL, "The classifier's rate as a multiple of --lr"},
    {"train-blocks", FIELD_INT, AT(train_blocks), 0, 1024, NULL, "Train only the last N blocks and what follows them"},
    {"clip-grad", FIELD_REAL, AT(clip_grad), 0, FLT_MAX, NULL, "Largest gradient norm; 0 is off"},
    {"qk-clip", FIELD_REAL, AT(qk_clip), 0, FLT_MAX, NULL,
     "Shrink a head's query and key weights when its logits pass this; 0 is off"},
    {"loss", FIELD_CHOICE, AT(loss), 0, 0, loss_names, "The kind of cross-entropy"},
    {"smoothing", FIELD_REAL, AT(smoothing), 0, 0.999, NULL, "Share of each label that is spread over all classes"},
    {"drop-path", FIELD_REAL, AT(drop_path), 0, 0.999, NULL, "Chance that an image skips the last block"},
    {"augment", FIELD_CHOICE, AT(augment), 0, 0, augment_level_names,
     "Light crops and flips; strong adds RandAugment, mixup and CutMix"},
    {"val-fraction", FIELD_REAL, AT(val_fraction), 0, 0.999, NULL, "Share of each class to hold out for validation"},
    {"seed", FIELD_INT, AT(seed), 0, 0x1p53, NULL, "Decides the first weights, the order of the data and all noise"},
    {0},
};

recipe recipe_default(void)
{
    return (recipe){
        .steps = AUTOMATIC,
        .epochs = 10,
        .batch = 128,
        .micro_batch = AUTOMATIC,
        .optimizer = OPTIMIZER_ADAMW,
        .lr = AUTOMATIC,
        .momentum = AUTOMATIC,
        .beta1 = 0.9,
        .beta2 = 0.95,
        .adam_eps = 1e-8,
        .schedule = SCHEDULE_COSINE,
        .warmup = AUTOMATIC,
        .weight_decay = AUTOMATIC,
        .head_weight_decay = AUTOMATIC,
        .layer_decay = 1,
        .head_lr_factor = 1,
        .train_blocks = AUTOMATIC,
        .clip_grad = 1,
        .loss = LOSS_SOFTMAX,
        .augment = AUGMENT_NONE,
        .mesh = MESH_ALONE,
    };
}

void recipe_resolve(recipe *r, int64_t steps_per_epoch)
{
    if (r->steps == AUTOMATIC) {
        double steps = fmin(round(r->epochs * (double)steps_per_epoch), MOST_STEPS);
        r->steps = size_max((int64_t)steps, r->epochs > 0);
    }
    if (r->warmup == AUTOMATIC)
        r->warmup = r->steps / 10;
    if (r->lr == AUTOMATIC)
        r->lr = r->optimizer == OPTIMIZER_SGD ? 0.05 : 0.001;
    if (r->momentum == AUTOMATIC)
        r->momentum = r->optimizer == OPTIMIZER_MUON ? 0.95 : 0.9;
    if (r->weight_decay == AUTOMATIC)
        r->weight_decay = r->independent_decay || r->optimizer == OPTIMIZER_SGD ? 0.0001 : 0.05;
    if (r->head_weight_decay == AUTOMATIC)
        r->head_weight_decay = r->weight_decay;
}

bool recipe_check_depth(const recipe *r, int64_t depth, vit22_error *err)
{
    return r->train_blocks <= depth ||
           FAIL(err, VIT22_ERROR_USAGE,
                "--train-blocks %lld is more than the model's %lld; leave it out to train everything",
                (long long)r->train_blocks, (long long)depth);
}

int64_t recipe_frozen_layers(const recipe *r, int64_t depth)
{
    return r->train_blocks == AUTOMATIC ? 0 : 1 + depth - r->train_blocks;
}

static double shape_at(const recipe *r, int64_t step)
{
    const double pi = 3.14159265358979323846;
    double progress = step > r->warmup ? (double)(step - 1 - r->warmup) / (double)(r->steps - r->warmup) : 0;
    switch (r->schedule) {
    case SCHEDULE_COSINE:
        return (1 + cos(pi * progress)) / 2;
    case SCHEDULE_RSQRT:
        return 1 / sqrt(fmax(1, (double)step / (double)size_max(r->warmup, 1)));
    case SCHEDULE_LINEAR:
        return 1 - progress;
    case SCHEDULE_CONSTANT:
        break;
    }
    return 1;
}

/* Rises from 0 to 1 over `length` steps. With none it is always 1. */
static double ramp(int64_t step, int64_t length)
{
    return length > 0 && step < length ? (double)step / (double)length : 1;
}

double recipe_schedule(const recipe *r, int64_t step)
{
    return ramp(step, r->warmup) * ramp(r->steps - step + 1, r->cooldown) * shape_at(r, step);
}

int64_t recipe_rank_batch(const recipe *r)
{
    return ceil_div(r->batch, mesh_ranks(r->mesh));
}

int64_t recipe_capacity(const recipe *r)
{
    return size_min(r->micro_batch, recipe_rank_batch(r));
}
