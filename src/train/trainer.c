#include "train/trainer.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/observer.h"
#include "comm/agree.h"
#include "model/drop_path.h"
#include "train/qk_clip.h"

/* ---- Making one ---- */

double trainer_flops(const trainer *t)
{
    return arch_training_flops(&t->net->arch, t->net->frozen);
}

static int64_t figure_count(const trainer *t)
{
    return 3 + 2 * t->net->arch.depth;
}

static bool allocate_host_arrays(trainer *t, vit22_error *err)
{
    const architecture *arch = &t->net->arch;
    size_t images = (size_t)recipe_capacity(&t->recipe);
    t->pixels = mem_alloc(images, (size_t)arch_input_floats(arch) * sizeof(float), err);
    t->logits = mem_alloc(images, (size_t)arch->classes * sizeof(float), err);
    t->drop_path = mem_alloc(images, (size_t)drop_path_branches(arch) * sizeof(float), err);
    t->targets = mem_alloc(images, sizeof *t->targets, err);
    t->figures = mem_alloc((size_t)figure_count(t), sizeof(double), err);
    if (!t->pixels || !t->logits || !t->drop_path || !t->targets || !t->figures)
        return false;
    t->layer_grad_norm = t->figures + 1;
    t->qk_grad_norm = t->layer_grad_norm + arch->depth + 2;
    return true;
}

static bool allocate(trainer *t, backend *be, const architecture *arch, vit22_error *err)
{
    const recipe *r = &t->recipe;
    int64_t images = recipe_capacity(r), frozen = recipe_frozen_layers(r, arch->depth);
    return team_join(&t->team, r->mesh, be, arch, images, err) &&
           (t->net = network_new_sharded(be, arch, frozen, t->team.place, t->team.ring, err)) &&
           (t->monitor = monitor_new(arch, err)) &&
           (t->pass = pass_new_training(be, t->net, r->recompute == RECOMPUTE_ON, images, err)) &&
           team_adopt(&t->team, t->net, t->pass, err) && optimizer_open(&t->optimizer, r->optimizer, t->net, err) &&
           allocate_host_arrays(t, err);
}

trainer *trainer_new(backend *be, const architecture *arch, const recipe *r, vit22_error *err)
{
    trainer *t = mem_alloc(1, sizeof *t, err);
    if (!t)
        return NULL;
    t->recipe = *r;
    if (allocate(t, be, arch, err))
        return t;
    trainer_free(t);
    return NULL;
}

void trainer_free(trainer *t)
{
    if (!t)
        return;
    team_leave(&t->team);
    mem_free(t->figures);
    mem_free(t->targets);
    mem_free(t->drop_path);
    mem_free(t->logits);
    mem_free(t->pixels);
    if (t->net)
        optimizer_close(&t->optimizer, t->net->be);
    pass_free(t->pass);
    monitor_free(t->monitor);
    network_free(t->net);
    mem_free(t);
}

/* ---- A step ---- */

static attention_monitor *own_monitor(const trainer *t)
{
    return t->team.world ? t->team.monitor : t->monitor;
}

static void start_step(trainer *t)
{
    op_zero(t->net->be, params_view(&t->net->trained, t->net->grads));
    monitor_reset(own_monitor(t));
    memset(t->figures, 0, (size_t)figure_count(t) * sizeof *t->figures);
}

/* Adds this rank's images of a round to the gradients and the loss. Each weighs 1 / `batch`; those that only pad the
 * round are blank, and weigh nothing. */
static void accumulate(trainer *t, round_share share, const float *drop_path, int64_t batch)
{
    const architecture *arch = &t->net->arch;
    size_t padding = (size_t)(share.padded - share.real) * sizeof(float);
    memset(t->pixels + share.real * arch_input_floats(arch), 0, padding * (size_t)arch_input_floats(arch));
    pass_forward(t->pass, t->pixels, share.padded, drop_path, t->logits);
    pass_monitor_first(t->pass, share.real_in_group, own_monitor(t));
    loss_function loss = {t->recipe.loss, arch->classes, t->recipe.smoothing, 1 / (double)batch};
    t->figures[0] += loss_evaluate(&loss, t->logits, t->targets, share.real, t->logits);
    memset(t->logits + share.real * arch->classes, 0, padding * (size_t)arch->classes);
    pass_backward(t->pass, t->logits);
}

/* A round is a micro-batch on every rank. */
static bool run_round(trainer *t, int64_t step, int64_t first, int64_t images, batch_source source,
                      const vit22_observer *observer, vit22_error *err)
{
    const recipe *r = &t->recipe;
    round_share share = team_share(&t->team, images);
    micro_batch piece = {step, first + share.first, share.real, t->pixels, t->targets};
    bool filled = observe_may_continue(observer, err) && (share.real == 0 || source.fill(source.context, &piece, err));
    if (!comm_agree(t->team.world, "the step", filled, err))
        return false;
    if (r->drop_path > 0)
        drop_path_scales(&t->net->arch, (drop_path_draw){r->drop_path, (uint64_t)r->seed, step, piece.first},
                         share.padded, t->drop_path);
    accumulate(t, share, r->drop_path > 0 ? t->drop_path : NULL, source.images);
    return true;
}

static void add_squares(trainer *t, const param *p)
{
    const network *net = t->net;
    if (param_is_replicated(p) && net->place.model > 0) /* it counts once */
        return;
    bool block_matrix = p->rank == 2 && param_in_block(p, &net->arch);
    if (!block_matrix || p->segments[0].axis != SHARD_ROWS) {
        t->layer_grad_norm[p->layer] += op_sum_squares(net->be, param_view(p, net->grads));
        return;
    }
    for (const segment *s = p->segments; s < p->segments + p->segment_count; s++) {
        double squares = op_sum_squares(net->be, param_rows(p, net->grads, s->first, s->count));
        t->layer_grad_norm[p->layer] += squares;
        if (s->role == ROLE_QUERY || s->role == ROLE_KEY)
            t->qk_grad_norm[p->layer - 1] += squares;
    }
}

/* Reads each gradient once. Completes the trainer's figures and monitor, and returns the whole gradient's norm. */
static double sum_up(trainer *t)
{
    team_sum_replicated(&t->team, t->net);
    for (int64_t i = 0; i < t->net->trained.count; i++)
        add_squares(t, &t->net->trained.items[i]);
    team_report(&t->team, t->figures, figure_count(t), t->monitor);

    double total = 0;
    for (int64_t layer = 0; layer < t->net->arch.depth + 2; layer++)
        total += t->layer_grad_norm[layer];
    for (int64_t i = 1; i < figure_count(t); i++)
        t->figures[i] = sqrt(t->figures[i]);
    return sqrt(total);
}

/* The layer where values stopped being finite: the first on the way forward, else the first on the way back. */
static int64_t find_trouble(const trainer *t, double loss)
{
    int64_t last = t->net->arch.depth + 1;
    for (int64_t layer = 1; layer < last; layer++) {
        head_record seen = monitor_layer(t->monitor, layer - 1);
        if (!isfinite(seen.logit_max) || !isfinite(seen.entropy))
            return layer;
    }
    int64_t layer = last;
    while (isfinite(loss) && layer > 0 && isfinite(t->layer_grad_norm[layer]))
        layer--;
    return layer;
}

static short_text layer_name(const architecture *arch, int64_t layer)
{
    short_text name;
    if (layer == 0 || layer > arch->depth)
        (void)snprintf(name.text, sizeof name.text, "%s", layer == 0 ? "the stem" : "the pool or the classifier");
    else
        (void)snprintf(name.text, sizeof name.text, "blocks.%d", (int)layer - 1);
    return name;
}

/* The first parameter that overflowed on any rank, or NULL. */
static const param *update(trainer *t, double schedule, double grad_norm)
{
    const param_table *trained = &t->net->trained;
    const param *overflowed = optimizer_update(&t->optimizer, &t->recipe, t->net, schedule, grad_norm);
    if (t->recipe.qk_clip > 0)
        qk_clip(t->net, t->monitor, t->recipe.qk_clip);
    team_forget_weights(&t->team);
    const param *end = trained->items + trained->count;
    int64_t from_end = (int64_t)comm_max(t->team.world, overflowed ? (double)(end - overflowed) : 0);
    return from_end > 0 ? end - from_end : NULL;
}

bool trainer_step(trainer *t, int64_t step, batch_source source, const vit22_observer *observer, step_report *report,
                  vit22_error *err)
{
    const recipe *r = &t->recipe;
    double schedule = recipe_schedule(r, step);
    *report =
        (step_report){.lr = schedule * r->lr, .layer_grad_norm = t->layer_grad_norm, .qk_grad_norm = t->qk_grad_norm};

    start_step(t);
    int64_t round = recipe_capacity(r) * mesh_ranks(r->mesh);
    for (int64_t first = 0; first < source.images; first += round)
        if (!run_round(t, step, first, size_min(round, source.images - first), source, observer, err))
            return false;

    report->grad_norm = sum_up(t);
    report->loss = t->figures[0];
    report->applied = isfinite(report->loss) && isfinite(report->grad_norm);
    if (report->applied)
        report->overflowed = update(t, schedule, report->grad_norm);
    else
        report->trouble = layer_name(&t->net->arch, find_trouble(t, report->loss));
    return true;
}

/* A norm turns an overflow into zeros, which look healthy, so the trial goes on to the gradient as a step would. It
 * leaves the last step's norms as they are. */
bool trainer_try_weights(trainer *t, int64_t batch)
{
    tensor grads = params_view(&t->net->trained, t->net->grads);
    int64_t images = size_min(recipe_capacity(&t->recipe) * mesh_ranks(t->recipe.mesh), batch);
    op_zero(t->net->be, grads);
    monitor_reset(own_monitor(t));
    t->figures[0] = 0;
    accumulate(t, team_share(&t->team, images), NULL, images);
    t->figures[0] += op_sum_squares(t->net->be, grads);
    team_report(&t->team, t->figures, 1, t->monitor);
    return isfinite(t->figures[0]);
}
