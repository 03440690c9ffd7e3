#include <stdio.h>
#include <string.h>

#include "base/path.h"
#include "fixtures/fixtures.h"
#include "practice.h"

/* Four steps make an epoch, the last of six images, so step 7 is in the middle of one and between two lines. */
#define NOISY "steps=20 augment=strong drop-path=0.3 smoothing=0.1 micro-batch=3 log-every=3 eval-every=8"

static const char *unbroken_run(void)
{
    static const char *folder;
    if (!folder) {
        folder = scratch_path("unbroken");
        assert_ok(train_in(folder, NULL, NOISY));
    }
    return folder;
}

TEST(seven_steps_and_thirteen_are_twenty_with_each_optimiser_and_remedy)
{
    const char *settings[] = {NOISY " optimizer=adamw", NOISY " optimizer=sgd",           NOISY " optimizer=muon",
                              NOISY " qk-clip=0.5",     NOISY " qk-clip=0.5 qk-norm=off", NOISY " soft-cap=1"};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        const char *whole = scratch_path("whole-%zu", i), *halves = scratch_path("halves-%zu", i);
        attempt straight = {0}, resumed = {0};
        assert_ok(train_in(whole, &straight, "%s", settings[i]));
        train_until(halves, 7, settings[i]);
        assert_ok(train_in(halves, &resumed, "%s resume=on threads=2", settings[i]));
        assert_contains(resumed.notes, "continuing after step 7");
        assert_same_run(whole, halves);
        assert_near(resumed.result.loss, straight.result.loss, 0);
        assert_int_equal(same_model(whole, unbroken_run()), i == 0);
    }
}

TEST(a_run_stopped_while_scoring_logs_that_step_once)
{
    const char *run = scratch_path("scoring");
    attempt a = {.stop_stage = "evaluating", .stop_at = 1};
    assert_fails(train_in(run, &a, NOISY), VIT22_ERROR_CANCELLED, checkpoint_in(run, 8));
    assert_ok(train_in(run, NULL, NOISY " resume=on"));
    assert_same_run(run, unbroken_run());
}

TEST(options_that_are_left_out_come_from_the_checkpoint)
{
    const char *run = scratch_path("terse");
    train_until(run, 5, NOISY);
    assert_ok(train_in(run, NULL, "resume=on log-every=3"));
    assert_same_run(run, unbroken_run());
}

TEST(changed_options_are_refused_by_name)
{
    const char *run = scratch_path("changed");
    train_until(run, 5, NOISY);
    const char *cases[][2] = {
        {"lr=0.5", "--lr 0.001, not 0.5"},
        {"steps=21", "--steps 20, not 21"},
        {"epochs=6", "20 steps, but --epochs 6 is 24"},
        {"micro-batch=4", "--micro-batch 3, not 4"},
        {"soft-cap=30", "--soft-cap 0, not 30"},
        {"arch=tiny", "--arch micro, not tiny"},
        {"model=other", "without --model"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails(train_in(run, NULL, "resume=on %s", cases[i][0]), VIT22_ERROR_CONFLICT, cases[i][1]);
    assert_ok(train_in(run, NULL, "resume=on epochs=5 log-every=3"));
    assert_same_run(run, unbroken_run());
}

TEST(changed_data_is_refused_naming_the_change)
{
    const char *run = scratch_path("fickle");
    fixture_set set = {.classes = 2, .size = 8, .train = 10, .test = 4};
    attempt a = {.data = fixture_folder_set(scratch_path("photos"), set), .stop_stage = "training", .stop_at = 2};
    assert_fails(train_in(run, &a, "steps=4 image-size=8"), VIT22_ERROR_CANCELLED, "");

    const uint8_t pixels[8 * 8] = {0};
    const char *added[] = {scratch_path("photos/train/class0/new.png"), scratch_path("photos/test/class0/new.png")};
    const char *split[] = {"the training split", "the held-out split"};
    a = (attempt){.data = a.data};
    for (int i = 0; i < 2; i++) {
        fixture_png(added[i], pixels, 8, 8, 1);
        assert_fails(train_in(run, &a, "resume=on"), VIT22_ERROR_CONFLICT, split[i]);
        assert_contains(err.message, i == 0 ? "11" : "5");
        assert_int_equal(remove(added[i]), 0);
    }
    assert_int_equal(rename(a.data, scratch_path("moved")), 0);
    a.data = scratch_path("moved");
    assert_ok(train_in(run, &a, "resume=on"));
}

TEST(an_unreadable_checkpoint_falls_back_to_the_one_before)
{
    const char *run = scratch_path("fallback");
    train_until(run, 13, NOISY " checkpoint-every=5");
    flip_last_byte(checkpoint_in(run, 13));
    attempt a = {0};
    assert_ok(train_in(run, &a, NOISY " resume=on"));
    assert_contains(a.warnings, checkpoint_in(run, 13));
    assert_contains(a.notes, "continuing after step 10");
    assert_same_run(run, unbroken_run());
}

TEST(unreadable_checkpoints_never_lead_to_a_fresh_start)
{
    const char *run = scratch_path("ruined");
    train_until(run, 7, NOISY " checkpoint-every=5");
    write_text(checkpoint_in(run, 7), "cut");
    flip_last_byte(checkpoint_in(run, 5));
    const char *log = read_file(scratch_path("ruined/metrics.jsonl"), NULL);
    assert_fails(train_in(run, NULL, NOISY " resume=on force=on"), VIT22_ERROR_DAMAGED, "no checkpoint can be read");
    assert_string_equal(read_file(scratch_path("ruined/metrics.jsonl"), NULL), log);
    assert_true(path_is_file(checkpoint_in(run, 5)) && path_is_file(checkpoint_in(run, 7)));
}

TEST(with_no_checkpoint_a_run_starts_afresh)
{
    assert_ok(train_in(scratch_path("absent"), NULL, NOISY " resume=on"));
    assert_same_run(scratch_path("absent"), unbroken_run());
    write_text(scratch_path("early/run.json"), read_file(scratch_path("absent/run.json"), NULL));
    write_text(scratch_path("early/metrics.jsonl"), "{\"step\": 3}\n{\"st");
    assert_ok(train_in(scratch_path("early"), NULL, NOISY " resume=on"));
    assert_same_run(scratch_path("early"), unbroken_run());
}

TEST(a_finished_run_gives_its_result_even_without_checkpoints)
{
    const char *run = scratch_path("finished");
    attempt first = {0}, again = {0};
    assert_ok(train_in(run, &first, NOISY));
    assert_int_equal(remove(checkpoint_in(run, 20)), 0);
    assert_ok(train_in(run, &again, NOISY " resume=on"));
    assert_int_equal(again.result.steps, 20);
    assert_near(again.result.loss, first.result.loss, 0);
    assert_near(again.result.accuracy, first.result.accuracy, 0);
    assert_string_equal(again.result.split, "test");
    assert_false(path_is_file(checkpoint_in(run, 20)));
    assert_fails(train_in(run, NULL, "resume=on steps=30"), VIT22_ERROR_CONFLICT, "--steps 20, not 30");
    assert_same_run(run, unbroken_run());
}

TEST(a_log_that_has_lost_its_end_stays_valid)
{
    const char *run = scratch_path("gap"), *path = scratch_path("gap/metrics.jsonl");
    train_until(run, 4, "steps=6");
    const char *text = read_file(path, NULL);
    write_file(path, text, strcspn(text, "\n") + 10);
    attempt a = {0};
    assert_ok(train_in(run, &a, "resume=on"));
    assert_contains(a.warnings, "lost lines");
    json_t *log = read_log(run);
    assert_int_equal(json_array_size(log), 3);
    json_decref(log);
}

TEST(a_branch_replays_the_run_unless_something_is_changed)
{
    const char *trunk = scratch_path("trunk"), *from = checkpoint_in(trunk, 7), *other = scratch_path("other");
    train_until(trunk, 7, NOISY);
    assert_ok(train_in(scratch_path("replay"), NULL, "from=%s", from));
    assert_true(same_model(scratch_path("replay"), unbroken_run()));
    json_t *log = read_log(scratch_path("replay"));
    assert_int_equal(json_integer_value(json_object_get(json_array_get(log, 0), "step")), 8);
    json_decref(log);

    attempt a = {.stop_stage = "training", .stop_at = 9};
    assert_fails(train_in(scratch_path("cured"), &a, "from=%s soft-cap=1", trunk), VIT22_ERROR_CANCELLED, "");
    assert_ok(train_in(scratch_path("cured"), NULL, "from=%s soft-cap=1 resume=on", trunk));
    assert_false(same_model(scratch_path("cured"), unbroken_run()));

    assert_fails(train_in(other, NULL, "from=%s optimizer=sgd", from), VIT22_ERROR_CONFLICT, "--optimizer adamw");
    assert_fails(train_in(other, NULL, "from=%s batch=4", from), VIT22_ERROR_CONFLICT, "--batch 8");
    assert_fails(train_in(other, NULL, "from=%s steps=6", from), VIT22_ERROR_USAGE, "step 7");
    assert_fails(train_in(other, NULL, "from=%s", scratch_path("replay/model.safetensors")), VIT22_ERROR_DAMAGED,
                 "not a checkpoint");
    assert_false(path_is_folder(other));
}

TEST(with_no_checkpoint_only_the_same_run_starts_afresh)
{
    const char *run = scratch_path("killed"), *log = scratch_path("killed/metrics.jsonl");
    train_until(run, 7, NOISY);
    assert_int_equal(remove(checkpoint_in(run, 7)), 0);
    const char *before = read_file(log, NULL);
    assert_fails(train_in(run, NULL, "resume=on lr=0.5"), VIT22_ERROR_CONFLICT, "--lr 0.001, not 0.5");
    assert_fails(train_in(run, NULL, "resume=on epochs=6"), VIT22_ERROR_CONFLICT, "20 steps, but --epochs 6");
    assert_string_equal(read_file(log, NULL), before);
    assert_ok(train_in(run, NULL, "resume=on log-every=3"));
    assert_same_run(run, unbroken_run());
}

TEST(a_lost_model_or_result_is_made_again_only_from_a_checkpoint)
{
    const char *run = scratch_path("mended"), *model = scratch_path("mended/model.safetensors");
    assert_ok(train_in(run, NULL, NOISY));
    write_text(model, "cut");
    for (int lost = 0; lost < 2; lost++) {
        attempt a = {0};
        assert_ok(train_in(run, &a, NOISY " resume=on"));
        assert_contains(a.warnings, lost == 0 ? "model.safetensors" : "result.json");
        assert_same_run(run, unbroken_run());
        assert_int_equal(remove(scratch_path("mended/result.json")), 0);
    }
    assert_true(remove(checkpoint_in(run, 20)) == 0 && remove(scratch_path("mended/run.json")) == 0);
    assert_fails(train_in(run, NULL, "resume=on steps=1"), VIT22_ERROR_IO, "result.json");
    assert_same_run(run, unbroken_run());
}

TEST(a_branch_with_a_new_seed_holds_out_the_same_images)
{
    const char *trunk = scratch_path("carved");
    train_until(trunk, 2, "steps=4 val-fraction=0.3");
    assert_ok(train_in(scratch_path("reseeded"), NULL, "from=%s seed=3 threads=1", trunk));
    assert_contains(read_file(scratch_path("reseeded/run.json"), NULL), "\"val_seed\": 0");
    assert_fails(train_in(scratch_path("recarved"), NULL, "from=%s val-fraction=0.2", trunk), VIT22_ERROR_CONFLICT,
                 "--val-fraction 0.3, not 0.2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(seven_steps_and_thirteen_are_twenty_with_each_optimiser_and_remedy),
        cmocka_unit_test(a_run_stopped_while_scoring_logs_that_step_once),
        cmocka_unit_test(options_that_are_left_out_come_from_the_checkpoint),
        cmocka_unit_test(changed_options_are_refused_by_name),
        cmocka_unit_test(changed_data_is_refused_naming_the_change),
        cmocka_unit_test(an_unreadable_checkpoint_falls_back_to_the_one_before),
        cmocka_unit_test(unreadable_checkpoints_never_lead_to_a_fresh_start),
        cmocka_unit_test(with_no_checkpoint_a_run_starts_afresh),
        cmocka_unit_test(a_finished_run_gives_its_result_even_without_checkpoints),
        cmocka_unit_test(a_log_that_has_lost_its_end_stays_valid),
        cmocka_unit_test(a_branch_replays_the_run_unless_something_is_changed),
        cmocka_unit_test(with_no_checkpoint_only_the_same_run_starts_afresh),
        cmocka_unit_test(a_lost_model_or_result_is_made_again_only_from_a_checkpoint),
        cmocka_unit_test(a_branch_with_a_new_seed_holds_out_the_same_images),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
