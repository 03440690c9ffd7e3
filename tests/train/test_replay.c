#include <stdio.h>

#include "base/path.h"
#include "fixtures/fixtures.h"
#include "model/locate.h"
#include "practice.h"

static attempt collapse;

static const char *collapsed_run(void)
{
    static const char *folder;
    if (!folder) {
        folder = scratch_path("collapsed");
        assert_ok(train_in(folder, &collapse, COLLAPSING " checkpoint-every=4 keep-checkpoints=1"));
    }
    return folder;
}

static const char *checkpoint_before_the_warning(void)
{
    const char *run = collapsed_run();
    return checkpoint_in(run, (int)(collapse.result.first_warning - 1) / 4 * 4);
}

static attempt replay(const char *from, const char *name, const char *settings)
{
    attempt a = {0};
    assert_ok(train_in(scratch_path("%s", name), &a, "from=%s threads=1 checkpoint-every=0 %s", from, settings));
    return a;
}

static float first_value(const char *path, const char *name)
{
    model_file *file = model_file_open(path, &err);
    assert_ok(file);
    float value;
    assert_ok(safetensors_read(file->tensors, safetensors_find(file->tensors, name), 0, 1, &value, &err));
    model_file_close(file);
    return value;
}

TEST(the_checkpoint_before_the_warning_stays_and_replays_the_same_failure)
{
    assert_int_equal(checkpoint_count(collapsed_run()), 2);
    attempt a = replay(collapsed_run(), "same", "");
    assert_contains(a.notes, checkpoint_before_the_warning());
    assert_string_equal(a.warnings, collapse.warnings);
    assert_true(same_model(scratch_path("same"), collapsed_run()));
}

TEST(each_remedy_can_be_switched_on)
{
    attempt normed = replay(collapsed_run(), "normed", "qk-norm=on");
    assert_string_equal(normed.warnings, "");
    assert_true(normed.result.largest_logit < 500);

    attempt clipped = replay(collapsed_run(), "clipped", "qk-clip=2");
    assert_true(clipped.result.final_logit < collapse.result.final_logit / 10);

    attempt capped = replay(collapsed_run(), "capped", "soft-cap=1");
    assert_int_equal(capped.result.verdict, VERDICT_LOGIT_GROWTH);
    assert_contains(capped.warnings, "raw products");
    assert_true(capped.result.final_entropy > 2);

    attempt slowed = replay(collapsed_run(), "slowed", "lr=0.001");
    assert_true(slowed.result.final_logit < collapse.result.final_logit / 5);
}

TEST(a_new_qk_norm_starts_at_one_with_no_moments_and_the_rest_is_kept)
{
    const char *from = checkpoint_in(collapsed_run(), 60), *start = checkpoint_in(scratch_path("grafted"), 60);
    replay(from, "grafted", "qk-norm=on");
    assert_near(first_value(start, "blocks.1.k_norm.weight"), 1, 0);
    assert_near(first_value(start, "optimizer.m.blocks.1.k_norm.weight"), 0, 0);
    assert_near(first_value(start, "optimizer.v.blocks.0.q_norm.weight"), 0, 0);
    const char *kept[] = {"blocks.1.out_proj.weight", "optimizer.v.blocks.1.out_proj.weight"};
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        assert_near(first_value(start, kept[i]), first_value(from, kept[i]), 0);
    assert_fails(train_in(scratch_path("stripped"), NULL, "from=%s qk-norm=off", start), VIT22_ERROR_USAGE,
                 "--qk-norm on");
}

TEST(a_replay_that_adds_qk_norm_resumes_exactly)
{
    const char *halves = scratch_path("halves");
    replay(collapsed_run(), "whole", "qk-norm=on");
    attempt a = {.stop_stage = "training", .stop_at = 50};
    assert_fails(train_in(halves, &a, "from=%s threads=1 qk-norm=on", collapsed_run()), VIT22_ERROR_CANCELLED, "");
    replay(collapsed_run(), "halves", "qk-norm=on resume=on");
    assert_same_run(halves, scratch_path("whole"));
}

TEST(with_no_checkpoint_before_the_warning_a_replay_starts_at_step_zero)
{
    const char *run = scratch_path("brief");
    assert_ok(train_in(run, NULL, COLLAPSING " seed=3"));
    assert_contains(replay(run, "cured", "qk-norm=on").notes, "replaying it from its start");
    assert_ok(train_in(scratch_path("direct"), NULL, COLLAPSING " seed=3 qk-norm=on"));
    assert_same_run(scratch_path("cured"), scratch_path("direct"));

    assert_fails(train_in(run, NULL, "from=%s force=on", run), VIT22_ERROR_CONFLICT, "starts from");
    assert_int_equal(remove(scratch_path("brief/run.json")), 0);
    assert_fails(train_in(scratch_path("lost"), NULL, "from=%s", run), VIT22_ERROR_IO, "needs the run's options");
    assert_false(path_is_folder(scratch_path("lost")));
}

TEST(a_replay_from_step_zero_starts_from_the_same_model)
{
    attempt a = {0};
    assert_ok(train_in(scratch_path("tuned"), &a, "model=%s steps=2 batch=8 threads=1", collapsed_run()));
    assert_int_equal(a.result.first_warning, 1);
    replay(scratch_path("tuned"), "retuned", "qk-norm=on lr=0");
    assert_near(first_weight(scratch_path("retuned"), "pos_embed"), first_weight(collapsed_run(), "pos_embed"), 0);
    assert_near(first_weight(scratch_path("retuned"), "blocks.0.q_norm.weight"), 1, 0);
}

TEST(a_replay_does_not_start_from_the_weights_that_overflowed)
{
    const char *run = scratch_path("overflowed");
    assert_fails(train_in(run, NULL, "steps=20 optimizer=sgd lr=3e38 warmup=0 weight-decay=0 checkpoint-every=1"),
                 VIT22_ERROR_DIVERGED, checkpoint_in(run, 1));
    assert_int_equal(replay(run, "calmed", "lr=0.01").result.verdict, VERDICT_HEALTHY);
}

TEST(a_replay_of_a_replay_starts_where_that_one_did)
{
    attempt first = replay(collapsed_run(), "hastened", "lr=2"), second = replay(scratch_path("hastened"), "again", "");
    assert_true(first.result.first_warning > 0);
    assert_contains(second.notes, checkpoint_before_the_warning());
    assert_same_run(scratch_path("again"), scratch_path("hastened"));
}

TEST(a_replay_from_step_zero_refuses_other_shapes_and_other_data)
{
    const char *run = scratch_path("early"), *other = scratch_path("refused");
    assert_ok(train_in(run, NULL, COLLAPSING));
    assert_fails(train_in(other, NULL, "from=%s width=32", run), VIT22_ERROR_USAGE, "--width 16");
    attempt a = {.data = fixture_idx_set(scratch_path("more"), (fixture_set){3, 8, .train = 33})};
    assert_fails(train_in(other, &a, "from=%s", run), VIT22_ERROR_CONFLICT, "the training split");
}

TEST(the_seed_that_held_images_out_may_be_spelt_out)
{
    const char *run = scratch_path("held");
    assert_ok(train_in(run, NULL, "steps=2 val-fraction=0.2 seed=5"));
    assert_contains(replay(run, "spelt", "val-seed=5 seed=1").warnings, "nothing will be trained");
    assert_fails(train_in(scratch_path("moved"), NULL, "from=%s val-seed=6", run), VIT22_ERROR_CONFLICT, "--val-seed");
}

TEST(resuming_spares_a_page_that_no_run_wrote)
{
    write_text(scratch_path("paged/report.html"), "mine");
    assert_fails(train_in(scratch_path("paged"), NULL, "steps=1 resume=on"), VIT22_ERROR_CONFLICT,
                 "report.html exists");
    assert_string_equal(read_file(scratch_path("paged/report.html"), NULL), "mine");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_checkpoint_before_the_warning_stays_and_replays_the_same_failure),
        cmocka_unit_test(each_remedy_can_be_switched_on),
        cmocka_unit_test(a_new_qk_norm_starts_at_one_with_no_moments_and_the_rest_is_kept),
        cmocka_unit_test(a_replay_that_adds_qk_norm_resumes_exactly),
        cmocka_unit_test(with_no_checkpoint_before_the_warning_a_replay_starts_at_step_zero),
        cmocka_unit_test(a_replay_from_step_zero_starts_from_the_same_model),
        cmocka_unit_test(a_replay_does_not_start_from_the_weights_that_overflowed),
        cmocka_unit_test(a_replay_of_a_replay_starts_where_that_one_did),
        cmocka_unit_test(a_replay_from_step_zero_refuses_other_shapes_and_other_data),
        cmocka_unit_test(the_seed_that_held_images_out_may_be_spelt_out),
        cmocka_unit_test(resuming_spares_a_page_that_no_run_wrote),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
