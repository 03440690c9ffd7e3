#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "data/dataset.h"
#include "fixtures/fixtures.h"
#include "support/test.h"

static dataset *data;

static bool reopen(const char *name)
{
    dataset_close(data);
    data = dataset_open(scratch_path("%s", name), &err);
    return data != NULL;
}

static void add_image(const char *name)
{
    fixture_png(scratch_path("%s", name), (uint8_t[]){0}, 1, 1, 1);
}

/* `classes` has each name followed by a bar. */
static void assert_holds(const char *classes, int train, int validation, int test)
{
    text_buffer got = {0};
    for (size_t i = 0; i < data->classes.count; i++)
        buffer_format(&got, "%s|", data->classes.items[i]);
    assert_string_equal(got.text, classes);
    buffer_free(&got);
    assert_int_equal(data->splits[SPLIT_TRAIN].count, train);
    assert_int_equal(data->splits[SPLIT_VALIDATION].count, validation);
    assert_int_equal(data->splits[SPLIT_TEST].count, test);
}

static void add_idx_pair(const char *prefix, const uint8_t *labels, int count, int width)
{
    static const uint8_t pixels[64] = {1, 2, 3, 4, 5, 6};
    fixture_idx(scratch_path("%simages.idx3-ubyte", prefix), pixels, (int[]){count, 2, width}, 3);
    fixture_idx(scratch_path("%slabels.idx1-ubyte", prefix), labels, &count, 1);
}

TEST(idx_files_give_their_pixels_labels_and_size_gzipped_or_not)
{
    for (int gzip = 1; gzip >= 0; gzip--) { /* the second time, the folder has both */
        fixture_idx_set(scratch_path("idx"), (fixture_set){3, 8, .train = 7, .test = 4, .gzip = gzip});
        assert_ok(reopen("idx"));
        assert_holds("0|1|2|", 7, 0, 4);
        assert_true(data->width == 8 && data->height == 8 && data->channels == 1 && !data->unsplit);
        image img = {0};
        for (int i = 0; i < 7; i++) {
            uint8_t want[64];
            fixture_picture(want, 8, 1, i % 3, 3, i);
            assert_ok(dataset_image(data, &data->splits[SPLIT_TRAIN].samples[i], &img, &err));
            assert_memory_equal(img.pixels, want, sizeof want);
            assert_int_equal(data->splits[SPLIT_TRAIN].samples[i].label, i % 3);
        }
        image_free(&img);
    }
}

TEST(idx_names_may_have_any_prefix_and_labels_any_values)
{
    add_idx_pair("letters/emnist-letters-train-", (uint8_t[]){10, 2}, 2, 3);
    add_idx_pair("letters/emnist-letters-test-", (uint8_t[]){26}, 1, 3);
    write_text(scratch_path("letters/._emnist-letters-test-images.idx3-ubyte"), "junk");
    assert_ok(reopen("letters"));
    assert_holds("2|10|26|", 2, 0, 1);
    assert_true(data->width == 3 && data->height == 2);
    assert_int_equal(data->splits[SPLIT_TRAIN].samples[0].label, 1);

    add_idx_pair("one-pair/", (uint8_t[]){0}, 1, 3);
    assert_ok(reopen("one-pair"));
    assert_true(data->unsplit);
}

TEST(idx_files_that_do_not_belong_together_are_refused)
{
    const uint8_t zeros[8] = {0};
    const char *labels = scratch_path("bad/train-labels.idx1-ubyte");
    add_idx_pair("bad/train-", zeros, 2, 3);
    fixture_idx(labels, zeros, (int[]){3}, 1);
    assert_fails(reopen("bad"), VIT22_ERROR_DAMAGED, "idx1-ubyte: expected 2 labels, one for each image, found 3");
    fixture_idx(labels, zeros, (int[]){2, 2, 2}, 3);
    assert_fails(reopen("bad"), VIT22_ERROR_DAMAGED, "labels in 1 dimension, found 3");
    assert_int_equal(remove(labels), 0);
    assert_fails(reopen("bad"), VIT22_ERROR_DAMAGED, "train-labels-idx1-ubyte is missing");
    add_idx_pair("bad/train-", zeros, 2, 3);
    add_idx_pair("bad/t10k-", zeros, 2, 4);
    assert_fails(reopen("bad"), VIT22_ERROR_DAMAGED, "expected images of 3 x 2");
    add_idx_pair("bad/test-", zeros, 2, 3);
    assert_fails(reopen("bad"), VIT22_ERROR_DAMAGED, "could be the test split");
}

TEST(class_folders_are_numbered_in_natural_order_without_junk)
{
    add_image("flat/10/a.png");
    add_image("flat/2/nested/a.png");
    add_image("flat/=a <b> \"c\"/a.png");
    add_image("flat/__MACOSX/2/a.png");
    add_image("flat/.ipynb_checkpoints/a.png");
    add_image("flat/2/._a.png");
    add_image("flat/only-junk/Thumbs.db");
    add_image("flat/only-junk/.DS_Store");
    add_image("flat/loose.png");
    write_text(scratch_path("flat/notes/readme.txt"), "no images here");
    assert_int_equal(symlink(".", scratch_path("flat/loop")), 0);
    assert_int_equal(symlink("../..", scratch_path("flat/2/nested/up")), 0);
    assert_ok(reopen("flat"));
    assert_holds("2|10|=a <b> \"c\"|", 3, 0, 0);
    assert_true(data->unsplit && data->channels == 0);
    assert_contains(data->splits[SPLIT_TRAIN].samples[1].path, "flat/10/a.png");
    assert_int_equal(data->splits[SPLIT_TRAIN].samples[1].label, 1);
}

TEST(splits_share_one_numbering_of_classes)
{
    add_image("split/train/a/1.png");
    add_image("split/train/c/1.png");
    add_image("split/Valid/c/1.png");
    add_image("split/test/unlabelled.png");
    add_image("split/figures/loss.png");
    assert_ok(reopen("split"));
    assert_holds("a|c|", 2, 1, 0);
    assert_false(data->unsplit);
    assert_int_equal(data->splits[SPLIT_VALIDATION].samples[0].label, 1);
    add_image("split/val/c/1.png");
    assert_fails(reopen("split"), VIT22_ERROR_DAMAGED, "could be the validation split");
}

TEST(train_is_a_split_alone_and_a_class_beside_bus)
{
    add_image("vehicles/train/steam/1.png");
    assert_ok(reopen("vehicles"));
    assert_holds("steam|", 1, 0, 0);
    add_image("vehicles/bus/1.png");
    assert_ok(reopen("vehicles"));
    assert_holds("bus|train|", 2, 0, 0);
}

TEST(classes_match_by_name_however_accents_are_composed)
{
    add_image("accents/train/cafe\xCC\x81/1.png");
    add_image("accents/test/caf\xC3\xA9/1.png");
    add_image("accents/test/b/1.png");
    add_image("accents/test/d/1.png");
    assert_ok(reopen("accents"));
    assert_holds("b|caf\xC3\xA9|d|", 1, 0, 3);
    char *const spellings[] = {"cafe\xCC\x81", "caf\xC3\xA9", "caf\xE9"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        int64_t indices[3];
        assert_ok(dataset_match_classes(data, &(text_list){(char *[]){"a", spellings[i], "b", "b"}, 4}, indices, &err));
        assert_memory_equal(indices, ((int64_t[]){2, 1, -1}), sizeof indices);
    }
}

TEST(what_is_no_data_set_is_refused)
{
    assert_fails(reopen("absent"), VIT22_ERROR_IO, "absent: there is no such folder");
    add_image("loose/a.png");
    assert_fails(reopen("loose"), VIT22_ERROR_DAMAGED, "no labelled images");
    assert_fails(reopen("loose/a.png"), VIT22_ERROR_DAMAGED, "found a file");
}

/* Returns the held-out items as bits. */
static uint64_t hold_out(double fraction, uint64_t seed)
{
    assert_ok(reopen("held"));
    assert_ok(dataset_hold_out(data, fraction, seed, &err));
    uint64_t items[2] = {0};
    for (int kind = SPLIT_TRAIN; kind <= SPLIT_VALIDATION; kind++)
        for (int64_t i = 0; i < data->splits[kind].count; i++)
            items[kind] += 1ULL << data->splits[kind].samples[i].item;
    assert_int_equal(items[SPLIT_TRAIN] ^ items[SPLIT_VALIDATION], (1ULL << 40) - 1);
    return items[SPLIT_VALIDATION];
}

TEST(a_hold_out_is_seeded_and_takes_its_share_of_each_class)
{
    fixture_idx_set(scratch_path("held"), (fixture_set){4, 4, .train = 40});
    uint64_t items = hold_out(0.2, 1);
    for (int label = 0; label < 4; label++)
        assert_int_equal(__builtin_popcountll(items & 0x1111111111ULL << label), 2);
    assert_int_equal(hold_out(0.2, 1), items);
    assert_int_not_equal(hold_out(0.2, 2), items);
    assert_int_equal(__builtin_popcountll(hold_out(0.25, 1)), 10);
    assert_int_equal(__builtin_popcountll(hold_out(0.001, 1)), 1);
    assert_int_equal(__builtin_popcountll(hold_out(0.999, 1)), 36);
    assert_fails(dataset_hold_out(data, 0.1, 1, &err), VIT22_ERROR_USAGE, "validation split already");
    assert_fails(dataset_hold_out(data, 1, 1, &err), VIT22_ERROR_USAGE, "between 0 and 1");
    fixture_idx_set(scratch_path("few"), (fixture_set){4, 4, .train = 4});
    assert_ok(reopen("few"));
    assert_fails(dataset_hold_out(data, 0.5, 1, &err), VIT22_ERROR_USAGE, "nothing can be held out");
}

static data_fingerprint fingerprint_of(const char *name)
{
    assert_ok(reopen(name));
    return dataset_fingerprint(data, SPLIT_TRAIN);
}

static void move(const char *from, const char *to)
{
    assert_int_equal(rename(scratch_path("%s", from), scratch_path("%s", to)), 0);
}

static void assert_changed(data_fingerprint before, const char *name, const char *words)
{
    data_fingerprint now = fingerprint_of(name);
    assert_false(fingerprint_equal(before, now));
    assert_fails(fingerprint_check(before, now, &err), VIT22_ERROR_CONFLICT, words);
}

TEST(a_fingerprint_survives_a_move_and_names_any_change)
{
    fixture_folder_set(scratch_path("here"), (fixture_set){2, 4, .train = 4, .flat = true});
    data_fingerprint before = fingerprint_of("here");
    move("here", "there");
    assert_true(fingerprint_equal(before, fingerprint_of("there/")));
    assert_ok(fingerprint_check(before, fingerprint_of("there"), &err));
    move("there/class0/2.png", "there/class0/3.png");
    assert_changed(before, "there", "renamed, edited or relabelled");
    move("there/class0/3.png", "there/class0/2.png");
    add_image("there/class0/2.png");
    assert_changed(before, "there", "renamed, edited or relabelled");
    add_image("there/class0/new.png");
    assert_changed(before, "there", "had 4 images, and now has 5");
    move("there/class1", "there/dog");
    assert_changed(before, "there", "other names");
    add_image("there/cat/a.png");
    assert_changed(before, "there", "had 2 classes, and now has 3");
}

TEST(an_idx_fingerprint_covers_pixels_and_labels_and_reads_back_from_text)
{
    add_idx_pair("print/", (uint8_t[]){0, 1}, 2, 3);
    data_fingerprint before = fingerprint_of("print"), back;
    fixture_idx(scratch_path("print/images.idx3-ubyte"), (uint8_t[12]){1, 2, 3, 4, 5, 7}, (int[]){2, 2, 3}, 3);
    assert_changed(before, "print", "edited");
    add_idx_pair("print/", (uint8_t[]){1, 0}, 2, 3);
    assert_changed(before, "print", "relabelled");
    assert_true(fingerprint_from_text(fingerprint_to_text(before).text, &back) && fingerprint_equal(before, back));
    assert_false(fingerprint_from_text("2-2-x", &back));
    assert_false(fingerprint_from_text("", &back));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(idx_files_give_their_pixels_labels_and_size_gzipped_or_not),
        cmocka_unit_test(idx_names_may_have_any_prefix_and_labels_any_values),
        cmocka_unit_test(idx_files_that_do_not_belong_together_are_refused),
        cmocka_unit_test(class_folders_are_numbered_in_natural_order_without_junk),
        cmocka_unit_test(splits_share_one_numbering_of_classes),
        cmocka_unit_test(train_is_a_split_alone_and_a_class_beside_bus),
        cmocka_unit_test(classes_match_by_name_however_accents_are_composed),
        cmocka_unit_test(what_is_no_data_set_is_refused),
        cmocka_unit_test(a_hold_out_is_seeded_and_takes_its_share_of_each_class),
        cmocka_unit_test(a_fingerprint_survives_a_move_and_names_any_change),
        cmocka_unit_test(an_idx_fingerprint_covers_pixels_and_labels_and_reads_back_from_text),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    dataset_close(data);
    return failures;
}
