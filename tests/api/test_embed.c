/* Features, their files and heat maps, through the public header. */
#include <dirent.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "../../src/base/fault.h"
#include "small_run.h"

enum { WIDTH = 16, PATCHES = 4, FILES = 5, BAD = 2 };

static vit22_model *model;
static vit22_options *forced;
static const char *paths[FILES]; /* paths[BAD] is not an image */

static int set_up(void **state)
{
    (void)state;
    model = small_model();
    forced = small_options();
    assert_done(vit22_options_set(forced, "force", "on", &err));
    for (int i = 0; i < FILES; i++)
        paths[i] = i == BAD ? scratch_path("page.png") : test_image(i);
    write_text(paths[BAD], "<html>");
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    vit22_options_free(forced);
    vit22_model_close(model);
    return 0;
}

static vit22_predictor *predictor_with(const char *name, const char *value)
{
    vit22_options *options = small_options();
    vit22_predictor *p;
    assert_done(vit22_options_set(options, "batch", "2", &err));
    assert_done(vit22_options_set(options, name, value, &err));
    assert_done(vit22_predictor_new(model, options, &p, &err));
    vit22_options_free(options);
    return p;
}

static void assert_same_file(const char *path, const char *other)
{
    size_t size, other_size;
    const char *bytes = read_file(path, &size), *other_bytes = read_file(other, &other_size);
    assert_int_equal(size, other_size);
    assert_memory_equal(bytes, other_bytes, size);
}

static int files_in(const char *folder)
{
    DIR *entries = opendir(folder);
    int count = -2;
    while (entries && readdir(entries))
        count++;
    if (entries)
        closedir(entries);
    return count;
}

TEST(the_average_is_the_mean_of_the_tokens)
{
    vit22_predictor *of_tokens = predictor_with("features", "tokens"), *of_mean = predictor_with("features", "avg");
    int64_t shape[3];
    assert_int_equal(vit22_feature_count(of_tokens, shape), PATCHES * WIDTH);
    assert_memory_equal(shape, ((int64_t[]){2, 2, WIDTH}), sizeof shape);
    assert_int_equal(vit22_feature_count(of_mean, shape), WIDTH);
    assert_memory_equal(shape, ((int64_t[]){1, 1, WIDTH}), sizeof shape);

    float t[PATCHES][WIDTH], mean[WIDTH];
    assert_status(vit22_embed_file(of_tokens, paths[0], mean, WIDTH, &err), VIT22_ERROR_USAGE, "64 floats, not 16");
    assert_done(vit22_embed_file(of_tokens, paths[0], &t[0][0], PATCHES * WIDTH, &err));
    assert_done(vit22_embed_file(of_mean, paths[0], mean, WIDTH, &err));
    for (int i = 0; i < WIDTH; i++)
        assert_near(mean[i], (t[0][i] + t[1][i] + t[2][i] + t[3][i]) / 4, 1e-6);
    assert_status(vit22_embed_file(of_mean, paths[BAD], mean, WIDTH, &err), VIT22_ERROR_DAMAGED, "page.png");
    assert_status(vit22_embed_file(of_mean, paths[0], NULL, WIDTH, &err), VIT22_ERROR_USAGE, "features is NULL");
    vit22_predictor_free(of_tokens);
    vit22_predictor_free(of_mean);
}

TEST(pixels_in_each_layout_and_stride_give_their_files_features)
{
    enum { COLUMNS = 11, ROWS = 9, STRIDE = 50 };
    static const int channels[] = {
        [VIT22_LAYOUT_GREY] = 1, [VIT22_LAYOUT_RGB] = 3, [VIT22_LAYOUT_BGR] = 3, [VIT22_LAYOUT_RGBA] = 4};
    vit22_predictor *p = predictor_with("features", "pooled");
    for (vit22_layout layout = VIT22_LAYOUT_GREY; layout <= VIT22_LAYOUT_RGBA; layout++) {
        int depth = channels[layout];
        uint8_t packed[COLUMNS * ROWS * 4], padded[STRIDE * ROWS] = {0};
        for (int i = 0; i < COLUMNS * ROWS * depth; i++) {
            int channel = layout == VIT22_LAYOUT_BGR ? 2 - i % depth : i % depth;
            packed[i] = (uint8_t)(i * 7 % 90 + i % depth * 50);
            padded[i / depth / COLUMNS * STRIDE + i / depth % COLUMNS * depth + channel] = packed[i];
        }
        fixture_png(scratch_path("layout.png"), packed, COLUMNS, ROWS, depth);
        float want[WIDTH], got[WIDTH];
        vit22_pixels pixels = {sizeof pixels, padded, COLUMNS, ROWS, STRIDE, layout};
        assert_done(vit22_embed_file(p, scratch_path("layout.png"), want, WIDTH, &err));
        assert_done(vit22_embed_pixels(p, &pixels, got, WIDTH, &err));
        assert_memory_equal(got, want, sizeof want);
    }
    vit22_predictor_free(p);
}

static int stop_at_the_failure(void *seen, size_t index, const float *features, const vit22_error *failure)
{
    assert_int_equal(index, (*(size_t *)seen)++);
    assert_true(!features == (index == BAD) && !failure == (index != BAD));
    return failure != NULL;
}

TEST(the_array_has_a_row_for_each_good_file_and_a_stopped_job_leaves_nothing)
{
    vit22_predictor *p = predictor_with("features", "pooled");
    const char *output = scratch_path("rows/x.npy");
    write_text(scratch_path("rows/other"), "");
    size_t seen = 0, size;
    assert_status(vit22_embed_files(p, paths, FILES, output, NULL, stop_at_the_failure, &seen, &err),
                  VIT22_ERROR_CANCELLED, "3 of 5");
    assert_int_equal(files_in(scratch_path("rows")), 1);

    assert_done(vit22_embed_files(p, paths, FILES, output, NULL, NULL, NULL, &err));
    const char *bytes = read_file(output, &size), *line = read_file(scratch_path("rows/x.paths.txt"), NULL);
    assert_contains(bytes + 10, "'shape': (4, 16)");
    const char *row = bytes + 10 + (uint8_t)bytes[8];
    for (int i = 0; i < FILES; i += i + 1 == BAD ? 2 : 1) {
        float want[WIDTH];
        assert_done(vit22_embed_file(p, paths[i], want, WIDTH, &err));
        assert_memory_equal(row, want, sizeof want);
        assert_memory_equal(line, paths[i], strlen(paths[i]));
        row += sizeof want;
        line += strlen(paths[i]) + 1;
    }
    assert_true(row == bytes + size && !*line);

    assert_int_equal(unlink(output), 0);
    assert_status(vit22_embed_files(p, paths, FILES, output, NULL, NULL, NULL, &err), VIT22_ERROR_CONFLICT,
                  "x.paths.txt exists already");
    vit22_predictor_free(p);
}

TEST(whichever_write_fails_the_earlier_pair_of_files_stays)
{
    vit22_predictor *p = predictor_with("features", "pooled");
    const char *output = scratch_path("full/x.npy"), *list = scratch_path("full/x.paths.txt");
    write_text(output, "old");
    write_text(list, "old");
    int64_t nth = 0;
    for (;;) {
        fault_arm(FAULT_WRITE, ++nth);
        vit22_status status = vit22_embed_files(p, paths, 2, output, forced, NULL, NULL, &err);
        assert_int_equal(files_in(scratch_path("full")), 2);
        if (fault_pending(FAULT_WRITE))
            break;
        assert_status(status, VIT22_ERROR_IO, "cannot write");
        assert_string_equal(read_file(output, NULL), "old");
        assert_string_equal(read_file(list, NULL), "old");
    }
    fault_arm(FAULT_WRITE, 0);
    assert_true(nth > 6);
    assert_int_equal(count_matches(read_file(list, NULL), ".png\n"), 2);
    vit22_predictor_free(p);
}

static int draw_received(void *p, size_t index, const vit22_guess *guesses, const vit22_error *failure)
{
    vit22_status status = vit22_draw_attention(p, paths[index], scratch_path("maps/%zu.png", index), NULL, &err);
    assert_int_equal(status, guesses ? VIT22_OK : failure->status);
    assert_status(vit22_draw_attention(p, paths[(index + 1) % FILES], scratch_path("never.png"), NULL, &err),
                  VIT22_ERROR_USAGE, "receiver");
    return 0;
}

TEST(a_receiver_draws_from_its_batch_what_a_call_of_its_own_draws)
{
    vit22_predictor *p = predictor_with("threads", "2");
    const char *alone = scratch_path("alone.png");
    assert_done(vit22_predict_files(p, paths, FILES, 1, draw_received, p, &err));
    assert_int_equal(files_in(scratch_path("maps")), FILES - 1);
    for (int i = 0; i < FILES; i += i + 1 == BAD ? 2 : 1) {
        assert_done(vit22_draw_attention(p, paths[i], alone, forced, &err));
        assert_same_file(alone, scratch_path("maps/%d.png", i));
    }
    assert_status(vit22_draw_attention(p, paths[0], alone, NULL, &err), VIT22_ERROR_CONFLICT, "--force");
    vit22_predictor_free(p);
}

TEST(a_guess_is_declined_only_below_the_least_confidence)
{
    vit22_predictor *p = predictor_with("min-confidence", "0");
    vit22_guess top[2];
    assert_done(vit22_predict_file(p, paths[0], top, 2, &err));
    vit22_predictor_free(p);
    for (int above = 0; above <= 1; above++) {
        char least[32];
        snprintf(least, sizeof least, "%.17g", top[0].probability + above * 1e-12);
        p = predictor_with("min-confidence", least);
        assert_done(vit22_predict_file(p, paths[0], top, 2, &err));
        assert_true(top[0].declined == above && top[1].declined == above);
        assert_string_equal(top[0].label, "class0");
        vit22_predictor_free(p);
    }
}

static vit22_status embed_and_draw(const char *array, const char *picture)
{
    vit22_predictor *p = NULL;
    bool failed = vit22_predictor_new(model, forced, &p, &err) ||
                  vit22_embed_pixels(p, &(vit22_pixels){sizeof(vit22_pixels), (uint8_t[]){1, 2}, 2, 1},
                                     (float[WIDTH]){0}, WIDTH, &err) ||
                  vit22_embed_files(p, paths, 1, array, forced, NULL, NULL, &err) ||
                  vit22_draw_attention(p, paths[0], picture, forced, &err);
    vit22_predictor_free(p);
    return failed ? err.status : VIT22_OK;
}

TEST(every_allocation_may_fail)
{
    const char *want[] = {scratch_path("want.npy"), scratch_path("want.png")};
    const char *got[] = {scratch_path("got.npy"), scratch_path("got.png")};
    assert_done(embed_and_draw(want[0], want[1]));
    int64_t nth = 0;
    do {
        fault_arm(FAULT_ALLOCATION, ++nth);
        vit22_status status = embed_and_draw(got[0], got[1]);
        if (status != VIT22_OK)
            assert_status(status, VIT22_ERROR_MEMORY, "");
        for (int i = 0; i < 2 && status == VIT22_OK; i++)
            assert_same_file(got[i], want[i]);
    } while (!fault_pending(FAULT_ALLOCATION));
    fault_arm(FAULT_ALLOCATION, 0);
    assert_true(nth > 20);
}

enum { THREADS = 4, ROUNDS = 20 };

typedef struct {
    pthread_t thread;
    const char *path;
    int done;
    float features[ROUNDS][WIDTH];
    vit22_guess best[ROUNDS];
} worker;

static void *work(void *context)
{
    worker *w = context;
    vit22_predictor *own = NULL;
    vit22_predictor_new(model, forced, &own, NULL);
    while (w->done < ROUNDS && !vit22_embed_file(own, w->path, w->features[w->done], WIDTH, NULL) &&
           !vit22_predict_file(own, w->path, &w->best[w->done], 1, NULL))
        w->done++;
    vit22_predictor_free(own);
    return NULL;
}

TEST(threads_that_share_a_model_get_the_bits_that_one_thread_gets)
{
    static worker workers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        workers[i].path = test_image(i);
        assert_int_equal(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_join(workers[i].thread, NULL), 0);
    for (int i = 0; i < THREADS; i++) {
        worker alone = {.path = workers[i].path};
        work(&alone);
        assert_true(workers[i].done == ROUNDS && alone.done == ROUNDS);
        assert_memory_equal(workers[i].features, alone.features, sizeof alone.features);
        for (int round = 0; round < ROUNDS; round++)
            assert_near(workers[i].best[round].probability, alone.best[0].probability, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_average_is_the_mean_of_the_tokens),
        cmocka_unit_test(pixels_in_each_layout_and_stride_give_their_files_features),
        cmocka_unit_test(the_array_has_a_row_for_each_good_file_and_a_stopped_job_leaves_nothing),
        cmocka_unit_test(whichever_write_fails_the_earlier_pair_of_files_stays),
        cmocka_unit_test(a_receiver_draws_from_its_batch_what_a_call_of_its_own_draws),
        cmocka_unit_test(a_guess_is_declined_only_below_the_least_confidence),
        cmocka_unit_test(every_allocation_may_fail),
        cmocka_unit_test(threads_that_share_a_model_get_the_bits_that_one_thread_gets),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
