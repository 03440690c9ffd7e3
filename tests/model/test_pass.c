#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "model/drop_path.h"
#include "model/rig.h"

static const char *const variants[] = {
    "width=48 mlp-width=70 image-size=14",
    "width=104 heads=1 mlp-width=152 depth=1 pool=avg qkv-bias=on mlp-bias=off soft-cap=2",
    "width=256 heads=4 mlp-width=256 depth=1 norm-bias=on",
    "width=24 depth=3 image-size=9 block=sequential pool=token norm=layer norm-bias=on qkv-bias=on gelu=erf",
    "width=1 heads=1 mlp-width=1 patch=1 image-size=1 channels=1 classes=2 qk-norm=off",
    "width=40 image-size=9 block=sequential pool=both swiglu=on layer-scale=on registers=3 patch-positions-only=on",
    "width=256 heads=4 depth=1 registers=1 pre-norm=on layer-scale=on projection=19 last-norm=after",
};

static void assert_close(const float *got, const float *want, int64_t count)
{
    double largest = 0;
    for (int64_t i = 0; i < count; i++)
        largest = fmax(largest, fabs((double)want[i]));
    for (int64_t i = 0; i < count; i++)
        assert_near(got[i], want[i], 1e-4 * largest + 1e-6);
}

static void assert_close_gradients(const rig *got, const rig *want)
{
    for (int64_t i = 0; i < want->net->params.count; i++) {
        const param *p = &want->net->params.items[i];
        float *a = host_copy(got->be, param_view(p, got->net->grads));
        float *b = host_copy(want->be, param_view(p, want->net->grads));
        assert_close(a, b, param_elements(p));
        free(a);
        free(b);
    }
}

TEST(the_cpu_back_end_agrees_with_the_reference)
{
    for (size_t v = 0; v < COUNT_OF(variants); v++) {
        architecture arch = small_arch(variants[v]);
        float scales[6 * RIG_IMAGES];
        drop_path_scales(&arch, (drop_path_draw){.rate = 0.5}, RIG_IMAGES, scales);
        rig ref = rig_open(arch, 0), cpu = rig_open(arch, 2);
        ref.drop_path = cpu.drop_path = scales;
        rig_gradients(&ref);
        rig_gradients(&cpu);
        assert_close(cpu.logits, ref.logits, RIG_IMAGES * arch.classes);
        assert_close_gradients(&cpu, &ref);
        rig_close(&ref);
        rig_close(&cpu);
    }
}

static void infer(const rig *r, int threads, int64_t batch, float *logits)
{
    const architecture *arch = &r->net->arch;
    backend *be = backend_open_cpu(NULL, threads, arch_backend_limits(arch), &err);
    assert_ok(be);
    pass *p = pass_new(be, r->net, FOR_INFERENCE, batch, &err);
    assert_ok(p);
    for (int64_t first = 0; first < RIG_IMAGES; first += batch) {
        int64_t count = first + batch <= RIG_IMAGES ? batch : RIG_IMAGES - first;
        pass_forward(p, r->pixels + first * arch_input_floats(arch), count, NULL, logits + first * arch->classes);
    }
    pass_free(p);
    backend_close(be);
}

TEST(inference_gives_the_same_bits_at_any_batch_size_and_thread_count_prepared_or_not)
{
    for (size_t v = 0; v < COUNT_OF(variants); v++) {
        rig r = rig_open(small_arch(variants[v]), 1);
        int64_t count = RIG_IMAGES * r.net->arch.classes;
        float first[3 * RIG_IMAGES], again[3 * RIG_IMAGES];
        rig_loss(&r);
        infer(&r, 1, RIG_IMAGES, first);
        assert_close(first, r.logits, count);
        rig prepared = r;
        prepared.net = rig_prepared(&r, PRECISION_FP32);
        for (int batch = 1; batch <= RIG_IMAGES + 1; batch++) {
            infer(batch < 3 ? &r : &prepared, 1 + batch % 3, batch, again);
            assert_memory_equal(again, first, (size_t)count * sizeof(float));
        }
        network_free(prepared.net);
        rig_close(&r);
    }
}

TEST(micro_batches_add_up_to_the_whole_batch)
{
    architecture arch = small_arch("pool=token");
    rig whole = rig_open(arch, 1), pieces = rig_open(arch, 1);
    rig_gradients(&whole);
    for (int64_t first = 0, count = 3; first < RIG_IMAGES; first += count--) {
        pass_forward(pieces.pass, pieces.pixels + first * arch_input_floats(&arch), count, NULL, pieces.logits);
        loss_evaluate(&pieces.loss, pieces.logits, pieces.targets + first, count, pieces.logits);
        pass_backward(pieces.pass, pieces.logits);
    }
    assert_close_gradients(&pieces, &whole);
    rig_close(&whole);
    rig_close(&pieces);
}

static double logit_change(const char *settings, const char *other_settings)
{
    rig a = rig_open(small_arch(settings), 0), b = rig_open(small_arch(other_settings), 0);
    rig_loss(&a);
    rig_loss(&b);
    double change = 0;
    for (int i = 0; i < 3 * RIG_IMAGES; i++)
        change += fabs((double)a.logits[i] - b.logits[i]);
    rig_close(&a);
    rig_close(&b);
    return change;
}

TEST(a_soft_cap_acts_only_on_logits_that_come_near_it)
{
    assert_true(logit_change("", "soft-cap=0.5") > 0.1);
    assert_true(logit_change("", "soft-cap=10000") < 1e-4);
}

TEST(a_dropped_block_gets_no_gradient)
{
    static const float scales[2 * RIG_IMAGES] = {1, 1, 1, 1, 1, 0, 0, 0, 0, 0};
    rig r = rig_open(small_arch(""), 1);
    r.drop_path = scales;
    rig_gradients(&r);
    for (int64_t i = 0; i < r.net->params.count; i++) {
        const param *p = &r.net->params.items[i];
        double squares = op_sum_squares(r.be, param_view(p, r.net->grads));
        assert_true(p->layer == 2 ? squares == 0 : squares > 0);
    }
    rig_close(&r);
}

TEST(the_drop_rate_rises_with_depth_and_keeps_the_mean_scale)
{
    enum { IMAGES = 4000, BRANCHES = 6 };
    static float scales[BRANCHES][IMAGES];
    architecture arch = small_arch("depth=3 block=sequential");
    assert_int_equal(drop_path_branches(&arch), BRANCHES);
    drop_path_scales(&arch, (drop_path_draw){.rate = 0.5, .seed = 3, .step = 1}, IMAGES, scales[0]);
    static const double rates[BRANCHES] = {0, 0, 0.25, 0.25, 0.5, 0.5};
    for (int b = 0; b < BRANCHES; b++) {
        double dropped = 0;
        for (int i = 0; i < IMAGES; i++) {
            dropped += scales[b][i] == 0;
            assert_true(scales[b][i] == 0 || scales[b][i] == (float)(1 / (1 - rates[b])));
        }
        assert_near(dropped / IMAGES, rates[b], rates[b] / 10);
    }
    assert_memory_not_equal(scales[4], scales[5], sizeof scales[4]);
}

TEST(an_image_is_dropped_alike_in_any_micro_batch_but_not_in_every_step)
{
    architecture arch = small_arch("");
    float whole[2][64], half[2][32], later[2][64];
    drop_path_scales(&arch, (drop_path_draw){.rate = 0.5, .step = 7}, 64, whole[0]);
    drop_path_scales(&arch, (drop_path_draw){.rate = 0.5, .step = 7, .first = 32}, 32, half[0]);
    drop_path_scales(&arch, (drop_path_draw){.rate = 0.5, .step = 8}, 64, later[0]);
    assert_memory_equal(half[1], &whole[1][32], sizeof half[1]);
    assert_memory_not_equal(later[1], whole[1], sizeof whole[1]);
}

TEST(training_memory_grows_with_depth_and_inference_memory_does_not)
{
    architecture base = preset_arch("base"), deeper = base;
    deeper.depth++;
    assert_int_equal(pass_bytes(&deeper, FOR_INFERENCE, 8), pass_bytes(&base, FOR_INFERENCE, 8));
    double kept = 8.0 * 196 * (768 + 768 + (3072 + 3 * 768) + (768 + 3072)) * sizeof(float);
    double grown = (double)(pass_bytes(&deeper, FOR_TRAINING, 8) - pass_bytes(&base, FOR_TRAINING, 8));
    assert_near(grown, kept, kept / 100);
}

TEST(an_absurd_plan_sticks_at_the_largest_size)
{
    architecture arch = preset_arch("22b");
    assert_int_equal(pass_bytes(&arch, FOR_TRAINING, INT64_MAX / 2), INT64_MAX);
    assert_int_equal(pass_bytes(&arch, FOR_INFERENCE, INT64_C(1) << 50), INT64_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_cpu_back_end_agrees_with_the_reference),
        cmocka_unit_test(inference_gives_the_same_bits_at_any_batch_size_and_thread_count_prepared_or_not),
        cmocka_unit_test(micro_batches_add_up_to_the_whole_batch),
        cmocka_unit_test(a_soft_cap_acts_only_on_logits_that_come_near_it),
        cmocka_unit_test(a_dropped_block_gets_no_gradient),
        cmocka_unit_test(the_drop_rate_rises_with_depth_and_keeps_the_mean_scale),
        cmocka_unit_test(an_image_is_dropped_alike_in_any_micro_batch_but_not_in_every_step),
        cmocka_unit_test(training_memory_grows_with_depth_and_inference_memory_does_not),
        cmocka_unit_test(an_absurd_plan_sticks_at_the_largest_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
