#include "practice.h"

static recipe resolved(const char *settings, int64_t steps_per_epoch)
{
    recipe r = options_of(settings).recipe;
    recipe_resolve(&r, steps_per_epoch);
    return r;
}

static void assert_schedule(const char *settings, const double *expected, int64_t steps)
{
    recipe r = resolved(settings, 1);
    assert_int_equal(r.steps, steps);
    for (int64_t step = 1; step <= steps; step++)
        assert_near(recipe_schedule(&r, step), expected[step - 1], 1e-8);
}

TEST(each_schedule_has_its_shape_after_the_warm_up)
{
    assert_schedule("steps=6 warmup=2 schedule=constant", (double[]){0.5, 1, 1, 1, 1, 1}, 6);
    assert_schedule("steps=6 warmup=2 schedule=linear", (double[]){0.5, 1, 1, 0.75, 0.5, 0.25}, 6);
    assert_schedule("steps=6 warmup=2 schedule=cosine", (double[]){0.5, 1, 1, 0.85355339, 0.5, 0.14644661}, 6);
    assert_schedule("steps=6 warmup=2 schedule=rsqrt",
                    (double[]){0.5, 1, 0.81649658, 0.70710678, 0.63245553, 0.57735027}, 6);
}

TEST(without_a_warm_up_the_first_step_is_at_the_peak)
{
    assert_schedule("steps=4 warmup=0 schedule=linear", (double[]){1, 0.75, 0.5, 0.25}, 4);
    assert_schedule("steps=4 warmup=0 schedule=rsqrt", (double[]){1, 0.70710678, 0.57735027, 0.5}, 4);
}

TEST(the_cooldown_multiplies_the_shape_and_the_warm_up)
{
    assert_schedule("steps=4 warmup=0 cooldown=2 schedule=rsqrt", (double[]){1, 0.70710678, 0.57735027, 0.25}, 4);
    assert_schedule("steps=3 warmup=2 cooldown=4 schedule=constant", (double[]){0.375, 0.5, 0.25}, 3);
}

TEST(a_warm_up_may_fill_or_outlast_the_run)
{
    assert_schedule("steps=2 warmup=2", (double[]){0.5, 1}, 2);
    assert_schedule("steps=2 warmup=8", (double[]){0.125, 0.25}, 2);
}

/* A benchmark goes by the clock, and so takes any number of steps. */
TEST(a_constant_rate_holds_past_the_end_of_the_run)
{
    recipe r = recipe_default();
    r.schedule = SCHEDULE_CONSTANT;
    r.warmup = 0;
    recipe_resolve(&r, 1);
    for (int64_t step = 1; step <= r.steps + 5; step++)
        assert_near(recipe_schedule(&r, step), 1, 0);
}

TEST(epochs_become_whole_steps)
{
    assert_int_equal(resolved("epochs=5", 469).steps, 2345);
    assert_int_equal(resolved("epochs=0.5", 10).steps, 5);
    assert_int_equal(resolved("epochs=0.001", 10).steps, 1);
    assert_int_equal(resolved("epochs=0", 10).steps, 0);
    assert_int_equal(resolved("steps=7", 10).steps, 7);
}

TEST(automatic_values_follow_the_others)
{
    recipe r = resolved("steps=200 weight-decay=0.03", 1);
    assert_int_equal(r.warmup, 20);
    assert_near(r.head_weight_decay, 0.03, 0);
    assert_near(r.lr, 0.001, 0);
    assert_near(resolved("optimizer=sgd", 1).lr, 0.05, 0);
    assert_near(resolved("independent-decay=on", 1).weight_decay, 0.0001, 0);
    assert_near(resolved("head-weight-decay=0", 1).head_weight_decay, 0, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_schedule_has_its_shape_after_the_warm_up),
        cmocka_unit_test(without_a_warm_up_the_first_step_is_at_the_peak),
        cmocka_unit_test(the_cooldown_multiplies_the_shape_and_the_warm_up),
        cmocka_unit_test(a_warm_up_may_fill_or_outlast_the_run),
        cmocka_unit_test(a_constant_rate_holds_past_the_end_of_the_run),
        cmocka_unit_test(epochs_become_whole_steps),
        cmocka_unit_test(automatic_values_follow_the_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
