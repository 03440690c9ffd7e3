#include <stdio.h>
#include <string.h>

#include "data/dataset.h"
#include "fixtures/fixtures.h"
#include "support/test.h"

enum { COUNT = 60 };

static dataset *data;

static struct {
    text_buffer warnings;
    int64_t done, cancel_from;
} seen;

static void on_warning(void *user, const char *message)
{
    (void)user;
    buffer_format(&seen.warnings, "%s\n", message);
}

static void on_progress(void *user, const vit22_progress *progress)
{
    (void)user;
    seen.done = progress->done;
}

static int is_cancelled(void *user)
{
    (void)user;
    return seen.cancel_from && seen.done >= seen.cancel_from;
}

static const char *make_set(const char *name)
{
    return fixture_folder_set(scratch_path("%s", name), (fixture_set){2, 16, COUNT, .flat = true, .jpeg = true});
}

static void reopen(const char *folder)
{
    dataset_close(data);
    data = dataset_open(folder, &err);
    assert_ok(data);
    buffer_free(&seen.warnings);
    seen.done = seen.cancel_from = 0;
}

static bool check(int threads, bool strict)
{
    vit22_observer observer = {sizeof observer, .progress = on_progress, .warning = on_warning,
                               .cancelled = is_cancelled};
    return dataset_check(data, SPLIT_TRAIN, (check_options){threads, strict, &observer}, &err);
}

TEST(damaged_files_are_named_counted_and_dropped_or_fatal_if_strict)
{
    const char *folder = make_set("damaged"), *cut = scratch_path("damaged/class0/4.jpg");
    size_t size;
    const char *bytes = read_file(cut, &size);
    write_file(cut, bytes, size - 20);
    write_text(scratch_path("damaged/class0/6.jpg"), "");
    write_text(scratch_path("damaged/class1/59.jpg"), "<html>Not found</html>");
    for (int threads = 1; threads <= 3; threads += 2) {
        reopen(folder);
        assert_fails(check(threads, true), VIT22_ERROR_DAMAGED, "class0/4.jpg: the JPEG is cut off");
        assert_ok(check(threads, false));
        assert_contains(seen.warnings.text, "class0/4.jpg");
        assert_contains(seen.warnings.text, "class0/6.jpg");
        assert_contains(seen.warnings.text, "class1/59.jpg");
        assert_contains(seen.warnings.text, "skipped 3 of 60");
        assert_int_equal(seen.done, COUNT);
        assert_int_equal(data->skipped, 3);
        assert_int_equal(data->splits[SPLIT_TRAIN].count, COUNT - 3);
        assert_contains(data->splits[SPLIT_TRAIN].samples[2].path, "class0/8.jpg");
    }
}

TEST(a_missing_decoder_or_an_unreadable_file_is_always_fatal)
{
    reopen(make_set("fatal"));
    write_text(scratch_path("fatal/class1/1.jpg"), "\xFF\xD8\xFF\xC3"); /* lossless */
    assert_fails(check(2, false), VIT22_ERROR_UNSUPPORTED, "1.jpg: this kind of JPEG cannot be read");
    assert_int_equal(remove(scratch_path("fatal/class1/1.jpg")), 0);
    assert_fails(check(2, false), VIT22_ERROR_IO, "class1/1.jpg");
}

TEST(a_split_with_nothing_readable_is_refused)
{
    write_text(scratch_path("hopeless/a/1.png"), "");
    reopen(scratch_path("hopeless"));
    assert_fails(check(1, false), VIT22_ERROR_DAMAGED, "none of the 1 images");
}

TEST(a_check_can_be_cancelled_and_a_clean_one_is_silent)
{
    reopen(make_set("clean"));
    seen.cancel_from = 1;
    assert_fails(check(1, false), VIT22_ERROR_CANCELLED, "");
    assert_true(seen.done < COUNT);
    seen.cancel_from = 0;
    assert_ok(check(1, true));
    assert_int_equal(seen.warnings.length, 0);
    assert_int_equal(data->splits[SPLIT_TRAIN].count, COUNT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(damaged_files_are_named_counted_and_dropped_or_fatal_if_strict),
        cmocka_unit_test(a_missing_decoder_or_an_unreadable_file_is_always_fatal),
        cmocka_unit_test(a_split_with_nothing_readable_is_refused),
        cmocka_unit_test(a_check_can_be_cancelled_and_a_clean_one_is_silent),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    dataset_close(data);
    buffer_free(&seen.warnings);
    return failures;
}
