#include "base/parallel.h"

#include <stdatomic.h>
#include <stdlib.h>

#ifdef _OPENMP
#include <omp.h>
#endif

#include "base/crowding.h"
#include "base/machine.h"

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
    bool needs_all;
} loop;

/* One thread's part of a loop. `team` may be fewer threads than were asked for. */
typedef void (*loop_part)(loop *work, int thread, int team);

#ifdef _OPENMP

/* The one fork and join. Returns the seconds that the threads spent on their parts, in all. It is not watched, because
 * the compiler passes its variables to the team after the hand-over. */
UNWATCHED static double fork_and_join(int threads, loop_part part, loop *work)
{
    char fork = 0, join = 0;
    _Atomic int64_t nanoseconds = 0; /* not a reduction, for which clang exports a symbol */
    HAND_OVER(&fork);
#pragma omp parallel num_threads(threads)
    {
        TAKE_OVER(&fork);
        double start = machine_seconds();
        part(work, omp_get_thread_num(), omp_get_num_threads());
        atomic_fetch_add_explicit(&nanoseconds, (int64_t)((machine_seconds() - start) * 1e9), memory_order_relaxed);
        HAND_OVER(&join);
    }
    TAKE_OVER(&join);
    return (double)nanoseconds * 1e-9;
}

/* Whoever has chosen how OpenMP waits gets every thread that they ask for. */
static bool team_is_fixed(void)
{
    static _Thread_local enum { UNREAD, FIXED, FREE } choice;
    if (choice == UNREAD)
        choice = getenv("OMP_WAIT_POLICY") ? FIXED : FREE;
    return choice == FIXED;
}

/* A team is asked for whole even when tasks are few: libgomp ends the threads that a smaller team leaves out. */
static void run_team(int threads, loop_part part, loop *work)
{
    static _Thread_local crowding cores; /* each calling thread has a team of its own */
    if (threads <= 1 || work->count <= 1) {
        part(work, 0, 1);
        return;
    }
    double start = machine_seconds();
    int team = work->needs_all || team_is_fixed() ? threads : crowding_team(&cores, threads, start);
    if (team == 1) {
        part(work, 0, 1);
        return;
    }
    double worked = fork_and_join(team, part, work);
    crowding_note(&cores, team, start, machine_seconds(), worked);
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
    run_team(threads, run_neighbours, &(loop){task, context, count, 0, false});
}

void parallel_for_uneven(int threads, int64_t count, parallel_task task, void *context)
{
    run_team(threads, run_as_they_come, &(loop){task, context, count, 0, false});
}

void parallel_on_each(int threads, parallel_task task, void *context)
{
    run_team(threads, run_neighbours, &(loop){task, context, threads, 0, .needs_all = true});
}
