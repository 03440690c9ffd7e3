/* The models that bench times, the profile that it prints, and the memory plan that it and info report. */
#include <string.h>

#include "program.h"

#define BRIEFLY SMALL_MODEL, "--steps", "2", "--batch", "4", "--threads", "1"

static int count_rows(const json_t *profile, const char *direction)
{
    int count = 0;
    for (size_t i = 0; i < json_array_size(profile); i++) {
        const char *text = json_string_value(json_object_get(json_array_get(profile, i), "direction"));
        count += text && strcmp(text, direction) == 0;
    }
    return count;
}

static void check_profile(const json_t *bench)
{
    const json_t *profile = json_object_get(bench, "profile");
    size_t rows = json_array_size(profile);
    double shares = 0, seconds = 0, longer = 1;
    assert_true(rows > 5);
    for (size_t i = 0; i < rows; i++) {
        const json_t *row = json_array_get(profile, i);
        double share = number_in(row, "share");
        assert_true(share >= 0 && (share <= longer || i == rows - 1));
        longer = share;
        shares += share;
        seconds += number_in(row, "seconds");
        if (strcmp(text_in(row, "operation"), "norm") == 0)
            assert_true(json_is_null(json_object_get(row, "flops_per_s")));
    }
    assert_string_equal(text_in(json_array_get(profile, rows - 1), "operation"), "outside operations");
    assert_near(shares, 1, 1e-9);
    assert_near(seconds * number_in(bench, "steps"), number_in(bench, "seconds"), 1e-9);
}

TEST(a_profile_accounts_for_the_whole_step)
{
    json_t *training = parse_result(VIT22("bench", BRIEFLY, "--profile", "--json"));
    json_t *inference = parse_result(VIT22("bench", BRIEFLY, "--profile", "--json", "--infer"));
    check_profile(training);
    check_profile(inference);
    json_t *integers = parse_result(VIT22("bench", BRIEFLY, "--profile", "--json", "--infer", "--precision=int8"));
    check_profile(integers);
    assert_string_equal(text_in(integers, "precision"), "int8");
    assert_true(count_rows(json_object_get(training, "profile"), "weight gradient") > 0);
    assert_int_equal(count_rows(json_object_get(inference, "profile"), "weight gradient"), 0);
}

TEST(the_profile_is_a_table_and_comes_only_when_asked_for)
{
    const char *out = assert_status(VIT22("bench", BRIEFLY, "--profile"), 0).out;
    assert_contains(out, "GFLOP/s  % of peak\n");
    assert_int_equal(count_matches(out, " 16x16x80 "), 3);
    json_t *plain = parse_result(VIT22("bench", BRIEFLY, "--json", "--recompute", "on"));
    assert_null(json_object_get(plain, "profile"));
    assert_true(json_is_true(json_object_get(plain, "recompute")));
}

#define SAVED(model) "bench", "-m", model, "--steps=1", "--batch=2", "--threads=1", "--json"

TEST(a_saved_model_is_timed_at_its_own_size_and_precision)
{
    const char *model = scratch_path("timed.safetensors");
    assert_status(VIT22("convert", "--arch=micro", SMALL_MODEL, "--classes=3", "--dtype=int8", "-o", model), 0);
    double parameters = number_in(parse_result(VIT22("info", "-m", model, "--json")), "parameters");

    json_t *stored = parse_result(VIT22(SAVED(model), "--infer"));
    assert_string_equal(text_in(stored, "precision"), "int8");
    assert_near(number_in(stored, "parameters"), parameters, 0);

    json_t *larger = parse_result(VIT22(SAVED(model), "--infer", "--precision=fp32", "--image-size=12"));
    assert_string_equal(text_in(larger, "precision"), "fp32");
    assert_near(number_in(larger, "parameters"), parameters + (9 - 4) * 16, 0);

    json_t *training = parse_result(VIT22(SAVED(model), "--classes=5"));
    assert_string_equal(text_in(training, "precision"), "fp32");
    assert_near(number_in(training, "parameters"), parameters + (5 - 3) * (16 + 1), 0);

    assert_refused(VIT22(SAVED(model), "--width=32"), 2, "cannot be changed");
    assert_refused(VIT22(SAVED(model), "--infer", "--classes=5"), 2, "cannot be changed");
    assert_refused(VIT22(SAVED(model), "--arch=tiny"), 2, "cannot both be given");
}

#define BASE_64 "info", "--arch", "base", "--batch=64", "--micro-batch=64", "--threads=1", "--json"

TEST(info_shows_what_training_would_choose)
{
    json_t *roomy = parse_result(VIT22(BASE_64, "--max-memory=16G")),
           *tight = parse_result(VIT22(BASE_64, "--max-memory=4G"));
    assert_true(json_is_false(json_object_get(roomy, "recompute")) && number_in(roomy, "training_bytes") > 4e9);
    assert_true(json_is_true(json_object_get(tight, "recompute")) && number_in(tight, "training_bytes") < 4e9);
    assert_near(number_in(tight, "micro_batch"), 64, 0);
    assert_near(number_in(tight, "training_flops"), number_in(roomy, "training_flops"), 0);

    outcome hopeless = assert_status(VIT22(BASE_64, "--max-memory=1G"), 0);
    assert_contains(hopeless.err, "even with recomputation");
    assert_near(number_in(parse_result(hopeless), "training_bytes"), number_in(roomy, "training_bytes"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_profile_accounts_for_the_whole_step),
        cmocka_unit_test(the_profile_is_a_table_and_comes_only_when_asked_for),
        cmocka_unit_test(a_saved_model_is_timed_at_its_own_size_and_precision),
        cmocka_unit_test(info_shows_what_training_would_choose),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
