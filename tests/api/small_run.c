#include "small_run.h"

vit22_options *small_options(void)
{
    static const char *const settings[][2] = {
        {"width", "16"},     {"depth", "1"},  {"heads", "2"}, {"mlp-width", "32"}, {"patch", "4"},
        {"image-size", "8"}, {"batch", "16"}, {"lr", "0.01"}, {"steps", "60"},     {"threads", "1"},
    };
    vit22_options *options;
    assert_done(vit22_options_new(&options, &err));
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++)
        assert_done(vit22_options_set(options, settings[i][0], settings[i][1], &err));
    return options;
}

const char *small_data(void)
{
    static const char *folder;
    if (!folder)
        folder =
            fixture_folder_set(scratch_path("data"), (fixture_set){CLASSES, SIDE, .train = 48, .test = TEST_IMAGES});
    return folder;
}

const char *test_image(int index)
{
    assert_non_null(small_data());
    return scratch_path("data/test/class%d/%d.png", index % CLASSES, index);
}

vit22_model *small_model(void)
{
    static const char *run;
    if (!run) {
        vit22_options *options = small_options();
        run = scratch_path("run");
        assert_done(vit22_train(small_data(), run, options, NULL, NULL, &err));
        vit22_options_free(options);
    }
    vit22_model *model;
    assert_done(vit22_model_open(run, &model, &err));
    return model;
}
