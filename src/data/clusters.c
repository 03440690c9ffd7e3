#include "data/clusters.h"

#include <stdlib.h>

#include "base/memory.h"

bool clusters_start(clusters *sets, int64_t count, vit22_error *err)
{
    *sets = (clusters){mem_alloc((size_t)count, sizeof *sets->parents, err), count};
    for (int64_t i = 0; sets->parents && i < count; i++)
        sets->parents[i] = i;
    return sets->parents != NULL;
}

int64_t clusters_leader(clusters sets, int64_t member)
{
    while (sets.parents[member] != member) {
        sets.parents[member] = sets.parents[sets.parents[member]];
        member = sets.parents[member];
    }
    return member;
}

void clusters_join(clusters sets, int64_t a, int64_t b)
{
    a = clusters_leader(sets, a);
    b = clusters_leader(sets, b);
    sets.parents[size_max(a, b)] = size_min(a, b);
}

static int by_key(const void *first, const void *second)
{
    const keyed *a = first, *b = second;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

void keyed_sort(keyed *items, int64_t count)
{
    qsort(items, (size_t)count, sizeof *items, by_key);
}

bool clusters_join_equal(clusters sets, const uint64_t *keys, vit22_error *err)
{
    keyed *items = mem_alloc((size_t)sets.count, sizeof *items, err);
    if (!items)
        return false;
    for (int64_t i = 0; i < sets.count; i++)
        items[i] = (keyed){keys[i], i};
    keyed_sort(items, sets.count);
    for (int64_t i = 1; i < sets.count; i++)
        if (items[i].key != 0 && items[i].key == items[i - 1].key)
            clusters_join(sets, items[i - 1].index, items[i].index);
    mem_free(items);
    return true;
}
