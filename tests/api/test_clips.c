/* Clips through the public header: from memory and from files. */
#include "../../src/base/fault.h"
#include "fixtures/clips.h"
#include "small_run.h"

enum { FRAMES = 6, CLIP_SIDE = 16, WIDTH = 16 };

static uint8_t bytes[FRAMES][CLIP_SIDE * CLIP_SIDE * 3];
static vit22_pixels frames[FRAMES];

static int draw_frames(void **state)
{
    (void)state;
    for (int i = 0; i < FRAMES; i++) {
        fixture_picture(bytes[i], CLIP_SIDE, 3, i % CLASSES, CLASSES, i);
        frames[i] = (vit22_pixels){sizeof *frames, bytes[i], CLIP_SIDE, CLIP_SIDE, .layout = VIT22_LAYOUT_RGB};
    }
    return 0;
}

static const char *clip_file(const char *name, int first)
{
    image pictures[FRAMES];
    for (int i = 0; i < FRAMES; i++)
        pictures[i] = (image){bytes[(first + i) % FRAMES], CLIP_SIDE, CLIP_SIDE, 3};
    write_clip(scratch_path("%s", name), pictures, FRAMES, 10);
    return scratch_path("%s", name);
}

static vit22_predictor *predictor_for(const vit22_model *model, const char *frame_count)
{
    vit22_options *options = small_options();
    vit22_predictor *predictor;
    assert_done(vit22_options_set(options, "frames", frame_count, &err));
    assert_done(vit22_predictor_new(model, options, &predictor, &err));
    vit22_options_free(options);
    return predictor;
}

TEST(an_image_model_embeds_the_mean_of_the_sampled_frames)
{
    vit22_model *model = small_model();
    vit22_predictor *predictor = predictor_for(model, "2");
    float whole[WIDTH], early[WIDTH], late[WIDTH];
    assert_done(vit22_embed_clip(predictor, frames, FRAMES, whole, WIDTH, &err));
    assert_done(vit22_embed_pixels(predictor, &frames[1], early, WIDTH, &err));
    assert_done(vit22_embed_pixels(predictor, &frames[4], late, WIDTH, &err));
    for (int i = 0; i < WIDTH; i++)
        assert_near(whole[i], (float)(((double)early[i] + late[i]) / 2), 0);

    vit22_guess best;
    vit22_pixels odd[] = {frames[0], frames[1]};
    odd[1].size = 0;
    assert_status(vit22_predict_clip(predictor, odd, 2, &best, 1, &err), VIT22_ERROR_USAGE, "frame 1");
    assert_status(vit22_predict_clip(predictor, frames, 0, &best, 1, &err), VIT22_ERROR_USAGE, "at least one frame");
    assert_status(vit22_embed_clip(predictor, frames, 1, whole, WIDTH - 1, &err), VIT22_ERROR_USAGE, "room");
    vit22_predictor_free(predictor);
    vit22_model_close(model);
}

static int stop_at_second_frame(void *calls, double seconds, const vit22_guess *guesses)
{
    assert_near(seconds, 0.1 * *(int *)calls, 1e-9);
    assert_non_null(guesses->label);
    return ++*(int *)calls == 2;
}

TEST(a_receiver_of_frames_can_stop)
{
    skip_without_video();
    vit22_model *model = small_model();
    vit22_predictor *predictor = predictor_for(model, "6");
    int calls = 0;
    assert_status(vit22_predict_each_frame(predictor, clip_file("a.mkv", 0), 1, stop_at_second_frame, &calls, &err),
                  VIT22_ERROR_CANCELLED, "stopped");
    assert_int_equal(calls, 2);
    vit22_predictor_free(predictor);
    vit22_model_close(model);
}

/* Trains a video model, and has it answer for one clip both ways. */
static vit22_status train_and_predict(const vit22_options *options, vit22_guess answers[static 2])
{
    vit22_model *model = NULL;
    vit22_predictor *predictor = NULL;
    bool failed = vit22_train(scratch_path("clips"), scratch_path("video"), options, NULL, NULL, &err) ||
                  vit22_model_open(scratch_path("video"), &model, &err) ||
                  vit22_predictor_new(model, options, &predictor, &err) ||
                  vit22_predict_file(predictor, scratch_path("clips/a/0.mkv"), &answers[0], 1, &err) ||
                  vit22_predict_clip(predictor, frames, FRAMES, &answers[1], 1, &err);
    assert_true(failed || vit22_model_frames(model) == 4);
    vit22_predictor_free(predictor);
    vit22_model_close(model);
    return failed ? err.status : VIT22_OK;
}

TEST(a_video_model_takes_a_file_or_its_frames_whichever_allocation_fails)
{
    skip_without_video();
    vit22_model_close(small_model());
    clip_file("clips/a/0.mkv", 0);
    clip_file("clips/b/0.mkv", 1);
    vit22_options *options = small_options();
    const char *settings[][2] = {{"model", scratch_path("run")},
                                 {"frames", "4"},
                                 {"steps", "2"},
                                 {"force", "on"},
                                 {"cache-dir", scratch_path("cache")}};
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++)
        assert_done(vit22_options_set(options, settings[i][0], settings[i][1], &err));
    vit22_guess want[2] = {0}, got[2] = {0};
    assert_done(train_and_predict(options, want));
    assert_near(want[0].probability, want[1].probability, 0);
    assert_true(want[0].probability > 0.5 && want[0].probability < 1);
    int64_t nth = 0;
    do {
        fault_arm(FAULT_ALLOCATION, nth += 1 + nth / 100);
        vit22_status status = train_and_predict(options, got);
        if (status != VIT22_OK)
            assert_status(status, VIT22_ERROR_MEMORY, "");
        else
            assert_near(got[0].probability, want[0].probability, 0);
    } while (!fault_pending(FAULT_ALLOCATION));
    fault_arm(FAULT_ALLOCATION, 0);
    vit22_options_free(options);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_image_model_embeds_the_mean_of_the_sampled_frames),
        cmocka_unit_test(a_receiver_of_frames_can_stop),
        cmocka_unit_test(a_video_model_takes_a_file_or_its_frames_whichever_allocation_fails),
    };
    return cmocka_run_group_tests(tests, draw_frames, NULL);
}
