#include "train/trainer.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/observer.h"
#include "model/drop_path.h"
#include "train/qk_clip.h"

/* ---- Making one ---- */

double trainer_flops(const trainer *t)
{
    return arch_training_flops(&t->net->arch, t->net->frozen);
}

static bool allocate_host_arrays(trainer *t, vit22_error *err)
{
    const architecture *arch = &t->net->arch;
    size_t images = (size_t)t->recipe.micro_batch;
    t->pixels = mem_alloc(images, (size_t)arch_input_floats(arch) * sizeof(float), err);
    t->logits = mem_alloc(images, (size_t)arch->classes * sizeof(float), err);
    t->drop_path = mem_alloc(images, (size_t)drop_path_branches(arch) * sizeof(float), err);
    t->targets = mem_alloc(images, sizeof *t->targets, err);
    t->layer_grad_norm = mem_alloc((size_t)arch->depth + 2, sizeof(double), err);
    t->qk_grad_norm = mem_alloc((size_t)arch->depth, sizeof(double), err);
    return t->pixels && t->logits && t->drop_path && t->targets && t->layer_grad_norm && t->qk_grad_norm;
}

trainer *trainer_new(backend *be, const architecture *arch, const recipe *r, vit22_error *err)
{
    trainer *t = mem_alloc(1, sizeof *t, err);
    if (!t)
        return NULL;
    t->recipe = *r;
    t->net = network_new_frozen(be, arch, recipe_frozen_layers(r, arch->depth), err);
    t->monitor = t->net ? monitor_new(arch, err) : NULL;
    t->pass = t->monitor ? pass_new_training(be, t->net, r->recompute == RECOMPUTE_ON, r->micro_batch, err) : NULL;
    if (t->pass && optimizer_open(&t->optimizer, r->optimizer, t->net, err) && allocate_host_arrays(t, err))
        return t;
    trainer_free(t);
    return NULL;
}

void trainer_free(trainer *t)
{
    if (!t)
        return;
    mem_free(t->qk_grad_norm);
    mem_free(t->layer_grad_norm);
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

/* Adds a micro-batch's gradients, and returns its share of the loss. Each image weighs 1 / `batch`. */
static double accumulate(trainer *t, const micro_batch *piece, int64_t batch)
{
    const recipe *r = &t->recipe;
    const architecture *arch = &t->net->arch;
    if (r->drop_path > 0) {
        drop_path_draw draw = {r->drop_path, (uint64_t)r->seed, piece->step, piece->first};
        drop_path_scales(arch, draw, piece->count, t->drop_path);
    }
    pass_forward(t->pass, piece->pixels, piece->count, r->drop_path > 0 ? t->drop_path : NULL, t->logits);
    pass_monitor(t->pass, t->monitor);
    loss_function loss = {r->loss, arch->classes, r->smoothing, 1 / (double)batch};
    double share = loss_evaluate(&loss, t->logits, piece->targets, piece->count, t->logits);
    pass_backward(t->pass, t->logits);
    return share;
}

static void add_squares(trainer *t, const param *p)
{
    const network *net = t->net;
    bool block_matrix = p->rank == 2 && param_in_block(p, &net->arch);
    if (!block_matrix || p->segments[0].axis != SHARD_ROWS) {
        t->layer_grad_norm[p->layer] += op_sum_squares(net->be, param_view(p, net->grads));
        return;
    }
    for (const segment *s = p->segments; s < p->segments + p->segment_count; s++) {
        double squares = op_sum_squares(net->be, segment_view(p, s, net->grads));
        t->layer_grad_norm[p->layer] += squares;
        if (s->role == ROLE_QUERY || s->role == ROLE_KEY)
            t->qk_grad_norm[p->layer - 1] += squares;
    }
}

/* Reads each gradient once. Fills the trainer's norms, and returns the whole gradient's. */
static double measure_gradients(trainer *t)
{
    size_t depth = (size_t)t->net->arch.depth;
    memset(t->layer_grad_norm, 0, (depth + 2) * sizeof(double));
    memset(t->qk_grad_norm, 0, depth * sizeof(double));
    for (int64_t i = 0; i < t->net->trained.count; i++)
        add_squares(t, &t->net->trained.items[i]);

    double total = 0;
    for (size_t layer = 0; layer < depth + 2; layer++) {
        total += t->layer_grad_norm[layer];
        t->layer_grad_norm[layer] = sqrt(t->layer_grad_norm[layer]);
    }
    for (size_t block = 0; block < depth; block++)
        t->qk_grad_norm[block] = sqrt(t->qk_grad_norm[block]);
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

bool trainer_step(trainer *t, int64_t step, batch_source source, const vit22_observer *observer, step_report *report,
                  vit22_error *err)
{
    const recipe *r = &t->recipe;
    double schedule = recipe_schedule(r, step);
    *report =
        (step_report){.lr = schedule * r->lr, .layer_grad_norm = t->layer_grad_norm, .qk_grad_norm = t->qk_grad_norm};

    op_zero(t->net->be, params_view(&t->net->trained, t->net->grads));
    monitor_reset(t->monitor);
    for (int64_t first = 0; first < source.images; first += r->micro_batch) {
        micro_batch piece = {step, first, size_min(r->micro_batch, source.images - first), t->pixels, t->targets};
        if (!observe_may_continue(observer, err) || !source.fill(source.context, &piece, err))
            return false;
        report->loss += accumulate(t, &piece, source.images);
    }

    report->grad_norm = measure_gradients(t);
    report->applied = isfinite(report->loss) && isfinite(report->grad_norm);
    if (!report->applied) {
        report->trouble = layer_name(&t->net->arch, find_trouble(t, report->loss));
        return true;
    }
    report->overflowed = optimizer_update(&t->optimizer, r, t->net, schedule, report->grad_norm);
    if (r->qk_clip > 0)
        qk_clip(t->net, t->monitor, r->qk_clip);
    return true;
}
