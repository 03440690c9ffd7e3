/* Other image sizes. */
#include "checkpoints.h"
#include "model/model_save.h"

static tensor_list list;

/* What each cell of a row of 3 gives to each cell of a row of 2 or 4, in torch.nn.functional.interpolate. */
static const double plain[2][4][3] = {
    {{0.773438, 0.261719, -0.035156}, {-0.035156, 0.261719, 0.773438}},
    {{1.071777, -0.071777, 0},
     {0.360352, 0.749512, -0.109863},
     {-0.109863, 0.749512, 0.360352},
     {0, -0.071777, 1.071777}},
};
static const double antialiased[2][4][3] = {
    {{0.65008, 0.390048, -0.040128}, {-0.040128, 0.390048, 0.65008}},
    {{1.052239, -0.052239, 0},
     {0.373246, 0.696913, -0.070159},
     {-0.070159, 0.696913, 0.373246},
     {0, -0.052239, 1.052239}},
};

static void assert_resampled(const char *path, const char *source, const double weights[2][4][3])
{
    for (int64_t side = 2; side <= 4; side += 2) {
        model_file *file = import_model(path, (import_wishes){.image_size = 2 * side}, NULL, &err);
        assert_ok(file);
        float got[MOST_VALUES];
        assert_int_equal(read_param(file, "pos_embed", got), (1 + side * side) * WIDTH);
        for (int64_t i = 0; i < WIDTH; i++)
            assert_near(got[i], value_at(source, i), 0);
        for (int64_t i = 0; i < side * side * WIDTH; i++) {
            const double *down = weights[side / 4][i / WIDTH / side], *across = weights[side / 4][i / WIDTH % side];
            double want = 0;
            for (int64_t cell = 0; cell < 9; cell++)
                want += down[cell / 3] * across[cell % 3] * value_at(source, (1 + cell) * WIDTH + i % WIDTH);
            assert_near(got[WIDTH + i], want, 1e-5);
        }
        model_file_close(file);
    }
}

static const char *converted(const char *path)
{
    model_file *file = try_import(path);
    assert_ok(file && model_save_copy(file, (model_changes){0}, inside(path, "own.safetensors"), NULL, &err));
    model_file_close(file);
    return inside(path, "own.safetensors");
}

TEST(each_origin_has_its_own_form_which_a_saved_model_remembers)
{
    list_vit(&list);
    const char *folder = save_transformers(&list, "", "");
    assert_resampled(folder, "vit.embeddings.position_embeddings", plain);
    assert_resampled(converted(folder), "vit.embeddings.position_embeddings", plain);
    list_timm(&list);
    folder = save_timm(&list, "");
    assert_resampled(folder, "pos_embed", antialiased);
    assert_resampled(converted(folder), "pos_embed", antialiased);
}

TEST(the_stored_grid_is_resampled_once_whatever_the_processors_size)
{
    list_vit(&list);
    const char *folder = save_transformers(&list, "", "'size': 2");
    assert_int_equal(card_of(folder, (import_wishes){0}).arch.image_size, 2);
    assert_resampled(folder, "vit.embeddings.position_embeddings", plain);
}

TEST(with_as_many_patches_the_positions_are_untouched)
{
    list_timm(&list);
    const char *folder = save_timm(&list, "");
    for (int64_t size = 6; size <= 7; size++) {
        model_file *file = import_model(folder, (import_wishes){.image_size = size}, NULL, &err);
        assert_ok(file);
        assert_int_equal(file->card.arch.image_size, size);
        float got[MOST_VALUES];
        assert_int_equal(read_param(file, "pos_embed", got), 10 * WIDTH);
        for (int i = 0; i < 10 * WIDTH; i++)
            assert_near(got[i], value_at("pos_embed", i), 0);
        model_file_close(file);
    }
}

TEST(size_384_with_patch_14_has_729_patches_and_the_crop_keeps_its_share)
{
    list_timm(&list);
    add_tensor(&list, "patch_embed.proj.weight", WIDTH, 3, 14, 14);
    const char *folder = save_timm(&list, "'pretrained_cfg': {'input_size': [3, 42, 42]}");
    model_card card = card_of(folder, (import_wishes){.image_size = 384});
    assert_int_equal(arch_patches(&card.arch), 729);
    assert_int_equal(card.preprocess.size, 384);
    assert_int_equal(card.preprocess.resize, 438);
    assert_fails(import_model(folder, (import_wishes){.image_size = 13}, NULL, &err), VIT22_ERROR_USAGE,
                 "patch 14 is larger");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_origin_has_its_own_form_which_a_saved_model_remembers),
        cmocka_unit_test(the_stored_grid_is_resampled_once_whatever_the_processors_size),
        cmocka_unit_test(with_as_many_patches_the_positions_are_untouched),
        cmocka_unit_test(size_384_with_patch_14_has_729_patches_and_the_crop_keeps_its_share),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
