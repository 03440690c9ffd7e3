/* From folders of clips to answers. The two classes have the same frames, in opposite orders. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fixtures/clips.h"
#include "program.h"

enum { SIDE = 16, FRAMES = 8, TRAINED = 24, VALIDATED = 8, TESTED = 12 };

#define TEMPORAL "--frames", "4", "--width", "16", "--heads", "2", "--mlp-width", "32", "--lr", "0.003"
#define TRAIN(data, run, ...) VIT22("train", data, "-m", trained_run(), "-o", run, TEMPORAL, __VA_ARGS__)

/* A picture of one kind for the first half, and then of another. */
static const char *make_clip(const char *path, bool backwards, int variant, int count)
{
    uint8_t pixels[FRAMES][SIDE * SIDE * 3];
    image frames[FRAMES];
    for (int i = 0; i < count; i++) {
        fixture_picture(pixels[i], SIDE, 3, (2 * i < count) == backwards ? 2 : 0, 3, variant * FRAMES + i);
        frames[i] = (image){pixels[i], SIDE, SIDE, 3};
    }
    write_clip(path, frames, count, 4);
    return path;
}

static const char *make_set(const char *name, int train, int validation, int test)
{
    const char *splits[] = {"train", "val", "test"};
    for (int split = 0; split < 3; split++)
        for (int i = 0; i < (int[]){train, validation, test}[split]; i++)
            make_clip(scratch_path("%s/%s/%s/%d.mkv", name, splits[split], i % 2 ? "back" : "forth", i), i % 2,
                      100 * split + i, FRAMES);
    return scratch_path("%s", name);
}

static const char *clips(void)
{
    skip_without_video();
    return exists(scratch_path("clips")) ? scratch_path("clips") : make_set("clips", TRAINED, VALIDATED, TESTED);
}

static const char *test_clip(int index)
{
    return scratch_path("clips/test/%s/%d.mkv", index % 2 ? "back" : "forth", index);
}

static const char *video_run(void)
{
    const char *run = scratch_path("video-run");
    if (!exists(run))
        assert_status(TRAIN(clips(), run, "--steps", "100"), 0);
    return run;
}

static double logit_of(const json_t *answer, size_t index)
{
    json_t *logit = json_array_get(json_object_get(answer, "logits"), index);
    assert_true(json_is_number(logit));
    return json_number_value(logit);
}

TEST(the_temporal_model_learns_an_order_that_the_mean_frame_cannot)
{
    json_t *scored = parse_result(VIT22("eval", "-m", video_run(), clips(), "--json"));
    assert_near(number_in(scored, "count"), TESTED, 0);
    assert_near(number_in(scored, "accuracy"), 1, 0);

    const char *probe = scratch_path("probe.safetensors");
    json_t *probed = parse_result(VIT22("probe", "-m", video_run(), clips(), "-o", probe, "--json"));
    assert_true(number_in(probed, "accuracy") < 0.9);
    json_t *again = parse_result(VIT22("eval", "-m", probe, clips(), "--json"));
    assert_near(number_in(again, "nll"), number_in(probed, "nll"), 1e-9);
    json_t *described = parse_result(VIT22("info", "-m", probe, "--json"));
    assert_near(number_in(described, "frames"), 4, 0);
    assert_null(json_object_get(described, "encoder_parameters"));
}

TEST(one_file_holds_both_parts)
{
    const char *alone = scratch_path("alone.safetensors");
    size_t size;
    const char *bytes = read_file(scratch_path("%s/model.safetensors", strrchr(video_run(), '/') + 1), &size);
    write_file(alone, bytes, size);
    assert_contains(bytes + 8, "\"temporal.blocks.0.in_proj.weight\"");
    assert_contains(bytes + 8, "\"blocks.0.in_proj.weight\"");
    write_text(scratch_path("clips/test/back/cover.jpg"), "an image, which a video model passes over");
    json_t *lines =
        parse_lines(assert_status(VIT22("predict", "-m", alone, scratch_path("clips/test"), "--json"), 0).out);
    assert_int_equal(json_array_size(lines), TESTED);
    for (size_t i = 0; i < TESTED; i++)
        assert_contains(text_in(json_array_get(lines, i), "path"), text_in(json_array_get(lines, i), "label"));
    assert_int_equal(remove(scratch_path("clips/test/back/cover.jpg")), 0);
    json_t *described = parse_result(VIT22("info", "-m", alone, "--json"));
    assert_true(number_in(described, "parameters") > number_in(described, "encoder_parameters"));
}

TEST(views_agree_between_commands_and_with_any_threads)
{
    const char *folder = scratch_path("clips/test"), *run = video_run();
    const char *one = VIT22("predict", "-m", run, folder, "--json", "--logits", "--views=2", "--threads=1").out;
    assert_string_equal(
        one, VIT22("predict", "-m", run, folder, "--json", "--logits", "--views=2", "--threads=3", "--batch=3").out);
    assert_string_not_equal(one, VIT22("predict", "-m", run, folder, "--json", "--logits").out);
    double loss = 0;
    json_t *lines = parse_lines(one);
    for (size_t i = 0; i < TESTED; i++)
        loss -= log(number_in(json_array_get(lines, i), "probability")) / TESTED;
    assert_near(number_in(parse_result(VIT22("eval", "-m", run, clips(), "--views=2", "--json")), "nll"), loss, 1e-6);
}

TEST(the_other_commands_take_a_video_model)
{
    const char *run = video_run(), *calibrated = scratch_path("calibrated"), *small = scratch_path("int8");
    json_t *fit = parse_result(VIT22("calibrate", "-m", run, clips(), "-o", calibrated, "--views=2", "--json"));
    assert_near(number_in(fit, "count"), VALIDATED, 0);
    assert_status(VIT22("convert", "-m", calibrated, "-o", small, "--dtype=int8"), 0);
    json_t *scored = parse_result(VIT22("eval", "-m", small, clips(), "--json", "--report", scratch_path("r.html")));
    assert_string_equal(text_in(scored, "precision"), "int8");
    assert_near(number_in(scored, "temperature"), number_in(fit, "temperature"), 0);
    assert_near(number_in(scored, "accuracy"), 1, 0);
    json_t *embedded = parse_result(VIT22("embed", "-m", run, test_clip(0), "-o", scratch_path("x.npy"), "--json"));
    assert_near(number_in(embedded, "width"), 16, 0);
    assert_string_equal(text_in(parse_result(VIT22("diagnose", run, "--json")), "verdict"), "healthy");
    assert_string_equal(text_in(parse_result(VIT22("diagnose", "-m", run, clips(), "--json")), "verdict"), "healthy");

    outcome tuned = assert_status(VIT22("train", clips(), "-m", small, "-o", scratch_path("tuned"), "--steps=2"), 0);
    assert_contains(tuned.err, "its own classifier");
    assert_string_equal(
        text_in(parse_result(VIT22("eval", "-m", scratch_path("tuned"), clips(), "--json")), "precision"), "int8");
    json_t *swept = parse_result(VIT22("sweep", clips(), "-m", trained_run(), "-o", scratch_path("sweep"), "--steps=2",
                                       "--vary", "frames=2,4", "--json"));
    assert_near(number_in(swept, "runs"), 2, 0);
}

TEST(an_image_model_answers_for_the_clip_or_for_each_frame)
{
    assert_non_null(clips());
    json_t *frames = parse_lines(
        assert_status(VIT22("predict", "-m", trained_run(), test_clip(0), "--per-frame", "--json", "--logits"), 0).out);
    assert_int_equal(json_array_size(frames), FRAMES); /* each of them twice among the 16 samples */
    const char *photo = scratch_path("photo.png");
    uint8_t pixels[SIDE * SIDE * 3];
    fixture_picture(pixels, SIDE, 3, 1, 3, 0);
    fixture_png(photo, pixels, SIDE, SIDE, 3);
    json_t *mixed = parse_lines(
        assert_status(VIT22("predict", "-m", trained_run(), photo, test_clip(0), photo, "--json", "--logits"), 0).out);
    assert_true(json_equal(json_array_get(mixed, 0), json_array_get(mixed, 2)));
    double mean = 0;
    for (size_t i = 0; i < FRAMES; i++) {
        assert_near(number_in(json_array_get(frames, i), "seconds"), 0.25 * (double)i, 1e-6);
        assert_string_equal(text_in(json_array_get(frames, i), "label"), i < FRAMES / 2 ? "class0" : "class2");
        mean += logit_of(json_array_get(frames, i), 0) / FRAMES;
    }
    assert_near(logit_of(json_array_get(mixed, 1), 0), mean, 1e-5);
    assert_contains(VIT22("predict", "-m", trained_run(), test_clip(0), "--per-frame", "--frames=1", "--csv").out,
                    ".mkv,1.000000,class2,");
}

TEST(frames_are_embedded_once_until_the_clip_or_the_encoder_changes)
{
    skip_without_video();
    const char *data = make_set("cached", 4, 0, 2), *run = scratch_path("cached-run"), *cache = scratch_path("cache");
    assert_null(strstr(assert_status(TRAIN(data, run, "--steps=1", "--cache-dir", cache), 0).err, "cache"));
    assert_contains(TRAIN(data, run, "--steps=1", "--cache-dir", cache, "--force").err,
                    "4 of 4 clips were in the cache");
    assert_contains(VIT22("eval", "-m", run, data, "--cache-dir", cache).err, "2 of 2 clips were in the cache");
    make_clip(scratch_path("cached/train/back/1.mkv"), true, 77, FRAMES);
    assert_contains(TRAIN(data, run, "--steps=1", "--cache-dir", cache, "--force").err,
                    "3 of 4 clips were in the cache");

    const char *const changes[] = {"--fit=pad", "--image-size=12"};
    for (int i = 0; i < 2; i++)
        assert_null(
            strstr(assert_status(TRAIN(data, run, "--steps=1", "--cache-dir", cache, "--force", changes[i]), 0).err,
                   "in the cache"));
    const char *other = scratch_path("other-encoder");
    assert_status(VIT22("convert", "-m", trained_run(), "-o", other, "--dtype=bf16"), 0);
    outcome fresh =
        VIT22("train", data, "-m", other, "-o", run, TEMPORAL, "--steps=1", "--cache-dir", cache, "--force");
    assert_null(strstr(assert_status(fresh, 0).err, "in the cache"));
}

TEST(a_resumed_run_has_the_same_bits_and_needs_only_its_checkpoint)
{
    const char *encoder = scratch_path("passing"), *whole = scratch_path("whole"), *halves = scratch_path("halves");
    assert_status(VIT22("convert", "-m", trained_run(), "-o", encoder), 0);
    for (int i = 0; i < 2; i++)
        assert_status(VIT22("train", clips(), "-m", encoder, "-o", i ? halves : whole, TEMPORAL, "--steps=20",
                            "--batch=10", "--views=2", "--drop-path=0.2", "--checkpoint-every=7",
                            "--keep-checkpoints=3"),
                      0);
    const char *late[] = {"model.safetensors", "result.json", "checkpoints/step-00000014.safetensors",
                          "checkpoints/step-00000020.safetensors"};
    for (size_t i = 0; i < sizeof late / sizeof *late; i++)
        assert_int_equal(remove(scratch_path("halves/%s", late[i])), 0);
    assert_int_equal(remove(encoder), 0);
    assert_refused(VIT22("train", clips(), "-o", halves, "--resume", "--frames=5"), 1, "--frames 4, not 5");
    outcome resumed = VIT22("train", clips(), "-o", halves, "--resume", "--cache-dir", scratch_path("empty"));
    assert_contains(assert_status(resumed, 0).err, "continuing after step 7");
    assert_true(same_bytes(scratch_path("whole/model.safetensors"), scratch_path("halves/model.safetensors")));
    assert_contains(assert_status(VIT22("train", clips(), "-o", halves, "--resume"), 0).err, "finished already");
}

TEST(damaged_files_are_named_and_skipped_and_short_clips_are_counted)
{
    skip_without_video();
    const char *data = make_set("messy", 4, 0, 2), *run = scratch_path("messy-run");
    write_text(scratch_path("messy/train/back/broken.mp4"), "<html>Not found</html>");
    write_sound_only(scratch_path("messy/train/back/sound.mkv"));
    make_clip(scratch_path("messy/train/forth/one.mkv"), false, 0, 1);
    make_clip(scratch_path("messy/train/forth/three.mkv"), false, 0, 3);
    const char *told = assert_status(TRAIN(data, run, "--steps=1"), 0).err;
    const char *expected[] = {"broken.mp4", "sound.mkv", "skipped 2 of 8 clips",
                              "2 of 8 clips give fewer than 4 frames", "on 6 clips"};
    for (size_t i = 0; i < sizeof expected / sizeof *expected; i++)
        assert_contains(told, expected[i]);
    assert_contains(assert_status(TRAIN(data, run, "--steps=1", "--strict", "--force"), 1).err, "broken.mp4");
    outcome answered = assert_status(VIT22("predict", "-m", run, scratch_path("messy/train")), 0);
    assert_int_equal(count_lines(answered.out), 6);
    assert_contains(answered.err, "skipped 2 damaged files");
    assert_contains(assert_status(VIT22("predict", "-m", run, scratch_path("messy/train/back/sound.mkv")), 4).err,
                    "sound.mkv");
}

TEST(mistakes_are_explained)
{
    const char *run = scratch_path("never"), *model = video_run();
    assert_refused(VIT22("train", clips(), "-m", trained_run(), "-o", run), 1, "videos need --frames");
    assert_refused(VIT22("train", clips(), "--frames=4", "-o", run), 2, "--frames needs -m MODEL");
    assert_refused(TRAIN(photos(), run, "--steps=1"), 1, "found no labelled clips");
    assert_refused(TRAIN(clips(), run, "--augment=light"), 2, "--views");
    assert_refused(TRAIN(clips(), run, "--patch=2"), 2, "--patch 4");
    assert_refused(VIT22("eval", "-m", model, clips(), "--frames=8"), 2, "takes 4 frames, not 8");
    assert_refused(VIT22("eval", "-m", model, clips(), "--image-size=16"), 2, "--image-size");
    assert_refused(VIT22("predict", "-m", model, test_clip(0), "--per-frame"), 2, "image model");
    assert_refused(VIT22("predict", "-m", model, test_clip(0), "--heat-map", scratch_path("maps")), 2, "not for clips");
    assert_refused(VIT22("predict", "-m", model, test_clip(0), "--fit=pad"), 2, "--fit crop");
    assert_refused(VIT22("train", clips(), "--from", model, "-o", run, "--fit=pad", "-q"), 2, "--fit crop");
    assert_refused(VIT22("diagnose", "-m", trained_run(), clips(), "--frames=4"), 2, "on images");
    assert_refused(VIT22("predict", "-m", trained_run(), test_clip(0), "--image-size=128", "--frames=1024",
                         "--threads=2", "--max-memory=90M", "-q"),
                   1, "--max-memory");
    assert_false(exists(run));
}

TEST(no_video_in_a_folder_goes_unnoticed)
{
    skip_without_video();
    make_clip(scratch_path("mixed/a.gif"), false, 0, FRAMES);
    make_clip(scratch_path("mixed/b.mkv"), false, 1, FRAMES);
    assert_int_equal(count_lines(assert_status(VIT22("predict", "-m", trained_run(), scratch_path("mixed")), 0).out),
                     2);
    assert_int_equal(symlink("nowhere.mp4", scratch_path("mixed/gone.mp4")), 0);
    assert_contains(assert_status(VIT22("predict", "-m", trained_run(), scratch_path("mixed")), 1).err, "gone.mp4");
}

int main(void)
{
    setenv("XDG_CACHE_HOME", scratch_path("xdg"), 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_temporal_model_learns_an_order_that_the_mean_frame_cannot),
        cmocka_unit_test(one_file_holds_both_parts),
        cmocka_unit_test(views_agree_between_commands_and_with_any_threads),
        cmocka_unit_test(the_other_commands_take_a_video_model),
        cmocka_unit_test(an_image_model_answers_for_the_clip_or_for_each_frame),
        cmocka_unit_test(frames_are_embedded_once_until_the_clip_or_the_encoder_changes),
        cmocka_unit_test(a_resumed_run_has_the_same_bits_and_needs_only_its_checkpoint),
        cmocka_unit_test(damaged_files_are_named_and_skipped_and_short_clips_are_counted),
        cmocka_unit_test(mistakes_are_explained),
        cmocka_unit_test(no_video_in_a_folder_goes_unnoticed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
