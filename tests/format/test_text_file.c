#include "format/text_file.h"

#include <string.h>

#include "base/memory.h"
#include "support/test.h"

#define SAVED(bytes) saved(bytes, sizeof(bytes) - 1)

static const char *saved(const char *bytes, size_t size)
{
    write_file(scratch_path("notes.txt"), bytes, size);
    return scratch_path("notes.txt");
}

static void assert_reads_as(const char *path, const char *want)
{
    file_content content;
    assert_ok(text_file_read(path, 100, &content, &err));
    assert_string_equal((char *)content.bytes, want);
    assert_int_equal(content.size, strlen(want));
    mem_free(content.bytes);
}

TEST(every_way_of_saving_gives_the_same_text)
{
    const char *clean = "x\né€😀\n";
    assert_reads_as(SAVED("x\né€😀\n"), clean);
    assert_reads_as(SAVED("\xEF\xBB\xBFx\r\né€😀\r\n"), clean);
    assert_reads_as(SAVED("x\ré€😀\r"), clean);
    assert_reads_as(SAVED("\xFF\xFEx\0\r\0\n\0\xE9\0\xAC\x20\x3D\xD8\0\xDE\n\0"), clean);
    assert_reads_as(SAVED("\xFE\xFF\0x\0\n\0\xE9\x20\xAC\xD8\x3D\xDE\0\0\n"), clean);
    assert_reads_as(SAVED("x\0\n\0\xE9\0\xAC\x20\x3D\xD8\0\xDE\n\0"), clean);
    assert_reads_as(SAVED("\0x\0\n\0\xE9\x20\xAC\xD8\x3D\xDE\0\0\n"), clean);
}

TEST(an_empty_file_or_a_lone_mark_is_empty_text)
{
    assert_reads_as(SAVED(""), "");
    assert_reads_as(SAVED("\xEF\xBB\xBF"), "");
    assert_reads_as(SAVED("\xFF\xFE"), "");
}

TEST(what_is_not_text_is_refused_by_name)
{
    file_content content;
    assert_fails(text_file_read(SAVED("xy\0z"), 100, &content, &err), VIT22_ERROR_DAMAGED, "zero character");
    assert_contains(err.message, "notes.txt");
    assert_fails(text_file_read(SAVED("\xFF\xFEx\0y"), 100, &content, &err), VIT22_ERROR_DAMAGED, "broken UTF-16");
    assert_fails(text_file_read(SAVED("\xFF\xFE\x3D\xD8"), 100, &content, &err), VIT22_ERROR_DAMAGED, "broken UTF-16");
    assert_fails(text_file_read(SAVED("\xFF\xFE\0\xDE\0\xDE"), 100, &content, &err), VIT22_ERROR_DAMAGED, "UTF-16");
    assert_fails(text_file_read(SAVED("12345"), 4, &content, &err), VIT22_ERROR_DAMAGED, "notes.txt");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_way_of_saving_gives_the_same_text),
        cmocka_unit_test(an_empty_file_or_a_lone_mark_is_empty_text),
        cmocka_unit_test(what_is_not_text_is_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
