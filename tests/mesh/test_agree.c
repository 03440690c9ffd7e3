/* agree.h and rounds.h, from within three ranks. */
#include <string.h>

#include "comm/rounds.h"
#include "mesh/job.h"

static const comm *world;

static bool fails_on(int rank, vit22_status status)
{
    err = (vit22_error){VIT22_OK};
    return (rank >= 0 && rank != world->rank) || FAIL(&err, status, "trouble %d", world->rank);
}

static void assert_error(bool ok, vit22_status status, const char *message)
{
    assert_fails(ok, status, message);
    assert_string_equal(err.message, message);
}

/* It would pair off with another collective if any rank had made one too many. */
static void assert_in_step(void)
{
    assert_near(comm_sum(world, world->rank + 1), 6, 0);
    assert_ok(comm_agree_on(world, "a value", 7, &err) && comm_conclude(world, true, &err));
}

TEST(a_rank_that_fails_and_returns_stops_the_others_with_its_message)
{
    bool ok = fails_on(1, VIT22_ERROR_IO) && comm_agree(world, "one step", true, &err);
    assert_error(comm_conclude(world, ok, &err), VIT22_ERROR_IO, "rank 1: trouble 1");
    assert_in_step();
}

TEST(the_first_failure_is_told_and_its_rank_only_if_some_did_not_fail)
{
    bool ok = fails_on(world->rank == 0 ? 1 : -1, world->rank == 1 ? VIT22_ERROR_DAMAGED : VIT22_ERROR_IO);
    assert_error(comm_conclude(world, ok, &err), VIT22_ERROR_DAMAGED, "rank 1: trouble 1");
    assert_error(comm_conclude(world, fails_on(-1, VIT22_ERROR_USAGE), &err), VIT22_ERROR_USAGE, "trouble 0");
    assert_error(comm_conclude(world, fails_on(2, VIT22_ERROR_CANCELLED), &err), VIT22_ERROR_CANCELLED, "trouble 2");
    assert_in_step();
}

TEST(after_a_failure_agreements_send_nothing)
{
    assert_false(comm_agree(world, "one step", fails_on(2, VIT22_ERROR_IO), &err));
    for (int i = 0; i < world->rank; i++)
        assert_error(comm_agree(world, "another", true, &err), VIT22_ERROR_IO, "rank 2: trouble 2");
    assert_error(comm_conclude(world, true, &err), VIT22_ERROR_IO, "rank 2: trouble 2");
    assert_in_step();
}

TEST(other_values_and_other_paths_are_conflicts_for_good)
{
    assert_fails(comm_agree_on(world, "the seed", world->rank == 2, &err), VIT22_ERROR_CONFLICT,
                 "ranks 0 and 2 differ on the seed");
    assert_false(comm_recover(world));
    assert_false(comm_conclude(world, false, &err));
    bool ok = world->rank == 1 || comm_agree(world, "the checkpoint", true, &err);
    assert_fails(comm_conclude(world, ok, &err), VIT22_ERROR_CONFLICT, "ranks 0 and 1 differ on the checkpoint");
    assert_in_step();
}

TEST(ranks_recover_unless_one_has_concluded)
{
    assert_false(comm_agree(world, "one step", fails_on(0, VIT22_ERROR_DAMAGED), &err));
    assert_true(comm_recover(world));
    assert_ok(comm_agree(world, "another", true, &err));
    if (fails_on(0, VIT22_ERROR_IO)) {
        assert_false(comm_agree(world, "a third", true, &err));
        assert_false(comm_recover(world));
    }
    assert_error(comm_conclude(world, false, &err), VIT22_ERROR_IO, "rank 0: trouble 0");
    assert_in_step();
}

TEST(rounds_cover_a_list_in_order_in_parts_that_suit_every_rank)
{
    int64_t most = 6 - world->rank;
    assert_ok(rounds_start(world, "a list", true, &most, &err));
    assert_int_equal(most, 4);
    for (int64_t total = 0; total < 30; total++) {
        int64_t next = 0;
        for (list_part round; (round = rounds_at(world, next, total, most)).count;)
            for (int from = 0; from < world->size; from++) {
                list_part mine = rounds_part(world, round, world->rank), told;
                rounds_tell(world, from, &mine, &told, sizeof told);
                assert_int_equal(told.first, next);
                assert_in_range(told.count, 0, rounds_part(world, round, 0).count);
                assert_in_range(told.count, 0, most);
                next += told.count;
            }
        assert_int_equal(next, total);
    }
}

TEST(a_rank_that_leaves_fails_all_later_work)
{
    for (int work = 0; world->rank != 1 && work < 2; work++) {
        bool ok = comm_agree(world, "one step", true, &err);
        assert_fails(comm_conclude(world, ok, &err), VIT22_ERROR_CONFLICT, "rank 1: the job was left early");
    }
}

TEST(three_ranks_fail_together)
{
    job_run_tests(3, NULL, "mesh_agree", NULL);
}

TEST(a_process_alone_keeps_its_own_result)
{
    assert_ok(comm_agree(NULL, "one step", true, &err) && comm_agree_on(NULL, "a value", 1, &err));
    assert_error(comm_conclude(NULL, FAIL(&err, VIT22_ERROR_IO, "trouble"), &err), VIT22_ERROR_IO, "trouble");
    assert_ok(comm_recover(NULL) && comm_conclude(NULL, true, &err));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest within[] = {
        cmocka_unit_test(a_rank_that_fails_and_returns_stops_the_others_with_its_message),
        cmocka_unit_test(the_first_failure_is_told_and_its_rank_only_if_some_did_not_fail),
        cmocka_unit_test(after_a_failure_agreements_send_nothing),
        cmocka_unit_test(other_values_and_other_paths_are_conflicts_for_good),
        cmocka_unit_test(ranks_recover_unless_one_has_concluded),
        cmocka_unit_test(rounds_cover_a_list_in_order_in_parts_that_suit_every_rank),
        cmocka_unit_test(a_rank_that_leaves_fails_all_later_work),
    };
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(three_ranks_fail_together),
        cmocka_unit_test(a_process_alone_keeps_its_own_result),
    };
    if (!job_join(argc, argv))
        return cmocka_run_group_tests(tests, NULL, NULL);
    world = comm_world();
    return job_leave(cmocka_run_group_tests(within, NULL, NULL));
}
