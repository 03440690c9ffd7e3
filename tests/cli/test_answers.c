/* What embed writes, and predict's CSV, declined answers and heat maps. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "program.h"

static const char *photo(int index)
{
    assert_true(exists(photos()));
    return scratch_path("photos/test/class%d/%d.png", index % 3, index);
}

static const char *copy_photo(int index, const char *to)
{
    size_t size;
    const char *bytes = read_file(photo(index), &size);
    write_file(to, bytes, size);
    return to;
}

TEST(embed_keeps_rows_and_paths_in_step_past_failures_and_line_breaks)
{
    const char *run = trained_run(), *folder = scratch_path("mixed"), *output = scratch_path("mixed.npy");
    copy_photo(0, scratch_path("mixed/1 \"a\\\n\xe2\x80\xa8.png"));
    write_text(scratch_path("mixed/2.png"), "");
    const char *last = copy_photo(1, scratch_path("mixed/3 \\.png"));
    outcome result = assert_status(VIT22("embed", "-m", run, "absent.png", folder, "-o", output, "--json"), 4);
    json_t *summary = json_array_get(parse_lines(result.out), 0);
    assert_true(number_in(summary, "count") == 2 && number_in(summary, "width") == 16);
    assert_true(number_in(summary, "failed") == 1 && number_in(summary, "skipped") == 1);
    assert_contains(result.err, "absent.png");
    assert_contains(result.err, "2.png");
    const char *lines = read_file(scratch_path("mixed.paths.txt"), NULL);
    assert_int_equal(lines[0], '"');
    assert_string_equal(lines + 1, scratch_path("mixed/1 \\\"a\\\\\\u000a\\u2028.png\"\n%s\n", last));

    assert_status(VIT22("embed", "-m", run, photo(0), photo(1), "-o", scratch_path("clean"), "--batch=1"), 0);
    assert_true(same_bytes(scratch_path("clean"), output));
    assert_true(exists(scratch_path("clean.paths.txt")));

    assert_refused(VIT22("embed", "-m", run, folder, "-o", scratch_path("strict.npy"), "--strict", "-q"), 1, "2.png");
    assert_false(exists(scratch_path("strict.npy")) || exists(scratch_path("strict.paths.txt")));
}

TEST(embed_refuses_an_existing_output_before_it_opens_the_model)
{
    const char *output = scratch_path("kept.npy");
    write_text(output, "precious");
    assert_refused(VIT22("embed", "-m", "absent", photo(0), "-o", output), 1, "kept.npy exists already; --force");
    assert_string_equal(read_file(output, NULL), "precious");
    assert_status(VIT22("embed", "-m", trained_run(), photo(0), "-o", output, "--force", "--features=tokens"), 0);
    assert_contains(read_file(output, NULL) + 10, "(1, 2, 2, 16)");
    assert_refused(VIT22("embed", "-m", trained_run(), photo(0), "-o", scratch_path("no/x.npy"), "-q"), 1, "no/x.npy");
}

TEST(a_folder_of_idx_files_is_explained)
{
    const char *folder = fixture_idx_set(scratch_path("idx"), (fixture_set){2, 8, .train = 4});
    assert_refused(VIT22("embed", "-m", trained_run(), folder, "-o", scratch_path("idx.npy")), 4, "holds IDX files");
    assert_false(exists(scratch_path("idx.npy")));
    assert_refused(VIT22("predict", "-m", trained_run(), folder, "-q"), 4, "holds IDX files");
}

TEST(a_manifest_is_told_from_a_damaged_image)
{
    write_text(scratch_path("pets.CSV"), "path,label\n1.png,cat\n");
    assert_refused(VIT22("predict", "-m", trained_run(), scratch_path("pets.CSV"), "-q"), 4, "read manifests");
}

TEST(a_format_that_is_not_read_is_skipped_by_name)
{
    fixture_png(scratch_path("unread/a.png"), (uint8_t[]){9}, 1, 1, 1);
    write_file(scratch_path("unread/b.jxl"), "\0\0\0\fJXL \r\n\x87\n", 12);
    write_file(scratch_path("unread/c.jp2"), "\0\0\0\fjP  \r\n\x87\n", 12);
    outcome result = assert_status(VIT22("predict", "-m", trained_run(), scratch_path("unread"), "--json"), 0);
    assert_contains(result.err, "found JPEG XL");
    assert_contains(result.err, "found JPEG 2000");
    assert_contains(result.err, "skipped 2");
}

/* The warnings about these files overfill a pipe, so the program cannot end before the interrupt. */
TEST(an_interrupt_stops_either_command_and_leaves_no_array)
{
    const char *run = trained_run(), *folder = scratch_path("many"), *output = scratch_path("many/x.npy");
    for (int i = 0; i < 600; i++)
        write_text(scratch_path("many/%0240d.png", i), "");
    const char *const *const commands[] = {WORDS("embed", "-m", run, folder, "-o", output, "--threads=1"),
                                           WORDS("predict", "-m", run, folder, "--threads=1")};
    for (int i = 0; i < 2; i++) {
        int ends[2];
        char text[4096];
        assert_int_equal(pipe(ends), 0);
        child c = start((launch){.err = ends[1]}, commands[i]);
        close(ends[1]);
        assert_int_equal(read(ends[0], text, 1), 1);
        kill(c.pid, SIGINT);
        while (read(ends[0], text, sizeof text) > 0)
            continue;
        close(ends[0]);
        assert_status(finish(c), 128 + SIGINT);
    }
    assert_false(exists(output) || exists(scratch_path("many/x.paths.txt")));
}

TEST(csv_has_a_header_the_top_classes_and_a_row_for_a_failure)
{
    const char *run = trained_run();
    const char *csv = assert_status(VIT22("predict", "-m", run, photo(1), "a,\"b", "--csv", "--top=2"), 4).out;
    json_t *top = json_object_get(parse_result(VIT22("predict", "-m", run, photo(1), "--json", "--top=2")), "top");
    char want[5000], *end;
    snprintf(want, sizeof want, "path,label,probability,label_2,probability_2,error\r\n%s,class1,", photo(1));
    assert_memory_equal(csv, want, strlen(want));
    assert_near(strtod(csv + strlen(want), &end), number_in(json_array_get(top, 0), "probability"), 0);
    assert_memory_equal(end + 1, text_in(json_array_get(top, 1), "label"), strlen("class0"));
    assert_contains(csv, ",\r\n\"a,\"\"b\",,,,,\"cannot open a,\"\"b: ");
    assert_int_equal(count_matches(csv, "\r\n"), 3);

    csv = assert_status(VIT22("predict", "-m", run, photo(1), "absent", "--csv", "--logits"), 4).out;
    assert_contains(csv, "probability,logit_0,logit_1,logit_2,error\r\n");
    assert_int_equal(count_matches(csv, ","), 3 * 6);
    assert_refused(VIT22("predict", "-m", run, photo(1), "--csv", "--json"), 2, "not both");
}

TEST(names_in_csv_are_never_formulas)
{
    static const char *const names[] = {"=1+1", "+a", "-a", "@a", " =a", "a\nb\033", "a;b"};
    static const char *const cells[] = {"'=1+1", "'+a", "'-a", "'@a", "' =a", "a\nb?", "a;b"};
    const char *run = scratch_path("odd-run");
    for (int i = 0; i < 7; i++)
        copy_photo(i, scratch_path("odd/%s/1.png", names[i]));
    assert_status(VIT22("train", scratch_path("odd"), "-o", run, SMALL_RUN, "--steps", "0"), 0);
    const char *csv = assert_status(VIT22("predict", "-m", run, photo(0), "=cmd()", "--csv", "--top=7"), 4).out;
    for (int i = 0; i < 7; i++) {
        char cell[32];
        snprintf(cell, sizeof cell, ",\"%s\",0.14", cells[i]);
        assert_contains(csv, cell);
    }
    assert_contains(csv, "\r\n\"'=cmd()\",");
}

TEST(a_declined_answer_is_clear_in_every_form)
{
    const char *run = trained_run(), *image = photo(2);
    json_t *line = parse_result(VIT22("predict", "-m", run, image, "--json", "--min-confidence=1"));
    assert_true(json_is_null(json_object_get(line, "label")));
    json_t *best = json_array_get(json_object_get(line, "top"), 0);
    assert_string_equal(text_in(best, "label"), "class2");
    assert_near(number_in(line, "probability"), number_in(best, "probability"), 0);
    assert_contains(assert_status(VIT22("predict", "-m", run, image, "--min-confidence=1"), 0).out,
                    ".png\t(declined: class2)\t");
    const char *csv = VIT22("predict", "-m", run, image, "--csv", "--min-confidence=1").out;
    assert_contains(csv, "path,label,probability,declined,error\r\n");
    assert_contains(csv, ".png,,0.");
    assert_contains(csv, ",class2,\r\n");
    assert_contains(VIT22("predict", "-m", run, image, "--csv", "--min-confidence=0.34").out, ".png,class2,0.");
    assert_refused(VIT22("predict", "-m", run, image, "--min-confidence=90"), 2, "min-confidence");
}

TEST(heat_maps_of_equal_or_long_names_stay_apart_inside_their_folder)
{
    const char *run = trained_run(), *maps = scratch_path("new/maps");
    copy_photo(0, scratch_path("same/a/cat.png"));
    copy_photo(1, scratch_path("same/b/cat.png"));
    copy_photo(2, scratch_path("same/c/%0199d\xc3\xa9%050d.png", 0, 0));
    const char *folder = scratch_path("same/../same");
    outcome drawn = assert_status(VIT22("predict", "-m", run, folder, "--heat-map", maps, "--json", "--batch=2"), 0);
    const char *want[] = {scratch_path("new/maps/0001-cat.png"), scratch_path("new/maps/0002-cat.png"),
                          scratch_path("new/maps/0003-%0199d.png", 0)};
    for (size_t i = 0; i < 3; i++) {
        assert_string_equal(text_in(json_array_get(parse_lines(drawn.out), i), "heat_map"), want[i]);
        assert_memory_equal(read_file(want[i], NULL) + 12, "IHDR\0\0\0\xe0\0\0\0\xe0", 12);
    }
    assert_false(same_bytes(want[0], want[1]));

    assert_int_equal(unlink(want[0]), 0);
    assert_refused(VIT22("predict", "-m", run, folder, "--heat-map", maps), 1, "0002-cat.png exists already");
    assert_false(exists(want[0]));
    assert_status(VIT22("predict", "-m", run, folder, "--heat-map", maps, "--force"), 0);
    assert_refused(VIT22("predict", "-m", run, folder, "--heat-map", want[0], "-q"), 1, "0001-cat.png");
}

TEST(an_encoder_embeds_and_is_sent_to_probe_when_asked_to_predict)
{
    const char *encoder = scratch_path("encoder.safetensors"), *probed = scratch_path("probed.safetensors");
    assert_status(VIT22("convert", "--arch", "micro", SMALL_MODEL, "--classes", "0", "-o", encoder), 0);
    assert_refused(VIT22("predict", "-m", encoder, photo(0), "--csv", "-q"), 2, "vit22 probe");
    assert_status(VIT22("embed", "-m", encoder, photo(0), "-o", scratch_path("encoded.npy")), 0);

    launch example = {.program = "example_probe", .variable = "XDG_CACHE_HOME", .value = scratch_path("cache")};
    outcome shown = assert_status(finish(start(example, WORDS(encoder, photos(), probed, photo(2)))), 0);
    assert_contains(shown.out, "test accuracy ");
    assert_contains(shown.out, "file: class2 ");
    assert_contains(shown.out, "frame: class");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(embed_keeps_rows_and_paths_in_step_past_failures_and_line_breaks),
        cmocka_unit_test(embed_refuses_an_existing_output_before_it_opens_the_model),
        cmocka_unit_test(a_folder_of_idx_files_is_explained),
        cmocka_unit_test(a_manifest_is_told_from_a_damaged_image),
        cmocka_unit_test(a_format_that_is_not_read_is_skipped_by_name),
        cmocka_unit_test(an_interrupt_stops_either_command_and_leaves_no_array),
        cmocka_unit_test(csv_has_a_header_the_top_classes_and_a_row_for_a_failure),
        cmocka_unit_test(names_in_csv_are_never_formulas),
        cmocka_unit_test(a_declined_answer_is_clear_in_every_form),
        cmocka_unit_test(heat_maps_of_equal_or_long_names_stay_apart_inside_their_folder),
        cmocka_unit_test(an_encoder_embeds_and_is_sent_to_probe_when_asked_to_predict),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
