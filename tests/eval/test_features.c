/* Features from each kind of input, and the pixels that no patch covers. */
#include "eval/predictor.h"
#include "fixtures/fixtures.h"
#include "models.h"
#include "support/test.h"

enum { IMAGES = 6, WIDTH = 24, PATCHES = 9, MOST_FLOATS = PATCHES * WIDTH };

static model *shared;

static int set_up(void **state)
{
    (void)state;
    shared = small_model(1, (float[CLASSES]){0});
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    model_free(shared);
    return 0;
}

static predictor *must_open(const model *m, predictor_options options)
{
    predictor *p = predictor_new(m, options, &err);
    assert_ok(p);
    return p;
}

static dataset *must_read(const char *folder)
{
    dataset *data = dataset_open(folder, &err);
    assert_ok(data);
    return data;
}

/* One at a time on one thread, as pixels. */
static void embed_alone(const dataset *data, feature_kind kind, float *features)
{
    predictor *p = must_open(shared, (predictor_options){1, 1, .features = kind});
    image img = {0};
    for (int i = 0; i < IMAGES; i++) {
        assert_ok(dataset_image(data, &data->splits[SPLIT_TRAIN].samples[i], &img, &err));
        pixel_buffer pixels = {img.pixels, img.width, img.height, 0, img.channels == 1 ? PIXELS_GREY : PIXELS_RGB};
        assert_ok(predictor_embed_pixels(p, &pixels, 1, features + i * predictor_feature_count(p), &err));
    }
    image_free(&img);
    predictor_free(p);
}

TEST(samples_and_pixels_give_the_same_bits_at_any_batch_and_thread_count)
{
    fixture_set set = {3, 17, .train = IMAGES};
    const char *folders[] = {fixture_idx_set(scratch_path("idx"), set), fixture_folder_set(scratch_path("png"), set)};
    for (size_t f = 0; f < COUNT_OF(folders); f++) {
        dataset *data = must_read(folders[f]);
        for (feature_kind kind = FEATURES_POOLED; kind <= FEATURES_TOKENS; kind++) {
            float want[IMAGES * MOST_FLOATS] = {0};
            embed_alone(data, kind, want);
            for (int batch = 0; batch <= IMAGES + 2; batch += 4) {
                float got[IMAGES * MOST_FLOATS] = {0};
                predictor *p = must_open(shared, (predictor_options){1 + batch % 3, batch, .features = kind});
                int64_t floats = predictor_feature_count(p);
                assert_int_equal(floats, kind == FEATURES_TOKENS ? MOST_FLOATS : WIDTH);
                assert_ok(predictor_embed_samples(p, data, data->splits[SPLIT_TRAIN].samples, IMAGES, got, &err));
                assert_memory_equal(got, want, sizeof want);
                assert_memory_not_equal(got, got + floats, WIDTH * sizeof *got);
                predictor_free(p);
            }
        }
        dataset_close(data);
    }
}

TEST(the_earliest_bad_sample_is_named)
{
    dataset *data = must_read(fixture_folder_set(scratch_path("bad"), (fixture_set){3, 8, .train = IMAGES}));
    const data_sample *samples = data->splits[SPLIT_TRAIN].samples;
    write_text(samples[4].path, "");
    write_text(samples[5].path, "");
    float features[IMAGES * WIDTH];
    predictor *p = must_open(shared, (predictor_options){2, 4});
    assert_fails(predictor_embed_samples(p, data, samples, IMAGES, features, &err), VIT22_ERROR_DAMAGED,
                 samples[4].path);
    predictor_free(p);
    dataset_close(data);
}

TEST(features_that_are_not_finite_are_an_error)
{
    model *overflowing = small_model(1e30F, (float[CLASSES]){0});
    predictor *p = must_open(overflowing, (predictor_options){1, 1});
    float features[WIDTH];
    assert_fails(predictor_embed_pixels(p, &(pixel_buffer){(uint8_t[]){9}, 1, 1}, 1, features, &err),
                 VIT22_ERROR_DAMAGED, "features for this image are not finite");
    predictor_free(p);
    model_free(overflowing);
}

/* A random encoder that is in no file. Free its network, and then that network's back end. */
static model encoder_of(int64_t size, int64_t patch)
{
    model m = {.card.preprocess = preprocess_default(size, 1)};
    architecture *arch = &m.card.arch;
    assert_ok(arch_preset("micro", arch, &err));
    arch->width = arch->mlp_width = 8;
    arch->depth = arch->channels = 1;
    arch->image_size = size;
    arch->patch = patch;
    arch->classes = 0;
    backend *be = backend_open_cpu(NULL, 1, arch_backend_limits(arch), &err);
    assert_ok(be && (m.net = model_random_network(be, arch, PRECISION_FP32, &err)));
    return m;
}

TEST(at_384_pixels_and_patch_14_the_last_six_rows_and_columns_are_unused)
{
    enum { SIDE = 384, USED = 378, FLOATS = 729 * 8 };
    static uint8_t grey[SIDE * SIDE];
    static float want[FLOATS], got[FLOATS];
    model m = encoder_of(SIDE, 14);
    predictor *p = must_open(&m, (predictor_options){1, 1, .features = FEATURES_TOKENS});
    assert_int_equal(predictor_feature_count(p), FLOATS);
    assert_fails(predictor_check_classifier(p, &err), VIT22_ERROR_USAGE, "probe");

    pixel_buffer pixels = {grey, SIDE, SIDE};
    assert_ok(predictor_embed_pixels(p, &pixels, 1, want, &err));
    for (int i = 0; i < SIDE * SIDE; i++)
        grey[i] = i / SIDE >= USED || i % SIDE >= USED ? 255 : 0;
    assert_ok(predictor_embed_pixels(p, &pixels, 1, got, &err));
    assert_memory_equal(got, want, sizeof want);
    grey[(USED - 1) * SIDE + USED - 1] = 255;
    assert_ok(predictor_embed_pixels(p, &pixels, 1, got, &err));
    assert_memory_not_equal(got + FLOATS - 8, want + FLOATS - 8, 8 * sizeof *got);

    predictor_free(p);
    backend *be = m.net->be;
    network_free(m.net);
    backend_close(be);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_and_pixels_give_the_same_bits_at_any_batch_and_thread_count),
        cmocka_unit_test(the_earliest_bad_sample_is_named),
        cmocka_unit_test(features_that_are_not_finite_are_an_error),
        cmocka_unit_test(at_384_pixels_and_patch_14_the_last_six_rows_and_columns_are_unused),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
