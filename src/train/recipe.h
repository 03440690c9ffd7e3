/* How weights are fitted: every choice, beside the model and the data, that shapes the result of training. */
#ifndef VIT22_TRAIN_RECIPE_H
#define VIT22_TRAIN_RECIPE_H

#include "base/field.h"
#include "data/augment.h"
#include "model/loss.h"
#include "model/mesh.h"

typedef enum { OPTIMIZER_ADAMW, OPTIMIZER_SGD, OPTIMIZER_MUON } optimizer_kind;
typedef enum { SCHEDULE_COSINE, SCHEDULE_RSQRT, SCHEDULE_LINEAR, SCHEDULE_CONSTANT } schedule_shape;
typedef enum { RECOMPUTE_AUTO, RECOMPUTE_ON, RECOMPUTE_OFF } recompute_choice;

/* Stands for a value that follows from the others, until the recipe is resolved. */
enum { AUTOMATIC = -1 };

typedef struct {
    int64_t steps; /* or AUTOMATIC, for `epochs` */
    double epochs;
    int64_t batch;
    int64_t micro_batch;        /* of each rank; or AUTOMATIC */
    recompute_choice recompute; /* trainer_fit settles this and the micro-batch */

    optimizer_kind optimizer;
    double lr;       /* at the schedule's peak; or AUTOMATIC */
    double momentum; /* or AUTOMATIC */
    double beta1, beta2, adam_eps;
    schedule_shape schedule;
    int64_t warmup; /* or AUTOMATIC */
    int64_t cooldown;

    double weight_decay;      /* or AUTOMATIC */
    double head_weight_decay; /* or AUTOMATIC, for the body's */
    bool independent_decay;
    double layer_decay;
    double head_lr_factor;
    int64_t train_blocks;      /* the last so many; or AUTOMATIC, for all and the stem */
    double clip_grad, qk_clip; /* 0 is off */

    loss_kind loss;
    double smoothing, drop_path;
    augment_level augment;
    double val_fraction;
    int64_t seed;
    mesh_shape mesh; /* see options_settle_mesh */
} recipe;

extern const field recipe_fields[];

recipe recipe_default(void);
/* Settles what is AUTOMATIC, except the micro-batch. */
void recipe_resolve(recipe *r, int64_t steps_per_epoch);
/* A usage error if it trains more blocks than there are. */
bool recipe_check_depth(const recipe *r, int64_t depth, vit22_error *err);
/* How many layers stay as they are: the stem, and then blocks. */
int64_t recipe_frozen_layers(const recipe *r, int64_t depth);
/* The images that each rank runs in a step, and the most at a time. */
int64_t recipe_rank_batch(const recipe *r);
int64_t recipe_capacity(const recipe *r);
/* What multiplies the peak rate at `step`, which runs from 1 to the resolved recipe's `steps`. */
double recipe_schedule(const recipe *r, int64_t step);

#endif
