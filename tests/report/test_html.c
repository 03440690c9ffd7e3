#include <string.h>

#include "base/fault.h"
#include "report/html.h"
#include "support/test.h"

#define REPLACED "\xef\xbf\xbd"

static void assert_escaped(const char *text, const char *want)
{
    text_buffer page = {0};
    html_wrap(&page, "", text, "");
    assert_string_equal(page.text, want);
    buffer_free(&page);
}

static const char *saved(text_buffer *page)
{
    const char *path = scratch_path("page.html");
    assert_ok(page_save(page, path, &err));
    assert_null(page->text);
    return read_file(path, NULL);
}

TEST(markup_is_escaped_and_other_text_is_kept)
{
    assert_escaped("", "");
    assert_escaped("<a href=\"x\">'&amp;'", "&lt;a href=&quot;x&quot;&gt;&#39;&amp;amp;&#39;");
    assert_escaped("100%s é 猫 🐈 \xf4\x8f\xbf\xbd", "100%s é 猫 🐈 \xf4\x8f\xbf\xbd");
}

TEST(each_byte_that_is_not_printable_utf8_is_replaced)
{
    assert_escaped("caf\xe9<", "caf" REPLACED "&lt;");
    assert_escaped("\x1b\x7f\n", REPLACED REPLACED REPLACED);
    assert_escaped("\xc2\x9b", REPLACED REPLACED);                           /* a control character */
    assert_escaped("\xc0\xbc", REPLACED REPLACED);                           /* '<', overlong */
    assert_escaped("\xe7\x8c", REPLACED REPLACED);                           /* cut off */
    assert_escaped("\xed\xa0\x80", REPLACED REPLACED REPLACED);              /* a surrogate */
    assert_escaped("\xf4\x90\x80\x80", REPLACED REPLACED REPLACED REPLACED); /* past the last character */
}

TEST(every_part_of_a_page_keeps_text_as_text)
{
    const char *text = "\"><q>";
    text_buffer page = {0};
    page_begin(&page, text, 0);
    page_heading(&page, text);
    page_paragraph(&page, text);
    page_notice(&page, TONE_BAD, text, text);
    facts_begin(&page);
    facts_add(&page, text, text);
    facts_end(&page);
    table_begin(&page);
    table_row(&page);
    table_cell(&page, CELL_HEADING, text);
    table_link(&page, CELL_TEXT, text, text);
    table_end(&page);
    const char *html = saved(&page);
    assert_null(strstr(html, "<q>"));
    assert_int_equal(count_matches(html, "&quot;&gt;&lt;q&gt;"), 11);
}

TEST(a_table_has_its_cells_in_rows)
{
    text_buffer page = {0};
    table_begin(&page);
    table_row(&page);
    table_cell(&page, CELL_HEADING, "lr");
    table_row(&page);
    table_link(&page, CELL_BEST, "0.1", "a/report.html");
    table_end(&page);
    assert_contains(page.text, "<table>\n<tr><th>lr</th>\n<tr><td class=\"number best\">"
                               "<a href=\"./a/report.html\">0.1</a></td>\n</table>");
    buffer_free(&page);
}

TEST(a_page_reloads_itself_only_when_asked_to)
{
    text_buffer page = {0};
    page_begin(&page, "still", 0);
    assert_null(strstr(saved(&page), "refresh"));
    page_begin(&page, "moving", 7);
    assert_contains(saved(&page), "<meta http-equiv=\"refresh\" content=\"7\">");
}

TEST(a_failed_save_leaves_the_page_that_was_there)
{
    const char *path = scratch_path("kept.html");
    write_text(path, "before");
    text_buffer page = {0};
    fault_arm(FAULT_ALLOCATION, 1);
    page_begin(&page, "title", 0);
    assert_fails(page_save(&page, path, &err), VIT22_ERROR_MEMORY, "out of memory");
    page_begin(&page, "title", 0);
    fault_arm(FAULT_WRITE, 1);
    assert_fails(page_save(&page, path, &err), VIT22_ERROR_IO, "kept.html");
    assert_string_equal(read_file(path, NULL), "before");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(markup_is_escaped_and_other_text_is_kept),
        cmocka_unit_test(each_byte_that_is_not_printable_utf8_is_replaced),
        cmocka_unit_test(every_part_of_a_page_keeps_text_as_text),
        cmocka_unit_test(a_table_has_its_cells_in_rows),
        cmocka_unit_test(a_page_reloads_itself_only_when_asked_to),
        cmocka_unit_test(a_failed_save_leaves_the_page_that_was_there),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
