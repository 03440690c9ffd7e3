/* The commands check and split. */
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "program.h"

enum { LARGEST = 96 };

/* Smooth waves, which are the same picture at any size and differ with the number. */
static void draw(const char *name, int number, int size, bool jpeg)
{
    static uint8_t pixels[LARGEST * LARGEST * 3];
    for (int i = 0; i < size * size * 3; i++) {
        int column = i / 3 % size, row = i / 3 / size;
        double x = (column + 0.5) / size, y = (row + 0.5) / size;
        pixels[i] =
            (uint8_t)lround(128 + 100 * sin(7 * (x * sin(number) + y * cos(1.7 * number)) + number * (1 + i % 3)));
    }
    (jpeg ? fixture_jpeg : fixture_png)(scratch_path("%s", name), pixels, size, size, 3);
}

static void draw_class(const char *folder, int first, int count)
{
    for (int number = first; number < first + count; number++) {
        char name[256];
        snprintf(name, sizeof name, "%s/who%d_%d.png", folder, number % 10, number);
        draw(name, number, 16, false);
    }
}

/* Its kind, the end of its path, and the end of the other's; NULL stands for null. */
static void assert_problem(json_t *result, size_t index, const char *kind, const char *path, const char *other)
{
    json_t *problem = json_array_get(json_object_get(result, "problems"), index);
    assert_string_equal(text_in(problem, "kind"), kind);
    const char *const keys[] = {"path", "other"}, *const ends[] = {path, other};
    for (int i = 0; i < 2; i++) {
        if (ends[i])
            assert_contains(text_in(problem, keys[i]), ends[i]);
        else
            assert_true(json_is_null(json_object_get(problem, keys[i])));
    }
}

static size_t count_problems(json_t *result)
{
    return json_array_size(json_object_get(result, "problems"));
}

TEST(check_names_every_kind_of_problem)
{
    draw_class("messy/train/cat", 0, 30);
    draw_class("messy/train/dog", 100, 2);
    draw("messy/train/cat/z copy.png", 3, 16, false);
    draw("messy/train/dog/z mislabelled.png", 4, 16, false);
    draw("messy/test/cat/leaked.png", 5, 16, false);
    draw("messy/test/=fox/fox.png", 200, 16, false);
    write_text(scratch_path("messy/train/dog/page.jpg"), "<html>");
    assert_int_equal(symlink("nowhere", scratch_path("messy/train/dog/rot.jpg")), 0);

    json_t *result = parse_result(VIT22("check", scratch_path("messy"), "--json"));
    assert_near(number_in(result, "count"), 36, 0);
    assert_near(number_in(result, "imbalance"), 32, 0);
    assert_true(number_in(result, "unreadable") == 2 && number_in(result, "duplicates") == 2);
    json_t *cats = json_array_get(json_object_get(result, "per_class"), 1);
    assert_string_equal(text_in(cats, "class"), "cat");
    assert_true(number_in(cats, "count") == 32 && number_in(cats, "train") == 31 && number_in(cats, "test") == 1);
    assert_int_equal(count_problems(result), 7);
    assert_problem(result, 0, "unreadable", "page.jpg", NULL);
    assert_problem(result, 1, "unreadable", "rot.jpg", NULL);
    assert_problem(result, 2, "leak", "leaked.png", "who5_5.png");
    assert_problem(result, 3, "conflict", "z mislabelled.png", "who4_4.png");
    assert_problem(result, 4, "duplicate", "z copy.png", "who3_3.png");
    assert_problem(result, 5, "untrained", NULL, NULL);
    assert_problem(result, 6, "imbalance", NULL, NULL);

    outcome plain = assert_status(VIT22("check", scratch_path("messy"), "--strict"), 1);
    assert_contains(plain.out, "found a web page");
    assert_contains(plain.out, "untrained: =fox: ");
    assert_contains(plain.err, "has 7 problems");
}

TEST(a_clean_set_passes_and_idx_images_are_numbered)
{
    assert_contains(assert_status(VIT22("check", photos(), "--strict"), 0).out, "No problems");
    fixture_idx(scratch_path("idx/train-images-idx3-ubyte"), (const uint8_t[]){1, 2, 3, 4, 1, 2}, (int[]){3, 1, 2}, 3);
    fixture_idx(scratch_path("idx/train-labels-idx1-ubyte"), (const uint8_t[]){0, 1, 0}, (int[]){3}, 1);
    assert_problem(parse_result(VIT22("check", scratch_path("idx"), "--json")), 0, "duplicate", "ubyte[2]", "ubyte[0]");
    assert_refused(VIT22("split", scratch_path("idx"), "-o", scratch_path("idx.csv")), 2, "--val-fraction");
}

TEST(copies_are_found_by_their_pixels_and_on_request_by_their_looks)
{
    const uint8_t grey[] = {1, 2, 3, 4}, colour[] = {1, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 4};
    fixture_png(scratch_path("alike/a/grey.png"), grey, 2, 2, 1);
    fixture_png(scratch_path("alike/a/in colour.png"), colour, 2, 2, 3);
    fixture_png(scratch_path("alike/a/in a row.png"), grey, 4, 1, 1);
    draw_class("alike/a", 0, 30);
    draw("alike/a/x large.png", 77, LARGEST, false);
    draw("alike/a/x small.jpg", 77, 60, true);
    json_t *exact = parse_result(VIT22("check", scratch_path("alike"), "--json"));
    assert_int_equal(count_problems(exact), 2);
    assert_problem(exact, 1, "one-class", NULL, NULL);
    assert_problem(exact, 0, "duplicate", "in colour.png", "grey.png");
    json_t *similar = parse_result(VIT22("check", scratch_path("alike"), "--json", "--similar"));
    assert_int_equal(count_problems(similar), 3);
    assert_problem(similar, 1, "duplicate", "x small.jpg", "x large.png");
}

/* 100 pictures of ten subjects, a damaged file, and 20 copies under the other label. */
static const char *unsplit(void)
{
    if (!exists(scratch_path("pool"))) {
        draw_class("pool/photos/=\"odd\", é", 0, 60);
        draw_class("pool/photos/plain/deep", 60, 40);
        draw_class("pool/photos/plain/copies", 0, 20);
        write_text(scratch_path("pool/photos/plain/empty.jpg"), "");
    }
    return scratch_path("pool/photos");
}

TEST(a_split_reads_back_whole_without_leaks_wherever_it_is_moved)
{
    const char *data = unsplit();
    assert_int_equal(mkdir(scratch_path("pool/lists"), 0700), 0);
    outcome made = VIT22("split", data, "-o", scratch_path("pool/lists/a.csv"), "--test-fraction=0.25", "--json");
    json_t *counts = parse_result(made);
    assert_contains(made.err, "empty.jpg");
    assert_true(number_in(counts, "skipped") == 1 && number_in(counts, "duplicates") == 20);
    assert_true(number_in(counts, "validation_count") == 12 && number_in(counts, "test_count") == 30);

    assert_int_equal(rename(scratch_path("pool"), scratch_path("moved")), 0);
    json_t *checked = parse_result(VIT22("check", scratch_path("moved/lists/a.csv"), "--json"));
    assert_true(number_in(checked, "count") == 120 && number_in(checked, "leaks") == 0);
    json_t *odd = json_array_get(json_object_get(checked, "per_class"), 0);
    assert_string_equal(text_in(odd, "class"), "=\"odd\", é");
    assert_true(number_in(odd, "validation") == 6 && number_in(odd, "test") == 15);
    assert_contains(read_file(scratch_path("moved/lists/a.csv"), NULL), ",\"'=\"\"odd\"\", é\",");
    assert_status(VIT22("train", scratch_path("moved/lists/a.csv"), "-o", scratch_path("run"), SMALL_RUN, "--steps=1"),
                  0);
}

TEST(the_seed_alone_changes_a_split)
{
    const char *first = scratch_path("first.csv"), *second = scratch_path("second.csv");
    assert_status(VIT22("split", unsplit(), "-o", first, "--threads=1"), 0);
    assert_status(VIT22("split", unsplit(), "-o", second, "--threads=3"), 0);
    assert_true(same_bytes(first, second));
    assert_refused(VIT22("split", unsplit(), "-o", second, "--seed=1"), 1, "--force");
    assert_status(VIT22("split", unsplit(), "-o", second, "--seed=1", "--force"), 0);
    assert_false(same_bytes(first, second));
}

TEST(groups_stay_together_and_are_remembered)
{
    const char *loose = scratch_path("loose.csv"), *grouped = scratch_path("grouped.csv");
    assert_status(VIT22("split", unsplit(), "-o", loose), 0);
    assert_true(number_in(parse_result(VIT22("check", loose, "--group=who[0-9]+", "--json")), "leaks") > 0);

    json_t *counts = parse_result(VIT22("split", unsplit(), "-o", grouped, "--group=(who[0-9]+)_", "--json"));
    assert_true(number_in(counts, "groups") == 10 && number_in(counts, "test_count") == 12);
    assert_contains(read_file(grouped, NULL), ",who7\r\n");
    assert_status(VIT22("split", grouped, "-o", loose, "--force", "--seed=5"), 0);
    assert_near(number_in(parse_result(VIT22("check", loose, "--group=who[0-9]+", "--json")), "leaks"), 0, 0);
}

TEST(a_manifest_has_all_its_missing_files_named)
{
    draw_class("listed", 0, 2);
    write_text(scratch_path("listed/a.csv"), "path,label\nwho0_0.png,a\ngone.png,a\nwho1_1.png,b\nlost\\1.png,b\n");
    json_t *result = parse_result(VIT22("check", scratch_path("listed/a.csv"), "--json"));
    assert_problem(result, 0, "unreadable", "listed/gone.png", NULL);
    assert_problem(result, 1, "unreadable", "listed/lost/1.png", NULL);
    assert_contains(text_in(json_array_get(json_object_get(result, "problems"), 1), "reason"), "a.csv: line 5: ");
    assert_refused(VIT22("split", scratch_path("listed/a.csv"), "-o", scratch_path("b.csv"), "-q"), 1,
                   "a.csv: line 3: there is no file");
}

TEST(what_is_left_out_is_a_problem)
{
    draw_class("beside/train/a", 0, 2);
    draw_class("beside/train/b", 2, 2);
    draw_class("beside/test/a", 4, 1);
    draw_class("beside/eval/a", 5, 3);
    draw_class("beside", 8, 1);
    assert_contains(assert_status(VIT22("check", scratch_path("beside"), "--strict"), 1).err,
                    "eval: left out 3 images");
    json_t *result = parse_result(VIT22("check", scratch_path("beside"), "--json"));
    assert_true(number_in(result, "left_out") == 4 && number_in(result, "classes") == 2);
    assert_problem(result, 0, "left-out", NULL, NULL);
}

TEST(a_manifest_is_judged_from_its_own_folder_and_keeps_what_it_has)
{
    const char *list = scratch_path("set1/m.csv"), *output = scratch_path("set1/out.csv");
    draw_class("set1", 0, 2);
    write_text(list, "path,label,split,group\nwho0_0.png,a,train,x\nwho1_1.png,b,train,y\nwho0_0.png,a,test,z\n");
    json_t *result = parse_result(VIT22("check", list, "--group=^who[0-9]", "--json"));
    assert_problem(result, 0, "leak", "who0_0.png", "who0_0.png");
    assert_problem(result, 1, "group-leak", "who0_0.png", "who0_0.png");
    write_text(list, "path,label,group\nwho0_0.png,a,x\nwho1_1.png,b,y\n");
    assert_refused(VIT22("split", list, "-o", output, "--group=who[0-9]"), 2, "has groups");
    assert_refused(VIT22("split", list, "-o", list, "--force"), 2, "is the input");
    assert_refused(VIT22("split", list, "-o", scratch_path("out.tsv")), 2, ".csv");
    assert_refused(VIT22("split", list, "-o", "-"), 2, "cannot write to stdout");
}

TEST(odd_file_names_read_back)
{
    const char *const names[] = {"odd/a/ pad .png", "odd/a/back\\slash.png", "odd/a/caf\xE9.png", "odd/'=b/x;y.png"};
    for (int i = 0; i < 4; i++)
        draw(names[i], i, 16, false);
    assert_status(VIT22("split", scratch_path("odd"), "-o", scratch_path("odd/list.csv")), 0);
    json_t *result = parse_result(VIT22("check", scratch_path("odd/list.csv"), "--json", "--strict"));
    assert_near(number_in(result, "count"), 4, 0);
    assert_string_equal(text_in(json_array_get(json_object_get(result, "per_class"), 0), "class"), "'=b");
}

TEST(what_cannot_be_split_is_refused_and_leaves_no_file)
{
    const char *never = scratch_path("never.csv");
    assert_refused(VIT22("split", unsplit(), "-o", never, "--strict", "-q"), 1, "empty.jpg");
    assert_refused(VIT22("split", unsplit(), "-o", never, "--val-fraction=0.9"), 2, "nothing to train on");
    assert_refused(VIT22("split", unsplit(), "-o", never, "--group=(who"), 2, "no regular expression");
    assert_refused(VIT22("split", unsplit(), "-o", never, "--group=patient"), 2, "matches none");
    assert_contains(assert_status(VIT22("split", unsplit(), "-o", never, "--group=who"), 2).err, "nothing is left");
    draw_class("named/a", 0, 5);
    draw("named/a/line\nend.png", 9, 16, false);
    assert_refused(VIT22("split", scratch_path("named"), "-o", never, "-q"), 1, "cannot hold this name");
    assert_false(exists(never));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(check_names_every_kind_of_problem),
        cmocka_unit_test(a_clean_set_passes_and_idx_images_are_numbered),
        cmocka_unit_test(copies_are_found_by_their_pixels_and_on_request_by_their_looks),
        cmocka_unit_test(a_split_reads_back_whole_without_leaks_wherever_it_is_moved),
        cmocka_unit_test(the_seed_alone_changes_a_split),
        cmocka_unit_test(groups_stay_together_and_are_remembered),
        cmocka_unit_test(a_manifest_has_all_its_missing_files_named),
        cmocka_unit_test(what_is_left_out_is_a_problem),
        cmocka_unit_test(a_manifest_is_judged_from_its_own_folder_and_keeps_what_it_has),
        cmocka_unit_test(odd_file_names_read_back),
        cmocka_unit_test(what_cannot_be_split_is_refused_and_leaves_no_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
