#include "support/test.h"

#include <math.h>

#include "base/random.h"

enum { DRAWS = 50000 };

static uint64_t first_bits(uint64_t seed, random_use use, uint64_t a, uint64_t b)
{
    random_stream stream = random_start(seed, use, a, b);
    return random_bits(&stream);
}

/* Saved runs resume, and fingerprints match, only while these hold. */
TEST(streams_and_hashes_never_change)
{
    assert_int_equal(random_bits(&(random_stream){0}), 0xe220a8397b1dcdaf); /* SplitMix64's first output */
    assert_int_equal(first_bits(1, RANDOM_SHUFFLE, 3, 4), 0x180db6ff267a0a7f);
    assert_int_equal(hash_bytes(0, "0123456789", 10), 0xdb3fffa398584852);
}

TEST(every_part_of_a_key_matters_and_so_does_their_order)
{
    const uint64_t bits[] = {first_bits(1, RANDOM_INIT, 2, 3), first_bits(2, RANDOM_INIT, 1, 3),
                             first_bits(1, RANDOM_MIX, 2, 3),  first_bits(1, RANDOM_INIT, 3, 2),
                             first_bits(1, RANDOM_INIT, 2, 4), first_bits(1, RANDOM_INIT, 3, 3)};
    for (size_t i = 0; i < sizeof bits / sizeof *bits; i++)
        for (size_t j = 0; j < i; j++)
            assert_int_not_equal(bits[i], bits[j]);
}

TEST(a_run_has_the_first_number_of_each_stream)
{
    double run[5];
    random_uniform_run(3, RANDOM_INIT, 7, 100, 5, run);
    for (int i = 0; i < 5; i++) {
        random_stream stream = random_start(3, RANDOM_INIT, 7, 100 + (uint64_t)i);
        assert_near(run[i], random_uniform(&stream), 0);
    }
}

TEST(a_hash_sees_length_and_where_pieces_meet)
{
    assert_int_not_equal(hash_bytes(0, "a", 1), hash_bytes(0, "a\0", 2));
    assert_int_not_equal(hash_bytes(hash_bytes(0, "ab", 2), "c", 1), hash_bytes(hash_bytes(0, "a", 1), "bc", 2));
}

static double draw_below_six(random_stream *stream)
{
    return (double)random_below(stream, 6);
}

static double draw_tiny_beta(random_stream *stream)
{
    return random_beta(stream, 0.001);
}

static double draw_mixup_beta(random_stream *stream)
{
    return random_beta(stream, 0.8);
}

/* Takes one draw from each of many neighbouring keys, as initialisation does. */
static void assert_moments(double (*draw)(random_stream *), double mean, double variance)
{
    double sum = 0, squares = 0;
    for (uint64_t i = 0; i < DRAWS; i++) {
        random_stream stream = random_start(0, RANDOM_INIT, 0, i);
        double deviation = draw(&stream) - mean;
        sum += deviation;
        squares += deviation * deviation;
    }
    assert_near(sum / DRAWS, 0, 4 * sqrt(variance / DRAWS));
    assert_near(squares / DRAWS, variance, 0.025 * variance);
}

TEST(each_distribution_has_its_mean_and_variance)
{
    assert_moments(random_uniform, 0.5, 1.0 / 12);
    assert_moments(random_normal, 0, 1);
    assert_moments(draw_below_six, 2.5, 35.0 / 12);
    assert_moments(draw_mixup_beta, 0.5, 1 / (8 * 0.8 + 4));
    assert_moments(draw_tiny_beta, 0.5, 1 / (8 * 0.001 + 4));
}

TEST(a_large_limit_does_not_favour_small_results)
{
    random_stream stream = random_start(0, RANDOM_SHUFFLE, 0, 0);
    int low = 0;
    for (int i = 0; i < DRAWS; i++)
        low += random_below(&stream, 3LL << 61) < 2LL << 61;
    assert_near((double)low / DRAWS, 2.0 / 3, 0.01); /* a plain remainder gives 3/4 */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(streams_and_hashes_never_change),
        cmocka_unit_test(every_part_of_a_key_matters_and_so_does_their_order),
        cmocka_unit_test(a_run_has_the_first_number_of_each_stream),
        cmocka_unit_test(a_hash_sees_length_and_where_pieces_meet),
        cmocka_unit_test(each_distribution_has_its_mean_and_variance),
        cmocka_unit_test(a_large_limit_does_not_favour_small_results),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
