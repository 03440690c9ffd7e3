#include "support/test.h"

#include <stdlib.h>

#include "base/parallel.h"

enum { MOST_TASKS = 101 };

typedef struct {
    int runs[MOST_TASKS], thread[MOST_TASKS];
} record;

static void note_run(void *context, int64_t index, int thread)
{
    record *r = context;
    r->runs[index]++;
    r->thread[index] = thread;
}

static void assert_each_ran_once(const record *r, int count, int threads)
{
    for (int i = 0; i < MOST_TASKS; i++) {
        assert_int_equal(r->runs[i], i < count);
        assert_in_range(r->thread[i], 0, threads - 1);
    }
}

TEST(every_task_runs_once)
{
    const int counts[] = {0, 1, 2, 7, MOST_TASKS};
    for (int threads = 1; threads <= 4; threads++) {
        for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
            record even = {0}, uneven = {0};
            parallel_for(threads, counts[i], note_run, &even);
            parallel_for_uneven(threads, counts[i], note_run, &uneven);
            assert_each_ran_once(&even, counts[i], threads);
            assert_each_ran_once(&uneven, counts[i], threads);
        }
    }
}

TEST(each_thread_takes_the_same_run_of_neighbours_every_time)
{
    record first = {0}, second = {0};
    parallel_for(3, MOST_TASKS, note_run, &first);
    parallel_for(3, MOST_TASKS, note_run, &second);
    assert_memory_equal(&first, &second, sizeof first);
    for (int i = 1; i < MOST_TASKS; i++)
        assert_in_range(first.thread[i] - first.thread[i - 1], 0, 1);
}

static void run_inner_loop(void *context, int64_t index, int thread)
{
    (void)thread;
    parallel_for(4, MOST_TASKS, note_run, (record *)context + index);
}

/* A nested loop is one way to be given fewer threads than were asked for. */
TEST(a_smaller_team_still_runs_every_task)
{
    record inner[2] = {0};
    parallel_for(2, 2, run_inner_loop, inner);
    assert_each_ran_once(&inner[0], MOST_TASKS, 4);
    assert_each_ran_once(&inner[1], MOST_TASKS, 4);
}

int main(void)
{
    setenv("OMP_WAIT_POLICY", "passive", 0); /* keeps every team whole, however busy the cores */
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_task_runs_once),
        cmocka_unit_test(each_thread_takes_the_same_run_of_neighbours_every_time),
        cmocka_unit_test(a_smaller_team_still_runs_every_task),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
