/* timm's configs, which say little. tests/parity compares whole models, and the table of names, with timm itself. */
#include "checkpoints.h"

static tensor_list list;

static const char *classic(const char *config)
{
    list_timm(&list);
    return save_timm(&list, config);
}

static model_card classic_card(const char *config)
{
    return card_of(classic(config), (import_wishes){0});
}

TEST(the_name_gives_the_heads_the_epsilon_and_the_activation)
{
    architecture arch = classic_card("").arch;
    assert_int_equal(arch.heads, 4);
    assert_int_equal(arch.gelu, GELU_ERF);
    assert_near(arch.norm_epsilon, 1e-5, 0);
    arch =
        classic_card("'architecture': 'vit_base_patch16_clip_quickgelu_224.tag', 'model_args': {'num_heads': 2}").arch;
    assert_int_equal(arch.heads, 2);
    assert_int_equal(arch.gelu, GELU_SIGMOID);
    arch = classic_card("'architecture': 'vit_wee_patch16_reg1_gap_256', 'global_pool': 'token', 'model_args': "
                        "{'reg_tokens': 0, 'act_layer': 'gelu_tanh'}")
               .arch;
    assert_int_equal(arch.pool, POOL_TOKEN);
    assert_int_equal(arch.gelu, GELU_TANH);
    assert_near(arch.norm_epsilon, 1e-6, 0);
}

TEST(an_unknown_name_needs_all_three_from_the_user)
{
    const char *folder = classic("'architecture': 'vit_xsmall_patch16_clip_225'");
    import_wishes wishes = {.heads = 2, .has_gelu = true, .gelu = GELU_TANH};
    assert_fails(try_import(folder), VIT22_ERROR_UNSUPPORTED, "vit_xsmall_patch16_clip_225");
    assert_fails(import_model(folder, wishes, NULL, &err), VIT22_ERROR_UNSUPPORTED,
                 "--heads, --gelu and --norm-epsilon");
    wishes.norm_epsilon = 1e-3;
    architecture arch = card_of(folder, wishes).arch;
    assert_int_equal(arch.heads, 2);
    assert_int_equal(arch.gelu, GELU_TANH);
    assert_int_equal(arch.pool, POOL_TOKEN);
    assert_near(arch.norm_epsilon, 1e-3, 0);
    assert_fails(import_model(classic("'architecture': 'vit_base_patch16_rpn_224'"), wishes, NULL, &err),
                 VIT22_ERROR_UNSUPPORTED, "norms after each branch");
}

TEST(a_parallel_blocks_two_outputs_become_one)
{
    list_parallel(&list);
    model_file *file = try_import(save_timm(&list, "'architecture': 'vit_pwee_patch16_reg1_gap_256'"));
    assert_ok(file);
    assert_true(file->card.arch.block == BLOCK_PARALLEL && file->card.arch.patch_positions_only);
    float got[MOST_VALUES];
    assert_int_equal(read_param(file, "blocks.0.out_proj.weight", got), WIDTH * (WIDTH + HIDDEN));
    for (int i = 0; i < WIDTH * (WIDTH + HIDDEN); i++) {
        int row = i / (WIDTH + HIDDEN), column = i % (WIDTH + HIDDEN);
        float want = column < WIDTH ? value_at("blocks.0.attn_out_proj.weight", row * WIDTH + column)
                                    : value_at("blocks.0.mlp_out_proj.weight", row * HIDDEN + column - WIDTH);
        assert_near(got[i], want, 0);
    }
    assert_int_equal(read_param(file, "blocks.0.out_proj.bias", got), WIDTH);
    for (int i = 0; i < WIDTH; i++)
        assert_near(got[i], value_at("blocks.0.attn_out_proj.bias", i) + value_at("blocks.0.mlp_out_proj.bias", i), 0);
    model_file_close(file);
}

TEST(the_recipe_is_the_pretrained_configs)
{
    model_card card = classic_card("'pretrained_cfg': {'input_size': [3, 224.0, 224]}");
    assert_int_equal(card.arch.image_size, 224);
    assert_int_equal(card.preprocess.resize, 256);
    assert_int_equal(card.preprocess.rounding, ROUNDING_EVEN);
    assert_near(card.preprocess.mean[1], 0.2, 0);
    assert_near(card.preprocess.std[2], 0.6, 0);
    card = classic_card("'pretrained_cfg': {'crop_pct': 0.7, 'crop_mode': 'squash', 'interpolation': 'bilinear'}");
    assert_int_equal(card.preprocess.resize, 8);
    assert_int_equal(card.preprocess.fit, FIT_SQUASH);
    assert_int_equal(card.preprocess.filter, FILTER_BILINEAR);
    assert_fails(try_import(classic("'pretrained_cfg': {'mean': null}")), VIT22_ERROR_DAMAGED, "\"mean\"");
}

TEST(an_old_config_has_everything_at_the_top)
{
    model_file *file = try_import(classic(
        "'pretrained_cfg': null, 'input_size': [3, 6, 6], 'mean': [0.9], 'std': [1], 'labels': ['a', 'b', 'c']"));
    assert_ok(file);
    assert_near(file->card.preprocess.mean[2], 0.9, 0);
    assert_string_equal(file->card.classes.items[2], "c");
    model_file_close(file);
}

TEST(what_would_be_run_wrongly_is_refused_by_name)
{
    static const char *const cases[][2] = {
        {"'architecture': 'vit_base_patch16_rope_224'", "rotary positions"},
        {"'architecture': 'deit_tiny_distilled_patch16_224'", "distillation"},
        {"'global_pool': 'max'", "\"max\""},
        {"'model_args': {'act_layer': 'relu'}", "\"relu\""},
        {"'model_args': {'norm_layer': 'simplenorm'}", "\"simplenorm\""},
        {"'model_args': {'dynamic_img_pad': true}", "dynamic_img_pad"},
        {"'pretrained_cfg': {'input_size': [3, 6, 8]}", "only squares"},
        {"'pretrained_cfg': {'interpolation': 'lanczos'}", "\"lanczos\""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails(try_import(classic(cases[i][0])), VIT22_ERROR_UNSUPPORTED, cases[i][1]);
    list_vit(&list);
    assert_fails(try_import(save_timm(&list, "'architecture': 'resnet18'")), VIT22_ERROR_UNSUPPORTED,
                 "\"resnet18\" is not a plain Vision Transformer");
}

/* Here the tensors describe the model, so a loss could pass for another design. */
TEST(no_missing_tensor_or_layer_goes_unnoticed)
{
    static void (*const makers[])(tensor_list *) = {list_timm, list_parallel};
    static const char *const configs[] = {"", "'architecture': 'vit_pwee_patch16_reg1_gap_256'"};
    for (size_t m = 0; m < COUNT_OF(makers); m++) {
        static tensor_list whole;
        makers[m](&whole);
        for (int i = 0; i < whole.count; i++) {
            makers[m](&list);
            drop_tensors(&list, whole.names[i]);
            assert_fails(try_import(save_timm(&list, configs[m])), VIT22_ERROR_DAMAGED,
                         "download the whole model again");
        }
    }
    list_timm(&list);
    assert_fails(try_import(save_timm(&list, "'model_args': {'depth': 3}")), VIT22_ERROR_DAMAGED, "depth should be 3");
    drop_tensors(&list, "norm.");
    assert_fails(try_import(save_timm(&list, "")), VIT22_ERROR_DAMAGED, "\"norm.weight\" is missing");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_name_gives_the_heads_the_epsilon_and_the_activation),
        cmocka_unit_test(an_unknown_name_needs_all_three_from_the_user),
        cmocka_unit_test(a_parallel_blocks_two_outputs_become_one),
        cmocka_unit_test(the_recipe_is_the_pretrained_configs),
        cmocka_unit_test(an_old_config_has_everything_at_the_top),
        cmocka_unit_test(what_would_be_run_wrongly_is_refused_by_name),
        cmocka_unit_test(no_missing_tensor_or_layer_goes_unnoticed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
