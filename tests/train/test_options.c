#include <string.h>

#include "practice.h"

static const char *value_of(const options *o, const char *name)
{
    static short_text space;
    const char *value = options_get(o, name, &space, &err);
    assert_ok(value);
    return value;
}

static const char *config_file(const char *text)
{
    const char *path = scratch_path("config.json");
    write_text(path, text);
    return path;
}

TEST(every_option_has_help_and_its_group_is_in_one_piece)
{
    for (int i = 0; i < option_count(); i++) {
        option_info info = option_at(i);
        assert_true(strlen(info.field->help) > 0 && info.uses != 0);
        assert_int_equal(option_find(info.field->name, &err), i);
        assert_int_equal(!info.value_name, info.field->type == FIELD_SWITCH || info.field->type == FIELD_CHOICE);
        for (int earlier = 0; earlier < i - 1; earlier++)
            if (strcmp(option_at(earlier).group, info.group) == 0)
                assert_string_equal(option_at(i - 1).group, info.group);
    }
    for (const field *f = recipe_fields; f->name; f++)
        assert_ok(option_find(f->name, &err) >= 0);
}

TEST(the_defaults_that_help_shows_are_the_real_ones)
{
    options plain = options_of("");
    assert_ok(options_architecture(&plain, (shape_hints){0}, &plain.shape, &err));
    int checked = 0;
    for (int i = 0; i < option_count(); i++) {
        option_info info = option_at(i);
        if (!info.default_text || strchr(info.default_text, ' '))
            continue;
        options set = plain;
        assert_ok(options_set(&set, info.field->name, info.default_text, &err));
        assert_true(field_equal(info.field, (char *)&set + info.record, (char *)&plain + info.record));
        checked++;
    }
    assert_true(checked > 25);
}

TEST(values_are_read_back_and_remembered_as_given)
{
    options o = options_of("lr=3e-3 mlp_width=96 qk-norm=off augment=strong");
    assert_string_equal(value_of(&o, "lr"), "0.003");
    assert_string_equal(value_of(&o, "mlp-width"), "96");
    assert_string_equal(value_of(&o, "qk_norm"), "off");
    assert_string_equal(value_of(&o, "augment"), "strong");
    assert_string_equal(value_of(&o, "batch"), "128");
    assert_string_equal(value_of(&o, "warmup"), "");
    assert_string_equal(value_of(&o, "width"), "");
    assert_true(options_given(&o, "lr"));
    assert_false(options_given(&o, "batch"));
}

TEST(wrong_names_and_values_are_refused_and_change_nothing)
{
    options o = options_of("steps=5 arch=tiny");
    assert_fails(options_set(&o, "wieght-decay", "1", &err), VIT22_ERROR_USAGE, "nearest is 'weight-decay'");
    assert_fails(options_set(&o, "batch", "0", &err), VIT22_ERROR_USAGE, "batch");
    assert_fails(options_set(&o, "lr", "nan", &err), VIT22_ERROR_USAGE, "lr");
    assert_fails(options_set(&o, "warmup", "-1", &err), VIT22_ERROR_USAGE, "warmup");
    assert_fails(options_set(&o, "drop-path", "1", &err), VIT22_ERROR_USAGE, "drop-path");
    assert_fails(options_set(&o, "arch", "huge", &err), VIT22_ERROR_USAGE, "huge");
    assert_fails(options_set(&o, "from", "", &err), VIT22_ERROR_USAGE, "empty");
    assert_fails(options_set(&o, "epochs", "1", &err), VIT22_ERROR_USAGE, "--steps and --epochs");
    assert_fails(options_set(&o, "model", "m", &err), VIT22_ERROR_USAGE, "--arch and --model");
    assert_string_equal(value_of(&o, "batch"), "128");
    assert_string_equal(value_of(&o, "arch"), "tiny");
    assert_false(options_given(&o, "lr"));
}

TEST(checkpoints_come_by_steps_or_by_time)
{
    options o = options_of("");
    assert_near(options_checkpoint_interval(&o).seconds, 600, 0);
    set_options(&o, "checkpoint-every=1.5h");
    assert_near(options_checkpoint_interval(&o).seconds, 5400, 0);
    set_options(&o, "checkpoint-every=250ms");
    assert_near(options_checkpoint_interval(&o).seconds, 0.25, 0);
    set_options(&o, "checkpoint-every=500");
    assert_int_equal(options_checkpoint_interval(&o).steps, 500);
    assert_near(options_checkpoint_interval(&o).seconds, 0, 0);
    const char *wrong[] = {"soon", "-3", "1.5", "0s", "m"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_fails(options_set(&o, "checkpoint-every", wrong[i], &err), VIT22_ERROR_USAGE, wrong[i]);
}

TEST(flags_override_a_config_file_from_either_side)
{
    const char *path = config_file("\xef\xbb\xbf{\"lr\": 0.5, \"batch\": 32,\r\n \"seed\": 9, \"qk_norm\": false}");
    options o = options_of("lr=0.25");
    assert_ok(options_set(&o, "config", path, &err));
    set_options(&o, "batch=16");
    assert_near(o.recipe.lr, 0.25, 0);
    assert_int_equal(o.recipe.batch, 16);
    assert_int_equal(o.recipe.seed, 9);
    assert_string_equal(value_of(&o, "qk-norm"), "off");
}

TEST(epochs_override_a_config_files_steps_and_the_reverse)
{
    const char *path = config_file("{\"steps\": 100}");
    options before = options_of("epochs=2"), after = options_of("");
    assert_ok(options_set(&before, "config", path, &err) && options_set(&after, "config", path, &err));
    set_options(&after, "epochs=2");
    recipe_resolve(&before.recipe, 7);
    recipe_resolve(&after.recipe, 7);
    assert_int_equal(before.recipe.steps, 14);
    assert_int_equal(after.recipe.steps, 14);

    options o = options_of("steps=3");
    assert_ok(options_set(&o, "config", config_file("{\"epochs\": 100}"), &err));
    assert_int_equal(o.recipe.steps, 3);
    assert_false(options_given(&o, "epochs"));
}

TEST(a_faulty_config_file_is_named_and_changes_nothing)
{
    const struct {
        const char *text, *words;
        vit22_status status;
    } cases[] = {
        {"{\"seed\": 1, \"bacth\": 2}", "nearest is 'batch'", VIT22_ERROR_USAGE},
        {"{\"seed\": 1, \"batch\": [2]}", "batch", VIT22_ERROR_USAGE},
        {"{\"seed\": 1, \"steps\": 1, \"epochs\": 1}", "both", VIT22_ERROR_USAGE},
        {"{\"seed\": 1, \"clip-grad\": 1, \"clip_grad\": 2}", "twice", VIT22_ERROR_USAGE},
        {"{\"seed\": 1, \"config\": \"config.json\"}", "another", VIT22_ERROR_USAGE},
        {"{\"seed\": 1, ", "line 1", VIT22_ERROR_DAMAGED},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        options o = options_of("");
        assert_fails(options_set(&o, "config", config_file(cases[i].text), &err), cases[i].status, cases[i].words);
        assert_contains(err.message, "config.json");
        assert_false(options_given(&o, "seed"));
    }
}

TEST(options_override_the_data_which_overrides_the_preset)
{
    options o = options_of("arch=tiny patch=7 channels=3 pool=avg");
    architecture arch;
    assert_ok(options_architecture(&o, (shape_hints){28, 1, 10}, &arch, &err));
    assert_int_equal(arch.width, 192);
    assert_int_equal(arch.image_size, 28);
    assert_int_equal(arch.classes, 10);
    assert_int_equal(arch.patch, 7);
    assert_int_equal(arch.channels, 3);
    assert_int_equal(arch.pool, POOL_AVG);

    set_options(&o, "heads=5");
    assert_fails(options_architecture(&o, (shape_hints){0}, &arch, &err), VIT22_ERROR_USAGE, "heads");
}

TEST(an_existing_model_takes_only_options_that_keep_its_tensors)
{
    architecture arch;
    assert_ok(arch_preset("micro", &arch, &err));
    options o = options_of("soft-cap=50 width=64");
    assert_ok(options_adjust_architecture(&o, &arch, &err));
    assert_near(arch.soft_cap, 50, 0);
    set_options(&o, "depth=9");
    assert_fails(options_adjust_architecture(&o, &arch, &err), VIT22_ERROR_USAGE, "--depth 4");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_option_has_help_and_its_group_is_in_one_piece),
        cmocka_unit_test(the_defaults_that_help_shows_are_the_real_ones),
        cmocka_unit_test(values_are_read_back_and_remembered_as_given),
        cmocka_unit_test(wrong_names_and_values_are_refused_and_change_nothing),
        cmocka_unit_test(checkpoints_come_by_steps_or_by_time),
        cmocka_unit_test(flags_override_a_config_file_from_either_side),
        cmocka_unit_test(epochs_override_a_config_files_steps_and_the_reverse),
        cmocka_unit_test(a_faulty_config_file_is_named_and_changes_nothing),
        cmocka_unit_test(options_override_the_data_which_overrides_the_preset),
        cmocka_unit_test(an_existing_model_takes_only_options_that_keep_its_tensors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
