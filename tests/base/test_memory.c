#include "support/test.h"

#include "base/fault.h"
#include "base/memory.h"

TEST(aligned_blocks_are_aligned_and_zero_at_every_size)
{
    const size_t sizes[] = {0, 1, 1000, (2 << 20) + 1};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        uint8_t *block = mem_alloc_aligned(sizes[i], 1, &err);
        assert_ok(block);
        assert_int_equal((uintptr_t)block % 64, 0);
        int bits = 0;
        for (size_t j = 0; j < sizes[i]; j++)
            bits |= block[j];
        assert_int_equal(bits, 0);
        mem_free(block);
    }
}

/* After the first few rounds, the allocator hands out the same memory again. */
TEST(a_large_block_is_zero_even_if_its_memory_was_used_before)
{
    enum { SIZE = (4 << 20) + 100 };
    for (int round = 0; round < 6; round++) {
        volatile uint8_t *block = mem_alloc_aligned(SIZE - (size_t)round, 1, &err);
        assert_ok(block);
        for (size_t i = 0; i < SIZE - (size_t)round; i += 1024) {
            assert_int_equal(block[i], 0);
            block[i] = 1;
        }
        mem_free((void *)block);
    }
}

TEST(impossible_sizes_are_errors)
{
    assert_fails(mem_alloc(SIZE_MAX / 2 + 2, 2, &err), VIT22_ERROR_MEMORY, "out of memory");
    assert_fails(mem_alloc_aligned(SIZE_MAX, 1, &err), VIT22_ERROR_MEMORY, "out of memory");
    assert_fails(mem_alloc(1000000000, 1000000000, &err), VIT22_ERROR_MEMORY, "1 EB");
}

TEST(an_array_doubles_and_survives_a_failed_growth)
{
    int *items = NULL;
    size_t capacity = 0;
    for (int i = 0; i < 100; i++) {
        assert_ok(mem_grow(&items, &capacity, (size_t)i + 1, sizeof *items, &err));
        items[i] = i;
    }
    fault_arm(FAULT_ALLOCATION, 1);
    assert_fails(mem_grow(&items, &capacity, 129, sizeof *items, &err), VIT22_ERROR_MEMORY, "out of memory");
    assert_int_equal(capacity, 128);
    for (int i = 0; i < 100; i++)
        assert_int_equal(items[i], i);
    mem_free(items);
}

TEST(only_the_armed_call_fails)
{
    fault_arm(FAULT_ALLOCATION, 3);
    for (int call = 1; call <= 5; call++) {
        assert_int_equal(fault_pending(FAULT_ALLOCATION), call <= 3);
        void *block = mem_alloc(0, 1, &err);
        assert_int_equal(block == NULL, call == 3);
        mem_free(block);
    }
}

TEST(size_arithmetic_sticks_at_the_top)
{
    assert_int_equal(size_add(INT64_MAX, 1), INT64_MAX);
    assert_int_equal(size_mul(1LL << 32, 1LL << 31), INT64_MAX);
    assert_int_equal(round_up(INT64_MAX - 1, 64), INT64_MAX);
    assert_int_equal(round_up(65, 64), 128);
    assert_int_equal(ceil_div(128, 64), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(aligned_blocks_are_aligned_and_zero_at_every_size),
        cmocka_unit_test(a_large_block_is_zero_even_if_its_memory_was_used_before),
        cmocka_unit_test(impossible_sizes_are_errors),
        cmocka_unit_test(an_array_doubles_and_survives_a_failed_growth),
        cmocka_unit_test(only_the_armed_call_fails),
        cmocka_unit_test(size_arithmetic_sticks_at_the_top),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
