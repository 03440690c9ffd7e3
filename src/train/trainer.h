/* A network with all that it takes to train it, allocated once, and one step of training. */
#ifndef VIT22_TRAIN_TRAINER_H
#define VIT22_TRAIN_TRAINER_H

#include "train/optimizer.h"
#include "train/team.h"

/* A run of a step's batch, for a source to fill. */
typedef struct {
    int64_t step;         /* from 1 */
    int64_t first, count; /* positions in the whole batch */
    float *pixels;        /* [count, size, size, channels]; keeps what the last call left */
    loss_target *targets; /* [count] */
} micro_batch;

typedef struct {
    int64_t images; /* in this step's whole batch */
    bool (*fill)(void *context, const micro_batch *piece, vit22_error *err);
    void *context;
} batch_source;

/* The arrays are the trainer's, and hold until its next step. Norms are taken before clipping. */
typedef struct {
    double loss; /* the mean over the batch */
    double lr;
    double grad_norm;
    const double *layer_grad_norm; /* [depth + 2]: the stem, each block, and the pool with the classifier */
    const double *qk_grad_norm;    /* [depth]: of the query and key rows of each block's matrix */
    bool applied;                  /* false if the loss or a gradient was not finite; nothing then changed */
    short_text trouble;            /* if not applied, where it began: "blocks.3" */
    const param *overflowed;       /* NULL, or what the update made non-finite; no step can follow that */
} step_report;

typedef struct {
    recipe recipe;
    network *net;
    optimizer optimizer;
    attention_monitor *monitor; /* of the last step alone */

    team team;
    pass *pass;
    float *pixels, *logits, *drop_path; /* these are on the host, for one micro-batch */
    loss_target *targets;
    double *figures; /* the loss, and then what the next two point to */
    double *layer_grad_norm, *qk_grad_norm;
} trainer;

/* What trainer_new and its cpu back end would allocate for micro-batches of `images`, recomputing only if the recipe
 * says "on". It sticks at INT64_MAX. */
int64_t trainer_bytes(const architecture *arch, const recipe *r, int64_t images, int threads);
/* Of those, the weights, gradients and optimiser state. */
int64_t trainer_state_bytes(const architecture *arch, const recipe *r);
/* The automatic micro-batch where memory is no limit: an even split of the batch that stays in cache. */
int64_t trainer_best_micro_batch(const architecture *arch, int64_t batch);
/* The same for one rank of the recipe's mesh. */
int64_t trainer_usual_micro_batch(const architecture *arch, const recipe *r);

typedef struct {
    int threads;
    int64_t max_memory; /* 0 for what the machine has */
    /* Bytes that the job needs beside the trainer: in any case, and for each image of a micro-batch. */
    int64_t other, other_per_image;
} trainer_budget;

/* Gives every rank the least memory and the most threads that any has, so that all choose alike. */
bool trainer_share_budget(const comm *world, trainer_budget *budget, vit22_error *err);
/* A usage error if the model or the optimiser cannot go on the recipe's mesh. */
bool trainer_check_mesh(const architecture *arch, const recipe *r, vit22_error *err);
/* Settles the recipe's micro-batch and recomputation, choosing those that are automatic so that the job fits. One that
 * cannot is VIT22_ERROR_MEMORY, with what it needs and what would make it fit, and leaves the recipe as it was. */
bool trainer_fit(const architecture *arch, trainer_budget budget, recipe *r, vit22_error *err);

/* `r` is resolved, with its micro-batch settled. The weights start at zero. `be` must outlive the trainer. On a mesh,
 * which must be of all the job's ranks, each calls this and the functions below alike, and all get the same reports and
 * failures: see comm/agree.h. */
trainer *trainer_new(backend *be, const architecture *arch, const recipe *r, vit22_error *err);
void trainer_free(trainer *t);
/* Useful FLOPs for each image of a step. */
double trainer_flops(const trainer *t);

/* Takes step number `step`, from 1. It fails only if the source does, or if the observer cancels, and then the weights
 * and the optimiser are as they were. */
bool trainer_step(trainer *t, int64_t step, batch_source source, const vit22_observer *observer, step_report *report,
                  vit22_error *err);
/* Runs the images that the last step left behind, forward and back, and changes no weight. The monitor then shows what
 * attention did. False if the loss or a gradient was not finite. */
bool trainer_try_weights(trainer *t, int64_t batch);

#endif
