#include "eval/matching.h"

#include <stdio.h>

#include "fixtures/fixtures.h"
#include "support/test.h"

#define NAMES(...) ((const char *[]){__VA_ARGS__, NULL})

static char warning[1024];

static void on_warning(void *user, const char *message)
{
    (void)user;
    snprintf(warning, sizeof warning, "%s", message);
}

/* The model's class for each folder, in natural order, as text. NULL after a failure. */
static const char *match(const char *const *model_names, const char *const *folders)
{
    static char found[64];
    static int sets;
    sets++;
    text_list names = {0};
    for (; *model_names; model_names++)
        assert_ok(text_list_add(&names, *model_names, &err));
    for (; *folders; folders++)
        fixture_png(scratch_path("%d/%s/0.png", sets, *folders), (uint8_t[]){0}, 1, 1, 1);
    dataset *data = dataset_open(scratch_path("%d", sets), &err);
    assert_ok(data);
    matching m;
    warning[0] = '\0';
    bool ok = matching_make(&names, data, SPLIT_TRAIN, &(vit22_observer){sizeof(vit22_observer), .warning = on_warning},
                            &m, &err);
    for (size_t i = 0, used = 0; ok && i < data->classes.count; i++)
        used += (size_t)snprintf(found + used, sizeof found - used, " %d", (int)m.model_class[i]);
    matching_free(&m);
    dataset_close(data);
    text_list_free(&names);
    return ok ? found : NULL;
}

TEST(a_model_without_names_is_matched_by_its_indices)
{
    assert_string_equal(match(NAMES("0", "1", "2"), NAMES("0", "2")), " 0 2");
    assert_string_equal(warning, "");
}

TEST(a_repeated_name_is_its_first_class_and_indices_reach_the_rest)
{
    assert_string_equal(match(NAMES("owl", "crane", "van", "crane"), NAMES("003", "crane", "van")), " 3 1 2");
    assert_contains(warning, "\"crane\" is the model's class 1 and also its class 3");
    assert_string_equal(match(NAMES("owl", "crane", "van", "crane"), NAMES("1", "3")), " 1 3");
    assert_string_equal(warning, "");
    assert_string_equal(match(NAMES("crane", "crane"), NAMES("1", "2")), " 1 -1");
    assert_contains(warning, "does not have the class \"2\"");
}

TEST(with_a_repeated_name_as_many_other_names_are_paired_in_order)
{
    assert_string_equal(match(NAMES("crane", "van", "crane"), NAMES("n01", "n02", "n03")), " 0 1 2");
    assert_contains(warning, "paired in order: \"n01\" is \"crane\"");
    assert_fails(match(NAMES("crane", "van", "crane"), NAMES("n01", "n02")), VIT22_ERROR_CONFLICT, "none of these");
}

TEST(a_model_with_names_of_its_own_is_never_matched_by_index)
{
    assert_fails(match(NAMES("cat", "dog"), NAMES("0", "1")), VIT22_ERROR_CONFLICT, "use vit22 probe");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_model_without_names_is_matched_by_its_indices),
        cmocka_unit_test(a_repeated_name_is_its_first_class_and_indices_reach_the_rest),
        cmocka_unit_test(with_a_repeated_name_as_many_other_names_are_paired_in_order),
        cmocka_unit_test(a_model_with_names_of_its_own_is_never_matched_by_index),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
