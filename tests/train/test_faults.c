#include "base/fault.h"
#include "base/path.h"
#include "practice.h"
#include "train/checkpoint.h"

#define BRIEF "depth=1 pool=avg qk-norm=off mlp-bias=off optimizer=sgd steps=2 checkpoint-every=1 keep-checkpoints=1"

static void assert_checkpoints_open(const char *run)
{
    for (int step = 0; step <= 2; step++) {
        if (!path_is_file(checkpoint_in(run, step)))
            continue;
        checkpoint *c = checkpoint_open(checkpoint_in(run, step), NULL, &err);
        assert_ok(c);
        checkpoint_close(c);
    }
}

/* Fails calls 1, 1 + stride... of a kind until a run makes fewer, and resumes after each. Returns how many failed. */
static int fail_in_turn(fault_kind kind, vit22_status status, int stride)
{
    const char *clean = scratch_path("clean-%d", (int)kind);
    assert_ok(train_in(clean, NULL, BRIEF));
    for (int failures = 0;; failures++) {
        const char *run = scratch_path("run-%d-%d", (int)kind, failures);
        fault_arm(kind, 1 + failures * stride);
        attempt a = {0};
        bool ok = train_in(run, &a, BRIEF), struck = !fault_pending(kind);
        fault_arm(kind, 0);
        if (!ok) {
            assert_true(struck);
            assert_int_equal(err.status, status);
            assert_checkpoints_open(run);
            assert_ok(train_in(run, NULL, BRIEF " resume=on"));
        }
        assert_same_run(run, clean);
        if (!struck)
            return failures;
        if (ok && kind == FAULT_WRITE)
            assert_contains(a.warnings, "the report was not written");
    }
}

TEST(a_run_resumes_to_the_same_bits_after_any_failed_write)
{
    assert_true(fail_in_turn(FAULT_WRITE, VIT22_ERROR_IO, 1) > 10);
}

TEST(a_run_resumes_to_the_same_bits_after_a_failed_allocation)
{
    assert_true(fail_in_turn(FAULT_ALLOCATION, VIT22_ERROR_MEMORY, 23) > 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_run_resumes_to_the_same_bits_after_any_failed_write),
        cmocka_unit_test(a_run_resumes_to_the_same_bits_after_a_failed_allocation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
