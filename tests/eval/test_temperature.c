#include "eval/temperature.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/random.h"
#include "eval/probability.h"
#include "support/test.h"

enum { MOST_IMAGES = 5000, MOST_CLASSES = 12 };

static float logits[MOST_IMAGES * MOST_CLASSES];
static int64_t labels[MOST_IMAGES];
static char warnings[2048];

static void on_warning(void *user, const char *message)
{
    (void)user;
    size_t used = strlen(warnings);
    snprintf(warnings + used, sizeof warnings - used, "%s\n", message);
}

static temperature_fit fit_of(labelled_logits set, double earlier)
{
    temperature_fit fit;
    assert_ok(temperature_search(&set, earlier, NULL, &fit, &err));
    warnings[0] = '\0';
    temperature_warn(&fit, &(vit22_observer){sizeof(vit22_observer), .warning = on_warning});
    return fit;
}

/* Each ten images have the labels that their probabilities promise, before the logits are multiplied. */
static labelled_logits calibrated_set(int64_t count, double factor)
{
    static const int tenths[2][3] = {{6, 3, 1}, {1, 1, 8}};
    for (int64_t i = 0; i < count; i++) {
        const int *row = tenths[i / 10 % 2];
        for (int c = 0; c < 3; c++)
            logits[3 * i + c] = (float)(factor * log(row[c]));
        labels[i] = (i % 10 >= row[0]) + (i % 10 >= row[0] + row[1]);
    }
    return (labelled_logits){count, 3, labels, logits};
}

static labelled_logits random_set(random_stream *random, int64_t count, int64_t classes, double scale, double lead)
{
    for (int64_t i = 0; i < count; i++) {
        labels[i] = random_below(random, classes);
        for (int64_t c = 0; c < classes; c++)
            logits[i * classes + c] = (float)(scale * (random_normal(random) + (c == labels[i] ? lead : 0)));
    }
    return (labelled_logits){count, classes, labels, logits};
}

/* As `eval` works it out. */
static double loss_at(labelled_logits set, double temperature)
{
    double sum = 0;
    for (int64_t i = 0; i < set.count; i++) {
        softmax s = softmax_of(set.logits + i * set.classes, set.classes, temperature);
        sum -= softmax_log_probability(&s, set.labels[i]);
    }
    return sum / (double)set.count;
}

TEST(calibrated_logits_times_a_half_and_three_get_those_temperatures)
{
    assert_near(fit_of(calibrated_set(200, 0.5), 1).temperature, 0.5, 1e-6);
    assert_near(fit_of(calibrated_set(200, 3), 1).temperature, 3, 1e-6);
    assert_near(fit_of(calibrated_set(200, 3), 0.2).temperature, 3, 1e-6);
    assert_string_equal(warnings, "");
}

TEST(no_mistakes_give_a_bounded_temperature_and_a_warning)
{
    labelled_logits set = calibrated_set(200, 1);
    for (int64_t i = 0; i < set.count; i++)
        labels[i] = i / 10 % 2 * 2;
    temperature_fit fit = fit_of(set, 1);
    assert_true(fit.mistakes == 0 && !fit.at_bound && fit.temperature > 0.1 && fit.temperature < 1);
    assert_near(exp(-loss_at(set, fit.temperature)), 201.0 / 202, 1e-7);
    assert_contains(warnings, "no mistakes on the 200 images");

    for (int64_t i = 0; i < 3 * set.count; i++)
        logits[i] *= 1000;
    assert_near(fit_of(set, 1).temperature, 1, 0);
    assert_contains(warnings, "no mistakes");
}

TEST(ten_images_give_a_bounded_temperature_and_a_warning)
{
    temperature_fit fit = fit_of(calibrated_set(10, 2), 1);
    assert_near(fit.temperature, 2, 1e-6);
    assert_contains(warnings, "only 4 mistakes in 10 images");
}

TEST(the_search_stops_at_its_bounds_and_says_so)
{
    assert_near(fit_of(calibrated_set(200, -1), 1).temperature, TEMPERATURE_HIGHEST, 0);
    assert_contains(warnings, "bound of 100: the logits say little");
    assert_near(fit_of(calibrated_set(200, 1e-3), 1).temperature, TEMPERATURE_LOWEST, 0);
    assert_contains(warnings, "bound of 0.01: the logits barely differ");
}

TEST(an_earlier_temperature_stays_if_nothing_within_the_bounds_beats_it)
{
    assert_near(fit_of(calibrated_set(200, 1e-3), 1e-3).temperature, 1e-3, 0);
}

TEST(equal_logits_and_a_single_class_leave_the_temperature_alone)
{
    assert_near(fit_of(calibrated_set(200, 0), 1).temperature, 1, 0);
    memset(labels, 0, sizeof labels);
    assert_near(fit_of((labelled_logits){200, 1, labels, logits}, 1).temperature, 1, 0);
}

static void assert_top_class_stays(labelled_logits set, double temperature)
{
    for (int64_t i = 0; i < set.count; i++) {
        softmax before = softmax_of(set.logits + i * set.classes, set.classes, 1);
        softmax after = softmax_of(before.logits, set.classes, temperature);
        for (int64_t c = 0; c < set.classes; c++)
            assert_true(softmax_log_probability(&after, c) <= softmax_log_probability(&after, before.best));
    }
}

TEST(on_any_logits_the_loss_never_rises_and_no_neighbour_is_better)
{
    int without_mistakes = 0, at_bounds = 0, inside = 0;
    for (uint64_t seed = 0; seed < 400; seed++) {
        random_stream random = random_start(seed, RANDOM_SYNTHETIC, 0, 0);
        int64_t count = 1 + random_below(&random, 60), classes = 2 + random_below(&random, MOST_CLASSES - 1);
        double scale = pow(10, 7 * random_uniform(&random) - 3), lead = 7 * random_uniform(&random) - 1;
        double earlier = seed % 2 ? 1 : pow(10, 6 * random_uniform(&random) - 3);
        labelled_logits set = random_set(&random, count, classes, scale, lead);
        temperature_fit fit = fit_of(set, earlier);
        double loss = loss_at(set, fit.temperature);
        assert_true(loss <= loss_at(set, 1) && loss <= loss_at(set, earlier));
        assert_near(fit.nll, loss, 1e-12 * (1 + loss));
        assert_near(fit.uncalibrated_nll, loss_at(set, 1), 1e-12 * (1 + fit.uncalibrated_nll));
        assert_true(fit.temperature == earlier ||
                    (fit.temperature >= TEMPERATURE_LOWEST && fit.temperature <= TEMPERATURE_HIGHEST));
        assert_top_class_stays(set, fit.temperature);
        for (int side = -1; fit.mistakes > 0 && side <= 1; side += 2) {
            double near = fmin(fmax(fit.temperature * (1 + side * 1e-3), TEMPERATURE_LOWEST), TEMPERATURE_HIGHEST);
            assert_true(loss <= loss_at(set, near) * (1 + 1e-11));
        }
        without_mistakes += fit.mistakes == 0;
        at_bounds += fit.at_bound;
        inside += fit.mistakes > 0 && !fit.at_bound;
    }
    assert_true(without_mistakes > 40 && at_bounds > 40 && inside > 40);
}

static bool copy_block(void *context, int64_t first, int64_t count, float *block, vit22_error *failure)
{
    (void)failure;
    *(int *)context += first == 0;
    assert_true(count < MOST_IMAGES);
    memcpy(block, logits + first * 3, (size_t)count * 3 * sizeof *block);
    return true;
}

TEST(blocks_and_threads_change_no_bit_and_take_few_passes)
{
    random_stream random = random_start(1, RANDOM_SYNTHETIC, 0, 0);
    labelled_logits set = random_set(&random, MOST_IMAGES, 3, 4, 2);
    int passes = 0;
    temperature_fit held = fit_of(set, 1);
    temperature_fit computed = fit_of((labelled_logits){MOST_IMAGES, 3, labels, NULL, copy_block, &passes, 2}, 1);
    assert_near(held.temperature, 2, 0.1); /* the log odds are `lead` times the unscaled logits */
    assert_true(held.temperature == computed.temperature && held.nll == computed.nll);
    assert_in_range(passes, 2, 10);
}

TEST(a_logit_that_is_not_finite_is_refused)
{
    const float bad[] = {NAN, INFINITY, -INFINITY};
    for (int i = 0; i < 9; i++) {
        labelled_logits set = calibrated_set(20, 1);
        temperature_fit fit;
        logits[30 + i % 3] = bad[i / 3];
        assert_fails(temperature_search(&set, 1, NULL, &fit, &err), VIT22_ERROR_DAMAGED, "not finite");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calibrated_logits_times_a_half_and_three_get_those_temperatures),
        cmocka_unit_test(no_mistakes_give_a_bounded_temperature_and_a_warning),
        cmocka_unit_test(ten_images_give_a_bounded_temperature_and_a_warning),
        cmocka_unit_test(the_search_stops_at_its_bounds_and_says_so),
        cmocka_unit_test(an_earlier_temperature_stays_if_nothing_within_the_bounds_beats_it),
        cmocka_unit_test(equal_logits_and_a_single_class_leave_the_temperature_alone),
        cmocka_unit_test(on_any_logits_the_loss_never_rises_and_no_neighbour_is_better),
        cmocka_unit_test(blocks_and_threads_change_no_bit_and_take_few_passes),
        cmocka_unit_test(a_logit_that_is_not_finite_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
