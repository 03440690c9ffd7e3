/* Every job that uses threads, on far more of them than there are cores. Each must give the bytes of one thread, and
 * the `races` stage runs this program under ThreadSanitizer. */
#include <stdlib.h>

#include "small_run.h"

enum { PHOTO_SIDE = 48, PHOTOS = 12, MOST_SETTINGS = 8 };

static const char *const thread_counts[] = {"1", "64"};

typedef const char *settings[MOST_SETTINGS][2];

static const char *photos(void)
{
    static const char *folder;
    if (!folder)
        folder = fixture_folder_set(scratch_path("photos"),
                                    (fixture_set){CLASSES, PHOTO_SIDE, PHOTOS, .test = CLASSES, .jpeg = true});
    return folder;
}

static vit22_options *options_on(int variant, const settings list)
{
    vit22_options *options;
    assert_done(vit22_options_new(&options, &err));
    assert_done(vit22_options_set(options, "threads", thread_counts[variant], &err));
    for (int i = 0; i < MOST_SETTINGS && list[i][0]; i++)
        assert_done(vit22_options_set(options, list[i][0], list[i][1], &err));
    return options;
}

static void assert_same_files(const char *first, const char *second)
{
    size_t first_size, second_size;
    const char *a = read_file(first, &first_size), *b = read_file(second, &second_size);
    assert_int_equal(first_size, second_size);
    assert_memory_equal(a, b, first_size);
}

/* With 64 tokens and a width of 96, even one image's operations are cut into pieces. */
static const char *train(const char *name, int variant, const settings list)
{
    static const settings shape = {{"width", "96"}, {"depth", "2"},       {"heads", "3"}, {"mlp-width", "200"},
                                   {"patch", "4"},  {"image-size", "32"}, {"batch", "4"}, {"steps", "1"}};
    vit22_options *options = options_on(variant, list);
    for (int i = 0; i < MOST_SETTINGS; i++)
        assert_done(vit22_options_set(options, shape[i][0], shape[i][1], &err));
    assert_done(vit22_train(photos(), scratch_path("%s%d", name, variant), options, NULL, NULL, &err));
    vit22_options_free(options);
    return scratch_path("%s%d/model.safetensors", name, variant);
}

static const settings plain = {{"augment", "light"}};

static const char *trained(void)
{
    static const char *path;
    if (!path)
        path = train("plain", 1, plain);
    return path;
}

TEST(training)
{
    static const settings classic = {{"block", "sequential"}, {"norm", "layer"},     {"pool", "token"},
                                     {"augment", "strong"},   {"optimizer", "muon"}, {"drop-path", "0.2"},
                                     {"recompute", "on"},     {"micro-batch", "2"}};
    assert_same_files(train("plain", 0, plain), trained());
    assert_same_files(train("classic", 0, classic), train("classic", 1, classic));
}

static const char *embed(const char *precision, const char *batch, int variant)
{
    const char *output = scratch_path("%s-%s-%d.npy", precision, batch, variant);
    const char *paths[CLASSES];
    for (int i = 0; i < CLASSES; i++)
        paths[i] = scratch_path("photos/test/class%d/%d.jpg", i, i);
    vit22_options *options = options_on(variant, (const settings){{"precision", precision}, {"batch", batch}});
    vit22_model *model;
    vit22_predictor *predictor;
    assert_done(vit22_model_open_with(trained(), options, NULL, &model, &err));
    assert_done(vit22_predictor_new(model, options, &predictor, &err));
    assert_done(vit22_embed_files(predictor, paths, CLASSES, output, options, NULL, NULL, &err));
    assert_int_equal(
        count_matches(read_file(scratch_path("%s-%s-%d.paths.txt", precision, batch, variant), NULL), ".jpg"), CLASSES);
    vit22_predictor_free(predictor);
    vit22_model_close(model);
    vit22_options_free(options);
    return output;
}

TEST(loading_and_inference_in_both_precisions)
{
    static const char *const precisions[] = {"fp32", "int8"};
    for (int i = 0; i < 2; i++) {
        const char *want = embed(precisions[i], "1", 0);
        assert_same_files(want, embed(precisions[i], "1", 1));
        assert_same_files(want, embed(precisions[i], "3", 1));
    }
}

static const char *probe(int variant)
{
    const char *output = scratch_path("probe%d.safetensors", variant);
    assert_int_equal(setenv("XDG_CACHE_HOME", scratch_path("cache%d", variant), 1), 0);
    vit22_options *options = options_on(variant, (const settings){{NULL}});
    vit22_model *model;
    assert_done(vit22_model_open_with(trained(), options, NULL, &model, &err));
    assert_done(vit22_probe(model, photos(), output, options, NULL, NULL, &err));
    vit22_model_close(model);
    vit22_options_free(options);
    return output;
}

TEST(probing)
{
    assert_same_files(probe(0), probe(1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(training),
        cmocka_unit_test(loading_and_inference_in_both_precisions),
        cmocka_unit_test(probing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
