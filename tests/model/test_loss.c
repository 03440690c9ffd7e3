#include <math.h>

#include "model/loss.h"
#include "support/test.h"

TEST(softmax_loss_is_minus_the_log_probability_of_the_label)
{
    float logits[] = {logf(1), logf(2), logf(5)}, d[3];
    loss_function loss = {.kind = LOSS_SOFTMAX, .classes = 3, .scale = 0.5};
    assert_near(loss_evaluate(&loss, logits, &(loss_target){1, 1, 1}, 1, d), 0.5 * log(4), 1e-7);
    assert_near(d[0], 0.5 * 0.125, 1e-7);
    assert_near(d[1], 0.5 * (0.25 - 1), 1e-7);
    assert_near(d[2], 0.5 * 0.625, 1e-7);
}

TEST(a_target_is_mixed_and_then_smoothed)
{
    float logits[4] = {0};
    loss_function loss = {.kind = LOSS_SOFTMAX, .classes = 4, .smoothing = 0.2, .scale = 1};
    assert_near(loss_evaluate(&loss, logits, &(loss_target){0, 2, 0.75}, 1, logits), log(4), 1e-12);
    static const double targets[] = {0.65, 0.05, 0.25, 0.05};
    for (int c = 0; c < 4; c++)
        assert_near(logits[c], 0.25 - targets[c], 1e-7);
}

TEST(sigmoid_loss_sums_over_classes_and_images)
{
    float logits[] = {logf(3), -logf(4), 0, 0}, d[4];
    loss_target targets[] = {{0, 0, 1}, {1, 1, 1}};
    loss_function loss = {.kind = LOSS_SIGMOID, .classes = 2, .scale = 0.5};
    assert_near(loss_evaluate(&loss, logits, targets, 2, d), -0.5 * log(0.75 * 0.8 * 0.5 * 0.5), 1e-7);
    static const double want[] = {-0.125, 0.1, 0.25, -0.25};
    for (int i = 0; i < 4; i++)
        assert_near(d[i], want[i], 1e-7);
    assert_near(loss_initial_bias(LOSS_SIGMOID, 1000), -6.907755, 1e-6);
    assert_near(loss_initial_bias(LOSS_SOFTMAX, 1000), 0, 0);
}

TEST(huge_logits_give_finite_losses)
{
    for (loss_kind kind = LOSS_SOFTMAX; kind <= LOSS_SIGMOID; kind++) {
        float logits[] = {1e30F, -1e30F}, d[2];
        loss_function loss = {.kind = kind, .classes = 2, .scale = 1};
        assert_near(loss_evaluate(&loss, logits, &(loss_target){1, 1, 1}, 1, d), 2e30, 1e24);
        assert_near(d[0], 1, 0);
        assert_near(d[1], -1, 0);
    }
}

TEST(a_logit_that_is_not_finite_gives_a_loss_that_is_not)
{
    static const float bad[] = {NAN, INFINITY, -INFINITY};
    for (int i = 0; i < 6; i++) {
        float logits[] = {1, bad[i / 2]};
        loss_function loss = {.kind = i % 2 ? LOSS_SIGMOID : LOSS_SOFTMAX, .classes = 2, .scale = 1};
        assert_false(isfinite(loss_evaluate(&loss, logits, &(loss_target){0, 0, 1}, 1, logits)));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(softmax_loss_is_minus_the_log_probability_of_the_label),
        cmocka_unit_test(a_target_is_mixed_and_then_smoothed),
        cmocka_unit_test(sigmoid_loss_sums_over_classes_and_images),
        cmocka_unit_test(huge_logits_give_finite_losses),
        cmocka_unit_test(a_logit_that_is_not_finite_gives_a_loss_that_is_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
