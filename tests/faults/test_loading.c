/* Opening each kind of model, and getting answers from it. */
#include <string.h>

#include "base/error.h"
#include "fixtures/fixtures.h"
#include "inputs.h"

static void answer_logits(attempt *a, const vit22_model *model, const vit22_predictor *predictor)
{
    for (size_t i = 0; i < vit22_model_class_count(model); i++)
        answer(a, vit22_predictor_logits(predictor)[i]);
}

static bool predict_file_and_clip(attempt *a, const vit22_model *model, vit22_predictor *predictor)
{
    enum { SIDE = 5 };
    uint8_t bytes[SIDE * SIDE * 3];
    fixture_picture(bytes, SIDE, 3, 1, 2, 0);
    vit22_pixels frame = {sizeof frame, bytes, SIDE, SIDE, .layout = VIT22_LAYOUT_RGB};
    vit22_guess best;
    if (vit22_predict_clip(predictor, &frame, 1, &best, 1, &err))
        return false;
    answer_logits(a, model, predictor);
    if (vit22_model_frames(model) > 0)
        return true;
    if (vit22_predict_file(predictor, photo(0), &best, 1, &err))
        return false;
    answer_logits(a, model, predictor);
    answer(a, best.probability);
    return true;
}

static void note_streaming(void *user, const char *message)
{
    answer(user, strstr(message, "streaming") != NULL);
}

static bool predict(attempt *a)
{
    vit22_model *model = NULL;
    vit22_predictor *predictor = NULL;
    vit22_observer observer = {.size = sizeof observer, .user = a, .note = note_streaming};
    bool ok = !vit22_model_open_with(a->input, a->options, &observer, &model, &err) &&
              !vit22_predictor_new(model, a->options, &predictor, &err) && predict_file_and_clip(a, model, predictor);
    vit22_predictor_free(predictor);
    vit22_model_close(model);
    return ok;
}

TEST(a_run_folder)
{
    fail_each_allocation((job){predict, trained_run(), "frames=2"});
}

TEST(int8_as_stored_and_as_asked_for)
{
    fail_each_allocation((job){predict, converted("int8", "dtype=int8"), "frames=2"});
    fail_each_allocation((job){predict, converted("half", "dtype=bf16"), "frames=2 precision=int8 image-size=6"});
}

TEST(imported_folders)
{
    fail_each_allocation((job){predict, transformers_folder(), "frames=2"});
    fail_each_allocation((job){predict, timm_folder(), "frames=2 image-size=10"});
}

TEST(a_video_model)
{
    fail_each_allocation((job){predict, stored("video.safetensors")});
}

TEST(checkpoints_whole_and_sharded)
{
    fail_each_allocation((job){predict, stored("run"), "frames=2"});
    fail_each_allocation((job){predict, stored("sharded"), "frames=2"});
}

static bool describe(attempt *a)
{
    vit22_options *o = NULL;
    vit22_description d = {.size = sizeof d};
    bool ok = !vit22_options_new(&o, &err) && !vit22_options_load(o, a->input, &err) &&
              !vit22_options_set(o, "model", trained_run(), &err) && !vit22_describe(o, a->observer, &d, &err);
    vit22_options_free(o);
    answer(a, (double)d.training_bytes);
    return ok;
}

TEST(a_config_and_a_description)
{
    assert_non_null(trained_run());
    fail_each_allocation((job){describe, scratch_path("trained/run.json")});
}

static bool diagnose(attempt *a)
{
    vit22_diagnosis d = {.size = sizeof d};
    vit22_table *table = NULL;
    bool ok = !vit22_diagnose_run(a->input, a->observer, &d, &table, &err);
    answer(a, d.largest_logit);
    answer(a, (double)vit22_table_rows(table));
    vit22_table_free(table);
    return ok;
}

TEST(a_diagnosis)
{
    fail_each_allocation((job){diagnose, trained_run()});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_run_folder),
        cmocka_unit_test(int8_as_stored_and_as_asked_for),
        cmocka_unit_test(imported_folders),
        cmocka_unit_test(a_video_model),
        cmocka_unit_test(checkpoints_whole_and_sharded),
        cmocka_unit_test(a_config_and_a_description),
        cmocka_unit_test(a_diagnosis),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
