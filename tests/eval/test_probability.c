#include "eval/probability.h"

#include <float.h>
#include <math.h>

#include "base/random.h"
#include "support/test.h"

TEST(temperature_divides_the_logits)
{
    const float logits[] = {0, 2 * logf(6), 2 * logf(3)};
    guess top[2];
    softmax s = softmax_of(logits, 3, 2);
    softmax_top(&s, 2, top);
    assert_true(top[0].index == 1 && top[1].index == 2);
    assert_near(top[0].probability, 0.6, 1e-6);
    assert_near(top[1].probability, 0.3, 1e-6);
}

TEST(the_largest_logits_do_not_overflow)
{
    const float logits[] = {-FLT_MAX, FLT_MAX, FLT_MAX};
    softmax s = softmax_of(logits, 3, 0.01);
    assert_int_equal(s.best, 1);
    assert_near(softmax_log_probability(&s, 2), log(0.5), 1e-12);
    assert_near(softmax_log_probability(&s, 0) / FLT_MAX, -200, 1e-9);
}

TEST(any_number_of_guesses_come_in_order_with_ties_by_index)
{
    enum { CLASSES = 40 };
    random_stream random = random_start(1, RANDOM_SYNTHETIC, 0, 0);
    for (int count = 0; count <= CLASSES; count++) {
        float logits[CLASSES];
        guess top[CLASSES];
        for (int i = 0; i < CLASSES; i++)
            logits[i] = (float)random_below(&random, 9);
        softmax s = softmax_of(logits, CLASSES, 1);
        softmax_top(&s, count, top);
        int rank = 0;
        for (int logit = 8; logit >= 0; logit--)
            for (int i = 0; i < CLASSES && rank < count; i++)
                if (logits[i] == (float)logit) {
                    assert_int_equal(softmax_rank(&s, i), rank);
                    assert_int_equal(top[rank++].index, i);
                }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(temperature_divides_the_logits),
        cmocka_unit_test(the_largest_logits_do_not_overflow),
        cmocka_unit_test(any_number_of_guesses_come_in_order_with_ties_by_index),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
