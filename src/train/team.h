/* What a trainer on a mesh has beside its own part of the network, and what the ranks must settle in each step. */
#ifndef VIT22_TRAIN_TEAM_H
#define VIT22_TRAIN_TEAM_H

#include "model/data_axis.h"
#include "model/ring.h"

/* It starts as {0}, which stands for a process on its own. It must not move once it has joined. */
typedef struct {
    const comm *world;
    mesh_place place;
    comm data_group, model_group;
    ring *ring;                 /* NULL without a model axis */
    data_axis *axis;            /* NULL without a data axis */
    attention_monitor *monitor; /* of this rank's heads, on its model group's images */
    double *reports;            /* [ranks + 1, what a rank reports of a step] */
} team;

/* In this order, around the making of the network and its pass. Leave even if one fails. */
bool team_join(team *tm, mesh_shape shape, backend *be, const architecture *arch, int64_t images, vit22_error *err);
bool team_adopt(team *tm, const network *net, pass *p, vit22_error *err);
void team_leave(team *tm);

/* A rank's images in one round. Every rank runs `padded` of them, of which its first `real` count. */
typedef struct {
    int64_t first, real, padded;
    int64_t real_in_group; /* of its model group's, which are also the first */
} round_share;

round_share team_share(const team *tm, int64_t round_images);

/* Completes the gradients of the parameters that every model rank has whole. */
void team_sum_replicated(const team *tm, const network *net);
/* Replaces figures [count] by their sums over the ranks, and fills `whole` from every rank's monitor. There may be up
 * to three figures and two for each block. */
void team_report(const team *tm, double *figures, int64_t count, attention_monitor *whole);
/* Call it after changing the weights. */
void team_forget_weights(const team *tm);

#endif
