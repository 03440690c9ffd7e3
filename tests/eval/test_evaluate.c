#include "eval/predictor.h"

#include <math.h>
#include <stdio.h>

#include "base/fault.h"
#include "fixtures/fixtures.h"
#include "models.h"
#include "support/test.h"

typedef struct {
    int64_t reports, done, total, stop_at;
    char warning[1024];
} watcher;

static void on_progress(void *user, const vit22_progress *progress)
{
    watcher *w = user;
    assert_string_equal(progress->stage, "evaluating");
    w->reports++;
    w->done = progress->done;
    w->total = progress->total;
}

static void on_warning(void *user, const char *message)
{
    watcher *w = user;
    snprintf(w->warning, sizeof w->warning, "%s", message);
}

static int is_cancelled(void *user)
{
    const watcher *w = user;
    return w->stop_at > 0 && w->done >= w->stop_at;
}

/* Whatever the image, after temperature it gives class0 0.6, class1 0.3 and class2 0.1. */
static model *constant_model(void)
{
    return small_model(0, (float[]){0, 2 * logf(6), 2 * logf(3)});
}

static dataset *folder_set(const char *name, int classes, int count)
{
    fixture_set set = {.classes = classes, .size = IMAGE_SIZE, .train = count, .flat = true};
    dataset *data = dataset_open(fixture_folder_set(scratch_path("%s", name), set), &err);
    assert_ok(data);
    return data;
}

static bool run(const model *m, const dataset *data, predictor_options options, watcher *w, evaluation *result)
{
    vit22_observer observer = {sizeof observer, w, on_progress, NULL, on_warning, is_cancelled};
    predictor *p = predictor_new(m, options, &err);
    bool ok = p && evaluate(predictor_evaluator(p), data, SPLIT_TRAIN, w ? &observer : NULL, result, &err);
    predictor_free(p);
    return ok;
}

TEST(classes_are_matched_by_name_and_every_image_counts_once)
{
    model *m = constant_model();
    dataset *data = folder_set("two", 2, 7);
    watcher w = {0};
    evaluation e;
    assert_ok(run(m, data, (predictor_options){.threads = 1, .batch = 3}, &w, &e));
    assert_int_equal(e.scores.count, 7);
    assert_near(e.scores.accuracy, 4.0 / 7, 1e-15);
    assert_near(e.scores.nll, -(4 * log(0.6) + 3 * log(0.3)) / 7, 1e-6);
    assert_true(w.reports == 3 && w.done == 7 && w.total == 7);
    assert_string_equal(w.warning, "");
    dataset_close(data);
    model_free(m);
}

TEST(unknown_classes_are_named_and_left_out)
{
    model *m = constant_model();
    dataset *four = folder_set("four", 4, 8), *ten = folder_set("ten", 10, 10);
    watcher w = {0};
    evaluation e;
    assert_ok(run(m, four, (predictor_options){.threads = 1}, &w, &e));
    assert_true(e.scores.count == 6 && e.unknown_classes == 1 && e.unknown_images == 2);
    assert_near(e.scores.accuracy, 1.0 / 3, 1e-15);
    assert_contains(w.warning, "the class \"class3\"; the scores leave out 2 of 8 images");
    assert_ok(run(m, ten, (predictor_options){.threads = 1}, &w, &e));
    assert_contains(w.warning, "\"class6\", \"class7\" and 2 more");
    dataset_close(four);
    dataset_close(ten);
    model_free(m);
}

TEST(data_with_none_of_the_classes_is_refused)
{
    model *m = constant_model();
    fixture_set set = {.classes = 2, .size = IMAGE_SIZE, .train = 4, .test = 2};
    dataset *data = dataset_open(fixture_idx_set(scratch_path("digits"), set), &err);
    evaluation e;
    assert_ok(data);
    assert_fails(run(m, data, (predictor_options){.threads = 1}, NULL, &e), VIT22_ERROR_CONFLICT,
                 "none of these classes (\"0\", \"1\")");
    dataset_close(data);
    model_free(m);
}

TEST(the_observer_can_cancel_between_batches)
{
    model *m = constant_model();
    dataset *data = folder_set("long", 3, 9);
    watcher w = {.stop_at = 4};
    evaluation e;
    assert_fails(run(m, data, (predictor_options){.threads = 1, .batch = 2}, &w, &e), VIT22_ERROR_CANCELLED, "");
    assert_int_equal(w.done, 4);
    dataset_close(data);
    model_free(m);
}

TEST(scores_do_not_depend_on_the_batch_or_the_threads)
{
    model *m = small_model(1, (float[CLASSES]){0});
    dataset *data = folder_set("three", 3, 11);
    evaluation one, many;
    assert_ok(run(m, data, (predictor_options){.threads = 1, .batch = 1}, NULL, &one));
    assert_ok(run(m, data, (predictor_options){.threads = 3, .batch = 4}, NULL, &many));
    assert_true(one.scores.nll > 0);
    assert_memory_equal(&one, &many, sizeof one);
    dataset_close(data);
    model_free(m);
}

TEST(a_model_that_overflows_scores_nothing_and_is_warned_of)
{
    model *m = small_model(1e30F, (float[CLASSES]){0});
    dataset *data = folder_set("few", 3, 3);
    watcher w = {0};
    evaluation e;
    assert_ok(run(m, data, (predictor_options){.threads = 1}, &w, &e));
    assert_true(e.scores.accuracy == 0 && isnan(e.scores.nll));
    assert_contains(w.warning, "not finite for 3 of 3 images");
    dataset_close(data);
    model_free(m);
}

TEST(a_failed_allocation_is_a_clean_error)
{
    model *m = constant_model();
    dataset *data = folder_set("small", 4, 4);
    predictor_options options = {.threads = 1, .batch = 2};
    evaluation e;
    int64_t nth = 1;
    for (fault_arm(FAULT_ALLOCATION, nth); !run(m, data, options, NULL, &e); fault_arm(FAULT_ALLOCATION, ++nth))
        assert_int_equal(err.status, VIT22_ERROR_MEMORY);
    assert_true(nth > 10 && fault_pending(FAULT_ALLOCATION));
    fault_arm(FAULT_ALLOCATION, 0);
    assert_int_equal(e.scores.count, 3);
    dataset_close(data);
    model_free(m);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(classes_are_matched_by_name_and_every_image_counts_once),
        cmocka_unit_test(unknown_classes_are_named_and_left_out),
        cmocka_unit_test(data_with_none_of_the_classes_is_refused),
        cmocka_unit_test(the_observer_can_cancel_between_batches),
        cmocka_unit_test(scores_do_not_depend_on_the_batch_or_the_threads),
        cmocka_unit_test(a_model_that_overflows_scores_nothing_and_is_warned_of),
        cmocka_unit_test(a_failed_allocation_is_a_clean_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
