/* The rules, and what a run does by them. */
#include <math.h>
#include <string.h>

#include "base/path.h"
#include "practice.h"
#include "train/diagnose.h"

static void look(stability_watch *watch, int64_t step, int64_t layer, double logit, double entropy)
{
    stability_look(watch, (layer_reading){step, layer, 16, logit, entropy, 3, 5});
}

static int occurrences(const char *text, const char *words)
{
    int count = 0;
    for (; (text = strstr(text, words)) != NULL; text++)
        count++;
    return count;
}

static verdict_kind verdict_of_log(const char *name)
{
    diagnosis d;
    assert_ok(diagnose_run(scratch_path("%s/metrics.jsonl", name), NULL, &d, &err));
    verdict_kind verdict = d.verdict;
    diagnosis_free(&d);
    return verdict;
}

TEST(the_verdict_is_the_worst_seen_and_the_worst_layer_of_a_step_went_first)
{
    stability_watch watch = {0};
    look(&watch, 1, 0, 999, 0.1);
    stability_look(&watch, (layer_reading){1, 1, 1, 5, 0}); /* one token */
    assert_int_equal(stability_verdict(&watch), VERDICT_HEALTHY);
    assert_int_equal(stability_first_step(&watch), 0);

    look(&watch, 2, 0, 1000, 1);
    look(&watch, 2, 1, 3000, 1);
    look(&watch, 2, 2, 2000, 1);
    look(&watch, 3, 0, 9000, 1);
    assert_int_equal(stability_verdict(&watch), VERDICT_LOGIT_GROWTH);
    sighting first = watch.first[SYMPTOM_LOGITS];
    assert_true(first.step == 2 && first.layer == 1 && first.head == 3 && first.logit == 3000);

    look(&watch, 4, 2, 10, 0.099);
    assert_int_equal(stability_verdict(&watch), VERDICT_ENTROPY_COLLAPSE);
    assert_int_equal(watch.first[SYMPTOM_ENTROPY].head, 5);
    look(&watch, 5, 1, NAN, NAN);
    assert_int_equal(stability_verdict(&watch), VERDICT_NON_FINITE);
    assert_int_equal(stability_first_step(&watch), 2);
    assert_true(watch.largest_logit.logit == 9000 && watch.largest_logit.step == 3 && watch.final_logit.logit == 10);
}

TEST(the_cure_is_the_next_remedy_that_can_act)
{
    stability_watch grown = {0}, sharp = {0}, pool = {0}, healthy = {0};
    look(&grown, 1, 0, 2000, 1);
    look(&sharp, 1, 0, 60, 0.01);
    look(&pool, 1, -1, 2000, 0);
    assert_string_equal(stability_cure(&grown, (remedies){.qk_clip = true}), "--qk-norm on");
    assert_string_equal(stability_cure(&grown, (remedies){.qk_norm = true}), "--qk-clip 100");
    assert_string_equal(stability_cure(&grown, (remedies){true, true}), "a lower --lr");
    assert_string_equal(stability_cure(&sharp, (remedies){.qk_norm = true}), "a lower --lr");
    assert_string_equal(stability_cure(&pool, (remedies){0}), "a lower --lr");
    assert_int_equal(stability_verdict(&pool), VERDICT_LOGIT_GROWTH);
    look(&pool, 2, 0, 2000, 1);
    assert_string_equal(stability_cure(&pool, (remedies){.qk_norm = true}), "a lower --lr");
    assert_null(stability_cure(&healthy, (remedies){0}));
}

TEST(a_collapse_is_warned_of_once_and_logged_between_lines)
{
    attempt dense = {0}, sparse = {0};
    assert_ok(train_in(scratch_path("dense"), &dense, COLLAPSING));
    assert_ok(train_in(scratch_path("sparse"), &sparse, COLLAPSING " log-every=1000"));
    assert_string_equal(sparse.warnings, dense.warnings);
    assert_int_equal(occurrences(dense.warnings, "logit growth in layer "), 1);
    assert_int_equal(occurrences(dense.warnings, "entropy collapse in layer "), 1);
    assert_int_equal(occurrences(dense.warnings, "; try --qk-norm on\n"), 2);

    run_log log = {0};
    assert_ok(log_read(&log, scratch_path("dense/metrics.jsonl"), NULL, &err));
    int64_t at = 0;
    while (log.head_logit[at] < 1000)
        assert_true(++at < log.lines * 4);
    sighting grown = log.warnings[SYMPTOM_LOGITS];
    assert_int_equal(grown.step, at / 4 + 1);
    assert_near(grown.logit, log.head_logit[(grown.step - 1) * 4 + grown.layer * 2 + grown.head], 0);
    assert_true(grown.logit < 1e4);

    run_result *r = &sparse.result;
    assert_true(r->verdict == VERDICT_ENTROPY_COLLAPSE && !r->diverged);
    assert_near(r->initial_loss, log.loss[0], 0);
    assert_near(r->final_logit, fmax(log.layer_logit[118], log.layer_logit[119]), 0);
    assert_near(r->final_entropy, fmin(log.layer_entropy[118], log.layer_entropy[119]), 0);
    log_free(&log);
    assert_ok(log_read(&log, scratch_path("sparse/metrics.jsonl"), NULL, &err));
    assert_near(log.steps[0], (double)r->first_warning, 0);
    assert_in_range(log.lines, 2, 3);
    log_free(&log);
}

TEST(healthy_runs_get_no_warning_even_with_one_token)
{
    const char *settings[] = {"qk-norm=on", "qk-norm=off", "patch=8"};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        attempt a = {0};
        assert_ok(train_in(scratch_path("healthy"), &a, "steps=30 force=on %s", settings[i]));
        assert_string_equal(a.warnings, "");
        assert_true(a.result.verdict == VERDICT_HEALTHY && a.result.first_warning == 0);
        assert_int_equal(verdict_of_log("healthy"), VERDICT_HEALTHY);
    }
}

TEST(a_run_resumes_exactly_across_a_warning_and_does_not_repeat_it)
{
    const char *whole = scratch_path("whole"), *halves = scratch_path("halves");
    attempt straight = {0}, after = {0}, again = {0};
    assert_ok(train_in(whole, &straight, COLLAPSING " log-every=7"));
    attempt before = {.stop_stage = "training", .stop_at = straight.result.first_warning};
    assert_fails(train_in(halves, &before, COLLAPSING " log-every=7"), VIT22_ERROR_CANCELLED, "");
    assert_ok(train_in(halves, &after, COLLAPSING " log-every=7 resume=on"));
    assert_same_run(whole, halves);
    size_t length = strlen(before.warnings);
    assert_true(length > 0 && strncmp(before.warnings, straight.warnings, length) == 0);
    assert_string_equal(after.warnings, straight.warnings + length);
    assert_string_equal(read_file(scratch_path("halves/result.json"), NULL),
                        read_file(scratch_path("whole/result.json"), NULL));

    assert_ok(train_in(halves, &again, COLLAPSING " resume=on"));
    run_result *a = &again.result, *b = &straight.result;
    assert_true(a->verdict == b->verdict && a->first_warning == b->first_warning);
    assert_true(a->initial_loss == b->initial_loss && a->largest_logit == b->largest_logit);
    assert_true(a->final_logit == b->final_logit && a->final_entropy == b->final_entropy);
}

TEST(a_diverged_run_leaves_a_record_and_is_not_run_again)
{
    const char *run = scratch_path("diverged"), *settings = "steps=50 optimizer=sgd lr=3e38 warmup=0 weight-decay=0";
    attempt first = {0}, again = {0};
    assert_fails(train_in(run, &first, "%s", settings), VIT22_ERROR_DIVERGED, "--from replays the run");
    assert_int_equal(occurrences(first.warnings, "was not applied"), 1);
    assert_fails(train_in(run, &again, "%s resume=on", settings), VIT22_ERROR_DIVERGED, "diverged at step 11");
    assert_string_equal(again.notes, "");
    const run_result results[] = {first.result, again.result};
    for (const run_result *r = results; r < results + COUNT_OF(results); r++) {
        assert_true(r->diverged && r->verdict == VERDICT_NON_FINITE && r->steps == 11 && r->first_warning == 2);
        assert_near(r->initial_loss, logf(3), 1e-6);
    }
    assert_fails(train_in(run, NULL, "resume=on lr=0.1"), VIT22_ERROR_CONFLICT, "--lr");
}

TEST(weights_that_overflow_are_in_the_log_once)
{
    const char *settings[] = {"log-every=1", "log-every=100"};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        const char *run = scratch_path("overflowed");
        attempt a = {0};
        assert_fails(
            train_in(run, &a, "steps=9 warmup=0 lr=3e38 weight-decay=1000 checkpoint-every=1 force=on %s", settings[i]),
            VIT22_ERROR_DIVERGED, "update overflowed");
        assert_true(a.result.diverged && a.result.steps == 1);
        assert_string_equal(a.warnings, "");
        assert_int_equal(occurrences(read_file(scratch_path("overflowed/metrics.jsonl"), NULL), "\n"), 1);
        assert_int_equal(verdict_of_log("overflowed"), VERDICT_NON_FINITE);
    }
}

TEST(weights_that_the_last_step_ruins_are_not_healthy)
{
    const char *run = scratch_path("ruined");
    assert_fails(train_in(run, NULL, "steps=1 optimizer=sgd lr=1e30 weight-decay=1"), VIT22_ERROR_DIVERGED,
                 "the final weights");
    assert_true(checkpoint_count(run) == 0 && !path_is_file(scratch_path("ruined/model.safetensors")));
    assert_int_equal(verdict_of_log("ruined"), VERDICT_NON_FINITE);
    assert_fails(train_in(run, NULL, "steps=8 lr=1e30 warmup=0 force=on"), VIT22_ERROR_DIVERGED, "after step 8");

    attempt a = {0};
    assert_ok(train_in(scratch_path("swollen"), &a, "steps=1 qk-norm=off optimizer=sgd lr=1000 weight-decay=1"));
    assert_contains(a.warnings, "step 1: logit growth in layer");
    assert_contains(a.warnings, "step 1: logit growth in the pool, head");
    assert_int_equal(verdict_of_log("swollen"), VERDICT_ENTROPY_COLLAPSE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_verdict_is_the_worst_seen_and_the_worst_layer_of_a_step_went_first),
        cmocka_unit_test(the_cure_is_the_next_remedy_that_can_act),
        cmocka_unit_test(a_collapse_is_warned_of_once_and_logged_between_lines),
        cmocka_unit_test(healthy_runs_get_no_warning_even_with_one_token),
        cmocka_unit_test(a_run_resumes_exactly_across_a_warning_and_does_not_repeat_it),
        cmocka_unit_test(a_diverged_run_leaves_a_record_and_is_not_run_again),
        cmocka_unit_test(weights_that_overflow_are_in_the_log_once),
        cmocka_unit_test(weights_that_the_last_step_ruins_are_not_healthy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
