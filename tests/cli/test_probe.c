/* From class folders to a model that predicts, on an encoder with random weights. */
#include <stdlib.h>
#include <string.h>

#include "program.h"

#define PROBE(data, output, ...) VIT22("probe", "-m", encoder(), data, "-o", output, "--threads", "1", __VA_ARGS__)

static const char *encoder(void)
{
    const char *path = scratch_path("encoder.safetensors");
    if (!exists(path))
        assert_status(VIT22("convert", "--arch", "micro", SMALL_MODEL, "--classes", "0", "-o", path), 0);
    return path;
}

static const char *flat_set(const char *name, int classes, int images)
{
    return fixture_folder_set(scratch_path("%s", name), (fixture_set){classes, 8, .train = images, .flat = true});
}

TEST(five_images_a_class_make_a_classifier)
{
    const char *data = flat_set("five", 3, 15), *model = scratch_path("my pets.safetensors");
    outcome told = assert_status(PROBE(data, model, "--seed", "0"), 0);
    assert_contains(told.out, "held-out");
    assert_contains(told.out, "vit22 predict -m '");
    assert_contains(told.err, "temperature");
    assert_true(exists(scratch_path("xdg/vit22/features")));

    uint8_t pixels[8 * 8 * 3];
    fixture_picture(pixels, 8, 3, 2, 3, 999);
    fixture_png(scratch_path("new.png"), pixels, 8, 8, 3);
    json_t *answer = parse_result(VIT22("predict", "-m", model, scratch_path("new.png"), "--json"));
    assert_string_equal(text_in(answer, "label"), "class2");
    assert_true(number_in(answer, "probability") > 0.5 && number_in(answer, "probability") < 0.999);
    assert_true(json_is_true(json_object_get(parse_result(VIT22("eval", "-m", model, data, "--json")), "seen")));
}

/* Twelve classes on eight rows of pixels are confused at times. One more has no training image. */
TEST(eval_repeats_the_reported_scores)
{
    const char *data = fixture_folder_set(scratch_path("hard"), (fixture_set){12, 8, 120, 48, 60});
    const char *model = scratch_path("hard.safetensors");
    uint8_t pixels[8 * 8 * 3] = {0};
    fixture_png(scratch_path("hard/test/absent/0.png"), pixels, 8, 8, 3);
    const char *const ways[] = {"--seed=0", "--balance", "--shots=2", "--l2=0.25"};
    for (size_t way = 0; way < sizeof ways / sizeof *ways; way++) {
        outcome probed = PROBE(data, model, "--force", "--json", ways[way]);
        assert_contains(probed.err, "the first is 'absent'");
        json_t *told = parse_result(probed), *scored = parse_result(VIT22("eval", "-m", model, data, "--json"));
        assert_string_equal(text_in(told, "split"), "test");
        assert_near(number_in(told, "train_count"), way == 2 ? 24 : 120, 0);
        assert_true(number_in(told, "accuracy") > 0.5);
        assert_true(way != 3 || number_in(told, "l2") == 0.25);
        assert_true(json_is_false(json_object_get(scored, "seen")));
        const char *const keys[] = {"count", "accuracy", "balanced_accuracy", "nll", "ece", "brier", "temperature"};
        for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
            assert_near(number_in(told, keys[i]), number_in(scored, keys[i]), 1e-12);
    }
    json_t *tuned = parse_result(VIT22("eval", "-m", model, data, "--split", "validation", "--json"));
    assert_true(number_in(tuned, "nll") <= number_in(tuned, "uncalibrated_nll"));
    assert_true(json_is_true(json_object_get(tuned, "seen")));
}

TEST(the_cache_threads_and_batch_change_no_bit)
{
    const char *data = flat_set("same", 6, 60), *one = scratch_path("one"), *other = scratch_path("other");
    const char *cache = scratch_path("own-cache");
    assert_status(PROBE(data, one, "--cache-dir", cache), 0);
    assert_contains(assert_status(PROBE(data, other, "--cache-dir", cache), 0).err,
                    "60 of 60 images were in the cache");
    assert_true(same_bytes(one, other));
    outcome uncached = VIT22("probe", "-m", encoder(), data, "-o", other, "--force", "--threads", "3", "--batch", "7",
                             "--cache-dir", one);
    assert_contains(assert_status(uncached, 0).err, "features are not cached");
    assert_true(same_bytes(one, other));
}

TEST(too_few_images_give_a_model_with_warnings_and_no_scores)
{
    outcome lone = PROBE(flat_set("lone", 3, 3), scratch_path("lone.safetensors"), "--json");
    assert_contains(lone.err, "the first is 'class0', with 1");
    assert_contains(lone.err, "not calibrated");
    assert_contains(lone.err, "no scores");
    json_t *told = parse_result(lone);
    assert_true(json_is_null(json_object_get(told, "accuracy")) && json_is_null(json_object_get(told, "split")));
    assert_near(number_in(told, "temperature"), 1, 0);
    outcome short_of = PROBE(flat_set("short", 2, 7), scratch_path("short.safetensors"), "--shots", "4");
    assert_contains(assert_status(short_of, 0).err, "the first is 'class1', with 3");
}

TEST(damaged_files_are_skipped_or_fatal)
{
    const char *data = flat_set("damaged", 2, 20), *model = scratch_path("damaged.safetensors");
    write_text(scratch_path("damaged/class0/page.jpg"), "<html>");
    write_text(scratch_path("damaged/class0/empty.png"), "");
    write_text(scratch_path("damaged/class1/empty.png"), "");
    assert_refused(PROBE(data, model, "--strict"), 1, "damaged/class");
    outcome told = PROBE(data, model, "--json");
    assert_contains(told.err, "page.jpg");
    assert_contains(told.err, "skipped 3 of 23");
    assert_null(strstr(told.err, "identical"));
    assert_near(number_in(parse_result(told), "train_count"), 16, 0);
}

TEST(what_cannot_succeed_is_refused_before_embedding)
{
    const char *data = flat_set("refused", 2, 10), *model = scratch_path("refused.safetensors");
    const char *cache = scratch_path("untouched");
    assert_refused(PROBE(data, encoder(), "--cache-dir", cache), 1, "--force");
    assert_refused(PROBE(data, scratch_path("nowhere/model"), "--cache-dir", cache), 1, "nowhere/model");
    assert_refused(PROBE(data, model, "--cache-dir", cache, "--max-memory", "3M"), 1, "probing these images needs");
    assert_refused(PROBE(flat_set("single", 1, 4), model, "--cache-dir", cache), 1, "two classes");
    assert_refused(PROBE(data, model, "--shots", "0"), 2, "shots");
    assert_false(exists(cache) || exists(model));
}

int main(void)
{
    setenv("XDG_CACHE_HOME", scratch_path("xdg"), 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(five_images_a_class_make_a_classifier),
        cmocka_unit_test(eval_repeats_the_reported_scores),
        cmocka_unit_test(the_cache_threads_and_batch_change_no_bit),
        cmocka_unit_test(too_few_images_give_a_model_with_warnings_and_no_scores),
        cmocka_unit_test(damaged_files_are_skipped_or_fatal),
        cmocka_unit_test(what_cannot_succeed_is_refused_before_embedding),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
