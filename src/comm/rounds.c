#include "comm/rounds.h"

#include <string.h>

#include "base/memory.h"

bool rounds_start(const comm *world, const char *what, bool ok, int64_t *most, vit22_error *err)
{
    if (!comm_agree(world, what, ok, err))
        return false;
    *most = (int64_t)-comm_max(world, (double)-*most);
    return true;
}

list_part rounds_at(const comm *world, int64_t first, int64_t total, int64_t most)
{
    return (list_part){first, size_min(size_mul(most, comm_size(world)), total - first)};
}

list_part rounds_part(const comm *world, list_part round, int rank)
{
    int64_t each = ceil_div(round.count, comm_size(world)), before = size_min(rank * each, round.count);
    return (list_part){round.first + before, size_min(each, round.count - before)};
}

const void *rounds_tell(const comm *world, int from, const void *mine, void *told, size_t bytes)
{
    if (!world)
        return mine;
    if (world->rank == from)
        memcpy(told, mine, bytes);
    comm_broadcast(world, told, bytes, from);
    return told;
}
