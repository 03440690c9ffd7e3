/* Whichever allocation fails, a caller gets a clean error or the right answer. */
#include "../../src/base/fault.h"
#include "small_run.h"

static vit22_status use_everything(const char *image, vit22_guess *best, vit22_eval_result *scores)
{
    vit22_options *options = NULL;
    vit22_model *model = NULL;
    vit22_predictor *predictor = NULL;
    char **paths = NULL;
    size_t count = 0;
    bool failed = vit22_options_new(&options, &err) || vit22_options_set(options, "threads", "1", &err) ||
                  vit22_options_set(options, "batch", "4", &err) ||
                  vit22_model_open(scratch_path("run"), &model, &err) ||
                  vit22_predictor_new(model, options, &predictor, &err) ||
                  vit22_find_images(scratch_path("data/test/class0"), &paths, &count, &err) ||
                  vit22_predict_file(predictor, image, best, 1, &err) ||
                  vit22_evaluate(model, scratch_path("data/test"), options, NULL, scores, NULL, &err);
    vit22_paths_free(paths, count);
    vit22_predictor_free(predictor);
    vit22_model_close(model);
    vit22_options_free(options);
    return failed ? err.status : VIT22_OK;
}

TEST(every_allocation_may_fail)
{
    vit22_model_close(small_model());
    vit22_guess want = {0}, best = {0};
    vit22_eval_result want_scores = {.size = sizeof want_scores}, scores = want_scores;
    assert_done(use_everything(test_image(1), &want, &want_scores));
    int64_t nth = 0;
    do {
        fault_arm(FAULT_ALLOCATION, ++nth);
        vit22_status status = use_everything(test_image(1), &best, &scores);
        if (status != VIT22_OK) {
            assert_status(status, VIT22_ERROR_MEMORY, "");
        } else {
            assert_near(best.probability, want.probability, 0);
            assert_near(scores.nll, want_scores.nll, 0);
        }
    } while (!fault_pending(FAULT_ALLOCATION));
    fault_arm(FAULT_ALLOCATION, 0);
    assert_true(nth > 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
