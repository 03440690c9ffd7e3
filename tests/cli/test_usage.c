/* Flags, help and the commands that need no data. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "program.h"

static const char *const commands[] = {"train", "sweep", "eval",      "predict", "diagnose", "info",
                                       "bench", "probe", "calibrate", "embed",   "convert",  NULL};

TEST(the_program_names_its_release_and_commands)
{
    int parts = 0;
    for (const char *at = assert_status(VIT22("--version"), 0).out; (at = strchr(at, '.')); at++)
        parts++;
    assert_int_equal(parts, 2);
    outcome help = assert_status(VIT22("--help"), 0), alone = assert_status(VIT22(NULL), 2);
    for (size_t i = 0; commands[i]; i++)
        assert_contains(help.out, commands[i]);
    assert_string_equal(alone.err, help.out);
    assert_string_equal(alone.out, "");
}

TEST(help_has_an_example_and_only_the_commands_own_options)
{
    for (size_t i = 0; commands[i]; i++) {
        char example[64];
        snprintf(example, sizeof example, "Example:\n  vit22 %s ", commands[i]);
        const char *help = assert_status(VIT22(commands[i], "--nonsense", "--help"), 0).out;
        assert_contains(help, example);
        assert_contains(help, "--threads N");
        assert_null(strstr(help, "(null)"));
        assert_int_equal(strstr(help, "--schedule cosine|rsqrt|linear|constant") != NULL, i <= 1);
    }
    assert_null(strstr(VIT22("embed", "--help").out, "preset"));
    assert_string_equal(VIT22("help", "eval").out, VIT22("eval", "-h").out);
}

TEST(each_command_has_its_own_kind_of_output)
{
    const char *const forms[][2] = {{"train", "DIR"},      {"sweep", "DIR"},    {"probe", "FILE"},
                                    {"calibrate", "FILE"}, {"convert", "FILE"}, {"embed", "X.npy"}};
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        const char *help = VIT22(forms[i][0], "--help").out;
        assert_int_equal(count_matches(help, "-o, --output "), 1);
        assert_memory_equal(strstr(help, "--output ") + strlen("--output "), forms[i][1], strlen(forms[i][1]));
        assert_refused(VIT22(forms[i][0], "-o", "x", "--output"), 2, "--output needs a value");
    }
    assert_refused(VIT22("predict", "-m", "m", "x", "-o", "y"), 2, "predict does not take --output");
    assert_refused(VIT22("embed", "-m", "m", "x"), 2, "needs -o X.npy");
    assert_refused(VIT22("embed", "--csv"), 2, "embed does not take --csv");
    assert_refused(VIT22("predict", "--heatmap", "d"), 2, "did you mean --heat-map?");
}

TEST(the_manual_has_every_command_and_option)
{
    const char *manual = read_file(source_path("docs/cli.md"), NULL);
    for (size_t i = 0; commands[i]; i++) {
        char wanted[64];
        snprintf(wanted, sizeof wanted, "\n## %s\n", commands[i]);
        assert_contains(manual, wanted);
        const char *at = strstr(VIT22(commands[i], "--help").out, "Example:");
        assert_non_null(at);
        while ((at = strstr(at + 1, " --"))) {
            int length = (int)strspn(at + 1, "-abcdefghijklmnopqrstuvwxyz0123456789");
            snprintf(wanted, sizeof wanted, "%.*s`", length, at + 1);
            if (!strstr(manual, wanted))
                wanted[length] = ' ';
            assert_contains(manual, wanted);
        }
    }
}

TEST(a_mistyped_command_or_flag_gets_the_nearest_right_one)
{
    assert_refused(VIT22("trian"), 2, "'train'");
    assert_refused(VIT22("--verison"), 2, "'--version'");
    assert_refused(VIT22("train", "d", "-o", "r", "--epoch", "3"), 2, "did you mean --epochs?");
    assert_refused(VIT22("train", "d", "-o", "r", "--wieght-decay=1"), 2, "did you mean --weight-decay?");
    assert_refused(VIT22("train", "--batch-size", "8"), 2, "did you mean --batch?");
    assert_refused(VIT22("train", "--learning-rate", "1"), 2, "did you mean --lr?");
    assert_refused(VIT22("train", "--out", "r"), 2, "did you mean --output?");
    assert_refused(VIT22("info", "-arch", "tiny"), 2, "did you mean --arch?");
    assert_refused(VIT22("predict", "--logit"), 2, "did you mean --logits?");
}

TEST(an_option_of_another_command_is_refused)
{
    assert_refused(VIT22("eval", "-m", "m", "d", "--lr", "1"), 2, "eval does not take --lr");
    assert_refused(VIT22("train", "d", "-o", "r", "--classes", "3"), 2, "train does not take --classes");
    assert_refused(VIT22("info", "--top", "3"), 2, "info does not take --top");
    assert_refused(VIT22("train", "d", "-o", "r", "--seeds", "3"), 2, "train does not take --seeds");
    assert_refused(VIT22("diagnose", "r", "--split", "test"), 2, "only with -m MODEL");
}

TEST(missing_and_surplus_arguments_are_named)
{
    assert_refused(VIT22("train", "-o", "r"), 2, "needs DATA");
    assert_refused(VIT22("train", "d"), 2, "needs -o RUN");
    assert_refused(VIT22("train", "d", "e", "-o", "r"), 2, "unexpected argument 'e'");
    assert_refused(VIT22("sweep", "d", "--seeds", "2"), 2, "needs -o DIR");
    assert_refused(VIT22("diagnose"), 2, "needs RUN");
    assert_refused(VIT22("eval", "d"), 2, "needs -m MODEL");
    assert_refused(VIT22("predict", "-m", "m"), 2, "needs INPUT");
    assert_refused(VIT22("info", "tiny"), 2, "unexpected argument 'tiny'");
    assert_refused(VIT22("info", "--arch"), 2, "--arch needs a value");
    assert_refused(VIT22("train", "d", "-o", "--json"), 2, "--output needs a value");
    assert_refused(VIT22("info", "--json=off"), 2, "--json takes no value");
}

TEST(an_impossible_value_is_wrong_usage_and_writes_nothing)
{
    const char *run = scratch_path("never");
    const char *const cases[][3] = {
        {"--lr", "-1", "lr"},
        {"--lr", "nan", "lr"},
        {"--batch", "0", "batch"},
        {"--steps", "1.5", "steps"},
        {"--pool", "max", "map, token"},
        {"--qk-norm", "maybe", "on or off"},
        {"--arch", "huge", "huge"},
        {"--heads", "3", "heads"},
        {"--patch", "9", "patch"},
        {"--threads", "0", "threads"},
        {"--max-memory", "lots", "lots"},
        {"--checkpoint-every", "soon", "soon"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_refused(VIT22("train", photos(), "-o", run, SMALL_RUN, cases[i][0], cases[i][1]), 2, cases[i][2]);
    assert_false(exists(run));
    assert_refused(VIT22("predict", "-m", "m", "x", "--top", "0"), 2, "--top");
    assert_refused(VIT22("predict", "-m", "m", "x", "--top", "-1"), 2, "--top");
}

TEST(a_value_may_follow_an_equals_sign_and_two_dashes_end_the_flags)
{
    json_t *info = parse_result(VIT22("info", "--arch=tiny", "--mlp_width=100", "--qk-norm", "off", "--json"));
    assert_near(number_in(info, "width"), 192, 0);
    assert_near(number_in(info, "mlp_width"), 100, 0);
    assert_true(json_is_false(json_object_get(info, "qk_norm")));
    assert_refused(VIT22("info", "--", "--help"), 2, "unexpected argument '--help'");
}

TEST(control_characters_never_reach_the_terminal)
{
    assert_refused(VIT22("info", "a\033[2J\n\xc2\x9b\xff\xc3\xa9"), 2, "'a?[2J???\xc3\xa9'");
    assert_refused(VIT22("info", "--arch", "a\033b\xc2\x9b"), 2, "a?b?");
}

TEST(the_largest_model_is_described_in_little_memory)
{
    json_t *info = parse_result(VIT22("info", "--arch", "22b", "--max-memory", "100M", "--json"));
    assert_int_equal(json_integer_value(json_object_get(info, "parameters")), 22209448936);
    assert_near(number_in(info, "tokens"), 256, 0);
    assert_near(number_in(info, "training_flops") / number_in(info, "inference_flops"), 3, 1e-12);
    assert_near(number_in(info, "inference_flops") / (2 * 21743271936.0 * 256), 1, 0.02);
    assert_true(number_in(info, "inference_bytes") > 4 * 22209448936.0);
    assert_true(number_in(info, "training_bytes") > 16 * 22209448936.0);
    assert_contains(VIT22("info", "--arch", "22b").out, " 22,209,448,936\n");

    info = parse_result(VIT22("info", "--arch", "22b", "--classes", "10", "--json"));
    assert_near(number_in(info, "parameters"), 22209448936.0 - 990 * 6145, 0);
}

TEST(the_environment_can_force_a_kernel_set)
{
    launch how = {.variable = "VIT22_ISA", .value = "scalar"};
    json_t *info = parse_result(finish(start(how, WORDS("info", "--threads", "3", "--json"))));
    assert_string_equal(text_in(info, "isa"), "scalar");
    assert_near(number_in(info, "threads"), 3, 0);
    how.value = "mmx";
    assert_refused(finish(start(how, WORDS("info"))), 2, "mmx");
#ifdef __aarch64__
    how.value = "avx2";
#else
    how.value = "neon";
#endif
    assert_refused(finish(start(how, WORDS("bench", SMALL_MODEL))), 1, how.value);
}

TEST(bench_times_training_and_inference)
{
    const char *const work[][2] = {{"--quiet", "training"}, {"--infer", "inference"}};
    for (size_t i = 0; i < 2; i++) {
        json_t *bench = parse_result(VIT22("bench", SMALL_MODEL, "--steps", "2", "--batch", "4", "--json", work[i][0]));
        assert_string_equal(text_in(bench, "work"), work[i][1]);
        assert_near(number_in(bench, "images_per_s") * number_in(bench, "seconds"), 8, 1e-6);
        assert_true(number_in(bench, "mfu") > 0);
    }
}

TEST(a_failed_write_of_results_is_a_failure)
{
    assert_refused(finish(start((launch){.out = CLOSED_STREAM}, WORDS("info"))), 1, "cannot write to standard output");
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    close(ends[0]);
    outcome unread = finish(start((launch){.out = ends[1]}, WORDS("--help")));
    close(ends[1]);
    assert_string_equal(assert_status(unread, 1).err, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_program_names_its_release_and_commands),
        cmocka_unit_test(help_has_an_example_and_only_the_commands_own_options),
        cmocka_unit_test(each_command_has_its_own_kind_of_output),
        cmocka_unit_test(the_manual_has_every_command_and_option),
        cmocka_unit_test(a_mistyped_command_or_flag_gets_the_nearest_right_one),
        cmocka_unit_test(an_option_of_another_command_is_refused),
        cmocka_unit_test(missing_and_surplus_arguments_are_named),
        cmocka_unit_test(an_impossible_value_is_wrong_usage_and_writes_nothing),
        cmocka_unit_test(a_value_may_follow_an_equals_sign_and_two_dashes_end_the_flags),
        cmocka_unit_test(control_characters_never_reach_the_terminal),
        cmocka_unit_test(the_largest_model_is_described_in_little_memory),
        cmocka_unit_test(the_environment_can_force_a_kernel_set),
        cmocka_unit_test(bench_times_training_and_inference),
        cmocka_unit_test(a_failed_write_of_results_is_a_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
