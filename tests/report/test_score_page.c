#include "report/score_page.h"

#include <stdio.h>
#include <string.h>

#include "report/html.h"
#include "support/test.h"

enum { MANY = 1000 };

/* Every class has five images right. The first `confused` also have 100 - index taken for the class 500 further on. */
static char *confusions_of(int64_t classes, int64_t confused)
{
    static class_result results[MANY];
    static confusion pairs[MANY];
    text_list names = {0};
    for (int64_t i = 0; i < MANY; i++) {
        char name[16];
        snprintf(name, sizeof name, "c%d", (int)i);
        assert_ok(text_list_add(&names, name, &err));
        results[i] = (class_result){i, .right = 5};
        pairs[i] = (confusion){i, i + 500, 100 - i};
    }
    text_buffer page = {0};
    score_confusions_draw(
        &page, &(score_page){.names = &names, .confusions = &(confusion_table){results, classes, pairs, confused}});
    assert_ok(page_save(&page, scratch_path("page.html"), &err));
    text_list_free(&names);
    return read_file(scratch_path("page.html"), NULL);
}

TEST(a_thousand_classes_show_the_most_confused)
{
    const char *page = confusions_of(MANY, 90);
    assert_contains(page, "of the most confused classes");
    assert_contains(page, "c0 → c500: 100 of 105 (95.2%)");
    assert_contains(page, "c512 → c512: 5 of 5");
    assert_int_equal(count_matches(page, "<rect"), 26 + 13);
    assert_true(strlen(page) < 20000);
}

TEST(guesses_of_classes_without_images_are_columns_and_then_one_sum)
{
    const char *page = confusions_of(20, 20);
    assert_contains(page, "<figcaption>Confusion matrix<");
    assert_contains(page, "c5 → c505: 95 of 100");
    assert_contains(page, "c6 → (any other): 94 of 99");
    assert_null(strstr(page, "c505 →"));
}

TEST(pictures_are_held_in_base64_at_any_length)
{
    static const char *const wanted[] = {"base64,/w==\"", "base64,/wA=\"", "base64,/wBN\"", "base64,/wBNYQ==\""};
    for (size_t length = 1; length <= 4; length++) {
        text_buffer page = {0}, bytes = {0};
        buffer_append(&bytes, "\xff\0Ma", length);
        gallery_add(&page, &bytes, (const char *[]){"<i>", NULL}, "\"a\".png");
        assert_contains(page.text, wanted[length - 1]);
        assert_contains(page.text, "alt=\"&quot;a&quot;.png\"");
        assert_contains(page.text, "<div>&lt;i&gt;</div>");
        buffer_free(&page);
        buffer_free(&bytes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thousand_classes_show_the_most_confused),
        cmocka_unit_test(guesses_of_classes_without_images_are_columns_and_then_one_sum),
        cmocka_unit_test(pictures_are_held_in_base64_at_any_length),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
