#include "eval/tally.h"

#include <math.h>

#include "support/test.h"

static scores score(const float *logits, const int *labels, int count, int classes, double temperature)
{
    tally *t = tally_new((tally_plan){classes, count, temperature}, &err);
    assert_ok(t);
    for (int i = 0; i < count; i++)
        tally_add(t, logits + i * classes, labels[i]);
    scores result = tally_scores(t);
    tally_free(t);
    return result;
}

TEST(full_confidence_shares_the_last_bin)
{
    const float logits[] = {logf(19), 0, 1000, 0};
    scores s = score(logits, (int[]){0, 1}, 2, 2, 1);
    assert_near(s.ece, 0.475, 1e-7);
    assert_near(s.nll, (1000 - log(0.95)) / 2, 1e-6);
    assert_near(s.brier, (0.005 + 2) / 2, 1e-7);
}

TEST(errors_in_different_bins_do_not_cancel)
{
    const float logits[] = {logf(9), 0, logf(3), 0};
    assert_near(score(logits, (int[]){0, 1}, 2, 2, 1).ece, (0.1 + 0.75) / 2, 1e-7);
}

TEST(scores_are_taken_after_temperature)
{
    const float l = 3 * logf(3), logits[] = {l, 0, l, 0, l, 0, l, 0};
    scores s = score(logits, (int[]){0, 0, 0, 1}, 4, 2, 3);
    assert_near(s.ece, 0, 1e-7);
    assert_near(s.nll, -(0.75 * log(0.75) + 0.25 * log(0.25)), 1e-7);
    assert_near(s.brier, 0.375, 1e-7);
    assert_near(s.uncalibrated.ece, 27.0 / 28 - 0.75, 1e-7);
    assert_near(s.uncalibrated.nll, -(0.75 * log(27.0 / 28) + 0.25 * log(1.0 / 28)), 1e-6);
    assert_near(s.uncalibrated.brier, 2 * (0.75 + 0.25 * 27 * 27) / (28 * 28), 1e-7);
}

TEST(balanced_accuracy_weighs_the_classes_that_occur_equally)
{
    const float logits[] = {1, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1};
    scores s = score(logits, (int[]){0, 0, 0, 1}, 4, 3, 1);
    assert_int_equal(s.count, 4);
    assert_near(s.accuracy, 0.5, 0);
    assert_near(s.balanced_accuracy, 1.0 / 3, 1e-15);
}

TEST(equal_logits_earn_no_more_than_chance)
{
    static const float logits[8 * 8];
    scores s = score(logits, (int[]){0, 1, 2, 3, 4, 5, 6, 7}, 8, 8, 1);
    assert_near(s.accuracy, 1.0 / 8, 0);
    assert_near(s.top5_accuracy, 5.0 / 8, 0);
    assert_near(s.nll, log(8), 1e-12);
}

TEST(logits_that_are_not_finite_count_as_wrong)
{
    const float logits[] = {1, 0, 1, NAN, INFINITY, 0, 1, -INFINITY};
    scores s = score(logits, (int[]){0, 0, 0, 0}, 4, 2, 1);
    assert_int_equal(s.non_finite, 3);
    assert_near(s.accuracy, 0.25, 0);
    assert_near(s.top5_accuracy, 0.25, 0);
    assert_true(isnan(s.nll) && isnan(s.brier) && isnan(s.ece));
}

TEST(no_images_give_no_scores)
{
    scores s = score(NULL, NULL, 0, 2, 1);
    assert_true(s.count == 0 && isnan(s.accuracy) && isnan(s.balanced_accuracy) && isnan(s.ece));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(full_confidence_shares_the_last_bin),
        cmocka_unit_test(errors_in_different_bins_do_not_cancel),
        cmocka_unit_test(scores_are_taken_after_temperature),
        cmocka_unit_test(balanced_accuracy_weighs_the_classes_that_occur_equally),
        cmocka_unit_test(equal_logits_earn_no_more_than_chance),
        cmocka_unit_test(logits_that_are_not_finite_count_as_wrong),
        cmocka_unit_test(no_images_give_no_scores),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
