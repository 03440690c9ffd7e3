/* Dealing samples to splits. */
#include <math.h>
#include <string.h>

#include "base/random.h"
#include "data/deal.h"
#include "fixtures/fixtures.h"
#include "support/test.h"

enum { MOST = 3000, MOST_CLASSES = 1000 };

static dealt_sample samples[MOST];
static int64_t held[MOST_CLASSES][SPLIT_COUNT], totals[SPLIT_COUNT];

static void deal_and_count(int64_t count, deal_options options)
{
    assert_ok(deal(samples, count, options, &err));
    memset(held, 0, sizeof held);
    memset(totals, 0, sizeof totals);
    for (int64_t i = 0; i < count; i++) {
        held[samples[i].label][samples[i].split]++;
        totals[samples[i].split]++;
    }
}

TEST(single_samples_give_each_class_its_shares)
{
    for (uint64_t seed = 0; seed < 50; seed++) {
        random_stream random = random_start(seed, RANDOM_SYNTHETIC, 0, 0);
        deal_options options = {7, 0.05 + 0.2 * random_uniform(&random), 0.05 + 0.2 * random_uniform(&random), seed};
        for (int64_t i = 0; i < 500; i++)
            samples[i] = (dealt_sample){random_below(&random, 1 + random_below(&random, 7)), i, (uint64_t)i};
        deal_and_count(500, options);
        for (int label = 0; label < 7; label++) {
            double size = (double)(held[label][0] + held[label][1] + held[label][2]);
            assert_near((double)held[label][SPLIT_VALIDATION], size * options.validation, 1);
            assert_near((double)held[label][SPLIT_TEST], size * options.test, 1);
        }
    }
}

TEST(many_small_classes_still_fill_the_splits)
{
    for (int64_t i = 0; i < MOST; i++)
        samples[i] = (dealt_sample){i % MOST_CLASSES, i, (uint64_t)i};
    deal_and_count(MOST, (deal_options){MOST_CLASSES, 0.1, 0.1});
    assert_int_equal(totals[SPLIT_VALIDATION], 300);
    assert_int_equal(totals[SPLIT_TEST], 300);
}

TEST(bundles_stay_whole_and_every_class_trains)
{
    for (uint64_t seed = 0; seed < 50; seed++) {
        random_stream random = random_start(seed, RANDOM_SYNTHETIC, 1, 0);
        for (int64_t i = 0; i < 1000; i++)
            samples[i] = (dealt_sample){i < 20 ? i : random_below(&random, 4),
                                        random_below(&random, 1 + random_below(&random, 300)), (uint64_t)i};
        deal_and_count(1000, (deal_options){20, 0.2, 0.1, seed});
        int places[300] = {0};
        for (int64_t i = 0; i < 1000; i++)
            places[samples[i].bundle] |= 1 << samples[i].split;
        for (int bundle = 0; bundle < 300; bundle++)
            assert_true(__builtin_popcount((unsigned)places[bundle]) <= 1);
        for (int label = 0; label < 20; label++)
            assert_true(held[label][SPLIT_TRAIN] > 0);
        assert_near((double)totals[SPLIT_VALIDATION], 200, 10);
        assert_near((double)totals[SPLIT_TEST], 100, 10);
    }
}

TEST(three_bundles_make_three_splits_and_two_cannot)
{
    for (int64_t i = 0; i < 30; i++)
        samples[i] = (dealt_sample){i % 2, i / 10, (uint64_t)i};
    deal_and_count(30, (deal_options){2, 0.1, 0.1});
    assert_true(totals[SPLIT_TRAIN] == 10 && totals[SPLIT_VALIDATION] == 10 && totals[SPLIT_TEST] == 10);
    assert_fails(deal(samples, 20, (deal_options){2, 0.1, 0.1}, &err), VIT22_ERROR_USAGE, "left for the test split");
    deal_and_count(20, (deal_options){2, 0.1, 0});
    assert_int_equal(totals[SPLIT_TEST], 0);
}

static uint64_t test_identities(bool reversed, uint64_t seed)
{
    for (int64_t i = 0; i < 60; i++)
        samples[i] = (dealt_sample){0, i, (uint64_t)(reversed ? 59 - i : i)};
    deal_and_count(60, (deal_options){1, 0, 0.5, seed});
    uint64_t set = 0;
    for (int64_t i = 0; i < 60; i++)
        set |= (uint64_t)(samples[i].split == SPLIT_TEST) << samples[i].identity;
    return set;
}

TEST(the_seed_decides_and_the_order_does_not)
{
    assert_int_equal(test_identities(false, 1), test_identities(true, 1));
    assert_int_not_equal(test_identities(false, 1), test_identities(false, 2));
}

TEST(holding_out_moves_whole_groups)
{
    const char *folder = fixture_folder_set(scratch_path("set"), (fixture_set){2, 4, .train = 40, .flat = true});
    text_buffer csv = {0};
    buffer_format(&csv, "path,label,group\n");
    for (int i = 0; i < 40; i++)
        buffer_format(&csv, "%s/class%d/%d.png,%d,g%d\n", folder, i % 2, i, i % 2, i / 4);
    write_text(scratch_path("grouped.csv"), csv.text);
    buffer_free(&csv);
    dataset *data = dataset_open(scratch_path("grouped.csv"), &err);
    assert_ok(data && dataset_hold_out(data, 0.2, 0, &err));
    const data_split *train = &data->splits[SPLIT_TRAIN], *validation = &data->splits[SPLIT_VALIDATION];
    assert_true(train->count == 32 && validation->count == 8);
    for (int64_t i = 0; i < train->count * validation->count; i++)
        assert_string_not_equal(train->samples[i / 8].group, validation->samples[i % 8].group);
    dataset_close(data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(single_samples_give_each_class_its_shares),
        cmocka_unit_test(many_small_classes_still_fill_the_splits),
        cmocka_unit_test(bundles_stay_whole_and_every_class_trains),
        cmocka_unit_test(three_bundles_make_three_splits_and_two_cannot),
        cmocka_unit_test(the_seed_decides_and_the_order_does_not),
        cmocka_unit_test(holding_out_moves_whole_groups),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
