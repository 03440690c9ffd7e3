/* Architectures, the parameter table and first weights. */
#include <math.h>
#include <stdlib.h>

#include "model/rig.h"

TEST(the_22b_preset_has_the_known_number_of_parameters)
{
    architecture arch = preset_arch("22b");
    assert_int_equal(params_total(&arch), 22209448936);

    param_table table;
    assert_ok(params_build(&arch, &table, &err));
    int64_t block_matrices = 0;
    for (int64_t i = 0; i < table.count; i++)
        if (table.items[i].rank == 2 && text_starts_with(table.items[i].name, "blocks."))
            block_matrices += param_elements(&table.items[i]);
    assert_int_equal(block_matrices, 21743271936);
    params_free(&table);
}

TEST(the_classic_switches_give_vit_b_its_known_size_and_cost)
{
    architecture arch = preset_arch("base");
    arch.block = BLOCK_SEQUENTIAL;
    arch.pool = POOL_TOKEN;
    arch.qk_norm = false;
    arch.qkv_bias = arch.norm_bias = true;
    assert_int_equal(params_total(&arch), 86567656);
    assert_near(arch_inference_flops(&arch) / 2, 17.56e9, 0.01e9);
}

TEST(a_training_step_costs_six_flops_per_weight_and_twelve_per_query_key_and_channel)
{
    architecture arch = small_arch(""); /* 4 tokens, width 8, MLP width 10 */
    double per_token = 12 * 8 + 2 * (4 * 8 * 8 + 2 * 8 * 10) + 2 * 8 * 8, per_image = 2 * 8 * 8 + 2 * 8 * 10 + 8 * 3;
    double pairs = 2 * 4 * 4 + 4;
    assert_near(arch_training_flops(&arch, 0), 6 * (4 * per_token + per_image) + 12 * 8 * pairs, 0);
}

TEST(every_preset_is_valid_and_an_unknown_one_lists_them)
{
    architecture arch;
    for (const char *const *name = arch_preset_names; *name; name++) {
        arch = preset_arch(*name);
        assert_ok(arch_check(&arch, &err));
    }
    arch = preset_arch("gigantic");
    assert_int_equal(arch_head_size(&arch), 104);
    assert_fails(arch_preset("huge", &arch, &err), VIT22_ERROR_USAGE, "enormous or 22b");
}

TEST(pixels_past_the_last_whole_patch_make_no_token)
{
    architecture arch = small_arch("image-size=384 patch=14");
    assert_int_equal(arch_tokens(&arch), 729);
}

TEST(sizes_that_do_not_go_together_are_named)
{
    static const char *const cases[][2] = {{"width=10 heads=3", "width 10 cannot be shared equally among 3 heads"},
                                           {"patch=6", "patch 6 is larger than image-size 5"},
                                           {"channels=2", "channels"},
                                           {"soft-cap=1e-60", "soft-cap"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        architecture arch = small_arch(cases[i][0]);
        assert_fails(arch_check(&arch, &err), VIT22_ERROR_USAGE, cases[i][1]);
    }
    architecture arch = small_arch("");
    arch.heads = 0;
    assert_fails(arch_check(&arch, &err), VIT22_ERROR_USAGE, "heads");
}

TEST(the_largest_architecture_is_counted_without_overflow)
{
    architecture arch = small_arch("width=65536 depth=1024 mlp-width=1048576 image-size=4096 patch=1 classes=1000000");
    assert_ok(arch_check(&arch, &err));
    double block = 65536.0 * (4 * 65536.0 + 2 * 1048576.0);
    assert_near((double)params_bytes(&arch), 4 * (1025 * block + 65536.0 * (4096 * 4096 + 1e6)), 1e11);
}

static void assert_segments_cover(const param *p)
{
    int64_t next = 0, elements = 0;
    for (int i = 0; i < p->segment_count; i++) {
        const segment *s = &p->segments[i];
        assert_int_equal(s->first, next);
        next += s->count;
        elements += s->axis == SHARD_NONE ? param_elements(p) : s->count * (s->axis == SHARD_ROWS ? p->cols : p->rows);
    }
    assert_int_equal(elements, param_elements(p));
}

TEST(tensors_are_aligned_apart_in_layer_order_and_only_matrices_decay)
{
    static const char *const variants[] = {"", "block=sequential pool=token qkv-bias=on norm-bias=on",
                                           "pool=avg qkv-bias=on mlp-bias=off"};
    for (size_t v = 0; v < COUNT_OF(variants); v++) {
        architecture arch = small_arch(variants[v]);
        param_table table;
        assert_ok(params_build(&arch, &table, &err));
        int64_t end = 0, layer = 0;
        for (const param *p = table.items; p < table.items + table.count; p++) {
            assert_true(p->offset >= end && p->offset % 16 == 0);
            assert_in_range(p->layer, layer, layer + 1);
            assert_ptr_equal(params_find(&table, p->name), p);
            assert_int_equal(param_in_classifier(p), text_starts_with(p->name, "head."));
            decay_class matrix_decay = param_in_classifier(p) ? DECAY_HEAD : DECAY_BODY;
            assert_int_equal(p->decay, p->rank == 2 || p->rank == 4 ? matrix_decay : DECAY_NONE);
            assert_segments_cover(p);
            end = p->offset + param_elements(p);
            layer = p->layer;
        }
        assert_true(end <= table.floats);
        assert_int_equal(layer, arch.depth + 1);
        params_free(&table);
    }
}

static void assert_segment(const param *p, int index, segment want)
{
    assert_int_equal(p->segments[index].role, want.role);
    assert_int_equal(p->segments[index].axis, want.axis);
    assert_int_equal(p->segments[index].first, want.first);
    assert_int_equal(p->segments[index].count, want.count);
}

TEST(the_fused_matrices_divide_as_the_file_format_says)
{
    architecture arch = small_arch("");
    param_table table;
    assert_ok(params_build(&arch, &table, &err));
    const param *in = params_find(&table, "blocks.1.in_proj.weight");
    assert_segment(in, 0, (segment){ROLE_MLP_IN, SHARD_ROWS, 0, 10});
    assert_segment(in, 1, (segment){ROLE_QUERY, SHARD_ROWS, 10, 8});
    assert_segment(in, 2, (segment){ROLE_KEY, SHARD_ROWS, 18, 8});
    assert_segment(in, 3, (segment){ROLE_VALUE, SHARD_ROWS, 26, 8});
    const param *out = params_find(&table, "blocks.1.out_proj.weight");
    assert_segment(out, 0, (segment){ROLE_ATTENTION_OUT, SHARD_COLS, 0, 8});
    assert_segment(out, 1, (segment){ROLE_MLP_OUT, SHARD_COLS, 8, 10});
    assert_segment(params_find(&table, "attn_pool.kv.bias"), 1, (segment){ROLE_VALUE, SHARD_COLS, 8, 8});
    params_free(&table);
}

static rig initialised(const char *settings, int threads, uint64_t seed)
{
    rig r = rig_open(small_arch(settings), threads);
    assert_ok(network_initialise(r.net, seed, -2.5F, &err));
    return r;
}

static tensor weights_of(const rig *r, const char *name, int index)
{
    const param *p = params_find(&r->net->params, name);
    return segment_view(p, &p->segments[index], r->net->weights);
}

static void assert_moments(const rig *r, tensor t, double mean, double deviation)
{
    float *values = host_copy(r->be, t);
    double count = (double)(t.rows * t.cols), sum = 0, squares = 0;
    for (int64_t i = 0; i < t.rows * t.cols; i++) {
        sum += values[i];
        squares += (values[i] - mean) * (values[i] - mean);
    }
    free(values);
    assert_near(sum / count, mean, 4 * deviation / sqrt(count));
    assert_near(sqrt(squares / count), deviation, 3 * deviation / sqrt(count));
}

TEST(first_weights_have_the_spread_of_each_logical_matrix)
{
    /* in_proj is larger than one piece. */
    rig r = initialised("width=128 mlp-width=1700 depth=1 image-size=16 pool=avg", 2, 1);
    assert_moments(&r, weights_of(&r, "blocks.0.in_proj.weight", 0), 0, sqrt(2.0 / (128 + 1700)));
    assert_moments(&r, weights_of(&r, "blocks.0.in_proj.weight", 3), 0, sqrt(2.0 / (128 + 128)));
    assert_moments(&r, weights_of(&r, "blocks.0.out_proj.weight", 0), 0, sqrt(2.0 / (128 + 128)));
    assert_moments(&r, weights_of(&r, "blocks.0.out_proj.weight", 1), 0, sqrt(2.0 / (128 + 1700)));
    assert_moments(&r, weights_of(&r, "patch_embed.proj.weight", 0), 0, sqrt(2.0 / (128 + 12)));
    assert_moments(&r, weights_of(&r, "pos_embed", 0), 0, 1 / sqrt(128));
    assert_moments(&r, weights_of(&r, "blocks.0.q_norm.weight", 0), 1, 0);
    assert_moments(&r, weights_of(&r, "blocks.0.mlp_bias", 0), 0, 0);
    assert_moments(&r, weights_of(&r, "head.weight", 0), 0, 0);
    assert_moments(&r, weights_of(&r, "head.bias", 0), -2.5, 0);
    rig_close(&r);
}

static double distance(const rig *r, tensor a, tensor b)
{
    op_blend(r->be, 1, a, -1, b, b);
    return sqrt(op_sum_squares(r->be, b));
}

TEST(first_weights_follow_the_seed_and_the_name_but_not_threads_or_other_tensors)
{
    const char *name = "blocks.1.in_proj.weight";
    rig r = initialised("width=64", 1, 1), other = initialised("width=64 qk-norm=off pool=token", 3, 1);
    rig reseeded = initialised("width=64", 1, 2);
    assert_same_bits(r.be, weights_of(&r, name, 2), weights_of(&other, name, 2));
    assert_true(distance(&r, weights_of(&r, name, 2), weights_of(&reseeded, name, 2)) > 1);
    assert_true(distance(&r, weights_of(&r, name, 2), weights_of(&r, "blocks.0.in_proj.weight", 2)) > 1);
    rig_close(&r);
    rig_close(&other);
    rig_close(&reseeded);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_22b_preset_has_the_known_number_of_parameters),
        cmocka_unit_test(the_classic_switches_give_vit_b_its_known_size_and_cost),
        cmocka_unit_test(a_training_step_costs_six_flops_per_weight_and_twelve_per_query_key_and_channel),
        cmocka_unit_test(every_preset_is_valid_and_an_unknown_one_lists_them),
        cmocka_unit_test(pixels_past_the_last_whole_patch_make_no_token),
        cmocka_unit_test(sizes_that_do_not_go_together_are_named),
        cmocka_unit_test(the_largest_architecture_is_counted_without_overflow),
        cmocka_unit_test(tensors_are_aligned_apart_in_layer_order_and_only_matrices_decay),
        cmocka_unit_test(the_fused_matrices_divide_as_the_file_format_says),
        cmocka_unit_test(first_weights_have_the_spread_of_each_logical_matrix),
        cmocka_unit_test(first_weights_follow_the_seed_and_the_name_but_not_threads_or_other_tensors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
