#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "data/braces.h"
#include "fixtures/shards.h"
#include "format/tar.h"
#include "opened.h"

/* One pixel of that grey. */
static void add_image(tar_draft *tar, const char *name, uint8_t grey)
{
    size_t size;
    fixture_png(scratch_path("pixel.png"), &grey, 1, 1, 1);
    const char *bytes = read_file(scratch_path("pixel.png"), &size);
    tar_add(tar, name, bytes, size);
}

static const char *save_pair(const char *name, const char *label, uint8_t grey)
{
    tar_draft tar = {0};
    add_image(&tar, "1.png", grey);
    tar_add_text(&tar, "1.cls", label);
    return tar_save(&tar, scratch_path("%s", name));
}

static bool open_draft(tar_draft *tar)
{
    tar_save(tar, scratch_path("a.tar"));
    return open_scratch("a.tar");
}

static int grey_of_sample(int64_t index)
{
    image img = {0};
    assert_ok(dataset_image(opened, &opened->splits[SPLIT_TRAIN].samples[index], &img, &err));
    int grey = img.pixels[0];
    image_free(&img);
    return grey;
}

TEST(names_that_come_again_and_captions_are_told)
{
    tar_draft tar = {0};
    for (int i = 0; i < 12; i++) {
        char image_name[16], label_name[16];
        snprintf(image_name, sizeof image_name, "%d.png", i % 10);
        snprintf(label_name, sizeof label_name, "%d.txt", i % 10);
        add_image(&tar, image_name, (uint8_t)i);
        tar_add_text(&tar, label_name, image_name);
    }
    assert_ok(open_draft(&tar));
    assert_int_equal(opened->left_out, 2);
    assert_int_equal(grey_of_sample(0), 10);
    assert_contains(layout_warnings(), "left out 2 images whose name comes again");
    assert_contains(layout_warnings(), "if those are captions");

    save_pair("beside/train-0.tar", "a", 0);
    save_pair("beside/extra/train-1.tar", "a", 1);
    assert_ok(open_scratch("beside"));
    assert_contains(layout_warnings(), "extra: left out 1 shard in a folder");
}

TEST(members_pair_by_the_name_up_to_the_first_dot_of_the_last_part)
{
    char image_name[320], label_name[320], want[512];
    snprintf(image_name, sizeof image_name, "%0150d/é%0150d.png", 1, 2);
    snprintf(label_name, sizeof label_name, "%0150d/é%0150d.cls", 1, 2);
    snprintf(want, sizeof want, "v1.0/1.png=10 v1.1/1.JPG=2 %s=long 3.input.png=3 ", image_name);
    for (int pax = 0; pax < 2; pax++) {
        tar_draft tar = {pax};
        tar_add_other(&tar, '5', "v1.0/", "");
        add_image(&tar, "v1.0/1.mask.png", 99);
        add_image(&tar, "./v1.0/1.png", 10);
        add_image(&tar, "v1.1/1.JPG", 11);
        add_image(&tar, image_name, 12);
        add_image(&tar, "3.input.png", 13);
        tar_add_text(&tar, "3.output.cls", "3");
        tar_add_text(&tar, label_name, "long");
        tar_add_text(&tar, "v1.1/1.cls", "2");
        tar_add_text(&tar, "v1.0/1.cls", "10");
        assert_ok(open_draft(&tar));
        assert_string_equal(described("a.tar/"), want);
        assert_string_equal(layout_warnings(), "");
        assert_int_equal(opened->splits[SPLIT_TRAIN].samples[0].label, 2);
        for (int i = 0; i < 4; i++)
            assert_int_equal(grey_of_sample(i), 10 + i);
    }
}

TEST(a_label_comes_from_cls_else_json_else_a_short_text)
{
    static const char *const cases[][4] = {
        {"\xEF\xBB\xBF 7\r\n", "{\"label\": 1}", "t", "7"},
        {NULL, "{\"class\": 3, \"cls\": 2, \"label\": \"cafe\xCC\x81\"}", "t", "café"},
        {NULL, "{\"class\": 3, \"cls\": -2.0, \"label\": null}", "t", "-2"},
        {NULL, "\xEF\xBB\xBF{\"class\": true}", "t", "true"},
        {NULL, "{\"width\": 1}", "a cat\n", "a cat"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        tar_draft tar = {0};
        tar_add_text(&tar, "1.txt", cases[i][2]);
        tar_add_text(&tar, "1.json", cases[i][1]);
        if (cases[i][0])
            tar_add_text(&tar, "1.cls", cases[i][0]);
        add_image(&tar, "1.png", 0);
        assert_ok(open_draft(&tar));
        assert_string_equal(opened->classes.items[0], cases[i][3]);
    }
}

static void add_orphans(tar_draft *tar)
{
    static const char *const texts[][2] = {
        {"1.cls", "a"}, {"2.cls", "b"}, {"4.json", "{\"label\": "}, {"4.txt", "a caption"}, {"5.txt", "two\nlines"},
        {"6.cls", ""},  {"6.txt", "c"}, {"._1.cls", "junk"},        {"README.md", "notes"}, {"__MACOSX/1.cls", "junk"}};
    static const char *const images[] = {"1.png", "3.png", "4.png", "5.png", "6.png", "._1.png", "__MACOSX/1.png"};
    for (size_t i = 0; i < COUNT_OF(images); i++)
        add_image(tar, images[i], 0);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        tar_add_text(tar, texts[i][0], texts[i][1]);
}

TEST(orphans_are_named_and_counted_and_junk_is_passed_over)
{
    tar_draft tar = {0};
    add_orphans(&tar);
    assert_ok(open_draft(&tar));
    assert_string_equal(described("a.tar/"), "1.png=a ");
    assert_int_equal(opened->left_out, 5);
    const char *warnings = layout_warnings();
    assert_contains(warnings, "a.tar/2.cls: it has no image");
    assert_contains(warnings, "a.tar/3.png: it has no label");
    assert_contains(warnings, "a.tar/4.png: 4.json: line 1");
    assert_contains(warnings, "a.tar/6.png: 6.cls is not one short line");
    assert_contains(warnings, "4 images without a label and 1 label without an image");
    add_image(&tar, "1.png", 0);
    assert_fails(open_draft(&tar), VIT22_ERROR_DAMAGED, "found no labelled images; left out");
    add_image(&tar, "cat.1.png", 0);
    add_image(&tar, "cat.2.png", 0);
    assert_fails(open_draft(&tar), VIT22_ERROR_DAMAGED, "a.tar: both cat.1.png and cat.2.png could be the image");
}

TEST(hard_links_later_copies_and_joined_files_read_as_they_unpack)
{
    tar_draft tar = {0};
    add_image(&tar, "1.png", 1);
    tar_add_text(&tar, "1.cls", "old");
    tar_add_other(&tar, '1', "2.png", "./1.png");
    tar_add_other(&tar, '1', "2.cls", "1.cls");
    tar_add_other(&tar, '2', "3.png", "/elsewhere.png");
    size_t size, more_size;
    const char *bytes = read_file(tar_save(&tar, scratch_path("a.tar")), &size);
    const char *more = read_file(save_pair("b.tar", "new", 5), &more_size);
    text_buffer joined = {0};
    buffer_append(&joined, bytes, size);
    buffer_append(&joined, more, more_size);
    write_file(scratch_path("joined"), joined.text, joined.length);
    buffer_free(&joined);
    assert_ok(open_scratch("joined"));
    assert_string_equal(described("joined/"), "1.png=new 2.png=old ");
    assert_true(grey_of_sample(0) == 5 && grey_of_sample(1) == 1);
}

TEST(a_folder_of_shards_is_split_by_subfolders_or_by_names)
{
    save_pair("named/pets-train-10.tar", "b", 0);
    save_pair("named/pets-train-2.tar", "a", 0);
    save_pair("named/val0.tar", "b", 0);
    save_pair("named/Test/train.tar", "c", 0);
    write_text(scratch_path("named/._val0.tar"), "junk");
    write_text(scratch_path("named/val0.tar.gz"), "\x1F\x8B");
    assert_ok(open_scratch("named/"));
    assert_string_equal(described("named/"), "pets-train-2.tar/1.png=a pets-train-10.tar/1.png=b | val0.tar/1.png=b | "
                                             "Test/train.tar/1.png=c ");
    save_pair("named/latest.tar", "a", 0);
    assert_fails(open_scratch("named"), VIT22_ERROR_DAMAGED, "latest.tar: its name has no split");
    save_pair("whole/test/0.tar", "a", 0);
    assert_ok(open_scratch("whole"));
    assert_string_equal(described("whole/"), "| | test/0.tar/1.png=a ");
    assert_ok(open_scratch("whole/test"));
    assert_string_equal(described("whole/"), "test/0.tar/1.png=a ");
}

TEST(class_folders_win_over_an_archive_beside_them)
{
    save_pair("both/0.tar", "a", 0);
    fixture_png(scratch_path("both/previews/1.png"), (uint8_t[]){0}, 1, 1, 1);
    assert_ok(open_scratch("both"));
    assert_string_equal(described("both/"), "0.tar/1.png=a ");
    assert_contains(layout_warnings(), "not the folder 'previews'");
    fixture_png(scratch_path("both/cat/1.png"), (uint8_t[]){0}, 1, 1, 1);
    assert_ok(open_scratch("both"));
    assert_string_equal(described("both/"), "cat/1.png=cat previews/1.png=previews ");
}

static bool append_word(void *words, const char *word, vit22_error *unused)
{
    (void)unused;
    buffer_format(words, "%s ", word);
    return true;
}

TEST(braces_name_a_range_of_shards)
{
    static const char *const cases[][2] = {{"{008..010}", "008 009 010 "},
                                           {"{9..10}.tar", "9.tar 10.tar "},
                                           {"{1..0}{a,}", "1a 1 0a 0 "},
                                           {"{x}{{0..1}{1..}", "{x}{0{1..} {x}{1{1..} "}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        text_buffer words = {0};
        assert_ok(braces_expand(cases[i][0], append_word, &words, &err));
        assert_string_equal(words.text, cases[i][1]);
        buffer_free(&words);
    }
    save_pair("range/train-09.tar", "a", 0);
    save_pair("range/train-10.tar", "b", 0);
    save_pair("range/val-09.tar", "c", 0);
    assert_ok(open_scratch("range/train-{09..10}.tar"));
    assert_string_equal(described("range/"), "train-09.tar/1.png=a train-10.tar/1.png=b ");
    assert_ok(open_scratch("range/{val,train}-09.tar"));
    assert_string_equal(described("range/"), "train-09.tar/1.png=a | val-09.tar/1.png=c | ");
    assert_fails(dataset_check_path(scratch_path("range/train-{09..11}.tar"), &err), VIT22_ERROR_IO,
                 "train-11.tar: there is no such shard");
    assert_fails(open_scratch("{0..999999999999999999}{0..99}"), VIT22_ERROR_USAGE, "past the limit");
}

TEST(a_shard_that_is_cut_off_broken_or_compressed_is_refused_by_name)
{
    size_t size;
    const char *path = scratch_path("bad/0.tar");
    char *bytes = read_file(save_pair("bad/0.tar", "a", 0), &size);
    for (size_t cut = 0; cut < size - TAR_BLOCK; cut += 128) {
        write_file(path, bytes, cut);
        assert_fails(open_scratch("bad"), VIT22_ERROR_DAMAGED, "0.tar: the tar file is cut off");
    }
    write_file(path, bytes, (size_t)2 * TAR_BLOCK);
    assert_int_equal(truncate(path, INT64_C(1) << 32), 0);
    assert_fails(open_scratch("bad"), VIT22_ERROR_DAMAGED, "as an unfinished download does");
    bytes[2 * TAR_BLOCK] ^= 1;
    write_file(path, bytes, size);
    assert_fails(open_scratch("bad"), VIT22_ERROR_DAMAGED, "0.tar: expected a tar header at byte 1024");
    write_text(path, "\x1F\x8B");
    assert_fails(open_scratch("bad/0.tar"), VIT22_ERROR_DAMAGED, "0.tar: a compressed shard");
    assert_contains(err.message, "gunzip");
    save_pair("bad/0.tar", "a", 0);
    write_text(scratch_path("bad/1.tar.zst"), "\x28\xB5\x2F\xFD");
    assert_fails(open_scratch("bad"), VIT22_ERROR_DAMAGED, "1.tar.zst: a compressed shard");
    assert_fails(dataset_open_clips(path, (clip_embedder){0}, &err), VIT22_ERROR_UNSUPPORTED,
                 "list them in a manifest");
}

static data_fingerprint checked_fingerprint(void)
{
    assert_ok(dataset_check(opened, SPLIT_TRAIN, (check_options){2}, &err));
    return dataset_fingerprint(opened, SPLIT_TRAIN);
}

TEST(a_member_is_checked_and_hashed_as_a_file_is_and_any_change_is_noticed)
{
    uint64_t of_member, of_file;
    save_pair("edit.tar", "a", 1);
    assert_ok(open_scratch("edit.tar"));
    const data_sample *sample = opened->splits[SPLIT_TRAIN].samples;
    int64_t size = sample->size;
    assert_ok(sample_content(sample, &of_member, &err));
    assert_ok(sample_content(&(data_sample){scratch_path("pixel.png")}, &of_file, &err));
    data_fingerprint before = checked_fingerprint();
    assert_true(of_member == of_file && sample->content == of_file);
    assert_true(fingerprint_equal(checked_fingerprint(), before));

    file_content content;
    save_pair("edit.tar", "a", 2);
    assert_fails(sample_read(sample, &content, &err), VIT22_ERROR_IO, "edit.tar/1.png: the shard has changed");
    assert_ok(open_scratch("edit.tar"));
    assert_int_equal(opened->splits[SPLIT_TRAIN].samples[0].size, size);
    assert_false(fingerprint_equal(checked_fingerprint(), before));

    tar_draft tar = {0};
    tar_add_text(&tar, "dir/1.jpg", "<html>");
    tar_add_text(&tar, "dir/1.cls", "a");
    assert_ok(open_draft(&tar));
    assert_fails(dataset_check(opened, SPLIT_TRAIN, (check_options){1, true}, &err), VIT22_ERROR_DAMAGED,
                 "a.tar/dir/1.jpg: expected");
    write_text(scratch_path("a.tar"), "");
    assert_fails(dataset_check(opened, SPLIT_TRAIN, (check_options){1}, &err), VIT22_ERROR_IO, "has changed");
}

TEST(there_may_be_more_shards_than_descriptors)
{
    char name[32];
    for (int i = 0; i < 100; i++) {
        snprintf(name, sizeof name, "many/%d.tar", i);
        save_pair(name, "a", (uint8_t)i);
    }
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &usual), 0);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){50, usual.rlim_max}), 0);
    assert_ok(open_scratch("many"));
    for (int i = 0; i < 100; i++)
        assert_int_equal(grey_of_sample(i), i);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &usual), 0);
}

TEST(every_allocation_may_fail)
{
    tar_draft tar = {0};
    add_orphans(&tar);
    add_image(&tar, "7.png", 7);
    tar_add_text(&tar, "7.json", "{\"label\": 7}");
    tar_save(&tar, scratch_path("faults/train/0.tar"));
    save_pair("faults/train/1.tar", "b", 1);
    write_text(scratch_path("faults/train/1.tgz"), "");
    assert_survives_allocation_faults("faults");
    assert_survives_allocation_faults("faults/train/{0..1}.tar");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_that_come_again_and_captions_are_told),
        cmocka_unit_test(members_pair_by_the_name_up_to_the_first_dot_of_the_last_part),
        cmocka_unit_test(a_label_comes_from_cls_else_json_else_a_short_text),
        cmocka_unit_test(orphans_are_named_and_counted_and_junk_is_passed_over),
        cmocka_unit_test(hard_links_later_copies_and_joined_files_read_as_they_unpack),
        cmocka_unit_test(a_folder_of_shards_is_split_by_subfolders_or_by_names),
        cmocka_unit_test(class_folders_win_over_an_archive_beside_them),
        cmocka_unit_test(braces_name_a_range_of_shards),
        cmocka_unit_test(a_shard_that_is_cut_off_broken_or_compressed_is_refused_by_name),
        cmocka_unit_test(a_member_is_checked_and_hashed_as_a_file_is_and_any_change_is_noticed),
        cmocka_unit_test(there_may_be_more_shards_than_descriptors),
        cmocka_unit_test(every_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
