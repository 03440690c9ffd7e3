#include "model/parts.h"

#include "base/memory.h"

static param scale_segments(param p, int64_t times, int64_t over)
{
    for (segment *s = p.segments; s < p.segments + p.segment_count; s++) {
        s->first = s->first * times / over;
        s->count = s->count * times / over;
    }
    int64_t *length = p.segments[0].axis == SHARD_ROWS ? &p.rows : &p.cols;
    *length = *length * times / over;
    return p;
}

param param_part(param whole, mesh_place place)
{
    int ranks = param_is_replicated(&whole) ? 1 : place.shape.model;
    param p = scale_segments(whole, 1, ranks);
    p.parts = ranks;
    p.part = place.model % ranks;
    int64_t piece = mesh_piece_floats(param_elements(&p), place.shape.data);
    p.held_first = size_min(place.data * piece, param_elements(&p));
    p.held_count = size_min(piece, param_elements(&p) - p.held_first);
    return p;
}

param param_whole(const param *part)
{
    return param_part(scale_segments(*part, part->parts, 1), (mesh_place){MESH_ALONE});
}

/* The elements of the segment that has one. Each row has its own if the segments lie along the columns. */
static element_run segment_around(const param *p, int64_t element)
{
    if (param_is_replicated(p))
        return (element_run){.count = param_elements(p)};
    bool by_rows = p->segments[0].axis == SHARD_ROWS;
    int64_t unit = by_rows ? p->cols : 1, line = by_rows ? 0 : element - element % p->cols;
    const segment *s = p->segments;
    while (element >= line + (s->first + s->count) * unit)
        s++;
    return (element_run){.part = line + s->first * unit, .count = s->count * unit};
}

element_run run_from_part(const param *part, int64_t first)
{
    element_run s = segment_around(part, first);
    int64_t within = first - s.part;
    return (element_run){part->part, first, s.part * part->parts + part->part * s.count + within, s.count - within};
}

element_run run_from_whole(const param *whole, int ranks, int64_t first)
{
    if (ranks == 1 || param_is_replicated(whole))
        return (element_run){0, first, first, param_elements(whole) - first};
    element_run s = segment_around(whole, first);
    int64_t each = s.count / ranks, within = (first - s.part) % each;
    return (element_run){(int)((first - s.part) / each), s.part / ranks + within, first, each - within};
}

element_run run_of_held(const param *p, int64_t done)
{
    int64_t first = p->held_first + done, most = size_min(PARAM_PIECE_FLOATS, p->held_count - done);
    element_run run = p->parts > 1 ? run_from_part(p, first) : (element_run){0, first, first, most};
    run.count = size_min(run.count, most);
    return run;
}
