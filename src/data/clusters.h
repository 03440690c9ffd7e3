/* Disjoint sets of the numbers below a count. A set's leader is its lowest member. */
#ifndef VIT22_DATA_CLUSTERS_H
#define VIT22_DATA_CLUSTERS_H

#include <stdint.h>

#include "base/error.h"

typedef struct {
    int64_t *parents; /* free it with mem_free */
    int64_t count;
} clusters;

/* Each number starts alone. */
bool clusters_start(clusters *sets, int64_t count, vit22_error *err);
int64_t clusters_leader(clusters sets, int64_t member);
void clusters_join(clusters sets, int64_t a, int64_t b);

typedef struct {
    uint64_t key;
    int64_t index;
} keyed;

/* By key, and then by index. */
void keyed_sort(keyed *items, int64_t count);
/* Joins the members whose keys [count] are equal, and not 0. */
bool clusters_join_equal(clusters sets, const uint64_t *keys, vit22_error *err);

#endif
