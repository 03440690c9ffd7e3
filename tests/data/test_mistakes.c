#include "data/mistakes.h"
#include "fixtures/fixtures.h"
#include "support/test.h"

#define FILES(...) ((const char *const[]){__VA_ARGS__, NULL})

static dataset *data;
static text_buffer warnings;

static void on_warning(void *user, const char *message)
{
    (void)user;
    buffer_format(&warnings, "%s\n", message);
}

static const vit22_observer observer = {sizeof observer, .warning = on_warning};

static void open_set(const char *name, const char *const *files)
{
    const uint8_t grey[] = {128};
    for (; *files; files++)
        fixture_png(scratch_path("%s/%s", name, *files), grey, 1, 1, 1);
    dataset_close(data);
    buffer_free(&warnings);
    data = dataset_open(scratch_path("%s", name), &err);
    assert_ok(data);
    assert_ok(dataset_warn_of_layout(data, &observer, &err));
}

TEST(a_clean_layout_gets_no_warning)
{
    open_set("clean", FILES("train/cat/1.png", "train/dog/young/1.png", "val/cat/1.png"));
    assert_ok(dataset_check_trainable(data, &observer, &err));
    assert_int_equal(warnings.length, 0);
}

TEST(splits_under_unknown_names_are_pointed_out)
{
    open_set("named", FILES("Training/cat/1.png", "Training/dog/1.png", "Testing/cat/1.png", "Testing/dog/1.png"));
    assert_contains(warnings.text, "'Testing' and 'Training' are taken as classes");
}

TEST(images_outside_every_class_are_counted)
{
    open_set("loose", FILES("train/cat/1.png", "train/dog/1.png", "test/1.png", "test/2.png", "cover.png"));
    assert_contains(warnings.text, "loose: left out 1 image ");
    assert_contains(warnings.text, "test: left out 2 images");
}

TEST(a_class_with_no_training_image_is_named)
{
    open_set("unseen", FILES("train/cat/1.png", "train/dog/1.png", "val/kitten/1.png"));
    assert_ok(dataset_check_trainable(data, &observer, &err));
    assert_contains(warnings.text, "1 of the 3 classes");
    assert_contains(warnings.text, "'kitten'");
}

TEST(one_class_left_after_damage_is_refused)
{
    write_text(scratch_path("thin/dog/1.png"), "not a picture");
    open_set("thin", FILES("cat/1.png"));
    assert_ok(dataset_check(data, SPLIT_TRAIN, (check_options){.threads = 1}, &err));
    assert_fails(dataset_check_trainable(data, &observer, &err), VIT22_ERROR_DAMAGED, "there is only 'cat'");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_clean_layout_gets_no_warning),
        cmocka_unit_test(splits_under_unknown_names_are_pointed_out),
        cmocka_unit_test(images_outside_every_class_are_counted),
        cmocka_unit_test(a_class_with_no_training_image_is_named),
        cmocka_unit_test(one_class_left_after_damage_is_refused),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    dataset_close(data);
    buffer_free(&warnings);
    return failures;
}
