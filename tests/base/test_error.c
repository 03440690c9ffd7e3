#include "support/test.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/observer.h"
#include "base/text.h"

TEST(context_goes_before_the_cause_and_keeps_its_status)
{
    errno = ENOENT;
    error_set_errno(&err, "cannot open %s", "a.png");
    error_add_context(&err, "class %d", 3);
    assert_int_equal(err.status, VIT22_ERROR_IO);
    assert_string_equal(err.message, "class 3: cannot open a.png: No such file or directory");
}

TEST(control_characters_never_reach_a_message)
{
    error_set(&err, VIT22_ERROR_DAMAGED, "%s", "a\nb\x1b[2J\x7f\xc2\x9b caf\xc3\xa9");
    assert_string_equal(err.message, "a?b?[2J??? caf\xc3\xa9");
}

TEST(a_long_path_loses_its_middle_but_no_half_character_and_not_the_cause)
{
    char path[4001] = "";
    for (size_t i = 0; i + 1 < sizeof path; i++)
        path[i] = "\xc3\xa9"[i % 2];
    for (int shift = 0; shift < 2; shift++) {
        error_set(&err, VIT22_ERROR_DAMAGED, "%*s%s%*s: not an image", shift, "", path, shift, "");
        assert_contains(err.message, "\xc3\xa9...\xc3\xa9");
        assert_true(text_ends_with(err.message, ": not an image"));
    }
}

typedef struct {
    char message[100];
    vit22_progress progress;
    int stop;
} heard;

static void hear_message(void *user, const char *message)
{
    heard *h = user;
    snprintf(h->message, sizeof h->message, "%s", message);
}

static void hear_progress(void *user, const vit22_progress *progress)
{
    ((heard *)user)->progress = *progress;
}

static int asks_to_stop(void *user)
{
    return ((heard *)user)->stop;
}

TEST(an_observer_hears_what_it_has_callbacks_for)
{
    heard h = {0};
    vit22_observer observer = {sizeof observer, &h, .progress = hear_progress, .warning = hear_message};
    observe_warning(&observer, "skipped %s", "a\nb");
    observe_note(&observer, "unheard");
    observe_warning(NULL, "unheard");
    assert_string_equal(h.message, "skipped a?b");
    observe_count(&observer, "checking", 3, 10);
    assert_true(h.progress.done == 3 && h.progress.total == 10 && isnan(h.progress.loss));
}

TEST(work_continues_until_the_observer_asks_to_stop)
{
    heard h = {0};
    vit22_observer observer = {sizeof observer, &h, .cancelled = asks_to_stop};
    assert_ok(observe_may_continue(NULL, &err));
    assert_ok(observe_may_continue(&observer, &err));
    h.stop = 1;
    assert_fails(observe_may_continue(&observer, &err), VIT22_ERROR_CANCELLED, "interrupted");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(context_goes_before_the_cause_and_keeps_its_status),
        cmocka_unit_test(control_characters_never_reach_a_message),
        cmocka_unit_test(a_long_path_loses_its_middle_but_no_half_character_and_not_the_cause),
        cmocka_unit_test(an_observer_hears_what_it_has_callbacks_for),
        cmocka_unit_test(work_continues_until_the_observer_asks_to_stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
