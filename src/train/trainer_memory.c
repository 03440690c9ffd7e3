/* What a trainer takes, and choosing its micro-batch and recomputation so that it fits. */
#include "train/trainer.h"

#include <math.h>

#include "base/memory.h"
#include "comm/agree.h"
#include "model/budget.h"
#include "model/drop_path.h"

/* Every micro-batch packs each matrix twice and rewrites its gradient. Under about this many tokens, that outweighs the
 * fifth that recomputation adds to a step's arithmetic. */
enum { EFFICIENT_TOKENS = 128 };
enum { GATHERING_TOKENS = 3200 };

int64_t trainer_state_bytes(const architecture *arch, const recipe *r)
{
    int64_t gradients = params_bytes_from(arch, r->mesh, recipe_frozen_layers(r, arch->depth));
    return size_add(params_bytes_from(arch, r->mesh, 0) + gradients, optimizer_bytes(arch, gradients, r->optimizer));
}

int64_t trainer_bytes(const architecture *arch, const recipe *r, int64_t images, int threads)
{
    int64_t frozen = recipe_frozen_layers(r, arch->depth);
    if (mesh_ranks(r->mesh) > 1)
        images = size_min(images, recipe_rank_batch(r));
    int64_t in_transit = size_add(data_axis_bytes(arch, r->mesh), ring_bytes(arch, r->mesh.model, images));
    int64_t flat = size_add(trainer_state_bytes(arch, r), in_transit);
    int64_t activations = pass_training_bytes(arch, frozen, r->recompute == RECOMPUTE_ON, r->mesh.model, images);
    int64_t host_floats = size_add(arch_input_floats(arch), arch->classes + drop_path_branches(arch));
    int64_t host = size_mul(images, size_add(size_mul(host_floats, sizeof(float)), sizeof(loss_target)));
    int64_t scratch = backend_cpu_bytes(threads, arch_backend_limits(arch));
    return size_add(size_add(flat, activations), size_add(host, scratch));
}

/* The size of the fewest equal pieces of at most `most`. */
static int64_t even_split(int64_t batch, int64_t most)
{
    return ceil_div(batch, ceil_div(batch, most));
}

int64_t trainer_best_micro_batch(const architecture *arch, int64_t batch)
{
    /* A narrow model's activations can stay in cache, and a wide one's take much memory for no gain in speed. */
    int64_t tokens = arch->width <= 64 || arch->width >= 768 ? 800 : 1600;
    return even_split(batch, size_max(1, tokens / arch_tokens(arch)));
}

/* On a data axis, each micro-batch moves every weight three times, so a longer one pays. */
int64_t trainer_usual_micro_batch(const architecture *arch, const recipe *r)
{
    int64_t batch = recipe_rank_batch(r);
    return r->mesh.data > 1 ? even_split(batch, size_max(1, GATHERING_TOKENS / arch_tokens(arch)))
                            : trainer_best_micro_batch(arch, batch);
}

/* In training, attention has a task for each head of each image. */
static int64_t busy_micro_batch(const architecture *arch, const recipe *r, int threads)
{
    int64_t usual = trainer_usual_micro_batch(arch, r), least = ceil_div(threads, arch->heads);
    int64_t batch = recipe_rank_batch(r);
    return usual >= least ? usual : ceil_div(batch, size_max(1, batch / least));
}

/* Training with recomputation either on or off. */
typedef struct {
    const architecture *arch;
    trainer_budget budget;
    recipe recipe; /* with the largest micro-batch that fits, or else the smallest that is allowed */
    bool fits;
    bool is_tight; /* even one image at a time eats into the reserve */
} candidate;

static int64_t candidate_bytes(const void *context, int64_t images)
{
    const candidate *c = context;
    int64_t other = size_add(c->budget.other, size_mul(c->budget.other_per_image, images));
    return size_add(trainer_bytes(c->arch, &c->recipe, images, c->budget.threads), other);
}

static memory_job job_of(const candidate *c, const char *name)
{
    return (memory_job){name, "--micro-batch", c->recipe.micro_batch, candidate_bytes, c};
}

static candidate consider(const architecture *arch, trainer_budget budget, const recipe *r, recompute_choice recompute)
{
    candidate c = {arch, budget, *r};
    bool automatic = r->micro_batch == AUTOMATIC;
    c.recipe.recompute = recompute;
    c.recipe.micro_batch = automatic ? busy_micro_batch(arch, r, budget.threads) : size_min(r->micro_batch, r->batch);
    memory_job job = job_of(&c, NULL);
    int64_t most = automatic ? budget_comfortable_fit(&job, budget.max_memory, budget.threads)
                             : budget_largest_fit(&job, budget.max_memory);
    if (automatic)
        c.recipe.micro_batch = even_split(recipe_rank_batch(r), size_max(1, most));
    c.fits = c.recipe.micro_batch <= most;
    c.is_tight = automatic && candidate_bytes(&c, 1) > budget_limit(budget.max_memory) - budget_reserve(budget.threads);
    return c;
}

static bool worth_recomputing(const candidate *off, const candidate *on)
{
    int64_t images = off->recipe.micro_batch;
    if (!off->fits || (off->is_tight && !on->is_tight))
        return candidate_bytes(on, images) < candidate_bytes(off, images);
    return size_mul(images, arch_tokens(off->arch)) < EFFICIENT_TOKENS && on->recipe.micro_batch >= 2 * images;
}

bool trainer_share_budget(const comm *world, trainer_budget *budget, vit22_error *err)
{
    if (!comm_agree(world, "the memory", true, err))
        return false;
    double own = (double)budget_limit(budget->max_memory), least = -comm_max(world, -own);
    budget->max_memory = least < own ? (int64_t)least : budget->max_memory;
    budget->threads = (int)comm_max(world, budget->threads);
    budget->other = (int64_t)comm_max(world, fmin((double)budget->other, 0x1p62));
    return true;
}

bool trainer_check_mesh(const architecture *arch, const recipe *r, vit22_error *err)
{
    if (r->optimizer == OPTIMIZER_MUON && mesh_ranks(r->mesh) > 1)
        return FAIL(err, VIT22_ERROR_USAGE,
                    "--optimizer muon needs whole matrices, which no rank of a mesh has; use adamw or sgd");
    return mesh_check(r->mesh, arch, err);
}

bool trainer_fit(const architecture *arch, trainer_budget budget, recipe *r, vit22_error *err)
{
    if (!recipe_check_depth(r, arch->depth, err) || !trainer_check_mesh(arch, r, err))
        return false;
    candidate off = consider(arch, budget, r, RECOMPUTE_OFF), on = consider(arch, budget, r, RECOMPUTE_ON);
    bool recomputes = r->recompute == RECOMPUTE_AUTO ? worth_recomputing(&off, &on) : r->recompute == RECOMPUTE_ON;
    const candidate *chosen = recomputes ? &on : &off;

    memory_job job =
        job_of(chosen, recomputes ? "training this model, even with recomputation," : "training this model");
    vit22_error shortfall;
    if (!budget_check(&job, budget.max_memory, &shortfall))
        return FAIL(err, shortfall.status, "%s%s", shortfall.message, on.fits ? "; or use --recompute on" : "");
    *r = chosen->recipe;
    return true;
}
