#include <math.h>

#include "fixtures/fixtures.h"
#include "model/locate.h"
#include "practice.h"
#include "train/diagnose.h"

#define LINE(step, logits, entropies, rest)                                                                            \
    "{\"step\": " #step ", \"loss\": 1, \"attn_logit_max\": " logits ", \"attn_entropy\": " entropies rest "}\n"
#define HEADS(logits) ", \"head_logit_max\": " logits ", \"head_entropy\": [[1, 1], [1, 1]]"

static const char collapsing_log[] =
    LINE(10, "[5, 6]", "[2, 2]", HEADS("[[5, 4], [6, 3]]") ", \"qk_grad_norm\": [0.1, 0.2], \"pool_logit_max\": 7")
        LINE(20, "[50, 1500]", "[1, 0.5]", HEADS("[[50, 4], [9, 1500]]") ", \"qk_grad_norm\": [0.1, 0.4]")
            LINE(30, "[90, 9000]", "[1, 0.01]", HEADS("[[90, 4], [9000, 1]]") ", \"qk_grad_norm\": [0.1, 0.003]")
                LINE(40, "[70, 8000]", "[1.5, 0.02]", HEADS("[[70, 4], [8000, 1]]") ", \"pool_logit_max\": 3");

static diagnosis diagnose_text(const char *text)
{
    diagnosis d;
    write_text(scratch_path("written/metrics.jsonl"), text);
    assert_ok(diagnose_run(scratch_path("written"), NULL, &d, &err));
    return d;
}

TEST(a_log_alone_says_what_went_first_and_how_far_it_went)
{
    diagnosis d = diagnose_text(collapsing_log);
    assert_true(d.verdict == VERDICT_ENTROPY_COLLAPSE && d.steps == 40 && !d.options_known && !d.checkpoint);
    assert_string_equal(d.first_symptom, "logit-growth");
    assert_string_equal(d.cure, "--qk-norm on");
    assert_true(d.first.step == 20 && d.first.layer == 1 && d.first.head == 1);
    assert_true(d.largest_logit.logit == 9000 && d.largest_logit.step == 30 && d.largest_logit.head == 0);
    assert_true(d.lowest_entropy.entropy == 0.01 && d.lowest_entropy.step == 30 && d.pool_logit == 7);

    assert_int_equal(d.row_count, 3);
    diagnosis_row sound = d.rows[0], failed = d.rows[1], pool = d.rows[2];
    assert_true(sound.verdict == VERDICT_HEALTHY && sound.first_step == 0 && sound.logit == 90 && sound.entropy == 1);
    assert_true(failed.verdict == VERDICT_ENTROPY_COLLAPSE && failed.first_step == 20);
    assert_true(failed.final_logit == 8000 && failed.final_entropy == 0.02);
    assert_true(failed.peak_qk_grad_norm == 0.4 && failed.final_qk_grad_norm == 0.003);
    assert_true(pool.layer == -1 && pool.logit == 7 && pool.final_logit == 3);
    diagnosis_free(&d);
}

TEST(each_verdict_follows_from_a_line)
{
    const struct {
        const char *text;
        verdict_kind verdict;
    } cases[] = {
        {LINE(1, "[999]", "[0.1]", ", \"pool_logit_max\": null"), VERDICT_HEALTHY},
        {LINE(1, "[5]", "[0]", ", \"tokens\": 1"), VERDICT_HEALTHY},
        {LINE(1, "[5]", "[1]", ", \"pool_logit_max\": 1e3"), VERDICT_LOGIT_GROWTH},
        {LINE(1, "[5]", "[0]", ""), VERDICT_ENTROPY_COLLAPSE},
        {LINE(9, "[5]", "[1]", ", \"warnings\": [{\"kind\": \"entropy-collapse\", \"step\": 9}]"),
         VERDICT_ENTROPY_COLLAPSE},
        {LINE(1, "[null]", "[null]", ""), VERDICT_NON_FINITE},
        {LINE(1, "[5000]", "[0]", ", \"grad_norm\": null"), VERDICT_NON_FINITE},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        diagnosis d = diagnose_text(cases[i].text);
        assert_int_equal(d.verdict, cases[i].verdict);
        diagnosis_free(&d);
    }
}

TEST(the_runs_options_and_checkpoints_decide_the_cure_and_the_replay)
{
    const char *run = scratch_path("written");
    write_text(scratch_path("written/run.json"), "{\"qk_norm\": true, \"soft_cap\": 50}");
    for (int step = 5; step <= 25; step += 5)
        write_text(checkpoint_in(run, step), "");
    diagnosis d = diagnose_text(collapsing_log);
    assert_true(d.options_known && d.soft_capped);
    assert_string_equal(d.cure, "--qk-clip 100");
    assert_string_equal(d.checkpoint, checkpoint_in(run, 15));
    diagnosis_free(&d);

    write_text(scratch_path("written/run.json"), "{\"qk_no");
    d = diagnose_text(collapsing_log);
    assert_true(d.verdict == VERDICT_ENTROPY_COLLAPSE && !d.options_known);
    diagnosis_free(&d);
}

static diagnosis measure(const char *run, const char *data_path, int64_t batch)
{
    model_file *file = locate_model(run, NULL, &err);
    assert_ok(file);
    model *m = model_load(file, (load_options){0}, &err);
    dataset *data = dataset_open(data_path, &err);
    diagnosis d;
    assert_ok(m && data && dataset_check(data, SPLIT_TRAIN, (check_options){1}, &err));
    assert_ok(diagnose_model(m, (predictor_options){.threads = 1, .batch = batch}, data, SPLIT_TRAIN, NULL, &d, &err));
    dataset_close(data);
    model_free(m);
    model_file_close(file);
    return d;
}

TEST(a_models_heads_have_the_figures_that_training_sees)
{
    const char *run = scratch_path("still");
    assert_ok(train_in(run, NULL, "steps=1 batch=30 lr=0"));
    run_log log = {0};
    assert_ok(log_read(&log, scratch_path("still/metrics.jsonl"), NULL, &err));
    diagnosis d = measure(run, small_set(), 7);
    assert_true(d.verdict == VERDICT_HEALTHY && !d.cure && d.images == 30 && d.row_count == 6);
    for (int i = 0; i < 4; i++) {
        assert_true(d.rows[i].layer == i / 2 && d.rows[i].head == i % 2);
        assert_near(d.rows[i].logit, log.head_logit[i], 1e-4);
        assert_near(d.rows[i].entropy, log.head_entropy[i], 1e-4);
    }
    assert_true(d.rows[5].layer == -1 && d.rows[5].head == 1);
    assert_near(d.pool_logit, log.pool_logit[0], 1e-4);
    diagnosis_free(&d);
    log_free(&log);
}

TEST(a_collapsed_model_is_known_on_data_with_other_classes)
{
    assert_ok(train_in(scratch_path("collapsed"), NULL, COLLAPSING));
    const char *others =
        fixture_folder_set(scratch_path("others"), (fixture_set){.classes = 2, .size = 12, .train = 6});
    diagnosis d = measure(scratch_path("collapsed"), others, 0);
    assert_true(d.verdict == VERDICT_ENTROPY_COLLAPSE && d.images == 6 && d.row_count == 4 && isnan(d.pool_logit));
    assert_string_equal(d.cure, "--qk-norm on");
    diagnosis_free(&d);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_log_alone_says_what_went_first_and_how_far_it_went),
        cmocka_unit_test(each_verdict_follows_from_a_line),
        cmocka_unit_test(the_runs_options_and_checkpoints_decide_the_cure_and_the_replay),
        cmocka_unit_test(a_models_heads_have_the_figures_that_training_sees),
        cmocka_unit_test(a_collapsed_model_is_known_on_data_with_other_classes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
