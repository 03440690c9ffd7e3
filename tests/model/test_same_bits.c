/* Ways of running a network that must change no bit: recomputing, profiling, and far more threads than cores. */
#include <stdlib.h>
#include <string.h>

#include "backend/profile.h"
#include "model/drop_path.h"
#include "model/rig.h"

/* ViT-22B, the classic ViT, DINOv2 with registers and SwiGLU, CLIP, SigLIP, and an average of parallel blocks. */
static const char *const families[] = {
    "soft-cap=3",
    "block=sequential pool=token norm=layer norm-bias=on qkv-bias=on qk-norm=off gelu=erf",
    "block=sequential pool=both norm=layer qk-norm=off layer-scale=on swiglu=on registers=2 patch-positions-only=on",
    "block=sequential pool=token norm=layer qk-norm=off pre-norm=on projection=19",
    "block=sequential pool=map norm=layer norm-bias=on qkv-bias=on qk-norm=off",
    "pool=avg layer-scale=on",
};

typedef struct {
    int threads;
    int64_t images, frozen;
    bool recomputes, dropping;
    op_profile *profile;   /* optional */
    const network *loaded; /* optional: it is run in place of the rig's network, and nothing is trained */
} manner;

/* All that a forward and a backward pass give, and then inference, end to end. */
typedef struct {
    char *bytes;
    size_t size;
} outputs;

static void *append(outputs *out, size_t size)
{
    char *bytes = realloc(out->bytes, out->size + size);
    assert_ok(bytes);
    out->bytes = bytes;
    out->size += size;
    return bytes + out->size - size;
}

static float *append_floats(outputs *out, int64_t count)
{
    return append(out, (size_t)count * sizeof(float));
}

static void train(const rig *r, backend *be, manner how, outputs *out)
{
    const architecture *arch = &r->net->arch;
    network *net = network_new_frozen(be, arch, how.frozen, &err);
    assert_ok(net);
    op_copy(r->be, params_view(&r->net->params, r->net->weights), params_view(&net->params, net->weights));
    pass *p = pass_new_training(be, net, how.recomputes, RIG_IMAGES, &err);
    attention_monitor *monitor = monitor_new(arch, &err);
    assert_ok(p && monitor);
    float scales[8 * RIG_IMAGES], logits[3 * RIG_IMAGES];
    drop_path_scales(arch, (drop_path_draw){.rate = 0.5}, how.images, scales);

    pass_forward(p, r->pixels, how.images, how.dropping ? scales : NULL, logits);
    memcpy(append_floats(out, 3 * how.images), logits, (size_t)(3 * how.images) * sizeof(float));
    loss_evaluate(&r->loss, logits, r->targets, how.images, logits);
    pass_backward(p, logits);
    pass_monitor(p, monitor);
    size_t records = (size_t)(monitor->layers * monitor->heads) * sizeof(head_record);
    memcpy(append(out, records), monitor->records, records);
    op_download(be, params_view(&net->trained, net->grads), append_floats(out, net->trained.floats));
    double squares = op_sum_squares(be, params_view(&net->trained, net->grads));
    assert_true(squares > 0 && squares < 1e30);
    memcpy(append(out, sizeof squares), &squares, sizeof squares);

    monitor_free(monitor);
    pass_free(p);
    network_free(net);
}

static void infer(const rig *r, backend *be, const network *net, int64_t images, outputs *out)
{
    const architecture *arch = &net->arch;
    pass *p = pass_new(be, net, FOR_INFERENCE, images, &err);
    assert_ok(p);
    pass_forward(p, r->pixels, images, NULL, append_floats(out, images * arch->classes));
    pass_features(p, FEATURES_TOKENS, append_floats(out, images * pass_feature_floats(arch, FEATURES_TOKENS)));
    pass_attention(p, append_floats(out, images * arch_patches(arch)));
    pass_free(p);
}

static outputs run(const rig *r, manner how)
{
    outputs out = {0};
    backend *be = backend_open_cpu(NULL, how.threads, arch_backend_limits(&r->net->arch), &err);
    if (be && how.profile)
        be = backend_open_profiled(be, how.profile, &err);
    assert_ok(be);
    if (!how.loaded)
        train(r, be, how, &out);
    infer(r, be, how.loaded ? how.loaded : r->net, how.images, &out);
    backend_close(be);
    return out;
}

static void assert_same_outputs(const rig *r, manner one, manner other)
{
    outputs a = run(r, one), b = run(r, other);
    assert_int_equal(a.size, b.size);
    assert_true(memcmp(a.bytes, b.bytes, a.size) == 0);
    free(a.bytes);
    free(b.bytes);
}

TEST(recomputation_changes_no_bit_with_or_without_drop_path_and_frozen_layers)
{
    for (size_t f = 0; f < COUNT_OF(families); f++) {
        architecture arch = small_arch(families[f]);
        arch.depth = 4;
        rig r = rig_open(arch, 1);
        for (int64_t frozen = 0; frozen <= arch.depth + 1; frozen++) {
            for (int dropping = 0; dropping < 2; dropping++) {
                manner kept = {1, RIG_IMAGES - dropping, frozen, .dropping = dropping}, again = kept;
                again.recomputes = true;
                assert_same_outputs(&r, kept, again);
            }
        }
        rig_close(&r);
    }
}

TEST(a_recomputed_block_costs_only_its_input)
{
    architecture base = preset_arch("base"), deeper = base;
    deeper.depth++;
    double input = 8.0 * 196 * 768 * sizeof(float);
    assert_near(pass_training_bytes(&deeper, 0, true, 1, 8) - pass_training_bytes(&base, 0, true, 1, 8), input,
                input / 100);
}

/* With 100 tokens and a width of 96, even one image's matmuls, norms and attention are cut into pieces. */
TEST(sixty_four_threads_give_the_bits_of_one_even_on_one_image)
{
    for (size_t f = 0; f < COUNT_OF(families); f++) {
        architecture arch = small_arch(families[f]);
        arch.width = 96;
        arch.mlp_width = 200;
        arch.image_size = 20;
        rig r = rig_open(arch, 1);
        for (int64_t images = 1; images <= 3; images += 2) {
            manner one = {1, images, .dropping = images > 1}, many = one;
            many.threads = 64;
            assert_same_outputs(&r, one, many);
        }
        for (precision_kind in = PRECISION_FP32; in <= PRECISION_INT8; in++) {
            network *net = rig_prepared(&r, in);
            assert_same_outputs(&r, (manner){1, 1, .loaded = net}, (manner){64, 1, .loaded = net});
            network_free(net);
        }
        rig_close(&r);
    }
}

TEST(profiling_changes_no_bit)
{
    static op_profile profile;
    for (size_t f = 0; f < COUNT_OF(families); f++) {
        rig r = rig_open(small_arch(families[f]), 1);
        manner plain = {1, RIG_IMAGES, .dropping = true}, timed = plain;
        timed.profile = &profile;
        assert_same_outputs(&r, plain, timed);
        rig_close(&r);
    }
    assert_true(profile.count > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(recomputation_changes_no_bit_with_or_without_drop_path_and_frozen_layers),
        cmocka_unit_test(a_recomputed_block_costs_only_its_input),
        cmocka_unit_test(sixty_four_threads_give_the_bits_of_one_even_on_one_image),
        cmocka_unit_test(profiling_changes_no_bit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
