/* Predictors: files, pixels and threads. */
#include <pthread.h>
#include <string.h>

#include "small_run.h"

static vit22_model *model;
static vit22_predictor *predictor;

static int open_model(void **state)
{
    (void)state;
    model = small_model();
    vit22_options *options = small_options();
    assert_done(vit22_options_set(options, "batch", "2", &err));
    assert_done(vit22_predictor_new(model, options, &predictor, &err));
    vit22_options_free(options);
    return 0;
}

static int close_model(void **state)
{
    (void)state;
    vit22_predictor_free(predictor);
    vit22_model_close(model);
    return 0;
}

typedef struct {
    float values[CLASSES];
} logits;

static logits last_logits(const vit22_predictor *of)
{
    logits copy;
    memcpy(copy.values, vit22_predictor_logits(of), sizeof copy.values);
    return copy;
}

static logits logits_of_file(const char *path)
{
    vit22_guess best;
    assert_done(vit22_predict_file(predictor, path, &best, 1, &err));
    return last_logits(predictor);
}

static void assert_same_logits(logits got, logits want)
{
    for (int i = 0; i < CLASSES; i++)
        assert_near(got.values[i], want.values[i], 0);
}

TEST(guesses_name_the_models_classes_best_first)
{
    assert_int_equal(vit22_model_class_count(model), CLASSES);
    assert_string_equal(vit22_model_class_name(model, 2), "class2");
    assert_null(vit22_model_class_name(model, CLASSES));
    for (int i = 0; i < CLASSES; i++) {
        vit22_guess top[CLASSES];
        assert_done(vit22_predict_file(predictor, test_image(i), top, CLASSES, &err));
        assert_int_equal(top[0].index, i);
        assert_ptr_equal(top[1].label, vit22_model_class_name(model, top[1].index));
        assert_true(top[0].probability > top[1].probability && top[1].probability >= top[2].probability);
        assert_near(top[0].probability + top[1].probability + top[2].probability, 1, 1e-12);
    }
}

TEST(pixels_in_each_layout_and_stride_give_what_their_file_gives)
{
    enum { WIDTH = 11, HEIGHT = 9, STRIDE = 50 };
    static const int channels[] = {
        [VIT22_LAYOUT_GREY] = 1, [VIT22_LAYOUT_RGB] = 3, [VIT22_LAYOUT_BGR] = 3, [VIT22_LAYOUT_RGBA] = 4};
    for (vit22_layout layout = VIT22_LAYOUT_GREY; layout <= VIT22_LAYOUT_RGBA; layout++) {
        int depth = channels[layout];
        uint8_t packed[WIDTH * HEIGHT * 4], padded[STRIDE * HEIGHT] = {0};
        for (int i = 0; i < WIDTH * HEIGHT * depth; i++) {
            int channel = layout == VIT22_LAYOUT_BGR ? 2 - i % depth : i % depth;
            packed[i] = (uint8_t)(i * 7 % 90 + i % depth * 50);
            padded[i / depth / WIDTH * STRIDE + i / depth % WIDTH * depth + channel] = packed[i];
        }
        fixture_png(scratch_path("layout.png"), packed, WIDTH, HEIGHT, depth);
        logits want = logits_of_file(scratch_path("layout.png"));
        vit22_guess best;
        vit22_pixels pixels = {sizeof pixels, padded, WIDTH, HEIGHT, STRIDE, layout};
        assert_done(vit22_predict_pixels(predictor, &pixels, &best, 1, &err));
        assert_same_logits(last_logits(predictor), want);

        pixels = (vit22_pixels){sizeof pixels, packed, WIDTH, HEIGHT, 0, layout};
        assert_done(vit22_predict_pixels(predictor, &pixels, &best, 1, &err));
        assert_int_equal(last_logits(predictor).values[0] == want.values[0], layout != VIT22_LAYOUT_BGR);
    }
}

TEST(impossible_pixels_are_wrong_usage_and_leave_no_logits)
{
    const uint8_t bytes[12] = {0};
    const vit22_pixels cases[] = {
        {sizeof *cases, NULL, 2, 2, 0, VIT22_LAYOUT_RGB},
        {sizeof *cases, bytes, 0, 2, 0, VIT22_LAYOUT_RGB},
        {sizeof *cases, bytes, 2, -2, 0, VIT22_LAYOUT_RGB},
        {sizeof *cases, bytes, 2, 2, 5, VIT22_LAYOUT_RGB},
        {sizeof *cases, bytes, 2, 2, 0, VIT22_LAYOUT_RGBA + 1},
        {sizeof *cases, bytes, INT64_MAX, 2, 0, VIT22_LAYOUT_RGB},
        {0, bytes, 2, 2, 0, VIT22_LAYOUT_RGB},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        vit22_guess best;
        logits_of_file(test_image(0));
        assert_status(vit22_predict_pixels(predictor, &cases[i], &best, 1, &err), VIT22_ERROR_USAGE, "");
        assert_null(vit22_predictor_logits(predictor));
    }
}

typedef struct {
    size_t count, stop_at;
    vit22_status statuses[5];
    logits rows[5];
} received;

static int receive(void *user, size_t index, const vit22_guess *guesses, const vit22_error *failure)
{
    received *all = user;
    assert_int_equal(index, all->count++);
    assert_true(!guesses != !failure && !guesses == !vit22_predictor_logits(predictor));
    if (failure)
        all->statuses[index] = failure->status;
    else
        all->rows[index] = last_logits(predictor);
    return all->count == all->stop_at;
}

TEST(each_of_many_files_gets_its_own_result_or_error_in_order)
{
    write_text(scratch_path("page.png"), "<html>");
    const char *paths[] = {test_image(0), scratch_path("page.png"), scratch_path("absent"), test_image(1),
                           test_image(2)};
    const vit22_status want[] = {VIT22_OK, VIT22_ERROR_DAMAGED, VIT22_ERROR_IO, VIT22_OK, VIT22_OK};
    received all = {0};
    assert_done(vit22_predict_files(predictor, paths, 5, 1, receive, &all, &err));
    assert_int_equal(all.count, 5);
    for (size_t i = 0; i < 5; i++) {
        assert_int_equal(all.statuses[i], want[i]);
        if (want[i] == VIT22_OK)
            assert_same_logits(all.rows[i], logits_of_file(paths[i]));
    }
    received some = {.stop_at = 3};
    assert_status(vit22_predict_files(predictor, paths, 5, 1, receive, &some, &err), VIT22_ERROR_CANCELLED, "3 of 5");
    paths[4] = NULL;
    assert_status(vit22_predict_files(predictor, paths, 5, 1, receive, &some, &err), VIT22_ERROR_USAGE, "path 4");
}

TEST(a_folder_expands_to_its_images_in_natural_order)
{
    char **paths;
    size_t count;
    write_text(scratch_path("data/test/class0/._0.png"), "junk");
    assert_done(vit22_find_images(scratch_path("data/test"), &paths, &count, &err));
    assert_int_equal(count, TEST_IMAGES);
    for (int i = 0; i < TEST_IMAGES; i++)
        assert_string_equal(paths[i], test_image(i % 4 * CLASSES + i / 4));
    vit22_paths_free(paths, count);
    assert_status(vit22_find_images(scratch_path("absent"), &paths, &count, &err), VIT22_ERROR_IO, "absent");
    assert_null(paths);
}

enum { THREADS = 4, ROUNDS = 50 };

typedef struct {
    pthread_t thread;
    const char *path;
    int done;
    logits rounds[ROUNDS];
} worker;

static void *work(void *context)
{
    worker *w = context;
    vit22_predictor *own = NULL;
    vit22_guess best;
    vit22_predictor_new(model, NULL, &own, NULL);
    while (w->done < ROUNDS && vit22_predict_file(own, w->path, &best, 1, NULL) == VIT22_OK)
        w->rounds[w->done++] = last_logits(own);
    vit22_predictor_free(own);
    return NULL;
}

TEST(threads_share_one_model)
{
    worker workers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (worker){.path = test_image(i)};
        assert_int_equal(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_join(workers[i].thread, NULL), 0);
    for (int i = 0; i < THREADS; i++) {
        assert_int_equal(workers[i].done, ROUNDS);
        for (int round = 0; round < ROUNDS; round++)
            assert_same_logits(workers[i].rounds[round], logits_of_file(workers[i].path));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(guesses_name_the_models_classes_best_first),
        cmocka_unit_test(pixels_in_each_layout_and_stride_give_what_their_file_gives),
        cmocka_unit_test(impossible_pixels_are_wrong_usage_and_leave_no_logits),
        cmocka_unit_test(each_of_many_files_gets_its_own_result_or_error_in_order),
        cmocka_unit_test(a_folder_expands_to_its_images_in_natural_order),
        cmocka_unit_test(threads_share_one_model),
    };
    return cmocka_run_group_tests(tests, open_model, close_model);
}
