/* What diagnose prints, for logs written by hand and for a model. */
#include <stdio.h>
#include <string.h>

#include "program.h"

/* Two layers of two heads. Layer 1's second head has the given logit, and that layer the entropy and gradient. */
#define LINE(step, logit, entropy, gradient)                                                                           \
    "{\"step\": " #step ", \"loss\": 1, \"lr\": 0.1, \"grad_norm\": 1, \"attn_logit_max\": [3, " #logit "], "          \
    "\"attn_entropy\": [2, " #entropy "], \"head_logit_max\": [[3, 2], [1, " #logit "]], "                             \
    "\"head_entropy\": [[2, 2], [" #entropy ", " #entropy "]], \"qk_grad_norm\": [1, " #gradient "]}\n"

static const char *collapsed_run(const char *name, const char *options)
{
    write_text(scratch_path("%s/metrics.jsonl", name),
               LINE(10, 5, 2, 0.5) LINE(20, 2000, 1, 0.25) LINE(30, 50000, 0.01, 0.001));
    write_text(scratch_path("%s/run.json", name), options);
    return scratch_path("%s", name);
}

TEST(a_collapse_is_explained_from_its_first_step_to_its_cure)
{
    const char *run = collapsed_run("collapsed", "{\"qk_norm\": false}");
    const char *text = assert_status(VIT22("diagnose", run), 0).out;
    assert_contains(text, "Verdict: entropy-collapse\n");
    assert_contains(text, "step 20 of 30, when the attention logits grew too large in layer 1, head 1.");
    assert_contains(text, "peaked at 0.5 and ended at 0.001.");
    assert_contains(text, "/collapsed --qk-norm on\n");

    json_t *result = parse_result(VIT22("diagnose", run, "--json"));
    assert_string_equal(text_in(result, "symptom"), "logit-growth");
    assert_near(number_in(result, "step"), 20, 0);
    json_t *layers = json_object_get(result, "layers");
    assert_int_equal(json_array_size(layers), 2);
    assert_string_equal(text_in(json_array_get(layers, 0), "verdict"), "healthy");
    assert_true(json_is_null(json_object_get(json_array_get(layers, 0), "first_step")));
    assert_near(number_in(json_array_get(layers, 1), "logit"), 50000, 0);
}

static const char *replay_of(const char *run)
{
    return text_in(parse_result(VIT22("diagnose", run, "--json")), "replay");
}

TEST(the_replay_command_is_quoted_for_a_shell)
{
    const char *all_remedies = "{\"qk_norm\": true, \"qk_clip\": 100, \"lr\": 0.3}";
    const char *replay = replay_of(collapsed_run("it's $(x)/", all_remedies));
    assert_contains(replay, "/it'\\''s $(x)-replay' --from '");
    assert_contains(replay, "/it'\\''s $(x)' --lr 0.1");
    replay = replay_of(collapsed_run("a\n'\033", all_remedies));
    assert_contains(replay, "--from $'");
    assert_contains(replay, "/a\\012\\047\\033' --lr");
}

TEST(a_healthy_run_has_no_cure_and_a_model_has_a_row_for_each_head)
{
    json_t *result = parse_result(VIT22("diagnose", trained_run(), "--json"));
    assert_string_equal(text_in(result, "verdict"), "healthy");
    assert_true(json_is_null(json_object_get(result, "cure")) && json_is_null(json_object_get(result, "replay")));

    result = parse_result(VIT22("diagnose", "-m", trained_run(), photos(), "--split=val", "--threads=1", "--json"));
    json_t *heads = json_object_get(result, "heads");
    assert_near(number_in(result, "count"), 12, 0);
    assert_int_equal(json_array_size(heads), 4);
    assert_near(number_in(json_array_get(heads, 1), "head"), 1, 0);
    assert_string_equal(text_in(json_array_get(heads, 2), "part"), "pool");
    assert_contains(VIT22("diagnose", "-m", trained_run(), photos(), "--threads=1").out, "\npart   layer  head  ");
}

TEST(a_folder_with_no_log_is_named)
{
    assert_refused(VIT22("diagnose", photos()), 1, "metrics.jsonl");
}

TEST(a_model_given_as_a_run_is_pointed_to_its_flag)
{
    assert_refused(VIT22("diagnose", "hf:owner/model"), 2, "-m MODEL DATA");
}

TEST(a_model_with_large_logits_is_not_called_broken)
{
    const char *run = scratch_path("sharp"), *caveat = "can be normal in a pretrained model";
    /* Adam's first step moves each weight by the rate, and the cap keeps the entropy up. */
    assert_status(VIT22("train", photos(), "-o", run, SMALL_MODEL, "--qk-norm=off", "--soft-cap=1", "--lr=10",
                        "--warmup=0", "--steps=3", "--batch=16", "--threads=1"),
                  0);
    const char *text = assert_status(VIT22("diagnose", "-m", run, photos(), "--threads=1"), 0).out;
    assert_contains(text, "Verdict: logit-growth\n");
    assert_contains(text, caveat);
    assert_null(strstr(VIT22("diagnose", "-m", trained_run(), photos(), "--threads=1").out, caveat));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_collapse_is_explained_from_its_first_step_to_its_cure),
        cmocka_unit_test(the_replay_command_is_quoted_for_a_shell),
        cmocka_unit_test(a_healthy_run_has_no_cure_and_a_model_has_a_row_for_each_head),
        cmocka_unit_test(a_folder_with_no_log_is_named),
        cmocka_unit_test(a_model_given_as_a_run_is_pointed_to_its_flag),
        cmocka_unit_test(a_model_with_large_logits_is_not_called_broken),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
