/* Threads. This is the only place that knows OpenMP; a build without it runs everything on one thread. */
#ifndef VIT22_BASE_PARALLEL_H
#define VIT22_BASE_PARALLEL_H

#include <stdint.h>

/* `thread` is below the count that was asked for, and picks scratch space. Results must not depend on it. */
typedef void (*parallel_task)(void *context, int64_t index, int thread);

/* Runs tasks 0 to count - 1 and waits for them. Each thread takes one run of neighbours, the same on every call, so
 * that rows stay in one core's cache from operation to operation. On crowded cores, fewer threads take part. */
void parallel_for(int threads, int64_t count, parallel_task task, void *context);
/* The same, handing tasks out one at a time, for work of uneven size. */
void parallel_for_uneven(int threads, int64_t count, parallel_task task, void *context);
/* One task for each thread, on all of them even if the cores were lately crowded: for measuring the cores. */
void parallel_on_each(int threads, parallel_task task, void *context);

/* The processors that affinity allows; 1 in a build without threads. */
int parallel_processors(void);

#endif
