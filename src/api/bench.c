#include <math.h>
#include <stdio.h>

#include "api/boundary.h"
#include "api/handles.h"
#include "api/table.h"
#include "train/bench.h"

static const char *const direction_names[] = {
    [DIRECTION_NONE] = NULL,
    [DIRECTION_FORWARD] = "forward",
    [DIRECTION_BACKWARD] = "backward",
    [DIRECTION_INPUT_GRADIENT] = "input gradient",
    [DIRECTION_WEIGHT_GRADIENT] = "weight gradient",
};

static void add_row(table_draft *draft, const profile_row *row, const bench_result *r)
{
    const int64_t *shape = row->kind.shape;
    char shape_text[64];
    (void)snprintf(shape_text, sizeof shape_text, "%lldx%lldx%lld", (long long)shape[0], (long long)shape[1],
                   (long long)shape[2]);
    double speed = row->flops > 0 ? row->flops / row->seconds : NAN;

    api_table_row(draft);
    api_table_text(draft, "operation", row->kind.name);
    api_table_text(draft, "direction", direction_names[row->kind.direction]);
    api_table_text(draft, "shape", shape[0] > 0 ? shape_text : NULL);
    api_table_number(draft, "calls", row->calls > 0 ? (double)row->calls / (double)r->steps : NAN);
    api_table_number(draft, "seconds", row->seconds / (double)r->steps);
    api_table_number(draft, "share", row->seconds / r->seconds);
    api_table_number(draft, "flops_per_s", speed);
    api_table_number(draft, "share_of_peak", speed / r->peak);
}

static bool make_table(const bench_result *r, vit22_table **table, vit22_error *err)
{
    table_draft draft = {0};
    profile_row outside = {.kind.name = "outside operations", .seconds = r->seconds};
    for (int i = 0; i < r->profile.count; i++) {
        add_row(&draft, &r->profile.rows[i], r);
        outside.seconds -= r->profile.rows[i].seconds;
    }
    add_row(&draft, &outside, r);
    return api_table_finish(&draft, table, err);
}

vit22_status vit22_bench(const vit22_options *given_options, const vit22_observer *observer, vit22_bench_result *result,
                         vit22_table **profile, vit22_error *err)
{
    err = OR_SPARE(err);
    if (profile)
        *profile = NULL;
    if (!(SIZED_IF_GIVEN(observer) && SIZED_IF_GIVEN(result)))
        return err->status;
    options o = api_options(given_options);
    vit22_observer watcher = api_observer(observer);
    bench_result r;
    if (!bench_run(&o, &watcher, &r, err) || (o.job.profile && !make_table(&r, profile, err)))
        return err->status;
    api_copy(result, &(vit22_bench_result){
                         .size = sizeof *result,
                         .images_per_s = r.images_per_s,
                         .mfu = r.mfu,
                         .peak_flops_per_s = r.peak,
                         .parameters = r.parameters,
                         .batch = r.batch,
                         .micro_batch = r.micro_batch,
                         .steps = r.steps,
                         .threads = r.threads,
                         .seconds = r.seconds,
                         .isa = r.isa,
                         .recompute = r.recompute,
                         .precision = precision_names[r.precision],
                         .data_ranks = r.mesh.data,
                         .model_ranks = r.mesh.model,
                         .loss = r.loss,
                         .peak_bytes = r.peak_bytes,
                     });
    return api_status(true, err);
}
