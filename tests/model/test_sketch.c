#include "model/sketch.h"

#include "base/random.h"
#include "support/test.h"

enum { MOST_IMAGES = 60000 };

/* Of the images numbered from `first`. */
static const uint64_t *hashes(int64_t first, int64_t count)
{
    static uint64_t made[MOST_IMAGES];
    for (int64_t i = 0; i < count; i++)
        made[i] = hash_bytes(0, &(int64_t){first + i}, sizeof(int64_t));
    return made;
}

static void add(sketch_list *list, fitted_part part, int64_t first, int64_t count)
{
    assert_ok(sketches_add(list, part, hashes(first, count), count, &err));
}

static sketch_overlap overlap(const sketch_list *list, fitted_part part, int64_t first, int64_t count)
{
    return sketches_overlap(list, part, hashes(first, count), count);
}

TEST(a_small_set_is_known_exactly)
{
    sketch_list list = {0};
    add(&list, FITTED_WEIGHTS, 0, 1000);
    assert_near(overlap(&list, FITTED_WEIGHTS, 500, 1).share, 1, 0);
    assert_near(overlap(&list, FITTED_WEIGHTS, 900, 400).share, 0.25, 0);
    assert_near(overlap(&list, FITTED_WEIGHTS, 1000, MOST_IMAGES).share, 0, 0);
    assert_near(overlap(&list, FITTED_TEMPERATURE, 0, 1000).share, 0, 0);
    sketches_free(&list);
}

TEST(a_large_set_shows_in_its_subsets_and_supersets_and_nowhere_else)
{
    sketch_list list = {0};
    add(&list, FITTED_WEIGHTS, 0, 40000);
    assert_int_equal(list.items[0].count, SKETCH_HASHES);
    for (int64_t first = 0; first < 40000; first += 200)
        assert_near(overlap(&list, FITTED_WEIGHTS, first, 200).share, 1, 0);
    assert_near(overlap(&list, FITTED_WEIGHTS, 0, 60000).share, 2.0 / 3, 0.03);
    for (int64_t first = 40000; first < 1000000; first += MOST_IMAGES)
        assert_near(overlap(&list, FITTED_WEIGHTS, first, MOST_IMAGES).share, 0, 0);
    sketches_free(&list);
}

TEST(a_stray_duplicate_is_not_notable_but_all_of_a_few_shots_are)
{
    sketch_list many = {0}, few = {0};
    add(&many, FITTED_WEIGHTS, 0, 1000);
    add(&few, FITTED_WEIGHTS, 0, 3);
    sketch_overlap stray = overlap(&many, FITTED_WEIGHTS, 999, 1000);
    assert_true(stray.share == 0.001 && !stray.notable);
    assert_true(overlap(&many, FITTED_WEIGHTS, 990, 1000).notable);
    assert_true(overlap(&few, FITTED_WEIGHTS, 0, 10000).notable);
    sketches_free(&many);
    sketches_free(&few);
}

TEST(the_list_stays_bounded_and_forgets_no_set)
{
    sketch_list list = {0};
    add(&list, FITTED_WEIGHTS, 0, 100);
    add(&list, FITTED_WEIGHTS, 0, 100);
    assert_int_equal(list.count, 1);
    for (int64_t set = 1; set < 20; set++)
        add(&list, set % 3 == 1, 100 * set, 100);
    assert_int_equal(list.count, SKETCH_LIMIT);
    for (int64_t set = 0; set < 20; set++) {
        assert_near(overlap(&list, set % 3 == 1, 100 * set, 100).share, 1, 0);
        assert_near(overlap(&list, set % 3 != 1, 100 * set, 100).share, 0, 0);
    }
    sketches_free(&list);
}

TEST(a_copy_and_its_json_hold_the_same_keys)
{
    sketch_list list = {0}, copy, read;
    add(&list, FITTED_WEIGHTS, 0, 5000);
    add(&list, FITTED_TEMPERATURE, 5000, 7);
    json_t *array = json_array();
    assert_ok(sketches_copy(&list, &copy, &err));
    assert_ok(sketches_write(&copy, array, &err));
    assert_ok(sketches_read(array, &read, &err));
    assert_int_equal(read.count, 2);
    for (int i = 0; i < 2; i++) {
        assert_true(read.items[i].part == list.items[i].part && read.items[i].count == list.items[i].count);
        assert_memory_equal(read.items[i].keys, list.items[i].keys, (size_t)list.items[i].count * sizeof(uint64_t));
    }
    json_decref(array);
    sketches_free(&list);
    sketches_free(&copy);
    sketches_free(&read);
}

TEST(damaged_json_is_refused)
{
    static const char *const cases[][2] = {
        {"{}", "a list"},
        {"[1, 2, 3, 4, 5]", "at most 4"},
        {"[1]", "\"part\""},
        {"[{\"part\": \"bias\", \"hashes\": \"AAAAAAAA\"}]", "\"part\""},
        {"[{\"part\": \"weights\"}]", "\"hashes\""},
        {"[{\"part\": \"weights\", \"hashes\": \"AAAAAAA\"}]", "\"hashes\""},
        {"[{\"part\": \"weights\", \"hashes\": \"AAAAAAAA=\"}]", "\"hashes\""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_t *value = json_loads(cases[i][0], 0, NULL);
        sketch_list list;
        assert_fails(sketches_read(value, &list, &err), VIT22_ERROR_DAMAGED, cases[i][1]);
        sketches_free(&list);
        json_decref(value);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_small_set_is_known_exactly),
        cmocka_unit_test(a_large_set_shows_in_its_subsets_and_supersets_and_nowhere_else),
        cmocka_unit_test(a_stray_duplicate_is_not_notable_but_all_of_a_few_shots_are),
        cmocka_unit_test(the_list_stays_bounded_and_forgets_no_set),
        cmocka_unit_test(a_copy_and_its_json_hold_the_same_keys),
        cmocka_unit_test(damaged_json_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
