/* After any failure, a sweep resumes to the runs of one that was never disturbed. */
#include "inputs.h"

#define BRIEF TINY_RUN "optimizer=sgd mlp-bias=off steps=1 "

static bool sweep(attempt *a)
{
    static const char *const vary[] = {"lr=0.1"};
    vit22_table *table = NULL;
    bool ok = !vit22_sweep(a->input, output("sweep"), vary, 1, a->options, a->observer, NULL, &table, &err);
    answer(a, vit22_table_number(table, 0, "loss"));
    vit22_table_free(table);
    return ok;
}

TEST(every_allocation_may_fail)
{
    fail_each_allocation((job){sweep, digits(), BRIEF, .resumes = true});
}

TEST(every_write_may_fail)
{
    fail_each_write((job){sweep, digits(), BRIEF "seeds=2", .resumes = true});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_allocation_may_fail),
        cmocka_unit_test(every_write_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
