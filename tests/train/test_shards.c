/* Resuming a run on tar shards. */
#include <string.h>

#include "fixtures/shards.h"
#include "practice.h"

#define NOISY "steps=20 augment=strong drop-path=0.3 micro-batch=3"

static const fixture_set set = {3, 8, .train = 30, .test = 6};

static const char *stop_after_seven_steps(const char *run)
{
    const char *folders = fixture_folder_set(scratch_path("folders"), set);
    attempt a = {fixture_shards_of(folders, set, scratch_path("shards")), "training", 7};
    assert_fails(train_in(run, &a, NOISY), VIT22_ERROR_CANCELLED, checkpoint_in(run, 7));
    return a.data;
}

TEST(seven_steps_and_thirteen_are_twenty)
{
    const char *whole = scratch_path("whole"), *halves = scratch_path("halves");
    attempt resumed = {stop_after_seven_steps(halves)};
    assert_ok(train_in(halves, &resumed, NOISY " resume=on threads=2"));
    assert_contains(resumed.notes, "continuing after step 7");
    assert_ok(train_in(whole, &(attempt){resumed.data}, NOISY));
    assert_same_run(whole, halves);
}

static bool resume(const char *run, const char *shards)
{
    return train_in(run, &(attempt){shards}, NOISY " resume=on");
}

TEST(changed_shards_are_refused)
{
    const char *run = scratch_path("changed"), *shards = stop_after_seven_steps(run);
    const char *path = scratch_path("shards/train-000.tar");
    size_t size;
    const char *bytes = read_file(path, &size);
    char *edited = read_file(path, NULL), *label = memmem(edited, size, "class0", 6);
    assert_non_null(label);
    label[5] = '1';
    write_file(path, edited, size);
    assert_fails(resume(run, shards), VIT22_ERROR_CONFLICT, "renamed, edited or relabelled");
    write_file(path, bytes, size);
    write_file(scratch_path("shards/train-003.tar"), bytes, size);
    assert_fails(resume(run, shards), VIT22_ERROR_CONFLICT, "had 30 images, and now has 40");
    assert_ok(resume(run, scratch_path("shards/{train,test}-{000..002}.tar")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(seven_steps_and_thirteen_are_twenty),
        cmocka_unit_test(changed_shards_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
