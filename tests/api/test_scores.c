/* Whichever allocation or write fails, calibrating and scoring give a clean error or the right answer. */
#include <stdio.h>

#include "../../src/base/fault.h"
#include "small_run.h"

typedef struct {
    vit22_calibrate_result fit;
    vit22_eval_result scores;
    double recall; /* of the first class */
} results;

/* Two images, of which the model gets one wrong. */
static const char *mislabelled_data(void)
{
    for (int i = 0; i < 2; i++) {
        size_t size;
        const char *bytes = read_file(test_image(i), &size);
        write_file(scratch_path("held/class0/%d.png", i), bytes, size);
    }
    return scratch_path("held");
}

static vit22_status calibrate_and_score(const vit22_model *model, const char *data, const vit22_options *options,
                                        results *got)
{
    const char *output = scratch_path("calibrated.safetensors");
    vit22_table *table = NULL;
    *got = (results){.fit.size = sizeof got->fit, .scores.size = sizeof got->scores};
    remove(output);
    remove(scratch_path("scores.html"));
    bool failed = vit22_calibrate(model, data, output, options, NULL, &got->fit, &err) ||
                  vit22_evaluate(model, data, options, NULL, &got->scores, &table, &err);
    assert_int_equal(vit22_table_rows(table), !failed);
    got->recall = vit22_table_number(table, 0, "recall");
    vit22_table_free(table);
    return failed ? err.status : VIT22_OK;
}

static void fail_each_in_turn(fault_kind kind, vit22_status error)
{
    vit22_model *model = small_model();
    vit22_options *options = small_options();
    const char *data = mislabelled_data();
    assert_done(vit22_options_set(options, "report", scratch_path("scores.html"), &err));
    results want, got;
    assert_done(calibrate_and_score(model, data, options, &want));
    assert_near(want.recall, 0.5, 0);
    const char *page = read_file(scratch_path("scores.html"), NULL);
    int64_t nth = 0;
    do {
        fault_arm(kind, ++nth);
        vit22_status status = calibrate_and_score(model, data, options, &got);
        if (status != VIT22_OK) {
            assert_int_equal(status, error);
            assert_int_not_equal(remove(scratch_path("scores.html")), 0);
        } else {
            assert_near(got.fit.temperature, want.fit.temperature, 0);
            assert_near(got.scores.nll, want.fit.uncalibrated_nll, 1e-12);
            assert_string_equal(read_file(scratch_path("scores.html"), NULL), page);
        }
    } while (!fault_pending(kind));
    fault_arm(kind, 0);
    assert_true(nth > 3);
    vit22_options_free(options);
    vit22_model_close(model);
}

TEST(every_allocation_may_fail)
{
    fail_each_in_turn(FAULT_ALLOCATION, VIT22_ERROR_MEMORY);
}

TEST(every_write_may_fail)
{
    fail_each_in_turn(FAULT_WRITE, VIT22_ERROR_IO);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_allocation_may_fail),
        cmocka_unit_test(every_write_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
