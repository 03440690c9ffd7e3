#include "eval/predictor.h"

#include <math.h>

#include "base/parallel.h"
#include "fixtures/fixtures.h"
#include "model/budget.h"
#include "models.h"
#include "support/test.h"

enum { IMAGES = 7, SIDE = 17, HANDLES = 3 };

static model *shared;
static uint8_t pixels[IMAGES][SIDE * SIDE * 3];
static pixel_buffer buffers[IMAGES];
static const char *paths[IMAGES];
static float alone[IMAGES][CLASSES]; /* each file's logits, at batch 1 on one thread */

static predictor *must_open(const model *m, int threads, int64_t batch)
{
    predictor *p = predictor_new(m, (predictor_options){threads, batch}, &err);
    assert_ok(p);
    return p;
}

static int set_up(void **state)
{
    (void)state;
    shared = small_model(1, (float[CLASSES]){0});
    predictor *p = must_open(shared, 1, 1);
    for (int i = 0; i < IMAGES; i++) {
        fixture_picture(pixels[i], SIDE, 3, i, IMAGES, i);
        buffers[i] = (pixel_buffer){pixels[i], SIDE, SIDE, .layout = PIXELS_RGB};
        paths[i] = scratch_path("%d.png", i);
        fixture_png(paths[i], pixels[i], SIDE, SIDE, 3);
        predictor_run_files(p, &paths[i], 1, alone[i], &err);
        assert_ok(err.status == VIT22_OK);
    }
    predictor_free(p);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    model_free(shared);
    return 0;
}

TEST(files_and_pixels_give_the_same_bits_at_any_batch_and_thread_count)
{
    assert_memory_not_equal(alone[0], alone[1], sizeof alone[0]);
    for (int batch = 0; batch <= IMAGES + 1; batch += 2) {
        float from_files[IMAGES * CLASSES], from_pixels[IMAGES * CLASSES];
        vit22_error outcomes[IMAGES];
        predictor *p = must_open(shared, 1 + batch % 3, batch);
        predictor_run_files(p, paths, IMAGES, from_files, outcomes);
        assert_ok(predictor_run_pixels(p, buffers, IMAGES, from_pixels, &err));
        assert_memory_equal(from_files, alone, sizeof alone);
        assert_memory_equal(from_pixels, alone, sizeof alone);
        predictor_free(p);
    }
}

TEST(a_failed_file_fails_only_its_own_row)
{
    const char *mixed[] = {paths[0], scratch_path("page.jpg"), paths[2], scratch_path("missing.png"), paths[4]};
    float logits[5 * CLASSES];
    vit22_error outcomes[5];
    write_text(mixed[1], "<html>Not found</html>");
    predictor *p = must_open(shared, 2, 3);
    predictor_run_files(p, mixed, 5, logits, outcomes);
    for (int i = 0; i < 5; i += 2) {
        assert_int_equal(outcomes[i].status, VIT22_OK);
        assert_memory_equal(logits + i * CLASSES, alone[i], sizeof alone[i]);
    }
    assert_true(outcomes[1].status == VIT22_ERROR_DAMAGED && outcomes[3].status == VIT22_ERROR_IO);
    assert_contains(outcomes[1].message, "page.jpg");
    assert_contains(outcomes[3].message, "missing.png");
    assert_true(isnan(logits[CLASSES]) && isnan(logits[4 * CLASSES - 1]));
    predictor_free(p);
}

TEST(logits_that_are_not_finite_are_an_error)
{
    model *overflowing = small_model(1e30F, (float[CLASSES]){0});
    predictor *p = must_open(overflowing, 1, 1);
    float logits[CLASSES];
    assert_fails(predictor_run_pixels(p, buffers, 1, logits, &err), VIT22_ERROR_DAMAGED, "not finite");
    predictor_run_files(p, paths, 1, logits, &err);
    assert_fails(err.status == VIT22_OK, VIT22_ERROR_DAMAGED, "0.png: the model's logits");
    predictor_free(p);
    model_free(overflowing);
}

TEST(a_default_batch_shrinks_to_fit_but_a_chosen_one_is_refused)
{
    const architecture *arch = &shared->card.arch;
    int64_t room_for_5 = model_bytes(arch, PRECISION_FP32) + predictor_bytes(arch, 1, 5);
    predictor *p = predictor_new(shared, (predictor_options){1, 0, room_for_5 + budget_reserve(1)}, &err);
    assert_ok(p);
    assert_int_equal(predictor_batch(p), 5);
    predictor_free(p);
    assert_fails(predictor_new(shared, (predictor_options){1, 6, room_for_5}, &err), VIT22_ERROR_MEMORY, "--batch");
    assert_fails(predictor_new(shared, (predictor_options){1, 0, 1000}, &err), VIT22_ERROR_MEMORY, "needs");
    assert_fails(predictor_new(shared, (predictor_options){1, INT64_MAX}, &err), VIT22_ERROR_MEMORY, "--batch");
    assert_fails(predictor_new(shared, (predictor_options){-1}, &err), VIT22_ERROR_USAGE, "negative");
}

static void predict_on_own_handle(void *logits, int64_t index, int thread)
{
    (void)thread;
    vit22_error outcomes[IMAGES];
    predictor *p = predictor_new(shared, (predictor_options){.threads = 1, .batch = 1 + index}, outcomes);
    if (p)
        predictor_run_files(p, paths, IMAGES, (float *)logits + index * IMAGES * CLASSES, outcomes);
    predictor_free(p);
}

TEST(threads_share_a_model_through_their_own_handles)
{
    float logits[HANDLES][IMAGES * CLASSES] = {0};
    parallel_for(HANDLES, HANDLES, predict_on_own_handle, logits);
    for (int i = 0; i < HANDLES; i++)
        assert_memory_equal(logits[i], alone, sizeof alone);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_and_pixels_give_the_same_bits_at_any_batch_and_thread_count),
        cmocka_unit_test(a_failed_file_fails_only_its_own_row),
        cmocka_unit_test(logits_that_are_not_finite_are_an_error),
        cmocka_unit_test(a_default_batch_shrinks_to_fit_but_a_chosen_one_is_refused),
        cmocka_unit_test(threads_share_a_model_through_their_own_handles),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
