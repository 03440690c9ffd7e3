#include <math.h>

#include "model/rig.h"

static attention_monitor *monitor_for(const char *settings)
{
    architecture arch = small_arch(settings);
    attention_monitor *monitor = monitor_new(&arch, &err);
    assert_ok(monitor);
    return monitor;
}

static void assert_record(head_record got, head_record want)
{
    assert_near(got.logit_max, want.logit_max, 1e-6);
    assert_near(got.signed_logit_max, want.signed_logit_max, 1e-6);
    assert_near(got.entropy, want.entropy, 1e-6);
}

/* For one layer of two heads: the largest logit, the smallest and the entropy. */
static const float two_images[] = {1, -7, 0.5F, -2, -3, 1, 4, 0, 1.5F, -1, -4, 1};
static const float one_image[] = {2, 1, 4, -5, -6, 1};

TEST(a_monitor_keeps_the_largest_logits_and_the_mean_entropy_over_images)
{
    attention_monitor *monitor = monitor_for("depth=1 pool=avg"), *other = monitor_for("depth=1 pool=avg");
    monitor_merge(monitor, other);
    monitor_add(monitor, one_image, 1);
    monitor_add(other, two_images, 2);
    monitor_merge(monitor, other);
    monitor_add(other, one_image, 1);
    for (int i = 0; i < 2; i++) {
        attention_monitor *either = i ? monitor : other;
        assert_record(monitor_head(either, 0, 0), (head_record){7, 4, 2});
        assert_record(monitor_head(either, 0, 1), (head_record){6, -1, 1});
        assert_record(monitor_layer(either, 0), (head_record){7, 4, 1.5});
        monitor_free(either);
    }
}

TEST(a_nan_stays_until_a_reset)
{
    static const float poisoned[] = {2, 1, NAN, -5, -6, 1};
    attention_monitor *monitor = monitor_for("depth=1 pool=avg");
    monitor_add(monitor, poisoned, 1);
    monitor_add(monitor, two_images, 2);
    head_record layer = monitor_layer(monitor, 0);
    assert_true(isnan(layer.logit_max) && isnan(layer.signed_logit_max) && isnan(layer.entropy));
    assert_record(monitor_head(monitor, 0, 1), (head_record){6, -1, 1});
    monitor_reset(monitor);
    monitor_add(monitor, one_image, 1);
    assert_record(monitor_head(monitor, 0, 0), (head_record){2, 2, 4});
    monitor_free(monitor);
}

TEST(a_pass_reports_even_attention_in_just_the_layer_whose_queries_are_zero)
{
    rig r = rig_open(small_arch(""), 1);
    op_zero(r.be, param_view(params_find(&r.net->params, "blocks.1.q_norm.weight"), r.net->weights));
    attention_monitor *monitor = monitor_for("");
    pass_forward(r.pass, r.pixels, 3, NULL, r.logits);
    pass_monitor(r.pass, monitor);
    assert_int_equal(monitor->images, 3);
    assert_int_equal(monitor->layers, 3);
    assert_record(monitor_layer(monitor, 1), (head_record){0, 0, log(4)});
    assert_true(monitor_layer(monitor, 0).logit_max > 0.1 && monitor_layer(monitor, 2).logit_max > 0.1);
    monitor_free(monitor);
    rig_close(&r);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_monitor_keeps_the_largest_logits_and_the_mean_entropy_over_images),
        cmocka_unit_test(a_nan_stays_until_a_reset),
        cmocka_unit_test(a_pass_reports_even_attention_in_just_the_layer_whose_queries_are_zero),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
