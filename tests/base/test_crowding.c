#include "support/test.h"

#include <stdlib.h>

#include "base/crowding.h"
#include "base/parallel.h"

/* A made-up machine, on which a loop is 0.1 ms of work, and a team larger than the free cores stalls for 5 ms. */
typedef struct {
    crowding state;
    double now;
    int team;
} machine;

static const double WORK = 1e-4, STALL = 5e-3;

/* Returns the loops that end within `seconds`. */
static int run_for(machine *m, double seconds, int threads, int free_cores)
{
    int loops = 0;
    for (double stop = m->now + seconds; m->now < stop; loops++) {
        double start = m->now;
        m->team = crowding_team(&m->state, threads, start);
        m->now += WORK / m->team + (m->team > free_cores ? STALL : 0);
        crowding_note(&m->state, m->team, start, m->now, WORK);
    }
    return loops;
}

TEST(free_cores_are_all_used)
{
    machine m = {0};
    assert_near(run_for(&m, 2, 8, 8), 2 * 8 / WORK, 2);
}

TEST(a_crowded_team_shrinks_to_the_free_cores)
{
    const int cases[][2] = {{2, 1}, {3, 1}, {8, 4}, {8, 2}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        machine m = {0};
        int threads = cases[i][0], free_cores = cases[i][1];
        assert_true(run_for(&m, 10, threads, free_cores) > 0.88 * 10 * free_cores / WORK);
    }
}

TEST(the_team_returns_with_the_cores)
{
    machine m = {0};
    run_for(&m, 0.3, 4, 1);
    assert_int_equal(m.team, 1);
    run_for(&m, 0.6, 4, 4);
    assert_near(run_for(&m, 1, 4, 4), 4 / WORK, 2);
}

TEST(a_limit_never_raises_a_team)
{
    machine m = {0};
    run_for(&m, 0.3, 8, 4);
    assert_int_equal(crowding_team(&m.state, 8, m.now), 4);
    assert_int_equal(crowding_team(&m.state, 2, m.now), 2);
}

TEST(stopping_the_process_now_and_then_is_not_crowding)
{
    machine m = {0};
    for (int stop = 0; stop < 50; stop++) {
        crowding_note(&m.state, 2, m.now, m.now + 60, WORK);
        m.now += 60;
        assert_near(run_for(&m, 0.1, 2, 2), 0.1 * 2 / WORK, 2);
    }
}

static void note_thread(void *context, int64_t index, int thread)
{
    ((int *)context)[index] = thread;
}

/* Empty tasks lose time on any machine, however quick or idle. */
TEST(real_loops_that_only_lose_time_go_to_one_thread)
{
    assert_int_equal(unsetenv("OMP_WAIT_POLICY"), 0);
    int thread[2] = {-1, -1};
    for (int i = 0; i < 100000000 && thread[1] != 0; i++)
        parallel_for(2, 2, note_thread, thread);
    assert_int_equal(thread[0], 0);
    assert_int_equal(thread[1], 0);

    parallel_on_each(2, note_thread, thread);
    if (parallel_processors() > 1) /* so the build has threads */
        assert_int_equal(thread[1], 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(free_cores_are_all_used),
        cmocka_unit_test(a_crowded_team_shrinks_to_the_free_cores),
        cmocka_unit_test(the_team_returns_with_the_cores),
        cmocka_unit_test(a_limit_never_raises_a_team),
        cmocka_unit_test(stopping_the_process_now_and_then_is_not_crowding),
        cmocka_unit_test(real_loops_that_only_lose_time_go_to_one_thread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
