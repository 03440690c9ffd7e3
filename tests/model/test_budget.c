#include "base/memory.h"
#include "model/budget.h"
#include "support/test.h"

#define GB INT64_C(1000000000)

static int64_t two_gb_and_one_per_image(const void *context, int64_t images)
{
    (void)context;
    return size_mul(size_add(2, images), GB);
}

static memory_job job_of(int64_t images)
{
    return (memory_job){"training", "--micro-batch", images, two_gb_and_one_per_image, NULL};
}

TEST(the_largest_fit_is_exact)
{
    memory_job job = job_of(20);
    for (int64_t limit = 1; limit < 30; limit++)
        assert_int_equal(budget_largest_fit(&job, limit * GB), size_min(size_max(limit - 2, 0), 20));
    assert_ok(budget_check(&job, 22 * GB, &err));
}

TEST(a_batch_that_is_too_large_is_told_the_one_that_fits)
{
    memory_job job = job_of(20);
    assert_fails(budget_check(&job, 9 * GB, &err), VIT22_ERROR_MEMORY,
                 "training needs 22 GB of memory, but --max-memory is 9 GB; it would fit with --micro-batch 7");
}

TEST(a_model_that_is_too_large_is_told_the_least_that_it_needs)
{
    memory_job job = job_of(20);
    assert_fails(budget_check(&job, 2 * GB, &err), VIT22_ERROR_MEMORY, "even --micro-batch 1 needs 3 GB");
    job = job_of(1);
    assert_fails(budget_check(&job, 2 * GB, &err), VIT22_ERROR_MEMORY, "choose a smaller model, or raise --max-memory");
}

TEST(a_size_that_overflowed_never_fits)
{
    memory_job job = job_of(INT64_MAX);
    assert_fails(budget_check(&job, INT64_MAX, &err), VIT22_ERROR_MEMORY, "training needs");
    assert_fails(budget_check(&job, 0, &err), VIT22_ERROR_MEMORY, "this machine has");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_largest_fit_is_exact),
        cmocka_unit_test(a_batch_that_is_too_large_is_told_the_one_that_fits),
        cmocka_unit_test(a_model_that_is_too_large_is_told_the_least_that_it_needs),
        cmocka_unit_test(a_size_that_overflowed_never_fits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
