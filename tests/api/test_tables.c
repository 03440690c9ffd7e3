/* Sweeping and diagnosing through the public header. */
#include <math.h>

#include "../../src/base/fault.h"
#include "small_run.h"

static const char *const rates[] = {"lr=0.001,0.01"};

static vit22_options *brief_options(void)
{
    vit22_options *options = small_options();
    assert_done(vit22_options_set(options, "steps", "2", &err));
    assert_done(vit22_options_set(options, "resume", "on", &err));
    return options;
}

static void try_second_sweep(void *user, const char *note)
{
    (void)note;
    vit22_options *options = brief_options();
    *(vit22_status *)user = vit22_sweep(small_data(), scratch_path("sweep"), rates, 1, options, NULL, NULL, NULL, NULL);
    vit22_options_free(options);
}

TEST(a_sweep_keeps_others_out_and_gives_a_row_for_each_combination)
{
    vit22_options *options = brief_options();
    vit22_status second = VIT22_OK;
    vit22_observer observer = {.size = sizeof observer, .user = &second, .note = try_second_sweep};
    vit22_sweep_result result = {.size = sizeof result};
    vit22_table *table;
    assert_done(vit22_sweep(small_data(), scratch_path("sweep"), rates, 1, options, &observer, &result, &table, &err));
    assert_int_equal(second, VIT22_ERROR_CONFLICT);
    assert_int_equal(result.runs, 2);
    assert_int_equal(result.count, 5);
    assert_int_equal(vit22_table_rows(table), 2);
    assert_string_equal(vit22_table_column(table, 0), "lr");
    assert_string_equal(vit22_table_text(table, 1, "lr"), "0.01");
    assert_near(vit22_table_number(table, 0, "loss"), log(CLASSES), 0.2);

    assert_null(vit22_table_column(table, 99));
    assert_null(vit22_table_text(table, 2, "lr"));
    assert_null(vit22_table_text(table, 0, "loss"));
    assert_true(isnan(vit22_table_number(table, 0, "loss_sd")) && isnan(vit22_table_number(table, 0, "colour")));
    assert_true(isnan(vit22_table_number(table, 0, NULL)) && isnan(vit22_table_number(NULL, 0, "loss")));
    assert_int_equal(vit22_table_rows(NULL), 0);
    vit22_table_free(table);
    vit22_options_free(options);
}

TEST(a_run_and_its_model_are_diagnosed)
{
    vit22_model *model = small_model();
    vit22_diagnosis d = {.size = sizeof d};
    vit22_table *table;
    assert_done(vit22_diagnose_run(scratch_path("run"), NULL, &d, NULL, &err));
    assert_string_equal(d.verdict, "healthy");
    assert_true(d.steps == 60 && d.layer == -1 && d.replayable && !d.cure && !d.split);

    assert_done(vit22_diagnose_model(model, small_data(), NULL, NULL, &d, &table, &err));
    assert_string_equal(d.split, "test");
    assert_int_equal(d.count, TEST_IMAGES);
    assert_near(d.largest_logit, fmax(vit22_table_number(table, 0, "logit"), vit22_table_number(table, 1, "logit")), 0);
    assert_near(d.lowest_entropy,
                (vit22_table_number(table, 0, "entropy") + vit22_table_number(table, 1, "entropy")) / 2, 1e-6);
    vit22_table_free(table);
    vit22_model_close(model);
}

TEST(a_failure_leaves_no_table)
{
    vit22_table *table = (vit22_table *)&table;
    assert_status(vit22_sweep("data", "out", NULL, 1, NULL, NULL, NULL, &table, &err), VIT22_ERROR_USAGE,
                  "vary is NULL");
    assert_null(table);
    assert_status(vit22_diagnose_run(NULL, NULL, NULL, &table, &err), VIT22_ERROR_USAGE, "run is NULL");
    assert_status(vit22_diagnose_model(NULL, "data", NULL, NULL, NULL, &table, &err), VIT22_ERROR_USAGE, "NULL");
}

TEST(any_allocation_of_a_resumed_sweep_may_fail)
{
    const char *data = fixture_idx_set(scratch_path("idx"), (fixture_set){CLASSES, SIDE, .train = 12});
    const char *folder = scratch_path("starved");
    vit22_options *options = brief_options();
    vit22_table *table;
    assert_done(vit22_sweep(data, folder, rates, 1, options, NULL, NULL, &table, &err));
    double want = vit22_table_number(table, 1, "sensitivity");
    vit22_table_free(table);
    int64_t nth = 0;
    do {
        fault_arm(FAULT_ALLOCATION, ++nth);
        if (vit22_sweep(data, folder, rates, 1, options, NULL, NULL, &table, &err) == VIT22_OK)
            assert_near(vit22_table_number(table, 1, "sensitivity"), want, 0);
        else
            assert_true(err.status == VIT22_ERROR_MEMORY && !table);
        vit22_table_free(table);
    } while (!fault_pending(FAULT_ALLOCATION));
    fault_arm(FAULT_ALLOCATION, 0);
    assert_true(nth > 20);
    vit22_options_free(options);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sweep_keeps_others_out_and_gives_a_row_for_each_combination),
        cmocka_unit_test(a_run_and_its_model_are_diagnosed),
        cmocka_unit_test(a_failure_leaves_no_table),
        cmocka_unit_test(any_allocation_of_a_resumed_sweep_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
