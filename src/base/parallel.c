#include "base/parallel.h"

static void run_range(int64_t first, int64_t end, parallel_task task, void *context, int thread)
{
    for (int64_t index = first; index < end; index++)
        task(context, index, thread);
}

#ifdef _OPENMP
#include <omp.h>

/* A team is asked for whole even when tasks are few: libgomp ends the threads that a smaller team leaves out. */
void parallel_for(int threads, int64_t count, parallel_task task, void *context)
{
    if (threads <= 1 || count <= 1) {
        run_range(0, count, task, context, 0);
        return;
    }
#pragma omp parallel num_threads(threads)
    {
        int team = omp_get_num_threads(); /* may be fewer than were asked for */
        int thread = omp_get_thread_num();
        int64_t share = count / team, extra = count % team;
        int64_t first = thread * share + (thread < extra ? thread : extra);
        run_range(first, first + share + (thread < extra), task, context, thread);
    }
}

void parallel_for_uneven(int threads, int64_t count, parallel_task task, void *context)
{
    if (threads <= 1 || count <= 1) {
        run_range(0, count, task, context, 0);
        return;
    }
#pragma omp parallel for num_threads(threads) schedule(dynamic)
    for (int64_t index = 0; index < count; index++)
        task(context, index, omp_get_thread_num());
}

int parallel_processors(void)
{
    return omp_get_num_procs();
}

#else

void parallel_for(int threads, int64_t count, parallel_task task, void *context)
{
    (void)threads;
    run_range(0, count, task, context, 0);
}

void parallel_for_uneven(int threads, int64_t count, parallel_task task, void *context)
{
    parallel_for(threads, count, task, context);
}

int parallel_processors(void)
{
    return 1;
}

#endif
