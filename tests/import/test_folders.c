/* Downloaded folders: shards, what is missing or damaged in them, and telling them from vit22's own. */
#include <stdio.h>

#include "base/fault.h"
#include "checkpoints.h"
#include "model/model_save.h"

static tensor_list list;

static const char *vit(void)
{
    list_vit(&list);
    return save_transformers(&list, "'architectures': ['ViTForImageClassification']", "");
}

static void write_index(const char *folder, const char *last)
{
    char text[256];
    snprintf(text, sizeof text, "{\"weight_map\": {\"x\": \"a.safetensors\", \"y\": \"b.safetensors\", \"z\": \"%s\"}}",
             last);
    write_text(inside(folder, "model.safetensors.index.json"), text);
}

/* Of three types, with the queries apart from the keys. */
static const char *sharded(void)
{
    const char *folder = vit();
    assert_int_equal(remove(inside(folder, "model.safetensors")), 0);
    save_tensors(inside(folder, "a.safetensors"), list.items, 7, SAFETENSORS_F16);
    save_tensors(inside(folder, "b.safetensors"), list.items + 7, 9, SAFETENSORS_BF16);
    save_tensors(inside(folder, "c.safetensors"), list.items + 16, list.count - 16, SAFETENSORS_F32);
    write_index(folder, "c.safetensors");
    return folder;
}

static void assert_same_weights(const char *path, const char *other_path)
{
    model_file *file = try_import(path), *other = try_import(other_path);
    param_table params;
    assert_ok(file && other && params_build(&file->card.arch, &params, &err));
    for (int64_t i = 0; i < params.count; i++) {
        float got[MOST_VALUES], want[MOST_VALUES];
        int64_t count = read_param(file, params.items[i].name, got);
        assert_int_equal(read_param(other, params.items[i].name, want), count);
        assert_memory_equal(got, want, (size_t)count * sizeof(float));
    }
    params_free(&params);
    model_file_close(file);
    model_file_close(other);
}

TEST(shards_of_mixed_types_and_any_file_in_the_folder_give_the_same_weights)
{
    const char *single = vit(), *folder = sharded();
    assert_same_weights(folder, single);
    assert_same_weights(inside(folder, "b.safetensors"), single);
    assert_same_weights(inside(folder, "model.safetensors.index.json"), single);
    assert_same_weights(inside(folder, "config.json"), inside(single, "model.safetensors"));
    save_tensors(inside(folder, "model.fp16.safetensors"), list.items, list.count, SAFETENSORS_F16);
    assert_int_equal(remove(inside(folder, "a.safetensors")), 0);
    assert_same_weights(inside(folder, "model.fp16.safetensors"), single);
}

TEST(a_shard_that_is_missing_repeated_or_elsewhere_is_named)
{
    const char *folder = sharded();
    write_index(folder, "d.safetensors");
    assert_fails(try_import(folder), VIT22_ERROR_IO, "the shard d.safetensors is missing; download it");
    save_tensors(inside(folder, "d.safetensors"), list.items + 15, list.count - 15, SAFETENSORS_F32);
    assert_fails(try_import(folder), VIT22_ERROR_DAMAGED, list.names[15]);
    const char *const elsewhere[] = {"../c.safetensors", inside(folder, "c.safetensors"), "..", ""};
    for (size_t i = 0; i < COUNT_OF(elsewhere); i++) {
        write_index(folder, elsewhere[i]);
        assert_fails(try_import(folder), VIT22_ERROR_DAMAGED, "must be the name of a file in the same folder");
    }
    write_text(inside(folder, "model.safetensors.index.json"), "{}");
    assert_fails(try_import(folder), VIT22_ERROR_DAMAGED, "weight_map");
}

TEST(each_missing_tensor_is_named_with_its_file)
{
    static tensor_list whole;
    list_vit(&whole);
    const char *folder = vit();
    for (int i = 0; i < whole.count; i++) {
        list_vit(&list);
        drop_tensors(&list, whole.names[i]);
        save_tensors(inside(folder, "model.safetensors"), list.items, list.count, SAFETENSORS_F32);
        assert_fails(try_import(folder), VIT22_ERROR_DAMAGED, whole.names[i]);
        assert_contains(err.message, "model.safetensors: tensor");
        assert_contains(err.message, "download the whole model again");
    }
}

TEST(a_tensor_of_another_shape_or_layer_is_refused_but_the_pooler_is_passed_over)
{
    list_vit(&list);
    add_layer(&list, "vit.pooler.dense", WIDTH, WIDTH);
    assert_int_equal(card_of(save_transformers(&list, "", ""), (import_wishes){0}).arch.classes, CLASSES);
    add_tensor(&list, "vit.embeddings.distillation_token", 1, 1, WIDTH);
    assert_fails(try_import(save_transformers(&list, "", "")), VIT22_ERROR_UNSUPPORTED, "distillation_token");
    add_tensor(&list, "vit.encoder.layer.0.output.dense.weight", HIDDEN, WIDTH);
    assert_fails(try_import(save_transformers(&list, "", "")), VIT22_ERROR_DAMAGED,
                 "output.dense.weight\" should have the shape [4, 6], but has [6, 4]");
}

TEST(what_stands_in_for_the_weights_is_named_with_its_cure)
{
    const char *folder = vit(), *weights = inside(folder, "model.safetensors");
    size_t size;
    const char *bytes = read_file(weights, &size);
    write_file(weights, bytes, size - 1);
    assert_fails(try_import(folder), VIT22_ERROR_DAMAGED, "cut off");
    write_text(weights, "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n");
    assert_fails(try_import(folder), VIT22_ERROR_DAMAGED, "git lfs pull");
    assert_int_equal(remove(weights), 0);
    assert_fails(try_import(folder), VIT22_ERROR_IO, "has no model.safetensors");
    assert_fails(try_import(weights), VIT22_ERROR_IO, weights);
    write_text(inside(folder, "pytorch_model.bin"), "PK\3\4 and the rest of an archive");
    assert_fails(try_import(folder), VIT22_ERROR_UNSUPPORTED, "pytorch_model.bin is a pickle");
    assert_fails(try_import(inside(folder, "pytorch_model.bin")), VIT22_ERROR_DAMAGED, "pickle");
    write_file(weights, bytes, size);
    assert_int_equal(remove(inside(folder, "config.json")), 0);
    assert_fails(try_import(folder), VIT22_ERROR_DAMAGED, "needs its config.json");
}

TEST(a_vit22_model_is_itself_beside_any_config)
{
    const char *folder = vit(), *own = inside(folder, "model.safetensors");
    model_file *file = try_import(folder);
    assert_ok(file && model_save_copy(file, (model_changes){0}, own, NULL, &err));
    model_file_close(file);
    write_text(inside(folder, "config.json"), "{\"lr\": 0.1}");
    assert_same_weights(folder, vit());
    assert_same_weights(own, vit());
}

TEST(a_hub_name_without_its_prefix_is_pointed_out)
{
    assert_fails(try_import("some-owner/some-model"), VIT22_ERROR_IO, "hf:some-owner/some-model");
}

TEST(every_allocation_may_fail)
{
    const char *folders[] = {sharded(), NULL};
    list_timm(&list);
    folders[1] = save_timm(&list, "'label_names': ['a', 'b', 'c']");
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        int64_t nth = 0;
        do {
            fault_arm(FAULT_ALLOCATION, ++nth);
            model_file *file = import_model(folders[i], (import_wishes){.image_size = 10}, NULL, &err);
            assert_true(file ? file->card.classes.count == CLASSES : err.status == VIT22_ERROR_MEMORY);
            model_file_close(file);
        } while (!fault_pending(FAULT_ALLOCATION));
        fault_arm(FAULT_ALLOCATION, 0);
        assert_true(nth > 20);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shards_of_mixed_types_and_any_file_in_the_folder_give_the_same_weights),
        cmocka_unit_test(a_shard_that_is_missing_repeated_or_elsewhere_is_named),
        cmocka_unit_test(each_missing_tensor_is_named_with_its_file),
        cmocka_unit_test(a_tensor_of_another_shape_or_layer_is_refused_but_the_pooler_is_passed_over),
        cmocka_unit_test(what_stands_in_for_the_weights_is_named_with_its_cure),
        cmocka_unit_test(a_vit22_model_is_itself_beside_any_config),
        cmocka_unit_test(a_hub_name_without_its_prefix_is_pointed_out),
        cmocka_unit_test(every_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
