#include "eval/reliability.h"

#include <math.h>

#include "support/test.h"

TEST(a_bin_includes_its_upper_edge)
{
    const forecast sorted[] = {{0.5, true}, {0.6, false}, {1, true}};
    reliability_bin bins[2];
    assert_near(reliability_measure(sorted, 3, (binning){2}, bins), (0.5 + 0.6) / 3, 1e-15);
    assert_true(bins[0].count == 1 && bins[1].count == 2 && bins[1].right == 1);
    assert_near(bins[1].confidence, 0.8, 1e-15);
}

TEST(bins_of_equal_mass_part_what_one_wide_bin_would_cancel)
{
    forecast forecasts[] = {{0.9, false}, {0.6, true}, {0.8, true}, {0.7, true}};
    forecasts_sort(forecasts, 4);
    assert_near(reliability_measure(forecasts, 4, (binning){2, BINS_OF_EQUAL_WIDTH}, NULL), 0, 1e-15);
    assert_near(reliability_measure(forecasts, 4, (binning){2, BINS_OF_EQUAL_MASS}, NULL), 0.35, 1e-15);
}

TEST(equal_confidences_share_a_bin_whatever_their_order)
{
    const forecast sorted[] = {{0.5, true}, {0.5, true}, {0.5, false}, {0.5, false}};
    reliability_bin bins[9];
    assert_near(reliability_measure(sorted, 4, (binning){9, BINS_OF_EQUAL_MASS}, bins), 0, 0);
    assert_true(bins[0].count == 4 && bins[8].count == 0 && isnan(bins[8].confidence));
}

/* At each end of the interval, the observed share is 1.96 standard errors away. */
TEST(wilsons_interval_solves_its_equation_and_stays_within_0_and_1)
{
    share_interval some = wilson_interval(81, 263), none = wilson_interval(0, 10), all = wilson_interval(10, 10);
    assert_near((81.0 / 263 - some.low) / sqrt(some.low * (1 - some.low) / 263), 1.959964, 1e-6);
    assert_near((some.high - 81.0 / 263) / sqrt(some.high * (1 - some.high) / 263), 1.959964, 1e-6);
    assert_true(none.low == 0 && all.high == 1);
    assert_near(all.low, 10 / (10 + 1.959964 * 1.959964), 1e-7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bin_includes_its_upper_edge),
        cmocka_unit_test(bins_of_equal_mass_part_what_one_wide_bin_would_cancel),
        cmocka_unit_test(equal_confidences_share_a_bin_whatever_their_order),
        cmocka_unit_test(wilsons_interval_solves_its_equation_and_stays_within_0_and_1),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
