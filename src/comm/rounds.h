/* Dividing a list among the ranks, a round at a time. Each works on its part of a round; they agree; and then each in
 * turn broadcasts what it found. So all see the results in order, in memory that depends on neither the list's length
 * nor the number of ranks. */
#ifndef VIT22_COMM_ROUNDS_H
#define VIT22_COMM_ROUNDS_H

#include "comm/agree.h"

typedef struct {
    int64_t first, count;
} list_part;

/* An agreement on `ok`, which then lowers `most`, the items that a rank takes at once, to the least of any rank. */
bool rounds_start(const comm *world, const char *what, bool ok, int64_t *most, vit22_error *err);
/* The round that starts at item `first` of `total`. */
list_part rounds_at(const comm *world, int64_t first, int64_t total, int64_t most);
/* Rank 0's is the largest, and those of the last ranks may be empty. */
list_part rounds_part(const comm *world, list_part round, int rank);
/* Fills `told`, on every rank, with what rank `from` has in `mine`, and returns it. Alone, it just returns `mine`. */
const void *rounds_tell(const comm *world, int from, const void *mine, void *told, size_t bytes);

#endif
