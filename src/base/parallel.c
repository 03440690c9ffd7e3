#include "base/parallel.h"

#include <stdatomic.h>

#ifdef _OPENMP
#include <omp.h>
#endif

/* ThreadSanitizer cannot see OpenMP's waits, so it is told of them: what a thread did before HAND_OVER(key) precedes
 * what any thread does after a later TAKE_OVER(key). In other builds these are nothing. */
#ifdef VIT22_RACES
#include <sanitizer/tsan_interface.h>
#define HAND_OVER(key) __tsan_release(key)
#define TAKE_OVER(key) __tsan_acquire(key)
#define UNWATCHED __attribute__((no_sanitize("thread"), noinline))
#else
#define HAND_OVER(key) (void)(key)
#define TAKE_OVER(key) (void)(key)
#define UNWATCHED
#endif

typedef struct {
    parallel_task task;
    void *context;
    int64_t count;
    _Atomic int64_t taken; /* of the tasks that are handed out */
} loop;

/* One thread's part of a loop. `team` may be fewer threads than were asked for. */
typedef void (*loop_part)(loop *work, int thread, int team);

#ifdef _OPENMP

/* The one fork and join. It is not watched, because the compiler passes its variables to the team after the hand-over.
 * A team is asked for whole even when tasks are few: libgomp ends the threads that a smaller team leaves out. */
UNWATCHED static void run_team(int threads, loop_part part, loop *work)
{
    if (threads <= 1 || work->count <= 1) {
        part(work, 0, 1);
        return;
    }
    char fork = 0, join = 0;
    HAND_OVER(&fork);
#pragma omp parallel num_threads(threads)
    {
        TAKE_OVER(&fork);
        part(work, omp_get_thread_num(), omp_get_num_threads());
        HAND_OVER(&join);
    }
    TAKE_OVER(&join);
}

int parallel_processors(void)
{
    return omp_get_num_procs();
}

#else

static void run_team(int threads, loop_part part, loop *work)
{
    (void)threads;
    part(work, 0, 1);
}

int parallel_processors(void)
{
    return 1;
}

#endif

static void run_neighbours(loop *work, int thread, int team)
{
    int64_t share = work->count / team, extra = work->count % team;
    int64_t first = thread * share + (thread < extra ? thread : extra), end = first + share + (thread < extra);
    for (int64_t index = first; index < end; index++)
        work->task(work->context, index, thread);
}

/* A thread's first task is fixed, and the counter orders nothing, so that a race between tasks cannot go unseen just
 * because one thread was quick. */
static void run_as_they_come(loop *work, int thread, int team)
{
    for (int64_t index = thread; index < work->count;
         index = team + atomic_fetch_add_explicit(&work->taken, 1, memory_order_relaxed))
        work->task(work->context, index, thread);
}

void parallel_for(int threads, int64_t count, parallel_task task, void *context)
{
    run_team(threads, run_neighbours, &(loop){task, context, count, 0});
}

void parallel_for_uneven(int threads, int64_t count, parallel_task task, void *context)
{
    run_team(threads, run_as_they_come, &(loop){task, context, count, 0});
}
