/* Files of format 1 give the answers that they gave when they were written. See README.md before changing anything. */
#include <stdlib.h>
#include <string.h>

#include "fixtures/copy.h"
#include "fixtures/fixtures.h"
#include "format/json.h"
#include "support/test.h"

enum { SIDE = 8, CLASSES = 3, IMAGES = 3, FRAMES = 4, TRAINING_IMAGES = 20, SAVED_STEP = 3, STEPS = 8 };

static const double float_tolerance = 2e-5, int8_tolerance = 2e-3;

static json_t *expected;

static int read_expected(void **state)
{
    (void)state;
    expected = json_read(COMPAT_FOLDER "/expected.json", 1 << 16, &err);
    return expected == NULL;
}

static int free_expected(void **state)
{
    (void)state;
    json_decref(expected);
    return 0;
}

static double expected_at(const char *key, size_t index)
{
    return json_to_real(json_array_get(json_object_get(expected, key), index));
}

/* Picture n is of class n % CLASSES. */
static void draw_picture(uint8_t *pixels, int n, int channels)
{
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            for (int c = 0; c < channels; c++)
                *pixels++ = (uint8_t)(60 * (n % CLASSES) + (37 * n + 11 * x * y + 29 * x + 17 * y + 53 * c) % 128);
}

static void check_model(const char *path, const char *key, double tolerance)
{
    vit22_model *model;
    vit22_predictor *predictor;
    assert_ok(!vit22_model_open(path, &model, &err));
    assert_ok(!vit22_predictor_new(model, NULL, &predictor, &err));
    assert_int_equal(vit22_model_class_count(model), CLASSES);
    assert_string_equal(vit22_model_class_name(model, 2), "zèbre");
    for (int n = 0; n < IMAGES; n++) {
        uint8_t bytes[FRAMES][SIDE * SIDE * 3];
        vit22_pixels frames[FRAMES];
        for (int f = 0; f < FRAMES; f++) {
            draw_picture(bytes[f], n + f, 3);
            frames[f] = (vit22_pixels){sizeof *frames, bytes[f], SIDE, SIDE, .layout = VIT22_LAYOUT_RGB};
        }
        vit22_guess best;
        assert_ok(vit22_model_frames(model) ? !vit22_predict_clip(predictor, frames, FRAMES, &best, 1, &err)
                                            : !vit22_predict_pixels(predictor, frames, &best, 1, &err));
        size_t row = (size_t)n * (CLASSES + 1); /* the logits, then the best probability */
        for (size_t i = 0; i < CLASSES; i++)
            assert_near(vit22_predictor_logits(predictor)[i], expected_at(key, row + i), tolerance);
        assert_near(best.probability, expected_at(key, row + CLASSES), tolerance);
    }
    vit22_predictor_free(predictor);
    vit22_model_close(model);
}

static const char *training_data(void)
{
    uint8_t pixels[TRAINING_IMAGES][SIDE * SIDE], labels[TRAINING_IMAGES];
    for (int n = 0; n < TRAINING_IMAGES; n++) {
        draw_picture(pixels[n], n, 1);
        labels[n] = (uint8_t)(n % CLASSES);
    }
    fixture_idx(scratch_path("data/train-images-idx3-ubyte"), pixels[0], (int[]){TRAINING_IMAGES, SIDE, SIDE}, 3);
    fixture_idx(scratch_path("data/train-labels-idx1-ubyte"), labels, (int[]){TRAINING_IMAGES}, 1);
    return scratch_path("data");
}

static void note_first_step(void *user, const vit22_progress *progress)
{
    if (strcmp(progress->stage, "training") == 0 && *(int64_t *)user <= 0)
        *(int64_t *)user = progress->done;
}

static void check_resume(const char *stored, const char *key, const char *kernels)
{
    const char *run = copy_folder(stored, scratch_path("%s-%s", key, kernels));
    int64_t first_step = 0;
    vit22_observer observer = {sizeof observer, &first_step, note_first_step};
    vit22_options *o;
    assert_ok(!vit22_options_new(&o, &err) && !vit22_options_set(o, "resume", "on", &err) &&
              !vit22_options_set(o, "threads", "1", &err) &&
              !vit22_train(training_data(), run, o, &observer, NULL, &err));
    vit22_options_free(o);
    assert_int_equal(first_step, SAVED_STEP + 1);

    const char *log = read_file(scratch_path("%s-%s/metrics.jsonl", key, kernels), NULL);
    assert_int_equal(count_matches(log, "\n"), STEPS);
    for (size_t step = 0; step < STEPS; step++, log += strcspn(log, "\n") + 1) {
        json_t *line = json_parse(log, strcspn(log, "\n"), &err);
        assert_near(json_to_real(json_object_get(line, "loss")), expected_at(key, step), float_tolerance);
        json_decref(line);
    }
}

static void on_each_kernel_set(void (*check)(const char *kernels))
{
    static const char *const sets[] = {"scalar", "avx2", "avx2vnni", "avx512", "avx512vnni", "neon", "neondot"};
    for (size_t i = 0; i < COUNT_OF(sets); i++) {
        setenv("VIT22_ISA", sets[i], 1);
        if (i > 0 && vit22_describe_system(NULL, &(vit22_system){.size = sizeof(vit22_system)}, &err))
            print_message("not checked: %s\n", err.message);
        else
            check(sets[i]);
    }
}

static void check_models(const char *kernels)
{
    (void)kernels;
    check_model(COMPAT_FOLDER "/model.safetensors", "model", float_tolerance);
    check_model(COMPAT_FOLDER "/int8.safetensors", "int8", int8_tolerance);
    check_model(COMPAT_FOLDER "/video.safetensors", "video", float_tolerance);
}

static void check_checkpoints(const char *kernels)
{
    check_resume(COMPAT_FOLDER "/run", "run", kernels);
    check_resume(COMPAT_FOLDER "/sharded", "sharded", kernels);
}

TEST(models_give_their_logits_and_probabilities)
{
    on_each_kernel_set(check_models);
}

TEST(checkpoints_resume_to_their_losses)
{
    on_each_kernel_set(check_checkpoints);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(models_give_their_logits_and_probabilities),
        cmocka_unit_test(checkpoints_resume_to_their_losses),
    };
    return cmocka_run_group_tests(tests, read_expected, free_expected);
}
