#include <string.h>

#include "eval/probe/roles.h"
#include "support/test.h"

enum { MOST_IMAGES = 200000 };

static probe_image images[MOST_IMAGES];
static int64_t count;

static void add(int64_t label, split_kind split, int64_t number)
{
    for (int64_t i = 0; i < number; i++, count++)
        images[count] = (probe_image){(uint64_t)count, label, split};
}

static void add_classes(int64_t classes, split_kind split, int64_t each)
{
    for (int64_t label = 0; label < classes; label++)
        add(label, split, each);
}

static int64_t count_label(const probe_roles *r, row_range rows, int64_t label)
{
    int64_t found = 0;
    for (int64_t row = rows.first; row < rows.first + rows.count; row++)
        found += r->labels[row] == label;
    return found;
}

/* Whatever the images: none has two rows, labels are right, and folds leave every class something to fit. */
static probe_roles assign(int64_t classes, int64_t shots, uint64_t seed)
{
    static bool taken[MOST_IMAGES];
    memset(taken, 0, sizeof taken);
    probe_roles r;
    assert_ok(roles_assign(images, count, (role_options){classes, shots, seed}, &r, &err));
    for (int64_t row = 0; row < r.rows; row++) {
        const probe_image *img = &images[r.images[row]];
        assert_false(taken[r.images[row]] || img->unusable);
        taken[r.images[row]] = true;
        assert_int_equal(r.class_labels[r.labels[row]], img->label);
        assert_true(row >= r.fitted || img->split == SPLIT_TRAIN);
        assert_true(range_holds(r.reported, row) ? img->split == r.reported_split : img->split != SPLIT_TEST);
    }
    assert_int_equal(r.reported.first + r.reported.count, r.rows);
    for (int fold = 0; fold < r.fold_count && !roles_tune_apart(&r); fold++)
        for (int64_t k = 0; k < size_min(r.classes, 20); k++)
            assert_true(count_label(&r, (row_range){0, r.fitted}, k) > count_label(&r, r.folds[fold], k));
    return r;
}

static void expect(int64_t classes, int64_t shots, int64_t fitted, int folds, int64_t tuning, int64_t reported)
{
    probe_roles r = assign(classes, shots, 0);
    assert_int_equal(r.fitted, fitted);
    assert_int_equal(r.fold_count, folds);
    assert_int_equal(r.tuning, tuning);
    assert_int_equal(r.reported.count, reported);
    roles_free(&r);
}

TEST(given_splits_are_used_and_missing_ones_are_made)
{
    count = 0;
    add_classes(3, SPLIT_TRAIN, 20);
    expect(3, 0, 48, 5, 48, 12);
    add_classes(3, SPLIT_VALIDATION, 5);
    expect(3, 0, 60, 5, 60, 15);
    add_classes(3, SPLIT_TEST, 7);
    expect(3, 0, 60, 1, 15, 21);
    for (int64_t i = 60; i < 75; i++)
        images[i].unusable = true;
    expect(3, 0, 60, 5, 60, 21);
}

TEST(small_classes_keep_what_they_need)
{
    const int64_t sizes[][5] = {{1, 3, 0, 0, 0}, {2, 6, 2, 6, 0}, {5, 12, 4, 12, 3}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        count = 0;
        add_classes(3, SPLIT_TRAIN, sizes[i][0]);
        expect(3, 0, sizes[i][1], (int)sizes[i][2], sizes[i][3], sizes[i][4]);
    }
    count = 0;
    add(0, SPLIT_TRAIN, 1);
    add(2, SPLIT_TRAIN, 49);
    add(1, SPLIT_TEST, 4);
    add(2, SPLIT_TEST, 6);
    expect(3, 0, 50, 5, 49, 6);
}

TEST(a_large_set_gives_up_few_images)
{
    count = 0;
    add_classes(20000, SPLIT_TRAIN, 10);
    expect(20000, 0, 195000, 1, 1667, 5000);
    count = 0;
    add_classes(100, SPLIT_TRAIN, 500);
    expect(100, 0, 45000, 1, 5000, 5000);
}

TEST(shots_need_few_images_beyond_their_own)
{
    count = 0;
    add_classes(10, SPLIT_TRAIN, 100);
    expect(10, 1, 10, 1, 100, 200);
    expect(10, 25, 250, 5, 250, 200);
    expect(10, 100, 1000, 5, 1000, 0);
    add_classes(10, SPLIT_VALIDATION, 50);
    add_classes(10, SPLIT_TEST, 3);
    expect(10, 25, 250, 1, 100, 30);

    probe_roles r = assign(10, 4, 0);
    for (int64_t k = 0; k < 10; k++) {
        assert_int_equal(count_label(&r, (row_range){0, r.fitted}, k), 4);
        assert_int_equal(r.class_sizes[k], 100);
    }
    roles_free(&r);
}

static int part_of(const probe_roles *r, int64_t row)
{
    for (int fold = 0; fold < r->fold_count; fold++)
        if (range_holds(r->folds[fold], row))
            return fold;
    return MOST_FOLDS + (row >= r->fitted);
}

TEST(copies_stay_together_and_are_reported_where_they_cannot)
{
    count = 0;
    add_classes(2, SPLIT_TRAIN, 60);
    for (int64_t i = 0; i < count; i++)
        images[i].content = (uint64_t)i / 3;
    images[119].content = 0;
    probe_roles r = assign(2, 0, 5);
    for (int64_t a = 0; a < r.rows; a++)
        for (int64_t b = 0; b < a; b++)
            if (images[r.images[a]].content == images[r.images[b]].content)
                assert_int_equal(part_of(&r, a), part_of(&r, b));
    assert_true(r.rows == 120 && r.reported.count >= 20 && r.ambiguous == 4 && r.leaked == 0);
    roles_free(&r);

    add(1, SPLIT_TEST, 5);
    images[120].content = 30;
    r = assign(2, 0, 5);
    assert_true(r.reported.count == 5 && r.leaked == 1);
    roles_free(&r);
}

static uint64_t sum_of_reported(uint64_t seed)
{
    probe_roles r = assign(2, 0, seed);
    uint64_t sum = 0;
    for (int64_t row = r.reported.first; row < r.rows; row++)
        sum += UINT64_C(1) << images[r.images[row]].content;
    assert_int_equal(count_label(&r, r.reported, 0), 6);
    roles_free(&r);
    return sum;
}

TEST(the_seed_decides_and_the_order_does_not)
{
    count = 0;
    add_classes(2, SPLIT_TRAIN, 30);
    uint64_t first = sum_of_reported(1);
    assert_int_not_equal(sum_of_reported(2), first);
    for (int64_t i = 0; i < 30; i++) {
        probe_image was = images[i];
        images[i] = images[59 - i];
        images[59 - i] = was;
    }
    assert_int_equal(sum_of_reported(1), first);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(given_splits_are_used_and_missing_ones_are_made),
        cmocka_unit_test(small_classes_keep_what_they_need),
        cmocka_unit_test(a_large_set_gives_up_few_images),
        cmocka_unit_test(shots_need_few_images_beyond_their_own),
        cmocka_unit_test(copies_stay_together_and_are_reported_where_they_cannot),
        cmocka_unit_test(the_seed_decides_and_the_order_does_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
