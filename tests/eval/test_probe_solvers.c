/* Each solver's answer must have no gradient, by a plain calculation in double precision. */
#include <math.h>
#include <string.h>

#include "base/random.h"
#include "eval/probe/fit.h"
#include "eval/probe/inverse.h"
#include "eval/probe/logistic.h"
#include "eval/probe/ridge.h"
#include "support/test.h"

enum { MOST_ROWS = 1700, MOST_WIDTH = 70, MOST_CLASSES = 5, MOST_FLOATS = MOST_CLASSES * (MOST_WIDTH + 1) };

static float features[MOST_ROWS * MOST_WIDTH];
static int64_t labels[MOST_ROWS];

/* Overlapping classes, of which the first is the largest, with features that are correlated and off centre. The CPU
 * back end works on the host's memory. */
static examples make_examples(int64_t rows, int64_t width, int64_t classes, bool balanced, int threads)
{
    random_stream random = random_start(3, RANDOM_SYNTHETIC, 0, 0);
    for (int64_t row = 0; row < rows; row++) {
        labels[row] = row % (classes + 3) % (classes + 1) % classes;
        double shared = random_normal(&random);
        for (int64_t i = 0; i < width; i++)
            features[row * width + i] = (float)(random_normal(&random) + shared + (i % classes == labels[row]) + 0.5);
    }
    backend *be = backend_open_cpu(NULL, threads, (backend_limits){1, 1, 1}, &err);
    assert_ok(be);
    return (examples){be, tensor_of(features, rows, width), labels, classes, balanced};
}

static void logits_of(const examples *e, const float *head, int64_t row, double *logits)
{
    int64_t width = e->features.cols;
    for (int64_t c = 0; c < e->classes; c++) {
        logits[c] = head[e->classes * width + c];
        for (int64_t i = 0; i < width; i++)
            logits[c] += (double)head[c * width + i] * features[row * width + i];
    }
}

/* Of the logistic objective, or of half of ridge's. */
static double gradient_norm(const examples *e, row_range left_out, double l2, const float *head, bool is_ridge)
{
    int64_t rows = e->features.rows, width = e->features.cols, classes = e->classes;
    double gradient[MOST_FLOATS] = {0}, sizes[MOST_CLASSES] = {0}, used = 0, squares = 0;
    for (int64_t row = 0; row < rows; row++) {
        sizes[labels[row]] += !range_holds(left_out, row);
        used += !range_holds(left_out, row);
    }
    for (int64_t row = 0; row < rows; row++) {
        double z[MOST_CLASSES], total = 0, weight = e->balanced ? 1 / ((double)classes * sizes[labels[row]]) : 1 / used;
        logits_of(e, head, row, z);
        for (int64_t c = 0; c < classes; c++)
            total += exp(z[c]);
        for (int64_t c = 0; c < classes && !range_holds(left_out, row); c++) {
            double slope = is_ridge ? z[c] - (c == labels[row] ? 1 : -1) : exp(z[c]) / total - (c == labels[row]);
            gradient[classes * width + c] += weight * slope;
            for (int64_t i = 0; i < width; i++)
                gradient[c * width + i] += weight * slope * features[row * width + i];
        }
    }
    for (int64_t i = 0; i < head_floats(classes, width); i++)
        squares += pow(gradient[i] + (i < classes * width ? l2 * head[i] : 0), 2);
    return sqrt(squares);
}

/* More rows than features, over two blocks; fewer; and each with rows left out at the start, within and past the end.
 */
static const struct {
    int64_t rows, width, classes;
    bool balanced;
    row_range left_out;
} cases[] = {{1700, 12, 5, false, {0, 0}},    {300, 40, 3, true, {100, 60}}, {200, 9, 2, false, {0, 40}},
             {200, 37, 4, false, {200, 500}}, {30, 70, 5, false, {0, 0}},    {45, 40, 3, true, {20, 12}}};

TEST(logistic_regression_reaches_its_minimum_from_cold_and_warm_starts)
{
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        examples e = make_examples(cases[i].rows, cases[i].width, cases[i].classes, cases[i].balanced, 1);
        logistic *solver = logistic_new(&e, NULL, &err);
        assert_ok(solver);
        float head[MOST_FLOATS] = {0};
        assert_true(gradient_norm(&e, cases[i].left_out, 0, head, false) > 0.2);
        const double strengths[] = {0.003, 1};
        for (size_t j = 0; j < COUNT_OF(strengths); j++) {
            assert_ok(logistic_fit(solver, cases[i].left_out, strengths[j], false, head, &err));
            assert_near(gradient_norm(&e, cases[i].left_out, strengths[j], head, false), 0, 2e-3);
        }
        logistic_free(solver);
        backend_close(e.be);
    }
}

TEST(ridge_regression_is_exact_in_both_forms)
{
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        examples e = make_examples(cases[i].rows, cases[i].width, cases[i].classes, cases[i].balanced, 1);
        ridge *solver = ridge_new(&e, &err);
        assert_ok(solver);
        float head[MOST_FLOATS];
        ridge_fit(solver, (row_range){1, 2}, 5, head);
        const double strengths[] = {2, 0.05};
        for (size_t j = 0; j < COUNT_OF(strengths); j++) {
            ridge_fit(solver, cases[i].left_out, strengths[j], head);
            assert_near(gradient_norm(&e, cases[i].left_out, strengths[j], head, true), 0, 5e-4);
        }
        ridge_free(solver);
        backend_close(e.be);
    }
}

TEST(an_inverse_undoes_its_matrix_at_every_panel_edge)
{
    examples e = make_examples(100, MOST_WIDTH, 2, false, 2);
    inverter *inv = inverter_new(e.be, MOST_WIDTH, &err);
    assert_ok(inv);
    const int64_t sizes[] = {1, 31, 32, 33, MOST_WIDTH};
    static float gram[MOST_WIDTH * MOST_WIDTH];
    for (size_t s = 0; s < COUNT_OF(sizes); s++) {
        int64_t n = sizes[s];
        tensor x = tensor_cols(e.features, 0, n);
        op_matmul(e.be, (product){x, x, .transpose_a = true}, tensor_of(gram, n, n));
        tensor inverse = inverter_run(inv, tensor_of(gram, n, n), 30);
        for (int64_t i = 0; i < n; i++)
            for (int64_t j = 0; j < n; j++) {
                double sum = 30 * inverse.data[i * n + j];
                for (int64_t k = 0; k < n; k++)
                    sum += (double)gram[i * n + k] * inverse.data[k * n + j];
                assert_near(sum, i == j, 1e-4);
            }
    }
    inverter_free(inv);
    backend_close(e.be);
}

TEST(a_folded_head_gives_the_same_logits_and_ignores_constant_features)
{
    enum { ROWS = 50, WIDTH = 4 };
    examples e = make_examples(ROWS, WIDTH, 2, false, 1);
    float plain[ROWS * WIDTH], head[2 * (WIDTH + 1)] = {1, -2, 3, 0.5F, 0, 1, 1, -1, 0.25F, -4};
    for (int64_t row = 0; row < ROWS; row++) {
        features[row * WIDTH] = 100 + 3 * features[row * WIDTH];
        features[row * WIDTH + 2] = row % 2 ? 7 : nextafterf(7, 8);
    }
    memcpy(plain, features, sizeof plain);
    feature_scale scales[WIDTH];
    assert_ok(examples_standardise(&e, ROWS - 10, scales, &err));
    double sum = 0, squares = 0, before[ROWS][2], after[2];
    for (int64_t row = 0; row < ROWS; row++) {
        sum += row < ROWS - 10 ? features[row * WIDTH] : 0;
        squares += row < ROWS - 10 ? pow(features[row * WIDTH], 2) : 0;
        assert_near(features[row * WIDTH + 2], 0, 0);
        logits_of(&e, head, row, before[row]);
    }
    assert_near(sum, 0, 1e-5);
    assert_near(squares, ROWS - 10, 1e-5);

    memcpy(features, plain, sizeof plain);
    head_fold(&e, scales, head);
    for (int64_t row = 0; row < ROWS; row++) {
        logits_of(&e, head, row, after);
        assert_near(after[0], before[row][0], 1e-5);
        assert_near(after[1], before[row][1], 1e-5);
    }
    backend_close(e.be);
}

/* Three folds, then fitted rows, then reported ones. */
static fitted_head fit_whole(int threads, bool few_shot, int64_t spoiled_from)
{
    examples e = make_examples(MOST_ROWS, 40, 5, false, threads);
    int64_t sizes[MOST_CLASSES] = {0};
    for (int64_t row = 0; row < MOST_ROWS; row++) {
        sizes[labels[row]] += row < 1200;
        labels[row] = row < spoiled_from ? labels[row] : 4 - labels[row];
        features[row * 40] += row < spoiled_from ? 0 : 9;
    }
    probe_roles roles = {.rows = MOST_ROWS,
                         .classes = 5,
                         .class_sizes = sizes,
                         .fitted = 1200,
                         .folds = {{0, 300}, {300, 300}, {600, 300}},
                         .fold_count = 3,
                         .tuning = 900,
                         .reported = {1200, 500}};
    fitted_head fit;
    assert_ok(fit_head(&e, &roles, (fit_options){few_shot}, &fit, &err));
    backend_close(e.be);
    return fit;
}

TEST(neither_threads_nor_the_reported_rows_change_a_bit_of_the_fit)
{
    for (int few_shot = 0; few_shot < 2; few_shot++) {
        fitted_head one = fit_whole(1, few_shot, MOST_ROWS), other = fit_whole(3, few_shot, 1200);
        assert_memory_equal(one.head, other.head, head_floats(5, 40) * sizeof(float));
        assert_near(one.l2, other.l2, 0);
        assert_near(one.calibration.temperature, other.calibration.temperature, 0);
        assert_true(one.reported.accuracy > 0.85 && other.reported.accuracy < 0.3);
        assert_true(one.reported.ece < 0.05);
        mem_free(other.head);
        mem_free(one.head);
    }
}

/* With features that say nothing, every probability should be its class's frequency. */
TEST(balancing_leaves_probabilities_at_the_natural_frequencies)
{
    enum { ROWS = 1000, WIDTH = 3 };
    for (int few_shot = 0; few_shot < 2; few_shot++) {
        examples e = make_examples(ROWS, WIDTH, 2, !few_shot, 1);
        random_stream random = random_start(4, RANDOM_SYNTHETIC, 0, 0);
        for (int64_t row = 0; row < ROWS; row++)
            labels[row] = row % (few_shot ? 2 : 10) == 0;
        for (int64_t i = 0; i < ROWS * WIDTH; i++)
            features[i] = (float)random_normal(&random);
        probe_roles roles = {.rows = ROWS,
                             .classes = 2,
                             .class_sizes = (int64_t[]){900, 100},
                             .fitted = ROWS,
                             .folds = {{0, 500}, {500, 500}},
                             .fold_count = 2,
                             .tuning = ROWS,
                             .reported = {ROWS, 0}};
        fitted_head fit;
        assert_ok(fit_head(&e, &roles, (fit_options){few_shot}, &fit, &err));
        double gap = (fit.head[2 * WIDTH] - fit.head[2 * WIDTH + 1]) / fit.calibration.temperature;
        assert_near(1 / (1 + exp(gap)), 0.1, 0.01);
        mem_free(fit.head);
        backend_close(e.be);
    }
}

TEST(many_classes_are_fitted_without_a_logit_for_every_row)
{
    probe_roles roles = {.rows = 200000, .classes = 20000, .fitted = 195000, .fold_count = 1, .tuning = 1677};
    roles.reported = (row_range){195000, 5000};
    assert_true(fit_bytes(&roles, 384, (fit_options){0}) < INT64_C(200000) * 20000 * 4 / 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(logistic_regression_reaches_its_minimum_from_cold_and_warm_starts),
        cmocka_unit_test(ridge_regression_is_exact_in_both_forms),
        cmocka_unit_test(an_inverse_undoes_its_matrix_at_every_panel_edge),
        cmocka_unit_test(a_folded_head_gives_the_same_logits_and_ignores_constant_features),
        cmocka_unit_test(neither_threads_nor_the_reported_rows_change_a_bit_of_the_fit),
        cmocka_unit_test(balancing_leaves_probabilities_at_the_natural_frequencies),
        cmocka_unit_test(many_classes_are_fitted_without_a_logit_for_every_row),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
