#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "data/manifest.h"
#include "fixtures/fixtures.h"
#include "opened.h"

#define CLEAN "path,label\ncat/1.png,cat\ncafé/2.png,café’s\ncat/3.png,cat\n"
#define CLEAN_SAMPLES "cat/1.png=cat café/2.png=café’s cat/3.png=cat "

static void add_image(const char *name)
{
    fixture_png(scratch_path("set/%s", name), (uint8_t[]){0}, 1, 1, 1);
}

static int add_images(void **state)
{
    (void)state;
    add_image("cat/1.png");
    add_image("café/2.png");
    add_image("cat/3.png");
    return 0;
}

static bool open_text(const char *text)
{
    write_text(scratch_path("set/m.csv"), text);
    return open_scratch("set/m.csv");
}

static void assert_reads_as(const char *text, const char *samples)
{
    assert_ok(open_text(text));
    assert_string_equal(described("set/"), samples);
}

static void assert_is_clean_set(data_fingerprint clean)
{
    assert_string_equal(described("set/"), CLEAN_SAMPLES);
    assert_true(fingerprint_equal(dataset_fingerprint(opened, SPLIT_TRAIN), clean));
    assert_string_equal(layout_warnings(), "");
}

TEST(every_way_of_saving_gives_the_same_data_set)
{
    static const char *const forms[] = {
        "\xEF\xBB\xBFpath,label\r\ncat/1.png,cat\r\ncafé/2.png,café’s\r\ncat/3.png,cat",
        "path,label\rcat/1.png,cat\rcaf\xE9/2.png,caf\xE9\x92s\rcat/3.png,cat\r",
        "path,label\ncat/1.png,cat\ncafe\xCC\x81/2.png,cafe\xCC\x81’s\ncat/3.png,cat\n",
        "path;label\ncat/1.png;cat\ncafé/2.png;café’s\ncat/3.png;cat\n",
        "path\tlabel\ncat/1.png\tcat\ncafé/2.png\tcafé’s\ncat/3.png\tcat\n",
        "sep=;\npath;label\ncat/1.png;cat\ncafé/2.png;café’s\ncat/3.png;cat\n",
        "sep=:\npath:label\ncat/1.png:cat\ncafé/2.png:café’s\ncat/3.png:cat\n",
        "Pets, by class\n,\npath;label\ncat/1.png;cat\ncafé/2.png;café’s\ncat/3.png;cat\n",
        "Files,of pets\n\npath,label\n\ncat/1.png,cat\n , \ncafé/2.png,café’s\n# checked\ncat/3.png,cat\n,,\n\n",
        " path , label \n cat/1.png ,\" cat \"\n\"café/2.png\" ,\tcafé’s\xC2\xA0\ncat/3.png,cat \n",
        "Class Name,FILE_PATH\ncat,cat/1.png\ncafé’s,café/2.png\ncat,cat/3.png\n",
        ",path,note,class_id,label\n0,cat/1.png,\"a,\nb\",1,cat\n1,café/2.png,12\" x,2,café’s\n2,cat/3.png,,1,cat,\n",
        "id,photo,label\n7,cat/1.png,cat\n8,café/2.png,café’s\n9,cat/3.png,cat\n",
        "mask,image,label\ncat/3.png,cat/1.png,cat\ncat/3.png,café/2.png,café’s\ncat/1.png,cat/3.png,cat\n",
        "path,label\ncat/1.png,cat\n# checked, May, 2024\ncafé/2.png,café’s\n#cat/1.png,dog\ncat/3.png,cat\n",
        "cat/1.png,cat\ncafé/2.png,café’s\ncat/3.png,cat\n",
        "cat/1.png,cat\n# path,label\ncafé/2.png,café’s\ncat/3.png,cat\n",
        "#old.png,dog\nlabel,path\ncat,cat/1.png\ncafé’s,café/2.png\ncat,cat/3.png\n",
        "Pets\ncat\tcat/1.png\ncafé’s\tcafé/2.png\ncat\tcat/3.png\n",
        "path,label\ncat\\1.png,cat\n.\\café\\2.png,café’s\n./cat//3.png,cat\n",
        "path,label,split\ncat/1.png,cat,\ncafé/2.png,café’s,\n\xEF\xBB\xBFpath,label,split\ncat/3.png,cat\n",
    };
    assert_reads_as("filename,species\ncat/1.png,cat\n# file, class\ncafé/2.png,café’s\ncat/3.png,cat\n",
                    CLEAN_SAMPLES);
    assert_reads_as(CLEAN, CLEAN_SAMPLES);
    data_fingerprint clean = dataset_fingerprint(opened, SPLIT_TRAIN);
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        assert_ok(open_text(forms[i]));
        assert_is_clean_set(clean);
    }
    static const uint16_t wide[] = u"\uFEFFpath\tlabel\r\ncat/1.png\tcat\r\ncafé/2.png\tcafé’s\r\ncat/3.png\tcat\r\n";
    write_file(scratch_path("set/wide.txt"), wide, sizeof wide - 2);
    assert_ok(open_scratch("set/wide.txt"));
    assert_is_clean_set(clean);
}

TEST(splits_and_groups_come_from_their_columns)
{
    assert_reads_as("Group,split,path,label\né,TRAIN,cat/1.png,10\n,test,café/2.png,2\ne\xCC\x81,valid,cat/3.png,2\n",
                    "cat/1.png=10@é | cat/3.png=2@é | café/2.png=2 ");
    assert_int_equal(opened->splits[SPLIT_TRAIN].samples[0].label, 1);
    assert_ptr_equal(opened->splits[SPLIT_TRAIN].samples[0].group, opened->splits[SPLIT_VALIDATION].samples[0].group);
    assert_reads_as("val,cat/1.png,train\ntrain,cat/3.png,bus\n", "cat/3.png=bus | cat/1.png=train | ");
}

TEST(a_path_is_relative_to_the_manifest_or_absolute_and_a_move_is_no_change)
{
    text_buffer text = {0};
    buffer_format(&text, "path,label\n%s,a\n../set/cat/3.png,b\n", scratch_path("set/cat/1.png"));
    write_text(scratch_path("lists/m.csv"), text.text);
    buffer_free(&text);
    assert_ok(open_scratch("lists/m.csv"));
    assert_string_equal(described(""), "set/cat/1.png=a lists/../set/cat/3.png=b ");
    assert_ok(open_text(CLEAN));
    data_fingerprint before = dataset_fingerprint(opened, SPLIT_TRAIN);
    assert_int_equal(symlink("set", scratch_path("moved")), 0);
    assert_ok(open_scratch("moved/m.csv"));
    assert_true(fingerprint_equal(dataset_fingerprint(opened, SPLIT_TRAIN), before));
    assert_ok(open_text("path,label\ncat/3.png,cat\ncafé/2.png,café’s\ncat/1.png,cat\n"));
    assert_false(fingerprint_equal(dataset_fingerprint(opened, SPLIT_TRAIN), before));
}

TEST(odd_names_on_the_disk_are_found)
{
    static const char *const names[] = {"a\\b.png", " c.png", "d\xE9.png", "e\xCC\x81.png", "=f.png", "#g.png", "bare"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        add_image(names[i]);
    assert_reads_as("path,label\na\\b.png,a\n\" c.png\",a\nd\xE9.png,a\né.png,a\n'=f.png,a\n#g.png,a\nbare,a\n",
                    "a\\b.png=a  c.png=a d\xE9.png=a e\xCC\x81.png=a =f.png=a #g.png=a bare=a ");
}

TEST(an_apostrophe_goes_only_if_it_guards_a_formula)
{
    static const char *const cells[][2] = {
        {"\"'=1+1\"", "=1+1"}, {"'-1", "-1"},      {"\"' @a \"", " @a "},
        {"\"'\ta\"", "\ta"},   {"''=a", "'=a"},    {"\" '+a \"", "+a"},
        {"'tis", "'tis"},      {"=bare", "=bare"}, {"\"<a> \"\"b\"\"\"", "<a> \"b\""}};
    for (size_t i = 0; i < COUNT_OF(cells); i++) {
        char text[64];
        snprintf(text, sizeof text, "path,label\ncat/1.png,%s\n", cells[i][0]);
        assert_ok(open_text(text));
        assert_string_equal(opened->classes.items[0], cells[i][1]);
    }
}

TEST(what_is_ambiguous_is_named_with_its_line_and_cure)
{
    static const char *const cases[][2] = {
        {"\npath,class,category\n", "m.csv: line 2: both 'class' and 'category' could be the label column; give"},
        {"path,label,Label\n", "line 1: both 'label' and 'Label'"},
        {"path,width,height\ncat/1.png,1,1\n", "line 1: both 'width' and 'height' could be the label; name the right"},
        {"cat/1.png,cat,17\n", "line 1: both 'cat' and '17' could be the label; add a first line"},
        {"path,split\ncat/1.png,train\n", "line 1: there is no column of labels"},
        {"name,label\nbare,a\n", "line 1: there is no column of files"},
        {"cat/1.png cat\n", "line 1: expected a header such as path,label"},
        {"", "expected a header"},
        {"path,label\n", "found no labelled images"},
        {"path,label\ncat/1.png,tench, Tinca\n", "line 2: 'Tinca' lies beyond the 2 columns of the header; put quotes"},
        {"path,label\ncat/1.png,\"a\nb\"\ncat/3.png,\"cat\ncafé/2.png,b\n", "line 4: a cell starts with a quote"},
        {"path,label\ncat/1.png,\"cat\ncat/3.png,\"cat\n", "line 2: a cell starts with a quote"},
        {"Cover,cat/3.png\npath,label\ncat/1.png,a\n",
         "line 2 looks like the header, but line 1 above it names a file"},
        {"cat/3.png;a\n\nclass;file\na;cat/1.png\n", "line 3 looks like the header, but line 1"},
        {"path,label\n,cat\n", "line 2: the label 'cat' has no path"},
        {"path,label,split\ncat/1.png,a,3\n", "line 2: the split is '3'; write train, val or test"},
        {"path,label,split\ncat/1.png,a,val\ncat/3.png,a,\n", "line 3: cat/3.png has no split, but line 2 has one"},
        {"path,label\ncat/1.png,a\n./cat\\1.png,b\n", "line 3: ./cat\\1.png has the label 'b', but on line 2 'a'"},
        {"path,label,split\ncat/1.png,a,train\ncat/1.png,a,test\n",
         "line 3: cat/1.png is in the test split, but on line 2 in the train split"},
        {"path,label\nclip.mp4,a\n", "videos need --frames"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails(open_text(cases[i][0]), VIT22_ERROR_DAMAGED, cases[i][1]);
}

TEST(a_missing_file_is_an_input_error_that_names_its_row)
{
    assert_fails(open_text("path,label\ncat/1.png,a\n\ncat/9.png,a\n"), VIT22_ERROR_IO,
                 "m.csv: line 4: there is no file");
    assert_contains(err.message, "set/cat/9.png");
    assert_fails(open_text("path,label\ncat,a\n"), VIT22_ERROR_IO, "line 2: expected a regular file");
}

TEST(what_is_left_out_or_guessed_is_told)
{
    assert_reads_as("file,breed\ncat/1.png,Cat\nnew.png,\nclip.mp4,cat\ncat/3.png,cat\ncat/3.png,cat\n",
                    "cat/1.png=Cat cat/3.png=cat cat/3.png=cat ");
    const char *warnings = layout_warnings();
    assert_int_equal(opened->left_out, 2);
    assert_contains(warnings, "line 3: left out 'new.png', which has no label");
    assert_contains(warnings, "line 4: left out 'clip.mp4', which is a video");
    assert_contains(warnings, "left out 2 rows in all");
    assert_contains(warnings, "line 1: no column is named 'label', so 'breed' is taken");
    assert_contains(warnings, "in 1 row from line 6");
    assert_contains(warnings, "'Cat' and 'cat' are two classes");
    assert_reads_as("Bild;Klasse\ncat/1.png;a\n", "cat/1.png=a ");
    assert_contains(layout_warnings(), "'Klasse' is taken");
    assert_reads_as("path,label\ncat/1.png,3.0\ncat/3.png,#N/A\n", "cat/1.png=3.0 cat/3.png=#N/A ");
    assert_contains(layout_warnings(), "line 2: '3.0' is taken as the name of a class; if labels are whole numbers");
    assert_contains(layout_warnings(), "line 3: '#N/A' is taken as the name of a class; if it stands for no label");
    assert_reads_as("cat/3.png,\ncat/1.png,a\n", "cat/1.png=a ");
    assert_contains(layout_warnings(), "line 1: left out 'cat/3.png'");
}

TEST(for_clips_the_rows_are_videos)
{
    write_text(scratch_path("set/a.mp4"), "");
    assert_ok(open_text("video,label\na.mp4,run\ncat/1.png,sit\n"));
    dataset_close(opened);
    assert_ok(opened = dataset_open_clips(scratch_path("set/m.csv"), (clip_embedder){0}, &err));
    assert_string_equal(described("set/"), "a.mp4=run ");
    assert_contains(layout_warnings(), "line 3: left out 'cat/1.png', which is no video");
}

TEST(columns_are_known_by_what_they_hold)
{
    assert_ok(open_text("file,label,usage\ncat/1.png,cat,train\ncat/3.png,cat,test\n"));
    assert_int_equal(opened->splits[SPLIT_TEST].count, 1);
    assert_contains(layout_warnings(), "no column is named 'split', so 'usage' is taken for it");
    assert_ok(open_text("file,label,notes\ncat/1.png,cat\n"));
    assert_string_equal(layout_warnings(), "");
    assert_fails(open_text("left,right,label\ncat/1.png,cat/3.png,cat\n"), VIT22_ERROR_DAMAGED,
                 "both 'left' and 'right' could be the path");
    add_image("#1.png");
    assert_reads_as("path,label\n#1.png,cat\n", "#1.png=cat ");
}

TEST(a_missing_file_has_its_likely_cause_named)
{
    assert_fails(open_text("path,label\nC:\\me\\1.png,cat\n"), VIT22_ERROR_IO, "on a Windows drive");
    assert_fails(open_text("path,label\ncat/1.JPG,cat\n"), VIT22_ERROR_IO, "but there is 1.png");
    assert_fails(open_text("path,label\ncat/3,cat\n"), VIT22_ERROR_IO, "but there is 3.png");
}

TEST(copies_are_held_out_together)
{
    text_buffer text = {0};
    for (int i = 0; i < 40; i++) {
        fixture_png(scratch_path("set/twins/%d.png", i), (uint8_t[]){(uint8_t)(i % 20)}, 1, 1, 1);
        buffer_format(&text, "twins/%d.png,%s\n", i, i % 2 ? "cat" : "dog");
    }
    assert_ok(open_text(text.text));
    buffer_free(&text);
    assert_ok(dataset_check(opened, SPLIT_TRAIN, (check_options){1}, &err) && dataset_hold_out(opened, 0.3, 0, &err));
    const data_split *train = &opened->splits[SPLIT_TRAIN], *held = &opened->splits[SPLIT_VALIDATION];
    assert_int_equal(held->count, 12);
    for (int64_t i = 0; i < train->count; i++)
        for (int64_t j = 0; j < held->count; j++)
            assert_int_not_equal(train->samples[i].content, held->samples[j].content);
}

TEST(other_files_and_those_past_a_limit_are_refused)
{
    write_text(scratch_path("set/m.xlsx"), "PK\3\4");
    assert_fails(open_scratch("set/m.xlsx"), VIT22_ERROR_DAMAGED, "save its sheet as CSV");
    write_text(scratch_path("set/m.csv.gz"), "\x1F\x8B");
    assert_fails(open_scratch("set/m.csv.gz"), VIT22_ERROR_DAMAGED, "unpack it with gunzip");
    text_buffer text = {0};
    buffer_format(&text, "path,label\n%*s\n", ROW_SIZE_LIMIT, "a");
    assert_fails(open_text(text.text), VIT22_ERROR_DAMAGED, "line 2: the row is longer than the limit");
    memset(text.text + strlen("path,label\n"), ',', ROW_CELL_LIMIT);
    text.text[ROW_SIZE_LIMIT / 2] = '\0';
    assert_fails(open_text(text.text), VIT22_ERROR_DAMAGED, "more cells than the limit of 100000");
    buffer_free(&text);
    assert_int_equal(truncate(scratch_path("set/m.csv"), MANIFEST_SIZE_LIMIT + 1), 0);
    assert_fails(open_scratch("set/m.csv"), VIT22_ERROR_DAMAGED, "past the limit of 4000000000");
}

TEST(every_allocation_may_fail)
{
    add_image("o\xCC\x82.png");
    write_text(scratch_path("set/m.csv"), "Pets\nfile;breed;split;group\ncat\\1.png;Cat;train;g\nô.png;cat;train;h\n"
                                          "new.png;;;\nô.png;cat;train;\ncat/3.png;12\" b;test;g\n");
    assert_survives_allocation_faults("set/m.csv");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_way_of_saving_gives_the_same_data_set),
        cmocka_unit_test(splits_and_groups_come_from_their_columns),
        cmocka_unit_test(a_path_is_relative_to_the_manifest_or_absolute_and_a_move_is_no_change),
        cmocka_unit_test(odd_names_on_the_disk_are_found),
        cmocka_unit_test(an_apostrophe_goes_only_if_it_guards_a_formula),
        cmocka_unit_test(what_is_ambiguous_is_named_with_its_line_and_cure),
        cmocka_unit_test(a_missing_file_is_an_input_error_that_names_its_row),
        cmocka_unit_test(what_is_left_out_or_guessed_is_told),
        cmocka_unit_test(for_clips_the_rows_are_videos),
        cmocka_unit_test(columns_are_known_by_what_they_hold),
        cmocka_unit_test(a_missing_file_has_its_likely_cause_named),
        cmocka_unit_test(copies_are_held_out_together),
        cmocka_unit_test(other_files_and_those_past_a_limit_are_refused),
        cmocka_unit_test(every_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, add_images, NULL);
}
