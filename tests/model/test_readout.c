/* Features and attention maps. The parity tests compare both with timm. */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "model/model.h"
#include "model/rig.h"

enum { MOST_FLOATS = RIG_IMAGES * 9 * 24 };

static const char *const variants[] = {
    "width=24 image-size=6",
    "width=24 image-size=6 registers=2 projection=7",
    "width=24 image-size=6 pool=token block=sequential layer-scale=on depth=3",
    "width=24 image-size=6 pool=token registers=2 soft-cap=2 projection=7",
    "width=24 image-size=6 pool=token block=sequential swiglu=on norm=layer qk-norm=off pre-norm=on depth=1",
    "width=24 image-size=6 pool=both registers=1 pre-norm=on depth=1",
    "width=24 image-size=6 pool=avg spare-class-token=on",
};

typedef struct {
    float features[3][MOST_FLOATS], shares[MOST_FLOATS];
} readings;

static void read_out_for(purpose use, const network *net, const float *pixels, int threads, int64_t batch,
                         readings *out)
{
    const architecture *arch = &net->arch;
    backend *be = backend_open_cpu(NULL, threads, arch_backend_limits(arch), &err);
    assert_ok(be);
    pass *p = pass_new(be, net, use, batch, &err);
    assert_ok(p);
    *out = (readings){0};
    for (int64_t first = 0; first < RIG_IMAGES; first += batch) {
        pass_forward(p, pixels + first * arch_input_floats(arch), size_min(batch, RIG_IMAGES - first), NULL, NULL);
        for (feature_kind kind = FEATURES_POOLED; kind <= FEATURES_TOKENS; kind++)
            pass_features(p, kind, out->features[kind] + first * pass_feature_floats(arch, kind));
        pass_attention(p, out->shares + first * arch_patches(arch));
    }
    pass_free(p);
    backend_close(be);
}

static void read_out(const network *net, const float *pixels, int threads, int64_t batch, readings *out)
{
    read_out_for(FOR_INFERENCE, net, pixels, threads, batch, out);
}

/* Diagnosis always computes every token of the last block. Inference may begin with the class token alone. */
TEST(readings_have_the_same_bits_whichever_are_asked_for_and_in_any_order)
{
    static readings whole, got;
    for (size_t v = 0; v < COUNT_OF(variants); v++) {
        rig r = rig_open(small_arch(variants[v]), 1);
        read_out_for(FOR_DIAGNOSIS, r.net, r.pixels, 1, RIG_IMAGES, &whole);
        read_out(r.net, r.pixels, 1, RIG_IMAGES, &got);
        assert_memory_equal(&got, &whole, sizeof whole);

        pass *p = pass_new(r.be, r.net, FOR_INFERENCE, RIG_IMAGES, &err);
        assert_ok(p);
        got = (readings){0};
        pass_forward(p, r.pixels, RIG_IMAGES, NULL, NULL);
        pass_attention(p, got.shares);
        for (int kind = FEATURES_TOKENS; kind >= FEATURES_POOLED; kind--)
            pass_features(p, (feature_kind)kind, got.features[kind]);
        assert_memory_equal(&got, &whole, sizeof whole);
        pass_free(p);
        rig_close(&r);
    }
}

TEST(a_loaded_model_reads_the_same_with_the_class_token_alone_in_either_precision)
{
    static readings whole, got;
    for (size_t v = 0; v < COUNT_OF(variants); v++) {
        rig r = rig_open(small_arch(variants[v]), 1);
        for (precision_kind in = PRECISION_FP32; in <= PRECISION_INT8; in++) {
            network *net = rig_prepared(&r, in);
            read_out_for(FOR_DIAGNOSIS, net, r.pixels, 1, RIG_IMAGES, &whole);
            read_out(net, r.pixels, 1, RIG_IMAGES, &got);
            assert_memory_equal(&got, &whole, sizeof whole);
            network_free(net);
        }
        rig_close(&r);
    }
}

TEST(readings_have_the_same_bits_at_any_batch_size_and_thread_count)
{
    static readings first, again;
    for (size_t v = 0; v < COUNT_OF(variants); v++) {
        rig r = rig_open(small_arch(variants[v]), 1);
        read_out(r.net, r.pixels, 1, RIG_IMAGES, &first);
        for (int batch = 1; batch < RIG_IMAGES; batch++) {
            read_out(r.net, r.pixels, 1 + batch % 2, batch, &again);
            assert_memory_equal(&again, &first, sizeof first);
        }
        assert_true(op_sum_squares(r.be, params_view(&r.net->trained, r.net->grads)) == 0);
        rig_close(&r);
    }
}

TEST(the_classifier_reads_the_pooled_features_and_the_average_is_of_the_tokens)
{
    static readings got;
    for (size_t v = 0; v < COUNT_OF(variants); v++) {
        rig r = rig_open(small_arch(variants[v]), 1);
        const architecture *arch = &r.net->arch;
        int64_t features = arch_features(arch), patches = arch_patches(arch), d = arch->width;
        float *weight = host_copy(r.be, r.net->classifier.weight), *bias = host_copy(r.be, r.net->classifier.bias);
        rig_loss(&r);
        read_out(r.net, r.pixels, 1, RIG_IMAGES, &got);
        for (int64_t i = 0; i < RIG_IMAGES; i++) {
            double logit = bias[0];
            for (int64_t f = 0; f < features; f++)
                logit += (double)weight[f] * got.features[FEATURES_POOLED][i * features + f];
            assert_near(logit, r.logits[i * arch->classes], 1e-5);
            for (int64_t f = 0; f < d; f++) {
                double mean = 0;
                for (int64_t patch = 0; patch < patches; patch++)
                    mean += got.features[FEATURES_TOKENS][(i * patches + patch) * d + f] / (double)patches;
                assert_near(got.features[FEATURES_AVG][i * d + f], mean, 1e-5);
            }
        }
        free(weight);
        free(bias);
        rig_close(&r);
    }
}

static double total_share(const char *settings)
{
    static readings got;
    rig r = rig_open(small_arch(settings), 1);
    read_out(r.net, r.pixels, 1, RIG_IMAGES, &got);
    double total = 0;
    for (int64_t i = 0; i < RIG_IMAGES * arch_patches(&r.net->arch); i++) {
        assert_true(got.shares[i] > 0);
        total += got.shares[i];
    }
    rig_close(&r);
    return total / RIG_IMAGES;
}

TEST(shares_of_attention_add_up_to_one_unless_other_tokens_take_some)
{
    assert_near(total_share("registers=2"), 1, 1e-5);
    assert_near(total_share("pool=avg"), 1, 1e-5);
    assert_true(total_share("pool=token") < 0.99);
    assert_true(total_share("registers=2 pool-all-tokens=on") < 0.99);
}

TEST(an_encoder_has_the_features_of_the_same_network_with_a_classifier)
{
    static readings got[2];
    rig r = rig_open(small_arch(""), 1);
    for (int classes = 0; classes < 2; classes++) {
        architecture arch = small_arch(classes ? "" : "classes=0");
        assert_ok(arch_check(&arch, &err));
        network *net = model_random_network(r.be, &arch, PRECISION_FP32, &err);
        assert_ok(net);
        assert_int_equal(params_find(&net->params, "head.weight") != NULL, classes);
        read_out(net, r.pixels, 1, 2, &got[classes]);
        network_free(net);
    }
    assert_true(fabsf(got[0].features[FEATURES_POOLED][0]) > 0);
    assert_memory_equal(&got[0], &got[1], sizeof got[0]);
    rig_close(&r);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(readings_have_the_same_bits_whichever_are_asked_for_and_in_any_order),
        cmocka_unit_test(a_loaded_model_reads_the_same_with_the_class_token_alone_in_either_precision),
        cmocka_unit_test(readings_have_the_same_bits_at_any_batch_size_and_thread_count),
        cmocka_unit_test(the_classifier_reads_the_pooled_features_and_the_average_is_of_the_tokens),
        cmocka_unit_test(shares_of_attention_add_up_to_one_unless_other_tokens_take_some),
        cmocka_unit_test(an_encoder_has_the_features_of_the_same_network_with_a_classifier),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
