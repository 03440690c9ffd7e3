/* Integer inference and int8 files, through every command that takes them. */
#include <dirent.h>
#include <string.h>

#include "program.h"

#define LOGITS(model, ...)                                                                                             \
    assert_status(                                                                                                     \
        VIT22("predict", "-m", model, scratch_path("photos/test/class1"), "--json", "--logits", __VA_ARGS__), 0)       \
        .out

static const char *int8_model(void)
{
    const char *path = scratch_path("int8.safetensors");
    if (!exists(path))
        assert_status(VIT22("convert", "-m", trained_run(), "--dtype", "int8", "-o", path), 0);
    return path;
}

static bool is_stored_in_int8(const char *path)
{
    return strstr(read_file(path, NULL) + 8, "\"I8\"") != NULL;
}

TEST(a_model_runs_as_stored_unless_told_otherwise)
{
    const char *stored = LOGITS(int8_model(), "-q"), *back = scratch_path("back.safetensors");
    assert_string_equal(stored, LOGITS(trained_run(), "--precision", "int8", "--batch", "3"));
    assert_string_not_equal(stored, LOGITS(trained_run(), "-q"));
    assert_string_not_equal(stored, LOGITS(int8_model(), "--precision", "fp32"));
    assert_string_equal(LOGITS(int8_model(), "--image-size", "12"),
                        LOGITS(trained_run(), "--image-size", "12", "--precision", "int8"));

    assert_status(VIT22("convert", "-m", int8_model(), "-o", back), 0);
    assert_false(is_stored_in_int8(back));
    assert_string_equal(LOGITS(back, "-q"), LOGITS(int8_model(), "--precision", "fp32"));
    assert_refused(VIT22("predict", "-m", back, photos(), "--precision", "int4"), 2, "int8");
}

static int count_caches(const char *path)
{
    DIR *folder = opendir(path);
    assert_non_null(folder);
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(folder));)
        count += entry->d_name[0] != '.';
    closedir(folder);
    return count;
}

TEST(probing_and_calibrating_keep_the_storage_and_precisions_share_no_features)
{
    const char *out = scratch_path("out.safetensors"), *cache = scratch_path("cache");
    const struct {
        const char *model, *precision;
        int caches;
    } cases[] = {
        {trained_run(), "fp32", 1}, {trained_run(), "int8", 2}, {int8_model(), "int8", 2}, {int8_model(), "fp32", 3}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        json_t *probed = parse_result(VIT22("probe", "-m", cases[i].model, photos(), "-o", out, "--force", "--json",
                                            "--precision", cases[i].precision, "--cache-dir", cache, "--threads", "1"));
        assert_int_equal(count_caches(scratch_path("cache/features")), cases[i].caches);
        assert_int_equal(is_stored_in_int8(out), i >= 2);
        json_t *scored = parse_result(VIT22("eval", "-m", out, photos(), "--json", "--precision", cases[i].precision));
        assert_near(number_in(scored, "nll"), number_in(probed, "nll"), 1e-12);
    }
    assert_status(VIT22("calibrate", "-m", int8_model(), photos(), "-o", out, "--force"), 0);
    json_t *before = parse_lines(LOGITS(int8_model(), "-q")), *after = parse_lines(LOGITS(out, "-q"));
    assert_true(json_equal(json_object_get(json_array_get(before, 0), "logits"),
                           json_object_get(json_array_get(after, 0), "logits")));
}

TEST(an_int8_model_is_fine_tuned_as_its_float_copy_is)
{
    const char *models[] = {int8_model(), scratch_path("widened.safetensors")};
    assert_status(VIT22("convert", "-m", models[0], "-o", models[1]), 0);
    for (int i = 0; i < 2; i++)
        assert_status(VIT22("train", photos(), "-m", models[i], "-o", scratch_path("tuned%d", i), "--steps", "2",
                            "--threads", "1"),
                      0);
    assert_true(same_bytes(scratch_path("tuned0/model.safetensors"), scratch_path("tuned1/model.safetensors")));
}

TEST(agreement_is_the_same_from_either_side_and_changes_no_score)
{
    json_t *plain = parse_result(VIT22("eval", "-m", trained_run(), photos(), "--json"));
    json_t *fp32 = parse_result(VIT22("eval", "-m", trained_run(), photos(), "--json", "--agreement", "--batch", "5"));
    json_t *int8 =
        parse_result(VIT22("eval", "-m", trained_run(), photos(), "--json", "--agreement", "--precision=int8"));
    assert_null(json_object_get(plain, "mean_cosine"));
    assert_near(number_in(fp32, "nll"), number_in(plain, "nll"), 0);
    assert_string_equal(text_in(fp32, "precision"), "fp32");
    assert_string_equal(text_in(int8, "precision"), "int8");
    assert_near(number_in(int8, "compared"), 24, 0);
    assert_near(number_in(int8, "top_class_agreement"), 1, 0);
    double mean = number_in(int8, "mean_cosine"), lowest = number_in(int8, "lowest_cosine");
    assert_true(0.99 < lowest && lowest < mean && mean < 1);
    assert_near(number_in(fp32, "mean_cosine"), mean, 0);
    assert_contains(VIT22("eval", "-m", int8_model(), photos(), "--agreement").err, "the float model");
}

TEST(agreement_needs_no_class_in_common)
{
    const char *const counts[] = {"0", "5"};
    for (int i = 0; i < 2; i++) {
        const char *model = scratch_path("stranger%d.safetensors", i);
        assert_status(VIT22("convert", "--arch", "micro", SMALL_MODEL, "--classes", counts[i], "-o", model), 0);
        json_t *result = parse_result(VIT22("eval", "-m", model, photos(), "--agreement", "--json"));
        assert_true(json_is_null(json_object_get(result, "accuracy")));
        assert_int_equal(json_is_null(json_object_get(result, "top_class_agreement")), i == 0);
        assert_near(number_in(result, "compared"), 24, 0);
        assert_near(number_in(result, "lowest_cosine"), 1, 0.01);
        outcome told = assert_status(VIT22("eval", "-m", model, photos(), "--agreement"), 0);
        assert_contains(told.err, "not scored");
        assert_null(strstr(told.out, "accuracy"));
        assert_refused(VIT22("eval", "-m", model, photos(), "--agreement", "--report", scratch_path("page.html"), "-q"),
                       i == 0 ? 2 : 1, "probe");
    }
}

TEST(int8_can_be_timed_and_sized)
{
    json_t *timed = parse_result(VIT22("bench", "--arch", "micro", SMALL_MODEL, "--infer", "--precision", "int8",
                                       "--steps", "1", "--threads", "1", "--json"));
    assert_string_equal(text_in(timed, "precision"), "int8");
    assert_refused(VIT22("bench", "--arch", "micro", "--precision", "int8"), 2, "--infer");
    json_t *fp32 = parse_result(VIT22("info", "--arch", "large", "--threads", "1", "--json"));
    json_t *int8 = parse_result(VIT22("info", "--arch", "large", "--threads", "1", "--json", "--precision", "int8"));
    assert_true(number_in(int8, "inference_bytes") < number_in(fp32, "inference_bytes") / 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_model_runs_as_stored_unless_told_otherwise),
        cmocka_unit_test(probing_and_calibrating_keep_the_storage_and_precisions_share_no_features),
        cmocka_unit_test(an_int8_model_is_fine_tuned_as_its_float_copy_is),
        cmocka_unit_test(agreement_is_the_same_from_either_side_and_changes_no_score),
        cmocka_unit_test(agreement_needs_no_class_in_common),
        cmocka_unit_test(int8_can_be_timed_and_sized),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
