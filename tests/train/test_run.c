#include <math.h>
#include <string.h>

#include "base/path.h"
#include "fixtures/fixtures.h"
#include "practice.h"

static double number(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    assert_true(json_is_number(value));
    return json_number_value(value);
}

TEST(a_run_learns_and_reports_the_mean_of_its_last_fifty_losses)
{
    const char *run = scratch_path("learns");
    attempt a = {0};
    assert_ok(train_in(run, &a, "epochs=15 lr=0.01"));
    assert_int_equal(a.result.steps, 60);
    assert_string_equal(a.result.split, "test");
    assert_int_equal(a.result.count, 12);
    assert_near(a.result.accuracy, 1, 0);

    json_t *log = read_log(run);
    assert_int_equal(json_array_size(log), 60);
    assert_near(number(json_array_get(log, 0), "loss"), logf(3), 1e-6);
    double sum = 0;
    for (size_t i = 10; i < 60; i++)
        sum += number(json_array_get(log, i), "loss");
    assert_near(a.result.loss, sum / 50, 1e-12);
    json_decref(log);
}

TEST(a_line_covers_the_steps_since_the_last_and_has_every_field)
{
    assert_ok(train_in(scratch_path("dense"), NULL, "steps=7 warmup=4 lr=0.01"));
    assert_ok(train_in(scratch_path("sparse"), NULL, "steps=7 warmup=4 lr=0.01 log-every=3 eval-every=5"));
    assert_true(same_model(scratch_path("dense"), scratch_path("sparse")));
    json_t *dense = read_log(scratch_path("dense")), *sparse = read_log(scratch_path("sparse"));
    const int steps[] = {3, 5, 6, 7};
    assert_int_equal(json_array_size(sparse), COUNT_OF(steps));
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        assert_near(number(json_array_get(sparse, i), "step"), steps[i], 0);
        assert_int_equal(json_object_get(json_array_get(sparse, i), "accuracy") != NULL,
                         steps[i] == 5 || steps[i] == 7);
    }

    json_t *line = json_array_get(sparse, 0);
    assert_near(number(line, "lr"), 0.0075, 1e-15);
    assert_near(number(line, "loss"), number(json_array_get(dense, 2), "loss"), 0);
    assert_true(number(line, "grad_norm") > 0 && number(line, "images_per_s") > 0 && number(line, "mfu") > 0);
    double largest = 0;
    for (size_t i = 0; i < 3; i++)
        largest = fmax(largest, number(json_array_get(dense, i), "pool_logit_max"));
    assert_near(number(line, "pool_logit_max"), largest, 0);

    double logit[2], entropy[2], head_logit[4], head_entropy[4], layer[4], qk[2];
    assert_int_equal(json_unpack(line, "{s[FF!] s[FF!] s[[FF!][FF!]!] s[[FF!][FF!]!] s[FFFF!] s[FF!]}",
                                 "attn_logit_max", &logit[0], &logit[1], "attn_entropy", &entropy[0], &entropy[1],
                                 "head_logit_max", &head_logit[0], &head_logit[1], &head_logit[2], &head_logit[3],
                                 "head_entropy", &head_entropy[0], &head_entropy[1], &head_entropy[2], &head_entropy[3],
                                 "layer_grad_norm", &layer[0], &layer[1], &layer[2], &layer[3], "qk_grad_norm", &qk[0],
                                 &qk[1]),
                     0);
    assert_near(logit[1], fmax(head_logit[2], head_logit[3]), 0);
    assert_near(entropy[0], (head_entropy[0] + head_entropy[1]) / 2, 1e-12);
    assert_true(entropy[0] > 0 && entropy[0] < logf(4) && qk[1] > 0 && qk[1] < layer[2]);
    json_decref(dense);
    json_decref(sparse);
}

TEST(threads_make_no_difference_to_the_bits)
{
    const char *settings = "steps=6 augment=strong drop-path=0.2 micro-batch=3";
    assert_ok(train_in(scratch_path("one"), NULL, "%s threads=1", settings));
    assert_ok(train_in(scratch_path("three"), NULL, "%s threads=3", settings));
    assert_ok(train_in(scratch_path("seeded"), NULL, "%s seed=1", settings));
    assert_same_run(scratch_path("one"), scratch_path("three"));
    assert_false(same_model(scratch_path("one"), scratch_path("seeded")));
}

TEST(run_json_repeats_the_run)
{
    assert_ok(train_in(scratch_path("first"), NULL, "epochs=2 lr=0.0123 pool=token augment=light val-fraction=0.2"));
    assert_ok(train_in(scratch_path("again"), NULL, "config=%s", scratch_path("first/run.json")));
    assert_same_run(scratch_path("first"), scratch_path("again"));
    const char *text = read_file(scratch_path("first/run.json"), NULL);
    assert_string_equal(read_file(scratch_path("again/run.json"), NULL), text);
    assert_contains(text, "\"steps\": 6");
    assert_contains(text, "\"image_size\": 8");
    assert_contains(text, "\"micro_batch\": 8");
}

TEST(the_score_is_on_validation_else_on_test_else_absent)
{
    fixture_set set = {.classes = 2, .size = 8, .train = 10, .validation = 4, .test = 6};
    attempt a = {.data = fixture_folder_set(scratch_path("three-splits"), set)};
    assert_ok(train_in(scratch_path("validated"), &a, "steps=1 image-size=8"));
    assert_string_equal(a.result.split, "validation");
    assert_int_equal(a.result.count, 4);

    a.data =
        fixture_folder_set(scratch_path("flat"), (fixture_set){.classes = 2, .size = 8, .train = 10, .flat = true});
    assert_ok(train_in(scratch_path("unscored"), &a, "steps=1 image-size=8"));
    assert_null(a.result.split);
    assert_true(isnan(a.result.accuracy));

    a.data = small_set();
    assert_ok(train_in(scratch_path("carved"), &a, "steps=1 val-fraction=0.3"));
    assert_string_equal(a.result.split, "validation");
    assert_int_equal(a.result.count, 9);
}

TEST(no_steps_give_the_initial_model)
{
    attempt a = {0};
    assert_ok(train_in(scratch_path("initial"), &a, "steps=0 loss=sigmoid"));
    assert_int_equal(a.result.steps, 0);
    assert_true(isnan(a.result.loss));
    assert_near(a.result.accuracy, 1.0 / 3, 1e-12);
    assert_near(first_weight(scratch_path("initial"), "head.bias"), -logf(3), 1e-6);
    assert_string_equal(read_file(scratch_path("initial/metrics.jsonl"), NULL), "");
}

TEST(a_model_keeps_its_classifier_only_for_the_same_classes)
{
    const char *source = scratch_path("source"), *kept = scratch_path("kept"), *replaced = scratch_path("replaced");
    assert_ok(train_in(source, NULL, "steps=5"));
    assert_ok(train_in(kept, NULL, "model=%s steps=0", source));
    assert_true(same_model(source, kept));

    attempt a = {.data =
                     fixture_folder_set(scratch_path("others"), (fixture_set){.classes = 3, .size = 12, .train = 6})};
    assert_ok(train_in(replaced, &a, "model=%s steps=0", source));
    assert_true(first_weight(source, "head.weight") != 0);
    assert_near(first_weight(replaced, "head.weight"), 0, 0);
    assert_near(first_weight(replaced, "pos_embed"), first_weight(source, "pos_embed"), 0);
    assert_fails(train_in(scratch_path("wider"), NULL, "model=%s width=32", source), VIT22_ERROR_USAGE, "--width 16");
}

TEST(a_classifier_with_the_classes_in_another_order_is_trained_by_name)
{
    const char *path = scratch_path("ordered/model.safetensors");
    assert_ok(train_in(scratch_path("ordered"), NULL, "steps=0"));
    size_t size;
    char *bytes = read_file(path, &size), *names = strstr(bytes + 8, "[\\\"0");
    assert_non_null(names);
    char *first = strchr(names, '0'), *last = strchr(names, '2');
    *first = '2';
    *last = '0';
    write_file(path, bytes, size);

    attempt a = {0};
    assert_ok(train_in(scratch_path("reordered"), &a, "model=%s steps=60 batch=8 lr=0.01 threads=1", path));
    assert_contains(a.notes, "its own classifier");
    assert_near(a.result.accuracy, 1, 0);
}

TEST(only_the_newest_checkpoints_stay)
{
    const char *run = scratch_path("rotated");
    assert_ok(train_in(run, NULL, "steps=9 checkpoint-every=2 keep-checkpoints=3"));
    assert_int_equal(checkpoint_count(run), 3);
    assert_true(path_is_file(checkpoint_in(run, 6)) && path_is_file(checkpoint_in(run, 8)) &&
                path_is_file(checkpoint_in(run, 9)));

    assert_ok(train_in(scratch_path("timed"), NULL, "steps=3 checkpoint-every=1e-12s keep-checkpoints=9"));
    assert_int_equal(checkpoint_count(scratch_path("timed")), 3);
}

TEST(force_replaces_a_runs_own_files_and_only_once_all_is_checked)
{
    const char *run = scratch_path("forced"), *twin = scratch_path("twin");
    write_text(scratch_path("forced/notes.txt"), "mine");
    write_text(scratch_path("forced/checkpoints/best.safetensors"), "mine too");
    assert_ok(train_in(run, NULL, "steps=4") && train_in(twin, NULL, "steps=4"));

    assert_fails(train_in(run, NULL, "steps=2"), VIT22_ERROR_CONFLICT, "--force");
    assert_fails(train_in(run, NULL, "steps=2 force=on heads=3"), VIT22_ERROR_USAGE, "heads");
    assert_fails(train_in(run, NULL, "steps=2 force=on max-memory=1K"), VIT22_ERROR_MEMORY, "");
    assert_fails(train_in(run, NULL, "steps=2 force=on model=%s", run), VIT22_ERROR_CONFLICT, "starts from");
    assert_fails(train_in(run, NULL, "force=on from=%s", checkpoint_in(run, 4)), VIT22_ERROR_CONFLICT, "starts from");
    assert_same_run(run, twin);

    assert_ok(train_in(run, NULL, "steps=2 force=on") && train_in(scratch_path("short"), NULL, "steps=2"));
    assert_same_run(run, scratch_path("short"));
    assert_false(path_is_file(checkpoint_in(run, 4)));
    assert_contains(read_file(scratch_path("forced/report.html"), NULL), "step 2 of 2");
    assert_string_equal(read_file(scratch_path("forced/notes.txt"), NULL), "mine");
    assert_string_equal(read_file(scratch_path("forced/checkpoints/best.safetensors"), NULL), "mine too");
}

TEST(a_folder_in_use_or_a_file_in_the_way_is_refused)
{
    assert_ok(folder_make(scratch_path("busy"), &err));
    folder_lock *lock = folder_lock_take(scratch_path("busy"), &err);
    assert_ok(lock);
    assert_fails(train_in(scratch_path("busy"), NULL, "force=on"), VIT22_ERROR_CONFLICT, "busy");
    folder_lock_release(lock);

    write_text(scratch_path("paged/report.html"), "mine");
    assert_fails(train_in(scratch_path("paged"), NULL, "steps=1"), VIT22_ERROR_CONFLICT, "report.html exists");

    write_text(scratch_path("plain"), "text");
    assert_fails(train_in(scratch_path("plain"), NULL, "force=on"), VIT22_ERROR_CONFLICT, "this is a file");
}

TEST(a_job_that_cannot_fit_is_refused_before_anything_is_decoded_or_made)
{
    attempt a = {.data =
                     fixture_folder_set(scratch_path("spoilt"), (fixture_set){.classes = 2, .size = 8, .train = 4})};
    write_text(scratch_path("spoilt/train/class0/empty.png"), "");
    const char *run = scratch_path("giant");
    assert_fails(train_in(run, &a, "width=6144 depth=48 max-memory=1G strict=on"), VIT22_ERROR_MEMORY, "needs");
    assert_fails(train_in(run, &a, "strict=on"), VIT22_ERROR_DAMAGED, "empty.png");
    assert_false(path_is_folder(run));
}

TEST(data_with_one_class_or_no_training_split_is_refused)
{
    attempt a = {.data = fixture_folder_set(scratch_path("lone"), (fixture_set){.classes = 1, .size = 8, .train = 2})};
    assert_fails(train_in(scratch_path("none"), &a, "steps=1"), VIT22_ERROR_DAMAGED, "two classes");
    a.data = fixture_idx_set(scratch_path("untrained"), (fixture_set){.classes = 2, .size = 8, .test = 2});
    assert_fails(train_in(scratch_path("none"), &a, "steps=1"), VIT22_ERROR_DAMAGED, "no training split");
}

TEST(the_page_says_how_a_run_ended)
{
    const char *run = scratch_path("shown"), *page = scratch_path("shown/report.html");
    train_until(run, 2, "steps=4");
    assert_contains(read_file(page, NULL), "Interrupted.");
    assert_ok(train_in(run, NULL, "resume=on"));
    assert_contains(read_file(page, NULL), "Finished.");
    assert_fails(train_in(run, NULL, "force=on steps=1 lr=3e38 weight-decay=1000"), VIT22_ERROR_DIVERGED, "");
    assert_contains(read_file(page, NULL), "Diverged.");
}

TEST(ten_non_finite_steps_stop_the_run_with_its_last_good_checkpoint)
{
    const char *run = scratch_path("diverged");
    attempt a = {0};
    const char *settings = "steps=50 optimizer=sgd lr=3e38 warmup=0 weight-decay=0 checkpoint-every=1 log-every=100";
    assert_fails(train_in(run, &a, "%s", settings), VIT22_ERROR_DIVERGED, "10 steps in a row");
    assert_contains(err.message, "after step 11");
    assert_contains(err.message, checkpoint_in(run, 1));
    assert_contains(a.warnings, "step 2 was not applied");
    assert_false(path_is_file(scratch_path("diverged/model.safetensors")));
    assert_int_equal(checkpoint_count(run), 1);
    assert_true(isfinite(first_weight(run, "head.weight")));

    json_t *log = read_log(run);
    assert_int_equal(json_array_size(log), 10);
    assert_true(json_is_string(json_object_get(json_array_get(log, 0), "non_finite")));
    json_decref(log);
}

TEST(weights_that_overflow_are_never_saved)
{
    const char *run = scratch_path("overflowed");
    assert_fails(train_in(run, NULL, "steps=1 lr=3e38 weight-decay=1000"), VIT22_ERROR_DIVERGED, "no checkpoint");
    assert_false(path_is_file(scratch_path("overflowed/model.safetensors")));
    assert_int_equal(checkpoint_count(run), 0);
}

TEST(an_update_that_overflows_stops_the_run_at_its_own_step)
{
    const char *run = scratch_path("spoilt");
    attempt a = {0};
    assert_ok(train_in(scratch_path("sound"), NULL, "steps=2"));
    assert_fails(train_in(run, &a, "from=%s steps=50 lr=3e38 checkpoint-every=1", scratch_path("sound")),
                 VIT22_ERROR_DIVERGED, "after step 3: its update overflowed in patch_embed.proj.weight");
    assert_int_equal(a.result.first_warning, 3);
    assert_int_equal(checkpoint_count(run), 0);
    assert_false(path_is_file(scratch_path("spoilt/model.safetensors")));

    json_t *log = read_log(run);
    assert_int_equal(json_array_size(log), 1);
    assert_near(number(json_array_get(log, 0), "step"), 3, 0);
    assert_string_equal(json_string_value(json_object_get(json_array_get(log, 0), "non_finite")),
                        "the updated weights");
    json_decref(log);
}

TEST(likely_mistakes_are_refused_or_warned_of)
{
    const char *run = scratch_path("mistaken");
    assert_fails(train_in(run, NULL, "weight-decay=3 independent-decay=on"), VIT22_ERROR_USAGE, "--weight-decay 3");
    assert_fails(train_in(run, NULL, "head-weight-decay=1 independent-decay=on"), VIT22_ERROR_USAGE,
                 "--head-weight-decay 1");

    fixture_set set = {.classes = 2, .size = 8, .train = 4, .test = 2};
    attempt a = {.data = fixture_folder_set(scratch_path("untidy"), set)};
    const uint8_t pixels[8 * 8] = {0};
    fixture_png(scratch_path("untidy/train/loose.png"), pixels, 8, 8, 1);
    fixture_png(scratch_path("untidy/test/unseen/0.png"), pixels, 8, 8, 1);
    assert_ok(train_in(run, &a, "steps=2 warmup=3 image-size=8"));
    assert_contains(a.warnings, "--warmup 3 is longer");
    assert_contains(a.warnings, "outside every class");
    assert_contains(a.warnings, "'unseen'");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_run_learns_and_reports_the_mean_of_its_last_fifty_losses),
        cmocka_unit_test(a_line_covers_the_steps_since_the_last_and_has_every_field),
        cmocka_unit_test(threads_make_no_difference_to_the_bits),
        cmocka_unit_test(run_json_repeats_the_run),
        cmocka_unit_test(the_score_is_on_validation_else_on_test_else_absent),
        cmocka_unit_test(no_steps_give_the_initial_model),
        cmocka_unit_test(a_model_keeps_its_classifier_only_for_the_same_classes),
        cmocka_unit_test(a_classifier_with_the_classes_in_another_order_is_trained_by_name),
        cmocka_unit_test(only_the_newest_checkpoints_stay),
        cmocka_unit_test(force_replaces_a_runs_own_files_and_only_once_all_is_checked),
        cmocka_unit_test(a_folder_in_use_or_a_file_in_the_way_is_refused),
        cmocka_unit_test(a_job_that_cannot_fit_is_refused_before_anything_is_decoded_or_made),
        cmocka_unit_test(data_with_one_class_or_no_training_split_is_refused),
        cmocka_unit_test(the_page_says_how_a_run_ended),
        cmocka_unit_test(ten_non_finite_steps_stop_the_run_with_its_last_good_checkpoint),
        cmocka_unit_test(weights_that_overflow_are_never_saved),
        cmocka_unit_test(an_update_that_overflows_stops_the_run_at_its_own_step),
        cmocka_unit_test(likely_mistakes_are_refused_or_warned_of),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
