/* Bad input gets one clear line and the right status, and costs no earlier output. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "program.h"

static const char *cut_copy(const char *from, const char *to)
{
    size_t size;
    const char *bytes = read_file(from, &size);
    write_file(to, bytes, size / 2);
    return to;
}

static const char *trained_model(void)
{
    assert_true(exists(trained_run()));
    return scratch_path("trained/model.safetensors");
}

/* Six images, of which class1/1.png, the third in order, is cut off. */
static const char *damaged_folder(void)
{
    const char *folder = fixture_folder_set(scratch_path("damaged"), (fixture_set){3, 8, .train = 6, .flat = true});
    cut_copy(scratch_path("damaged/class1/1.png"), scratch_path("damaged/class1/1.png"));
    return folder;
}

TEST(a_damaged_or_missing_model_is_named_by_every_command)
{
    const char *page = scratch_path("page.safetensors");
    write_text(page, "<html>Not found</html>");
    const char *const models[] = {cut_copy(trained_model(), scratch_path("cut.safetensors")), page,
                                  scratch_path("absent"), photos()};
    for (size_t i = 0; i < sizeof models / sizeof *models; i++) {
        assert_refused(VIT22("info", "-m", models[i]), 1, models[i]);
        assert_refused(VIT22("eval", "-m", models[i], photos()), 1, models[i]);
        assert_refused(VIT22("predict", "-m", models[i], photos()), 1, models[i]);
        assert_refused(VIT22("train", "-m", models[i], photos(), "-o", scratch_path("never")), 1, models[i]);
    }
    assert_false(exists(scratch_path("never")));
}

TEST(a_named_input_that_fails_keeps_its_line_and_gives_status_4)
{
    const char *model = trained_model(), *good = scratch_path("photos/test/class0/0.png");
    const char *empty = scratch_path("empty");
    assert_int_equal(mkdir(empty, 0700), 0);
    const char *const bad[] = {cut_copy(good, scratch_path("cut.png")), scratch_path("absent.png"), empty};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        outcome result = assert_status(VIT22("predict", "-m", model, good, bad[i], good, "--json", "-q"), 4);
        json_t *lines = parse_lines(result.out);
        assert_int_equal(json_array_size(lines), 3);
        assert_string_equal(text_in(json_array_get(lines, 0), "label"), "class0");
        assert_string_equal(text_in(json_array_get(lines, 1), "path"), bad[i]);
        assert_contains(text_in(json_array_get(lines, 1), "error"), bad[i]);
        assert_true(json_equal(json_array_get(lines, 0), json_array_get(lines, 2)));
        assert_int_equal(count_lines(result.err), 1);
        assert_contains(result.err, bad[i]);
    }
}

TEST(predict_skips_a_damaged_file_in_a_folder_unless_strict)
{
    outcome lenient = assert_status(VIT22("predict", "-m", trained_model(), damaged_folder(), "-q"), 0);
    assert_int_equal(count_lines(lenient.out), 5);
    assert_contains(lenient.err, "class1/1.png");
    assert_contains(lenient.err, "skipped 1 damaged file\n");

    outcome strict = assert_status(VIT22("predict", "-m", trained_model(), damaged_folder(), "-q", "--strict"), 1);
    assert_int_equal(count_lines(strict.out), 2);
    assert_memory_equal(strict.out, lenient.out, strlen(strict.out));
    assert_int_equal(count_lines(strict.err), 1);
    assert_contains(strict.err, "class1/1.png");
}

TEST(a_format_with_no_decoder_in_a_folder_is_always_fatal)
{
    static const char lossless_jpeg[] = "\xFF\xD8\xFF\xC3";
    write_text(scratch_path("other/a.jpg"), lossless_jpeg);
    assert_refused(VIT22("predict", "-m", trained_model(), scratch_path("other"), "-q"), 1, "this kind of JPEG");
}

TEST(train_and_eval_skip_a_damaged_image_unless_strict)
{
    const char *data = damaged_folder(), *run = scratch_path("lenient");
    outcome scored = VIT22("eval", "-m", trained_model(), data, "--json");
    assert_near(number_in(parse_result(scored), "count"), 5, 0);
    assert_near(number_in(parse_result(scored), "skipped"), 1, 0);
    assert_contains(scored.err, "class1/1.png");
    assert_refused(VIT22("eval", "-m", trained_model(), data, "--strict", "-q"), 1, "class1/1.png");
    assert_refused(VIT22("train", data, "-o", run, SMALL_RUN, "--steps", "1", "--strict", "-q"), 1, "class1/1.png");
    assert_contains(assert_status(VIT22("train", data, "-o", run, SMALL_RUN, "--steps", "1"), 0).err, "class1/1.png");
}

TEST(a_damaged_data_set_is_named_and_even_force_then_keeps_the_earlier_run)
{
    const char *before = scratch_path("before.safetensors");
    size_t size;
    const char *bytes = read_file(trained_model(), &size);
    write_file(before, bytes, size);

    const char *data = fixture_idx_set(scratch_path("idx"), (fixture_set){3, 8, .train = 12, .test = 6});
    const char *images = scratch_path("idx/train-images-idx3-ubyte");
    cut_copy(images, images);
    assert_refused(VIT22("train", data, "-o", trained_run(), SMALL_RUN, "--force", "-q"), 1, images);
    assert_refused(VIT22("train", scratch_path("absent"), "-o", trained_run(), "--force", "-q"), 1, "absent");
    assert_refused(VIT22("eval", "-m", trained_run(), scratch_path("absent")), 1, "absent");
    assert_true(same_bytes(trained_model(), before));
}

TEST(a_run_is_replaced_only_by_force)
{
    const char *run = scratch_path("kept"), *model = scratch_path("kept/model.safetensors");
    assert_status(VIT22("train", photos(), "-o", run, SMALL_RUN, "--steps", "2"), 0);
    size_t size;
    const char *before = read_file(model, &size);
    assert_refused(VIT22("train", photos(), "-o", run, SMALL_RUN, "--steps", "3", "-q"), 1, "--force");
    assert_refused(VIT22("train", photos(), "-o", run, SMALL_RUN, "--steps", "3", "--resume", "-q"), 1, "steps");
    assert_status(VIT22("train", photos(), "-o", run, SMALL_RUN, "--steps", "2", "--resume"), 0);
    assert_memory_equal(read_file(model, NULL), before, size);
    assert_status(VIT22("train", photos(), "-o", run, SMALL_RUN, "--steps", "3", "--force"), 0);
    assert_memory_not_equal(read_file(model, NULL), before, size);
}

TEST(a_job_that_cannot_fit_is_refused_with_what_it_needs)
{
    const char *run = scratch_path("too-big");
    assert_refused(VIT22("train", photos(), "-o", run, "--arch", "22b", "--max-memory", "1G", "-q"), 1, " GB");
    assert_false(exists(run));
    assert_refused(VIT22("bench", "--arch", "22b", "--max-memory", "1G", "-q"), 1, " GB");
    assert_refused(VIT22("bench", "--arch", "tiny", "--batch=64", "--micro-batch=64", "--max-memory=500M", "-q"), 1,
                   "--micro-batch");
    assert_refused(VIT22("eval", "-m", trained_model(), photos(), "--batch=100000", "--max-memory=100M", "-q"), 1,
                   "--batch");
    assert_refused(VIT22("predict", "-m", trained_model(), photos(), "--max-memory", "1k"), 1, "needs");
}

TEST(a_batch_larger_than_the_inputs_takes_no_more_memory)
{
    const char *model = trained_model(), *image = scratch_path("photos/test/class0/0.png");
    assert_status(VIT22("predict", "-m", model, image, photos(), "--batch=1000000", "--max-memory=50M", "--threads=1"),
                  0);
}

TEST(one_photo_gets_a_batch_of_one_and_what_may_be_a_video_a_full_one)
{
    const char *model = trained_model(), *image = scratch_path("photos/test/class0/0.png");
    const char *unnamed = scratch_path("unnamed");
    assert_int_equal(link(image, unnamed), 0);
    const char *needs = strstr(VIT22("predict", "-m", model, image, "--max-memory=1k").err, "needs ");
    assert_non_null(needs);
    char for_one[32];
    snprintf(for_one, sizeof for_one, "%.0f", 1.01e6 * strtod(needs + strlen("needs "), NULL));
    assert_status(VIT22("predict", "-m", model, image, "--batch=16", "--max-memory", for_one), 0);
    assert_refused(VIT22("predict", "-m", model, unnamed, "--batch=16", "--max-memory", for_one), 1, "--batch");
}

TEST(training_that_stays_non_finite_stops_with_status_3)
{
    const char *run = scratch_path("diverged");
    outcome result =
        VIT22("train", photos(), "-o", run, SMALL_RUN, "--steps", "200", "--optimizer", "sgd", "--lr", "1e6",
              "--clip-grad", "0", "--warmup", "0", "--qk-norm", "off", "--weight-decay", "1", "--json");
    assert_string_equal(assert_status(result, 3).out, "");
    assert_contains(result.err, "finite");
    assert_false(exists(scratch_path("diverged/model.safetensors")));
}

TEST(closed_streams_do_not_leak_into_a_runs_files)
{
    launch closed = {.out = CLOSED_STREAM, .err = CLOSED_STREAM};
    assert_status(finish(start(closed, WORDS("train", photos(), "-o", scratch_path("mute"), SMALL_RUN, "--steps=10"))),
                  1);
    assert_true(json_array_size(parse_lines(read_file(scratch_path("mute/metrics.jsonl"), NULL))) > 0);
    closed.err = 0;
    assert_refused(finish(start(closed, WORDS("predict", "-m", scratch_path("mute"), photos(), "-q"))), 1,
                   "cannot write");
}

TEST(missing_data_is_named_before_a_model_is_opened)
{
    const char *model = scratch_path("no-model"), *data = scratch_path("no-data"), *out = scratch_path("never");
    assert_refused(VIT22("eval", "-m", model, data), 1, data);
    assert_refused(VIT22("diagnose", "-m", model, data), 1, data);
    assert_refused(VIT22("train", "-m", model, data, "-o", out), 1, data);
    assert_refused(VIT22("probe", "-m", model, data, "-o", out), 1, data);
    assert_refused(VIT22("calibrate", "-m", model, data, "-o", out), 1, data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_damaged_or_missing_model_is_named_by_every_command),
        cmocka_unit_test(missing_data_is_named_before_a_model_is_opened),
        cmocka_unit_test(a_named_input_that_fails_keeps_its_line_and_gives_status_4),
        cmocka_unit_test(predict_skips_a_damaged_file_in_a_folder_unless_strict),
        cmocka_unit_test(a_format_with_no_decoder_in_a_folder_is_always_fatal),
        cmocka_unit_test(train_and_eval_skip_a_damaged_image_unless_strict),
        cmocka_unit_test(a_damaged_data_set_is_named_and_even_force_then_keeps_the_earlier_run),
        cmocka_unit_test(a_run_is_replaced_only_by_force),
        cmocka_unit_test(a_job_that_cannot_fit_is_refused_with_what_it_needs),
        cmocka_unit_test(a_batch_larger_than_the_inputs_takes_no_more_memory),
        cmocka_unit_test(one_photo_gets_a_batch_of_one_and_what_may_be_a_video_a_full_one),
        cmocka_unit_test(training_that_stays_non_finite_stops_with_status_3),
        cmocka_unit_test(closed_streams_do_not_leak_into_a_runs_files),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
