#include "train/forecast.h"

#include <math.h>

#include "base/memory.h"
#include "model/block.h"
#include "model/layout.h"

/* Of the peak, while a rank computes: what `small` and wider reach in one process. */
static const double computing_share = 0.75;

static int64_t rounds_of(const recipe *r)
{
    return ceil_div(recipe_rank_batch(r), recipe_capacity(r));
}

/* Each round gathers every layer going forward, and the trained ones again going back, whose gradients it returns. The
 * last two layers stay in their slots at the turn. */
static double data_axis_floats(const architecture *arch, const recipe *r, int64_t frozen)
{
    mesh_place place = {{1, r->mesh.model}};
    double all = (double)layout_list_part(arch, place, 0, NULL).elements;
    double trained = (double)layout_list_part(arch, place, frozen, NULL).elements;
    double staying = (double)layout_list_part(arch, place, size_max(arch->depth, frozen), NULL).elements;
    return (double)rounds_of(r) * (all + 2 * trained - staying) * (r->mesh.data - 1) / r->mesh.data;
}

/* A branch goes round twice forward and three times back; the pool's keys and values, three times in all. */
static double model_axis_floats(const architecture *arch, const recipe *r, int64_t frozen)
{
    int64_t branches = block_branches(arch->block), trained = arch->depth - size_max(frozen - 1, 0);
    int64_t again = r->recompute == RECOMPUTE_ON ? size_max(trained - 1, 0) * (2 * branches - 1) : 0;
    int64_t turns = branches * (2 * arch->depth + 3 * trained) + again + (arch->pool == POOL_MAP ? 3 : 0);
    return (double)turns * (double)recipe_rank_batch(r) * (double)(arch_tokens(arch) * arch->width) *
           (r->mesh.model - 1);
}

double forecast_bytes_moved(const architecture *arch, const recipe *r)
{
    int64_t frozen = recipe_frozen_layers(r, arch->depth);
    return sizeof(float) * (data_axis_floats(arch, r, frozen) + model_axis_floats(arch, r, frozen));
}

/* Transfers overlap the arithmetic, so the slower of the two sets the pace. Recomputation adds about a fifth. */
step_forecast forecast_step(const architecture *arch, const recipe *r, double peak, double link_speed)
{
    double useful = arch_training_flops(arch, recipe_frozen_layers(r, arch->depth));
    double done = useful * (r->recompute == RECOMPUTE_ON ? 1.2 : 1) * (double)recipe_rank_batch(r);
    double seconds = fmax(done / (computing_share * peak), forecast_bytes_moved(arch, r) / link_speed);
    return (step_forecast){seconds, useful * (double)r->batch / (seconds * peak * mesh_ranks(r->mesh))};
}
