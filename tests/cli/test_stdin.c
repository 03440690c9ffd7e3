/* The input "-": a list of paths on stdin. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "program.h"

#define WITH_STDIN(bytes, size, ...) with_stdin(bytes, size, WORDS(__VA_ARGS__))
#define PREDICT_FROM(list) WITH_STDIN(list, sizeof(list) - 1, "predict", "-m", run, "-", "--json")

/* It runs in the folder "here", which has a few pictures. */
static outcome with_stdin(const void *bytes, size_t size, const char *const *words)
{
    static const char *const names[] = {"a b.png", "é😀.png", "two\nlines.png", "more/1.png", "-"};
    const char *line[32] = {"-c", "cd \"$0\" && exec \"$@\" <../list", scratch_path("here"), program_path(NULL)};
    for (size_t i = 0; words[i]; i++)
        line[4 + i] = words[i];
    char program[4096];
    snprintf(program, sizeof program, "%s", line[3]);
    line[3] = program;
    for (int i = 0; i < 5; i++)
        fixture_png(scratch_path("here/%s", names[i]), (uint8_t[]){50 * i}, 1, 1, 1);
    write_file(scratch_path("list"), bytes, size);
    return finish(start((launch){"/bin/sh"}, line));
}

TEST(every_way_of_listing_gives_the_answers_of_the_command_line)
{
    const char *run = trained_run();
    const char *want = assert_status(WITH_STDIN("", 0, "predict", "-m", run, "a b.png", "é😀.png", "--json"), 0).out;
    assert_int_equal(count_lines(want), 2);
    assert_string_equal(PREDICT_FROM("a b.png\né😀.png").out, want);
    assert_string_equal(PREDICT_FROM("\xEF\xBB\xBF"
                                     "a b.png\r\n\r\n \t\né😀.png\r\n\n")
                            .out,
                        want);
    assert_string_equal(PREDICT_FROM("a b.png\0é😀.png\0").out, want);
    assert_string_equal(PREDICT_FROM("\"a b.png\"\r\n\"é😀.png\"\r\n").out, want);
    assert_string_equal(text_in(parse_result(PREDICT_FROM(".\\more\\1.png")), "path"), "./more/1.png");
    fixture_png(scratch_path("here/more\\1.png"), (uint8_t[]){9}, 1, 1, 1);
    assert_string_equal(text_in(parse_result(PREDICT_FROM("more\\1.png")), "path"), "more\\1.png");
    uint16_t wide[] = u"\uFEFFa b.png\r\né😀.png\r\n";
    assert_string_equal(WITH_STDIN(wide, sizeof wide - 2, "predict", "-m", run, "-", "--json").out, want);
    assert_string_equal(WITH_STDIN(wide + 1, sizeof wide - 4, "predict", "-m", run, "-", "--json").out, want);
    for (size_t i = 0; i < sizeof wide / 2; i++)
        wide[i] = __builtin_bswap16(wide[i]);
    assert_string_equal(WITH_STDIN(wide, sizeof wide - 2, "predict", "-m", run, "-", "--json").out, want);
    assert_string_equal(text_in(parse_result(PREDICT_FROM("two\nlines.png\0")), "path"), "two\nlines.png");
}

TEST(each_path_counts_as_named_in_the_place_of_the_dash)
{
    const char *run = trained_run(), list[] = "absent.png\nmore\n-\n";
    outcome result = WITH_STDIN(list, strlen(list), "embed", "-m", run, "a b.png", "-", "é😀.png", "-o", "../x.npy");
    assert_contains(assert_status(result, 4).err, "absent.png");
    assert_string_equal(read_file(scratch_path("x.paths.txt"), NULL), "a b.png\nmore/1.png\n-\né😀.png\n");
    assert_refused(PREDICT_FROM("\r\n"), 1, "stdin lists no paths");
    assert_refused(PREDICT_FROM("\x89PNG\r\n"), 2, "found an image");
}

TEST(a_list_past_the_limit_is_refused)
{
    const char *list = scratch_path("sparse"), *run = trained_run();
    write_text(list, "a.png\n");
    assert_int_equal(truncate(list, 1000000001), 0);
    char program[4096];
    snprintf(program, sizeof program, "%s", program_path(NULL));
    const char *const *line = WORDS("-c", "exec \"$@\" <\"$0\"", list, program, "predict", "-m", run, "-");
    assert_refused(finish(start((launch){"/bin/sh"}, line)), 1, "the limit of 1 GB");
}

/* The list is longer than one read. */
TEST(random_names_come_back_in_order)
{
    enum { COUNT = 1500, PIECES = 40 };
    static const char *const pieces[] = {"a", " ", "é", "😀", "\"", "\\", "\t", "'"}, *const ends[] = {"\n", "\r\n",
                                                                                                      "\n\n"};
    static char names[COUNT][4 * PIECES + 2], list[sizeof names + 2 * COUNT];
    uint64_t seed = 8;
    char *end = list;
    for (int i = 0; i < COUNT; i++) {
        char *next = stpcpy(names[i], "x");
        for (int j = 0; j < PIECES; j++) {
            seed = seed * 6364136223846793005U + 1442695040888963407U;
            next = stpcpy(next, pieces[seed >> 61]);
        }
        end = stpcpy(stpcpy(end, names[i]), ends[(seed >> 33) % 3]);
    }
    outcome result = WITH_STDIN(list, (size_t)(end - list), "predict", "-m", trained_run(), "-", "--json");
    json_t *lines = parse_lines(assert_status(result, 4).out);
    assert_int_equal(json_array_size(lines), COUNT);
    for (size_t i = 0; i < COUNT; i++)
        assert_string_equal(text_in(json_array_get(lines, i), "path"), names[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_way_of_listing_gives_the_answers_of_the_command_line),
        cmocka_unit_test(each_path_counts_as_named_in_the_place_of_the_dash),
        cmocka_unit_test(a_list_past_the_limit_is_refused),
        cmocka_unit_test(random_names_come_back_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
