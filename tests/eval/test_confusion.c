#include "eval/confusion.h"

#include <math.h>

#include "support/test.h"

TEST(classes_get_their_shares_and_their_most_common_confusion)
{
    const answer answers[] = {{0, 0}, {0, 1}, {0, 19999}, {0, 19999}, {1, 1}, {1, -1}, {5, 0}};
    confusion_table t;
    assert_ok(confusion_table_make(answers, COUNT_OF(answers), 20000, &t, &err));
    assert_true(t.class_count == 3 && t.pair_count == 3);
    assert_memory_equal(t.pairs, ((confusion[]){{0, 19999, 2}, {0, 1, 1}, {5, 0, 1}}), 3 * sizeof(confusion));

    const class_result *c = t.classes;
    assert_true(c[0].count == 4 && c[0].recall == 0.25 && c[0].precision == 0.5 && c[0].most_common.guess == 19999);
    assert_near(c[0].f1, 1.0 / 3, 1e-15);
    assert_true(c[1].recall == 0.5 && c[1].most_common.count == 0); /* its other image got no answer at all */
    assert_true(c[2].index == 5 && c[2].f1 == 0 && isnan(c[2].precision));
    confusion_table_free(&t);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(classes_get_their_shares_and_their_most_common_confusion),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
