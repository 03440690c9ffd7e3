/* How a mesh divides the parameter table. */
#include "support/test.h"

#include "base/memory.h"
#include "model/parts.h"

static const mesh_shape meshes[] = {{1, 1}, {3, 1}, {1, 2}, {2, 4}, {50, 2}};

static architecture small_arch(int variant)
{
    architecture arch;
    assert_ok(arch_preset("micro", &arch, &err));
    arch.width = 16, arch.heads = 4, arch.mlp_width = 24, arch.depth = 1, arch.image_size = 8, arch.classes = 3;
    arch.qkv_bias = variant > 0;
    arch.mlp_bias = variant != 1;
    arch.block = variant == 2 ? BLOCK_SEQUENTIAL : BLOCK_PARALLEL;
    arch.swiglu = variant == 2;
    return arch;
}

/* Counts each element that the rank holds, and checks that the whole leads back to it. */
static void count_held(const param *part, const param *whole, mesh_place place, int *holders)
{
    element_run run;
    for (int64_t done = 0; done < part->held_count; done += run.count) {
        run = run_of_held(part, done);
        for (int64_t i = 0; i < run.count; i++) {
            element_run back = run_from_whole(whole, place.shape.model, run.whole + i);
            assert_int_equal(back.part, part->held_first + done + i);
            assert_int_equal(back.rank, param_is_replicated(whole) ? 0 : place.model);
            assert_true(back.count >= run.count - i);
            holders[run.whole + i]++;
        }
    }
}

static void check_tensor(const architecture *arch, mesh_shape shape, const param *whole)
{
    int *holders = mem_alloc((size_t)param_elements(whole), sizeof *holders, &err);
    assert_ok(holders);
    for (int rank = 0; rank < mesh_ranks(shape); rank++) {
        param_table table;
        assert_ok(params_build_from(arch, mesh_place_of(shape, rank), 0, &table, &err));
        const param *part = params_find(&table, whole->name);
        param again = param_whole(part);
        assert_true(again.rows == whole->rows && again.cols == whole->cols);
        count_held(part, whole, mesh_place_of(shape, rank), holders);
        params_free(&table);
    }
    for (int64_t i = 0; i < param_elements(whole); i++)
        assert_int_equal(holders[i], param_is_replicated(whole) ? shape.model : 1);
    mem_free(holders);
}

TEST(each_element_is_held_once_or_once_by_each_model_rank)
{
    for (int variant = 0; variant < 3; variant++) {
        architecture arch = small_arch(variant);
        param_table table;
        assert_ok(params_build(&arch, &table, &err));
        for (size_t m = 0; m < COUNT_OF(meshes); m++)
            for (int64_t i = 0; i < table.count; i++)
                check_tensor(&arch, meshes[m], &table.items[i]);
        params_free(&table);
    }
}

/* Saved shards depend on these. */
TEST(pieces_are_whole_cache_lines)
{
    assert_int_equal(mesh_piece_floats(100, 3), 48);
    assert_int_equal(mesh_piece_floats(96, 3), 32);
    assert_int_equal(mesh_piece_floats(1, 1024), 16);
}

TEST(a_mesh_is_two_counts_that_fit_the_model)
{
    mesh_shape shape;
    assert_ok(mesh_from_text("128x8", &shape, &err));
    assert_true(shape.data == 128 && shape.model == 8);
    const char *bad[] = {"", "4", "x2", "2x", "0x2", "2x2x2", "-1x2", "2 x 2", "99999x99999", "4294967297x1"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_fails(mesh_from_text(bad[i], &shape, &err), VIT22_ERROR_USAGE, "DATAxMODEL");
    architecture arch = small_arch(0);
    assert_fails(mesh_check((mesh_shape){2, 3}, &arch, &err), VIT22_ERROR_USAGE,
                 "4 heads equally among 3 model ranks; 6x1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_element_is_held_once_or_once_by_each_model_rank),
        cmocka_unit_test(pieces_are_whole_cache_lines),
        cmocka_unit_test(a_mesh_is_two_counts_that_fit_the_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
