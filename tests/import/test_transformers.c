/* transformers' configs and image processors. tests/parity compares whole models with transformers itself. */
#include <stdio.h>

#include "checkpoints.h"
#include "model/model_save.h"

static tensor_list list;

static const char *vit(const char *config, const char *processor)
{
    list_vit(&list);
    return save_transformers(&list, config, processor);
}

static model_card vit_card(const char *config, const char *processor)
{
    return card_of(vit(config, processor), (import_wishes){0});
}

TEST(queries_keys_and_values_are_stacked_in_that_order)
{
    static const char *const sources[] = {"query", "key", "value"};
    model_file *file = try_import(vit("", ""));
    assert_ok(file);
    float got[MOST_VALUES];
    assert_int_equal(read_param(file, "blocks.0.attn.qkv.weight", got), 3 * WIDTH * WIDTH);
    for (int i = 0; i < 3 * WIDTH * WIDTH; i++) {
        char name[96];
        snprintf(name, sizeof name, "vit.encoder.layer.0.attention.attention.%s.weight", sources[i / (WIDTH * WIDTH)]);
        assert_near(got[i], value_at(name, i % (WIDTH * WIDTH)), 0);
    }
    model_file_close(file);
}

TEST(with_registers_the_class_tokens_position_moves_into_it)
{
    list_registers(&list);
    model_file *file = try_import(save_transformers(
        &list, "'model_type': 'dinov2_with_registers', 'mlp_ratio': 1.5, 'num_register_tokens': 2", "'crop_size': 6"));
    assert_ok(file);
    assert_int_equal(file->card.arch.classes, 0);
    float got[MOST_VALUES];
    assert_int_equal(read_param(file, "cls_token", got), WIDTH);
    for (int i = 0; i < WIDTH; i++)
        assert_near(got[i], value_at("embeddings.cls_token", i) + value_at("embeddings.position_embeddings", i), 0);
    assert_int_equal(read_param(file, "pos_embed", got), 9 * WIDTH);
    for (int i = 0; i < 9 * WIDTH; i++)
        assert_near(got[i], value_at("embeddings.position_embeddings", WIDTH + i), 0);
    model_file_close(file);
}

TEST(the_config_chooses_the_gelu_and_the_epsilon)
{
    assert_int_equal(vit_card("", "").arch.gelu, GELU_ERF);
    assert_int_equal(vit_card("'hidden_act': 'gelu_pytorch_tanh'", "").arch.gelu, GELU_TANH);
    assert_int_equal(vit_card("'hidden_act': 'quick_gelu'", "").arch.gelu, GELU_SIGMOID);
    assert_near(vit_card("", "").arch.norm_epsilon, 1e-12, 0);
    assert_near(vit_card("'layer_norm_eps': 1e-6", "").arch.norm_epsilon, 1e-6, 0);
    assert_near(vit_card("'layer_norm_eps': 1e-5", "").arch.norm_epsilon, 1e-5, 0);
}

TEST(the_same_weights_keep_each_its_own_mean_through_a_save)
{
    static const char *const means[] = {"'image_mean': [0.1, 0.2, 0.3]", "'image_mean': 0.7"};
    for (int i = 0; i < 2; i++) {
        model_file *file = try_import(vit("", means[i]));
        assert_ok(file && model_save_copy(file, (model_changes){0}, scratch_path("saved.safetensors"), NULL, &err));
        preprocess saved = card_of(scratch_path("saved.safetensors"), (import_wishes){0}).preprocess;
        assert_near(saved.mean[2], i == 0 ? 0.3 : 0.7, 0);
        assert_int_equal(saved.filter, FILTER_BILINEAR);
        assert_int_equal(saved.rounding, ROUNDING_DOWN);
        model_file_close(file);
    }
}

TEST(each_way_of_writing_a_size_is_read_as_its_processor_would)
{
    static const struct {
        const char *processor;
        fit_mode fit;
        int64_t resize, size;
    } cases[] = {
        {"", FIT_SQUASH, 6, 6},
        {"'size': null", FIT_SQUASH, 224, 224},
        {"'size': [8, 8]", FIT_SQUASH, 8, 8},
        {"'size': {'height': 8, 'width': 8}, 'do_center_crop': true, 'crop_size': 6", FIT_SQUASH, 8, 6},
        {"'size': 8, 'crop_size': 6, 'feature_extractor_type': 'CLIPFeatureExtractor'", FIT_CROP, 8, 6},
        {"'size': {'shortest_edge': 256}, 'image_processor_type': 'BitImageProcessorFast'", FIT_CROP, 256, 224},
        {"'size': 8, 'crop_size': 4, 'do_center_crop': false, 'image_processor_type': 'DeiTImageProcessor'", FIT_SQUASH,
         8, 8},
        {"'size': 100, 'do_resize': false", FIT_CROP, 6, 6},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        model_card card = vit_card("", cases[i].processor);
        assert_int_equal(card.preprocess.fit, cases[i].fit);
        assert_int_equal(card.preprocess.resize, cases[i].resize);
        assert_int_equal(card.preprocess.size, cases[i].size);
        assert_int_equal(card.arch.image_size, cases[i].size);
    }
}

TEST(a_processor_may_be_nested_and_may_skip_its_scaling)
{
    const char *folder = vit("", "");
    assert_int_equal(remove(inside(folder, "preprocessor_config.json")), 0);
    assert_fails(try_import(folder), VIT22_ERROR_IO, "has no preprocessor_config.json");
    write_text(inside(folder, "processor_config.json"), "{\"image_processor\": {\"size\": 6, \"do_rescale\": false}}");
    preprocess recipe = card_of(folder, (import_wishes){0}).preprocess;
    assert_near((51 / 255.0 - recipe.mean[0]) / recipe.std[0], (51 - 0.5) / 0.5, 1e-9);
    recipe = vit_card("", "'do_normalize': false, 'rescale_factor': 0.5").preprocess;
    assert_near((51 / 255.0 - recipe.mean[0]) / recipe.std[0], 25.5, 1e-9);
}

TEST(widths_227_and_229_are_cropped_from_columns_1_and_2)
{
    preprocess recipe = vit_card("", "'image_processor_type': 'CLIPImageProcessor', 'size': 224").preprocess;
    for (int64_t width = 227; width <= 229; width += 2) {
        static uint8_t columns[224 * 229];
        for (int64_t i = 0; i < 224 * width; i++)
            columns[i] = (uint8_t)(i % width);
        image wide = {.pixels = columns, .width = width, .height = 224, .channels = 1}, fitted = {0};
        assert_ok(preprocess_fit(&recipe, &wide, &fitted, &err));
        assert_int_equal(fitted.pixels[0], width == 227 ? 1 : 2);
        image_free(&fitted);
    }
}

TEST(classes_are_named_by_index_and_else_by_their_indices)
{
    model_file *named = try_import(vit("'id2label': {'2': 'crane', '0': 'crane', '1': 7}", "")),
               *bare = try_import(vit("", ""));
    assert_ok(named && bare);
    for (int i = 0; i < CLASSES; i++) {
        assert_string_equal(named->card.classes.items[i], i == 1 ? "7" : "crane");
        assert_string_equal(bare->card.classes.items[i], ((char[]){(char)('0' + i), 0}));
    }
    model_file_close(named);
    model_file_close(bare);
}

TEST(what_would_be_run_wrongly_is_refused_by_name)
{
    static const struct {
        const char *config, *processor, *words;
    } cases[] = {
        {"'model_type': 'dinov3_vit', 'rope_theta': 100", "", "rotary positions"},
        {"'use_rope': true", "", "rotary positions"},
        {"'vision_config': {'rope_parameters': {'theta': 1}}", "", "rotary positions"},
        {"'position_embedding_type': 'rotary'", "", "\"rotary\""},
        {"'use_relative_position_bias': true", "", "relative positions"},
        {"'pruned_heads': {'0': [1]}", "", "pruned heads"},
        {"'auto_map': {'AutoModel': 'own.Model'}", "", "own code"},
        {"'model_type': 'swin'", "", "\"swin\""},
        {"'hidden_act': 'relu'", "", "\"relu\""},
        {"'image_size': [6, 8]", "", "only squares"},
        {"", "'size': {'height': 6, 'width': 8}", "only squares"},
        {"", "'size': {'shortest_edge': 6, 'longest_edge': 8}", "longer side"},
        {"", "'resample': 1", "\"resample\" is 1"},
        {"", "'do_pad': true", "do_pad"},
        {"", "'image_processor_type': 'ConvNextImageProcessor'", "ConvNextImageProcessor"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails(try_import(vit(cases[i].config, cases[i].processor)), VIT22_ERROR_UNSUPPORTED, cases[i].words);
    assert_int_equal(vit_card("'use_rope': false, 'pruned_heads': {}, 'properties': 1", "").arch.width, WIDTH);
}

TEST(an_impossible_config_names_its_file_and_key)
{
    static const struct {
        const char *config, *processor, *words;
    } cases[] = {
        {"'model_type': null", "", "config.json: expected the \"model_type\""},
        {"'hidden_size': '4'", "", "config.json: \"hidden_size\" must be"},
        {"'num_hidden_layers': -1", "", "\"num_hidden_layers\" must be"},
        {"'num_hidden_layers': 2000000000", "", "depth"},
        {"'num_attention_heads': 3", "", "3 heads"},
        {"'layer_norm_eps': 0", "", "\"layer_norm_eps\" must be"},
        {"'id2label': {'0': 'a'}", "", "names 1 classes, but the classifier has 3"},
        {"'id2label': {'1': 'a', '2': 'b', '3': 'c'}", "", "no name for class 0"},
        {"", "'image_mean': [0.5, 0.5]", "preprocessor_config.json: \"image_mean\" must be"},
        {"", "'image_std': 0", "std 0"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails(try_import(vit(cases[i].config, cases[i].processor)), VIT22_ERROR_DAMAGED, cases[i].words);
}

TEST(options_may_repeat_the_config_but_not_contradict_it)
{
    const char *folder = vit("", "");
    import_wishes same = {.heads = 2, .has_gelu = true, .gelu = GELU_ERF, .norm_epsilon = 1e-12};
    assert_int_equal(card_of(folder, same).arch.heads, 2);
    assert_fails(import_model(folder, (import_wishes){.heads = 4}, NULL, &err), VIT22_ERROR_USAGE,
                 "--heads is 4, but this model has 2");
    assert_fails(import_model(folder, (import_wishes){.has_gelu = true, .gelu = GELU_TANH}, NULL, &err),
                 VIT22_ERROR_USAGE, "--gelu is tanh");
    assert_fails(import_model(folder, (import_wishes){.norm_epsilon = 1e-6}, NULL, &err), VIT22_ERROR_USAGE,
                 "--norm-epsilon");
    assert_int_equal(card_of(folder, (import_wishes){.has_fit = true, .fit = FIT_PAD}).preprocess.fit, FIT_PAD);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(queries_keys_and_values_are_stacked_in_that_order),
        cmocka_unit_test(with_registers_the_class_tokens_position_moves_into_it),
        cmocka_unit_test(the_config_chooses_the_gelu_and_the_epsilon),
        cmocka_unit_test(the_same_weights_keep_each_its_own_mean_through_a_save),
        cmocka_unit_test(each_way_of_writing_a_size_is_read_as_its_processor_would),
        cmocka_unit_test(a_processor_may_be_nested_and_may_skip_its_scaling),
        cmocka_unit_test(widths_227_and_229_are_cropped_from_columns_1_and_2),
        cmocka_unit_test(classes_are_named_by_index_and_else_by_their_indices),
        cmocka_unit_test(what_would_be_run_wrongly_is_refused_by_name),
        cmocka_unit_test(an_impossible_config_names_its_file_and_key),
        cmocka_unit_test(options_may_repeat_the_config_but_not_contradict_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
