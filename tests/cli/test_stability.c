/* From a warning to its cure, as a user gets there. */
#include <string.h>

#include "program.h"

#define COLLAPSING_RUN                                                                                                 \
    "--width", "16", "--depth", "2", "--heads", "2", "--mlp-width", "32", "--patch", "2", "--image-size", "8",         \
        "--pool", "avg", "--qk-norm", "off", "--batch", "8", "--steps", "60", "--lr", "1", "--warmup", "60",           \
        "--weight-decay", "0", "--smoothing", "0.2", "--threads", "1"

static const char *verdict_of(const char *run)
{
    return text_in(parse_result(VIT22("diagnose", run, "--json")), "verdict");
}

TEST(a_collapse_is_warned_of_explained_and_cured_by_a_replay)
{
    const char *run = scratch_path("collapsed"), *cured = scratch_path("cured");
    outcome trained = assert_status(VIT22("train", photos(), "-o", run, COLLAPSING_RUN), 0);
    assert_contains(trained.err, "entropy collapse in layer");
    assert_contains(trained.err, "try --qk-norm on");
    assert_string_equal(verdict_of(run), "entropy-collapse");

    outcome replayed =
        assert_status(VIT22("train", photos(), "-o", cured, "--from", run, "--qk-norm", "on", "--threads", "1"), 0);
    assert_null(strstr(replayed.err, "warning"));
    assert_string_equal(verdict_of(cured), "healthy");
}

TEST(an_overflow_ends_with_status_three_and_a_checkpoint_that_loads)
{
    const char *run = scratch_path("overflowed");
    for (int attempt = 0; attempt < 2; attempt++)
        assert_status(VIT22("train", photos(), "-o", run, SMALL_MODEL, "--batch", "8", "--steps", "50", "--optimizer",
                            "sgd", "--lr", "3e38", "--warmup", "0", "--weight-decay", "0", "--checkpoint-every", "1",
                            "--threads", "1", "--resume"),
                      3);
    assert_false(exists(scratch_path("overflowed/model.safetensors")));
    assert_status(VIT22("info", "-m", run), 0);
    assert_string_equal(verdict_of(run), "non-finite");
}

TEST(a_damaged_log_gets_one_clear_line)
{
    const char *run = scratch_path("damaged"), *log = scratch_path("damaged/metrics.jsonl");
    const char *whole = "{\"step\": 1, \"loss\": 1, \"attn_logit_max\": [2], \"attn_entropy\": [1]}\n{\"step\": 2, ";
    write_text(log, "");
    assert_refused(VIT22("diagnose", run), 1, "metrics.jsonl: the log is empty");
    write_file(log, whole, 20);
    assert_refused(VIT22("diagnose", run), 1, "metrics.jsonl: line 1 is cut off");
    write_text(log, whole);
    outcome partial = VIT22("diagnose", run, "--json");
    assert_contains(partial.err, "metrics.jsonl: line 2 is cut off");
    assert_string_equal(text_in(parse_result(partial), "verdict"), "healthy");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_collapse_is_warned_of_explained_and_cured_by_a_replay),
        cmocka_unit_test(an_overflow_ends_with_status_three_and_a_checkpoint_that_loads),
        cmocka_unit_test(a_damaged_log_gets_one_clear_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
