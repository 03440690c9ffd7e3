#include "train/team.h"

#include <string.h>

#include "base/memory.h"
#include "comm/agree.h"

enum { RECORD_FIGURES = sizeof(head_record) / sizeof(double) };

/* Its monitor's images and records, and then the figures. */
static int64_t report_size(const attention_monitor *own, int64_t figures)
{
    return 1 + own->layers * own->heads * RECORD_FIGURES + figures;
}

bool team_join(team *tm, mesh_shape shape, backend *be, const architecture *arch, int64_t images, vit22_error *err)
{
    const comm *world = mesh_ranks(shape) > 1 ? comm_world() : NULL;
    *tm = (team){world, mesh_place_of(shape, comm_rank(world))};
    if (!world)
        return true;
    if (!comm_agree(world, "the mesh", true, err))
        return false;
    tm->data_group = comm_split(world, tm->place.model);
    tm->model_group = comm_split(world, tm->place.data);
    architecture own = *arch;
    own.heads /= shape.model;
    if (!(tm->monitor = monitor_new(&own, err)))
        return false;
    size_t report = (size_t)report_size(tm->monitor, 3 + 2 * arch->depth);
    return (tm->reports = mem_alloc((size_t)world->size + 1, report * sizeof(double), err)) &&
           (shape.model == 1 || (tm->ring = ring_new(be, &tm->model_group, arch, images, err)));
}

bool team_adopt(team *tm, const network *net, pass *p, vit22_error *err)
{
    if (tm->place.shape.data == 1)
        return true;
    if (!(tm->axis = data_axis_new(net, &tm->data_group, err)))
        return false;
    pass_set_supply(p, data_axis_supply(tm->axis));
    return true;
}

void team_leave(team *tm)
{
    data_axis_free(tm->axis);
    ring_free(tm->ring);
    monitor_free(tm->monitor);
    mem_free(tm->reports);
    comm_release(&tm->model_group);
    comm_release(&tm->data_group);
    *tm = (team){0};
}

static int64_t how_many_from(int64_t first, int64_t most, int64_t total)
{
    return size_max(0, size_min(most, total - first));
}

round_share team_share(const team *tm, int64_t round_images)
{
    int64_t each = ceil_div(round_images, comm_size(tm->world)), first = comm_rank(tm->world) * each;
    int64_t group = tm->place.shape.model * each;
    return (round_share){first, how_many_from(first, each, round_images), each,
                         how_many_from(tm->place.data * group, group, round_images)};
}

void team_sum_replicated(const team *tm, const network *net)
{
    for (const param *p = net->trained.items; tm->ring && p < net->trained.items + net->trained.count; p++)
        if (param_is_replicated(p))
            ring_sum(tm->ring, param_view(p, net->grads));
}

/* The data ranks' monitors merge in order, so every rank comes to the same bits. */
static void merge_monitors(const team *tm, const double *reports, int64_t size, attention_monitor *whole)
{
    attention_monitor *own = tm->monitor;
    for (int part = 0; part < tm->place.shape.model; part++) {
        monitor_reset(own);
        for (int rank = part; rank < tm->world->size; rank += tm->place.shape.model) {
            const double *report = reports + rank * size;
            monitor_merge(
                own, &(attention_monitor){own->layers, own->heads, (int64_t)report[0], (head_record *)(report + 1)});
        }
        whole->images = own->images;
        for (int64_t layer = 0; layer < own->layers; layer++)
            memcpy(whole->records + layer * whole->heads + part * own->heads, own->records + layer * own->heads,
                   (size_t)own->heads * sizeof(head_record));
    }
}

void team_report(const team *tm, double *figures, int64_t count, attention_monitor *whole)
{
    if (!tm->world)
        return;
    int64_t size = report_size(tm->monitor, count), before = size - count;
    double *mine = tm->reports, *all = mine + size;
    mine[0] = (double)tm->monitor->images;
    memcpy(mine + 1, tm->monitor->records, (size_t)(before - 1) * sizeof *mine);
    memcpy(mine + before, figures, (size_t)count * sizeof *mine);
    comm_gather(tm->world, mine, all, (size_t)size * sizeof *mine);
    for (int64_t i = 0; i < count; i++) {
        figures[i] = 0;
        for (int rank = 0; rank < tm->world->size; rank++)
            figures[i] += all[rank * size + before + i];
    }
    merge_monitors(tm, all, size, whole);
}

void team_forget_weights(const team *tm)
{
    if (tm->axis)
        data_axis_forget(tm->axis);
}
