/* `eval` and `calibrate`, and what a model remembers of its data. */
#include <stdio.h>
#include <string.h>

#include "program.h"

#define ONE_MORE_STEP "-m", trained_run(), "--steps=1", "--threads=1", "-q"

/* Copies sample `index` of a split of photos() to FOLDER/class<label>/NAME<index>.png. */
static void copy_photo(const char *split, int index, const char *folder, int label, const char *name)
{
    char from[4096];
    size_t size;
    snprintf(from, sizeof from, "%s/%s/class%d/%d.png", photos(), split, index % 3, index);
    const char *bytes = read_file(from, &size);
    write_file(scratch_path("%s/class%d/%s%d.png", folder, label, name, index), bytes, size);
}

/* The test photos in one piece, every fourth under a wrong label. */
static const char *noisy_photos(void)
{
    for (int i = 0; i < 24; i++)
        copy_photo("test", i, "noisy", (i + (i % 4 == 0)) % 3, "");
    return scratch_path("noisy");
}

static bool is_seen(const char *model, const char *data, const char *split, const char *words)
{
    outcome scored = VIT22("eval", "-m", model, data, "--split", split, "--json", "-q");
    assert_contains(scored.err, words);
    bool seen = json_is_true(json_object_get(parse_result(scored), "seen"));
    assert_int_equal(count_lines(scored.err), seen);
    return seen;
}

TEST(eval_names_its_bins_and_lists_each_class)
{
    const char *data = noisy_photos();
    json_t *scores =
        parse_result(VIT22("eval", "-m", trained_run(), data, "--bins", "4", "--binning", "mass", "--json"));
    assert_near(number_in(scores, "accuracy"), 0.75, 0);
    assert_near(number_in(scores, "accuracy_low"), 0.551, 1e-3);
    assert_near(number_in(scores, "bins"), 4, 0);
    assert_string_equal(text_in(scores, "binning"), "mass");
    const json_t *last = json_array_get(json_object_get(scores, "per_class"), 2);
    assert_string_equal(text_in(last, "class"), "class2");
    assert_string_equal(text_in(last, "taken_for"), "class1");
    assert_true(number_in(last, "count") == 8 && number_in(last, "times") == 2 && number_in(last, "f1") == 0.75);

    const char *lines = assert_status(VIT22("eval", "-m", trained_run(), data), 0).out;
    assert_contains(lines, "75.00%  (95% interval: 55.10% to 88.00%)");
    assert_contains(lines, "15 of equal width");
    assert_contains(lines, "2  class2      8    0.75");
}

TEST(of_many_classes_the_lines_show_the_worst_and_json_shows_all)
{
    const char *run = scratch_path("many-run");
    const char *data = fixture_folder_set(scratch_path("many"), (fixture_set){30, 8, .train = 30, .flat = true});
    assert_status(VIT22("train", data, "-o", run, SMALL_RUN, "--steps", "0"), 0); /* it always says the first class */
    const char *lines = assert_status(VIT22("eval", "-m", run, data), 0).out;
    assert_contains(lines, "The 10 of 30 classes with the lowest recall");
    assert_contains(lines, "\n   10  class10");
    assert_null(strstr(lines, "\n    0  class0"));
    assert_int_equal(
        json_array_size(json_object_get(parse_result(VIT22("eval", "-m", run, data, "--json")), "per_class")), 30);
}

TEST(training_images_are_noticed_under_any_name_and_no_others_are)
{
    assert_true(is_seen(trained_run(), photos(), "train", "trained on all of these images"));
    assert_false(is_seen(trained_run(), photos(), "test", ""));
    for (int i = 0; i < 9; i++)
        copy_photo(i < 3 ? "train" : "test", i, "mixed", i % 3, "renamed");
    assert_true(is_seen(trained_run(), scratch_path("mixed"), "all", "trained on about 33% of these images"));
}

TEST(calibrate_lowers_the_loss_and_changes_no_answer)
{
    const char *data = noisy_photos(), *model = scratch_path("calibrated.safetensors");
    outcome fitting = VIT22("calibrate", "-m", trained_run(), data, "-o", model, "--json");
    assert_contains(fitting.err, "only 6 mistakes in 24 images");
    json_t *fit = parse_result(fitting), *after = parse_result(VIT22("eval", "-m", model, data, "--json"));
    json_t *before = parse_result(VIT22("eval", "-m", trained_run(), data, "--json"));
    assert_string_equal(text_in(fit, "split"), "all");
    assert_near(number_in(after, "temperature"), number_in(fit, "temperature"), 0);
    assert_near(number_in(after, "nll"), number_in(fit, "nll"), 1e-12);
    assert_near(number_in(after, "uncalibrated_nll"), number_in(before, "nll"), 0);
    assert_true(number_in(after, "nll") < number_in(before, "nll"));
    assert_true(json_equal(json_object_get(after, "per_class"), json_object_get(before, "per_class")));

    assert_true(is_seen(model, photos(), "test", "calibrated on all"));
    assert_true(is_seen(model, photos(), "train", "trained on all"));
    assert_false(is_seen(model, photos(), "val", ""));

    assert_refused(VIT22("calibrate", "-m", model, data, "-o", model), 1, "--force");
    json_t *again = parse_result(VIT22("calibrate", "-m", model, data, "-o", model, "--force", "--json"));
    assert_near(number_in(again, "temperature"), number_in(fit, "temperature"), 0);
}

TEST(fine_tuning_keeps_what_a_model_remembers)
{
    const char *run = scratch_path("tuned");
    assert_status(VIT22("train", "-m", trained_run(), noisy_photos(), "-o", run, "--steps", "2", "--threads", "1"), 0);
    assert_true(is_seen(run, photos(), "train", "trained on all"));
    assert_true(is_seen(run, photos(), "test", "trained on all"));
    assert_false(is_seen(run, photos(), "val", ""));
}

TEST(calibrate_takes_the_validation_split_and_never_the_test_split)
{
    const char *model = scratch_path("validated.safetensors");
    const char *tested = fixture_folder_set(scratch_path("tested"), (fixture_set){3, 8, .train = 3, .test = 3});
    assert_refused(VIT22("calibrate", "-m", trained_run(), tested, "-o", model), 2, "has no validation split");
    assert_contains(VIT22("calibrate", "-m", trained_run(), tested, "-o", model).err,
                    "did not train the model in a split named val");
    assert_false(exists(model));

    outcome fitting = VIT22("calibrate", "-m", trained_run(), photos(), "-o", model, "--json");
    assert_contains(fitting.err, "no mistakes on the 12 images");
    assert_string_equal(text_in(parse_result(fitting), "split"), "validation");

    fitting = VIT22("calibrate", "-m", trained_run(), scratch_path("tested/test/"), "-o", model, "--force");
    assert_contains(assert_status(fitting, 0).err, "looks like a test split");
    fitting = VIT22("calibrate", "-m", trained_run(), scratch_path("tested/train"), "-o", model, "--force");
    assert_contains(assert_status(fitting, 0).err, "trained on all of these images");
}

TEST(calibrate_finds_the_images_that_training_held_out)
{
    const char *flat = fixture_folder_set(scratch_path("flat"), (fixture_set){3, 8, .train = 8, .flat = true});
    const char *run = scratch_path("partial"), *model = scratch_path("partial.safetensors");
    outcome training =
        VIT22("train", flat, "-o", run, SMALL_MODEL, "--steps", "2", "--val-fraction", "0.5", "--seed", "3", "--json");
    double held_out = number_in(parse_result(assert_status(training, 0)), "count");

    outcome same = VIT22("calibrate", "-m", run, flat, "-o", model, "--val-fraction", "0.5", "--seed", "3", "--json");
    assert_null(strstr(assert_status(same, 0).err, "trained on"));
    assert_string_equal(text_in(parse_result(same), "split"), "validation");
    assert_near(number_in(parse_result(same), "count"), held_out, 0);

    outcome other = VIT22("calibrate", "-m", run, flat, "-o", model, "--val-fraction", "0.5", "--force");
    assert_contains(assert_status(other, 0).err, "trained on");
}

TEST(a_report_that_cannot_be_saved_is_refused_before_the_data_is_opened)
{
    const char *page = scratch_path("old.html"), *unfit = scratch_path("not-data");
    write_text(page, "old");
    write_text(unfit, "no images");
    assert_refused(VIT22("eval", "-m", trained_run(), unfit, "--report", page), 1, "--force");
    assert_refused(VIT22("eval", "-m", trained_run(), unfit, "--report", scratch_path("no/page.html")), 1, "no/page");
    assert_refused(VIT22("eval", "-m", trained_run(), unfit, "--report", photos(), "--force"), 1, photos());
    assert_string_equal(read_file(page, NULL), "old");
    assert_status(VIT22("eval", "-m", trained_run(), photos(), "--report", page, "--force"), 0);
    assert_contains(read_file(page, NULL), "No image was taken for another class");
}

TEST(an_encoder_is_pointed_to_probe)
{
    const char *encoder = scratch_path("encoder.safetensors");
    assert_status(VIT22("convert", "--arch", "micro", SMALL_MODEL, "--classes", "0", "-o", encoder), 0);
    assert_refused(VIT22("eval", "-m", encoder, photos()), 2, "probe");
    assert_refused(VIT22("calibrate", "-m", encoder, photos(), "-o", scratch_path("none")), 2, "probe");
}

TEST(a_replaced_temperature_takes_its_images_with_it)
{
    const char *first = scratch_path("first.safetensors"), *next = scratch_path("next.safetensors");
    const char *run = scratch_path("reset"), *training = scratch_path("training");
    assert_status(VIT22("calibrate", "-m", trained_run(), noisy_photos(), "-o", first), 0);
    assert_true(is_seen(first, photos(), "test", "calibrated on all"));

    assert_status(VIT22("train", "-m", first, photos(), "-o", run, "--steps", "1", "--threads", "1"), 0);
    assert_false(is_seen(run, photos(), "test", ""));
    assert_true(is_seen(run, photos(), "train", "trained on all"));

    for (int i = 0; i < 12; i++)
        copy_photo("train", i, "training", i % 3, "");
    assert_status(VIT22("probe", "-m", first, training, "-o", next, "--cache-dir", scratch_path("cache")), 0);
    assert_false(is_seen(next, photos(), "test", ""));

    assert_status(VIT22("calibrate", "-m", first, photos(), "-o", next, "--force"), 0);
    assert_false(is_seen(next, photos(), "test", ""));
    assert_true(is_seen(next, photos(), "val", "calibrated on all"));
}

TEST(held_out_images_that_trained_the_origin_draw_a_warning)
{
    const char *data = scratch_path("familiar"), *words = "was trained on all of the held-out images";
    for (int i = 0; i < 12; i++)
        copy_photo("train", i, "familiar", i % 3, "");
    outcome tuned = VIT22("train", data, "-o", scratch_path("carved"), ONE_MORE_STEP, "--val-fraction=0.25");
    assert_contains(assert_status(tuned, 0).err, words);
    tuned = VIT22("sweep", data, "-o", scratch_path("swept"), ONE_MORE_STEP, "--vary=lr=0.001");
    assert_contains(assert_status(tuned, 0).err, words);
    tuned = VIT22("train", photos(), "-o", scratch_path("apart"), ONE_MORE_STEP);
    assert_string_equal(assert_status(tuned, 0).err, "");
}

TEST(an_output_that_exists_is_refused_before_the_model_is_opened)
{
    const char *old = scratch_path("old"), *absent = scratch_path("absent.safetensors");
    write_text(old, "old");
    assert_refused(VIT22("probe", "-m", absent, photos(), "-o", old), 1, "--force");
    assert_refused(VIT22("calibrate", "-m", absent, photos(), "-o", old), 1, "--force");
    assert_refused(VIT22("eval", "-m", absent, photos(), "--report", old), 1, "--force");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(eval_names_its_bins_and_lists_each_class),
        cmocka_unit_test(of_many_classes_the_lines_show_the_worst_and_json_shows_all),
        cmocka_unit_test(training_images_are_noticed_under_any_name_and_no_others_are),
        cmocka_unit_test(calibrate_lowers_the_loss_and_changes_no_answer),
        cmocka_unit_test(fine_tuning_keeps_what_a_model_remembers),
        cmocka_unit_test(calibrate_takes_the_validation_split_and_never_the_test_split),
        cmocka_unit_test(calibrate_finds_the_images_that_training_held_out),
        cmocka_unit_test(a_report_that_cannot_be_saved_is_refused_before_the_data_is_opened),
        cmocka_unit_test(an_encoder_is_pointed_to_probe),
        cmocka_unit_test(a_replaced_temperature_takes_its_images_with_it),
        cmocka_unit_test(held_out_images_that_trained_the_origin_draw_a_warning),
        cmocka_unit_test(an_output_that_exists_is_refused_before_the_model_is_opened),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
