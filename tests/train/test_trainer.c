#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/fault.h"
#include "base/random.h"
#include "model/budget.h"
#include "practice.h"
#include "train/trainer.h"

enum { BATCH = 7, PIXELS = 8 * 8, CLASSES = 3 };

/* The back ends here keep their tensors on the host, so the tests read them in place. */
typedef struct {
    trainer *t;
    float *before; /* the first weights */
    step_report report;
    int pieces, cancel_after;
} rig;

static rig rig_of(const char *settings)
{
    options o = options_of("width=16 depth=2 heads=2 mlp-width=32 patch=4 steps=4 warmup=2 clip-grad=0 micro-batch=7");
    set_options(&o, settings);
    architecture arch;
    assert_ok(options_architecture(&o, (shape_hints){8, 1, CLASSES}, &arch, &err));
    recipe_resolve(&o.recipe, 1);
    backend *be = backend_open_cpu(NULL, 1, arch_backend_limits(&arch), &err);
    assert_ok(be);
    rig r = {.t = trainer_new(be, &arch, &o.recipe, &err)};
    assert_ok(r.t);

    network *net = r.t->net;
    random_stream random = random_start(1, RANDOM_SYNTHETIC, 0, 0);
    for (const param *p = net->params.items; p < net->params.items + net->params.count; p++)
        for (int64_t i = 0; i < param_elements(p); i++)
            net->weights[p->offset + i] = (float)(0.3 * random_normal(&random));
    r.before = malloc((size_t)net->params.floats * sizeof(float));
    assert_ok(r.before);
    memcpy(r.before, net->weights, (size_t)net->params.floats * sizeof(float));
    return r;
}

static void rig_free(rig *r)
{
    backend *be = r->t->net->be;
    trainer_free(r->t);
    backend_close(be);
    free(r->before);
}

static bool fill(void *context, const micro_batch *piece, vit22_error *error)
{
    (void)error;
    ((rig *)context)->pieces++;
    for (int64_t i = 0; i < piece->count; i++) {
        int64_t position = piece->first + i;
        random_stream random = random_start(2, RANDOM_SYNTHETIC, 0, (uint64_t)position);
        for (int pixel = 0; pixel < PIXELS; pixel++)
            piece->pixels[i * PIXELS + pixel] = (float)random_normal(&random);
        piece->targets[i] = (loss_target){position % CLASSES, 0, 0.75};
    }
    return true;
}

static int has_had_enough(void *user)
{
    const rig *r = user;
    return r->cancel_after > 0 && r->pieces >= r->cancel_after;
}

static bool step(rig *r, int64_t number)
{
    vit22_observer observer = {.size = sizeof observer, .user = r, .cancelled = has_had_enough};
    return trainer_step(r->t, number, (batch_source){BATCH, fill, r}, &observer, &r->report, &err);
}

static void assert_untouched(const rig *r)
{
    assert_memory_equal(r->t->net->weights, r->before, (size_t)r->t->net->params.floats * sizeof(float));
    assert_int_equal(r->t->optimizer.updates, 0);
    for (int64_t i = 0; i < r->t->net->params.floats; i++)
        assert_near(r->t->optimizer.buffers[0][i], 0, 0);
}

static const param *param_named(const rig *r, const char *name)
{
    const param *p = params_find(&r->t->net->params, name);
    assert_ok(p);
    return p;
}

/* After one step of SGD: weight = before · keep - rate · gradient. */
static void assert_moved(const rig *r, const char *name, double keep, double rate)
{
    const param *p = param_named(r, name);
    for (int64_t i = p->offset; i < p->offset + param_elements(p); i++)
        assert_near(r->t->net->weights[i], r->before[i] * keep - rate * r->t->net->grads[i], 1e-6);
}

static double squares(const float *values, int64_t count)
{
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += (double)values[i] * values[i];
    return sum;
}

TEST(uneven_micro_batches_add_up_to_the_whole_batch)
{
    rig whole = rig_of("drop-path=0.4 smoothing=0.1"), split = rig_of("drop-path=0.4 smoothing=0.1 micro-batch=3");
    assert_ok(step(&whole, 1) && step(&split, 1));
    assert_int_equal(whole.pieces, 1);
    assert_int_equal(split.pieces, 3);
    assert_true(whole.report.grad_norm > 0.01);
    assert_near(split.report.loss, whole.report.loss, 1e-6);
    for (int64_t i = 0; i < whole.t->net->params.floats; i++)
        assert_near(split.t->net->grads[i], whole.t->net->grads[i], 1e-6);
    assert_int_equal(split.t->monitor->images, BATCH);
    rig_free(&whole);
    rig_free(&split);
}

TEST(gradient_norms_are_those_of_the_layers_and_of_their_query_and_key_rows)
{
    const struct {
        const char *settings, *matrix;
        int64_t first_row;
    } cases[] = {{"block=parallel", "blocks.1.in_proj.weight", 32},
                 {"block=sequential", "blocks.1.attn.qkv.weight", 0}};
    for (size_t c = 0; c < COUNT_OF(cases); c++) {
        rig r = rig_of(cases[c].settings);
        assert_ok(step(&r, 1));
        const network *net = r.t->net;
        double layers[4] = {0};
        for (const param *p = net->params.items; p < net->params.items + net->params.count; p++)
            layers[p->layer] += squares(net->grads + p->offset, param_elements(p));
        for (int layer = 0; layer < 4; layer++)
            assert_near(r.report.layer_grad_norm[layer] / sqrt(layers[layer]), 1, 1e-6);
        assert_near(r.report.grad_norm / sqrt(squares(net->grads, net->params.floats)), 1, 1e-6);
        const float *rows = net->grads + param_named(&r, cases[c].matrix)->offset + cases[c].first_row * 16;
        assert_near(r.report.qk_grad_norm[1] / sqrt(squares(rows, 2 * 16 * 16)), 1, 1e-6);
        rig_free(&r);
    }
}

TEST(decay_follows_the_rate_and_spares_all_but_matrices)
{
    rig r = rig_of("optimizer=sgd lr=0.2 weight-decay=0.3 head-weight-decay=3");
    assert_ok(step(&r, 1));
    assert_near(r.report.lr, 0.1, 1e-15);
    assert_moved(&r, "blocks.0.in_proj.weight", 0.97, 0.1);
    assert_moved(&r, "head.weight", 0.7, 0.1);
    assert_moved(&r, "head.bias", 1, 0.1);
    assert_moved(&r, "blocks.0.in_norm.weight", 1, 0.1);
    assert_moved(&r, "pos_embed", 1, 0.1);
    rig_free(&r);
}

TEST(independent_decay_follows_the_schedule_alone)
{
    rig r = rig_of("optimizer=sgd lr=0.2 weight-decay=0.3 independent-decay=on");
    assert_ok(step(&r, 1));
    assert_moved(&r, "blocks.0.in_proj.weight", 0.85, 0.1);
    assert_moved(&r, "head.weight", 0.85, 0.1);
    rig_free(&r);
}

TEST(layer_decay_slows_each_layer_below_the_head)
{
    rig r = rig_of("optimizer=sgd lr=2 weight-decay=0.1 layer-decay=0.5");
    assert_ok(step(&r, 1));
    assert_moved(&r, "head.weight", 0.9, 1);
    assert_moved(&r, "blocks.1.out_proj.weight", 0.95, 0.5);
    assert_moved(&r, "blocks.0.out_proj.weight", 0.975, 0.25);
    assert_moved(&r, "patch_embed.proj.bias", 1, 0.125);
    rig_free(&r);
}

TEST(clipping_shortens_only_a_gradient_that_is_too_long)
{
    rig tight = rig_of("optimizer=sgd lr=2 weight-decay=0 clip-grad=0.01");
    rig loose = rig_of("optimizer=sgd lr=2 weight-decay=0 clip-grad=1000");
    assert_ok(step(&tight, 1) && step(&loose, 1));
    assert_true(tight.report.grad_norm > 0.1);
    assert_moved(&tight, "head.weight", 1, 0.01 / tight.report.grad_norm);
    assert_moved(&loose, "head.weight", 1, 1);
    rig_free(&tight);
    rig_free(&loose);
}

/* Takes two steps, at half the rate and at all of it, and gives one weight's story. */
static double second_weight(const char *settings, double *first, double grads[2])
{
    rig r = rig_of(settings);
    int64_t at = param_named(&r, "head.weight")->offset;
    *first = r.before[at];
    for (int i = 0; i < 2; i++) {
        assert_ok(step(&r, i + 1));
        grads[i] = r.t->net->grads[at];
    }
    double weight = r.t->net->weights[at];
    rig_free(&r);
    return weight;
}

TEST(sgd_carries_its_momentum)
{
    double w, g[2];
    double got = second_weight("optimizer=sgd lr=0.2 momentum=0.8 weight-decay=0", &w, g);
    assert_near(got, w - 0.1 * g[0] - 0.2 * (0.8 * g[0] + g[1]), 1e-7);
}

TEST(adamw_corrects_both_moments)
{
    double w, g[2];
    double got = second_weight("lr=0.02 beta1=0.5 beta2=0.75 adam-eps=0.001 weight-decay=2", &w, g);
    w = w * 0.98 - 0.01 * g[0] / (fabs(g[0]) + 0.001);
    double m = (0.25 * g[0] + 0.5 * g[1]) / 0.75, v = (0.1875 * g[0] * g[0] + 0.25 * g[1] * g[1]) / 0.4375;
    assert_near(got, w * 0.96 - 0.02 * m / (sqrt(v) + 0.001), 1e-7);
}

static void set_weight(rig *r, const char *name, float value)
{
    int64_t at = param_named(r, name)->offset;
    r->before[at] = r->t->net->weights[at] = value;
}

TEST(a_non_finite_loss_is_not_applied_and_its_layer_is_named)
{
    const char *cases[][2] = {{"blocks.1.in_norm.weight", "blocks.1"}, {"head.bias", "the pool or the classifier"}};
    for (size_t c = 0; c < COUNT_OF(cases); c++) {
        rig r = rig_of("");
        set_weight(&r, cases[c][0], INFINITY);
        assert_ok(step(&r, 1));
        assert_false(r.report.applied);
        assert_string_equal(r.report.trouble.text, cases[c][1]);
        assert_untouched(&r);
        rig_free(&r);
    }
}

/* Spoils a gradient before the last micro-batch adds to it. */
static bool fill_and_spoil(void *context, const micro_batch *piece, vit22_error *error)
{
    const rig *r = context;
    r->t->net->grads[param_named(r, "blocks.0.out_proj.weight")->offset] = NAN;
    return fill(context, piece, error);
}

TEST(a_non_finite_gradient_is_not_applied_and_the_next_step_is)
{
    rig r = rig_of("");
    assert_ok(trainer_step(r.t, 1, (batch_source){BATCH, fill_and_spoil, &r}, NULL, &r.report, &err));
    assert_true(isfinite(r.report.loss));
    assert_false(r.report.applied);
    assert_string_equal(r.report.trouble.text, "blocks.0");
    assert_untouched(&r);
    assert_ok(step(&r, 2));
    assert_true(r.report.applied);
    assert_int_equal(r.t->optimizer.updates, 1);
    rig_free(&r);
}

TEST(the_classifier_has_its_own_multiple_of_the_rate)
{
    rig r = rig_of("optimizer=sgd lr=0.2 weight-decay=0.5 layer-decay=0.5 head-lr-factor=3");
    assert_ok(step(&r, 1));
    assert_moved(&r, "head.weight", 1 - 0.3 * 0.5, 0.3);
    assert_moved(&r, "head.bias", 1, 0.3);
    assert_moved(&r, "norm.weight", 1, 0.1);
    assert_moved(&r, "blocks.1.in_proj.weight", 1 - 0.05 * 0.5, 0.05);
    rig_free(&r);
}

TEST(frozen_layers_stay_as_they_are_and_the_rest_move_as_they_would)
{
    const char *settings[] = {"drop-path=0.3 qk-clip=0.01", "optimizer=muon block=sequential pool=token"};
    for (int i = 0; i < 6; i++) {
        char freezing[100];
        snprintf(freezing, sizeof freezing, "%s train-blocks=%d", settings[i / 3], i % 3);
        rig all = rig_of(settings[i / 3]), some = rig_of(freezing);
        assert_ok(step(&all, 1) && step(&some, 1));
        const network *net = some.t->net;
        for (const param *p = net->params.items; p < net->params.items + net->params.count; p++) {
            const float *want = p->layer > 2 - i % 3 ? all.t->net->weights : some.before;
            assert_memory_equal(net->weights + p->offset, want + p->offset, (size_t)param_elements(p) * sizeof(float));
        }
        assert_memory_not_equal(net->weights, some.before, (size_t)net->params.floats * sizeof(float));
        rig_free(&all);
        rig_free(&some);
    }
}

TEST(a_frozen_block_costs_only_its_weights)
{
    architecture arch, deeper;
    assert_ok(arch_preset("base", &arch, &err));
    deeper = arch;
    deeper.depth++;
    recipe r = options_of("train-blocks=2").recipe;
    int64_t weights = params_bytes(&deeper) - params_bytes(&arch);
    assert_near(trainer_bytes(&deeper, &r, 8, 1) - trainer_bytes(&arch, &r, 8, 1), weights, weights / 1000.0);
    assert_near(arch_training_flops(&deeper, 12) - arch_training_flops(&arch, 11),
                arch_inference_flops(&deeper) - arch_inference_flops(&arch), 1);
}

TEST(cancelling_between_micro_batches_drops_the_step)
{
    rig r = rig_of("micro-batch=2");
    r.cancel_after = 2;
    assert_fails(step(&r, 1), VIT22_ERROR_CANCELLED, "");
    assert_int_equal(r.pieces, 2);
    assert_untouched(&r);
    rig_free(&r);
}

TEST(a_step_allocates_nothing)
{
    rig r = rig_of("micro-batch=3 drop-path=0.1");
    fault_arm(FAULT_ALLOCATION, 1);
    assert_ok(step(&r, 1));
    assert_true(fault_pending(FAULT_ALLOCATION));
    fault_arm(FAULT_ALLOCATION, 0);
    rig_free(&r);
}

TEST(the_automatic_micro_batch_is_an_even_split_that_fits)
{
    architecture micro, tiny;
    assert_ok(arch_preset("micro", &micro, &err) && arch_preset("tiny", &tiny, &err));
    assert_int_equal(trainer_best_micro_batch(&micro, 128), 16);
    assert_int_equal(trainer_best_micro_batch(&micro, 17), 9);
    assert_int_equal(trainer_best_micro_batch(&tiny, 128), 8);
    assert_int_equal(trainer_best_micro_batch(&tiny, 3), 3);

    recipe r = options_of("batch=8").recipe;
    trainer_budget budget = {.threads = 1, .max_memory = trainer_bytes(&tiny, &r, 5, 1) + budget_reserve(1)};
    assert_ok(trainer_fit(&tiny, budget, &r, &err));
    assert_int_equal(r.micro_batch, 4);
    assert_int_equal(r.recompute, RECOMPUTE_OFF);
    r.micro_batch = 8;
    budget.max_memory -= budget_reserve(1);
    assert_fails(trainer_fit(&tiny, budget, &r, &err), VIT22_ERROR_MEMORY, "--micro-batch 5");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(uneven_micro_batches_add_up_to_the_whole_batch),
        cmocka_unit_test(gradient_norms_are_those_of_the_layers_and_of_their_query_and_key_rows),
        cmocka_unit_test(decay_follows_the_rate_and_spares_all_but_matrices),
        cmocka_unit_test(independent_decay_follows_the_schedule_alone),
        cmocka_unit_test(layer_decay_slows_each_layer_below_the_head),
        cmocka_unit_test(clipping_shortens_only_a_gradient_that_is_too_long),
        cmocka_unit_test(sgd_carries_its_momentum),
        cmocka_unit_test(adamw_corrects_both_moments),
        cmocka_unit_test(a_non_finite_loss_is_not_applied_and_its_layer_is_named),
        cmocka_unit_test(a_non_finite_gradient_is_not_applied_and_the_next_step_is),
        cmocka_unit_test(the_classifier_has_its_own_multiple_of_the_rate),
        cmocka_unit_test(frozen_layers_stay_as_they_are_and_the_rest_move_as_they_would),
        cmocka_unit_test(a_frozen_block_costs_only_its_weights),
        cmocka_unit_test(cancelling_between_micro_batches_drops_the_step),
        cmocka_unit_test(a_step_allocates_nothing),
        cmocka_unit_test(the_automatic_micro_batch_is_an_even_split_that_fits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
