/* Finite differences through the whole network, on the reference back end. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/random.h"
#include "model/rig.h"

enum { LARGEST_SEGMENT = 128 };

static double loss_at(rig *r, tensor weights, const float *start, const double *direction, double distance)
{
    float moved[LARGEST_SEGMENT];
    for (int64_t i = 0; i < weights.rows * weights.cols; i++)
        moved[i] = (float)(start[i] + distance * direction[i]);
    op_upload(r->be, moved, weights);
    return rig_loss(r);
}

/* The five-point rule allows a step wide enough to drown float rounding. */
static double measured_slope(rig *r, tensor weights, const double *direction)
{
    const double h = 0.01;
    float *start = host_copy(r->be, weights);
    double near = loss_at(r, weights, start, direction, h) - loss_at(r, weights, start, direction, -h);
    double far = loss_at(r, weights, start, direction, 2 * h) - loss_at(r, weights, start, direction, -2 * h);
    op_upload(r->be, start, weights);
    free(start);
    return (8 * near - far) / (12 * h);
}

/* Along a random direction of about unit length. */
static void check_segment(rig *r, const param *p, const segment *s, const char *settings)
{
    tensor weights = segment_view(p, s, r->net->weights);
    int64_t count = weights.rows * weights.cols;
    assert_true(count <= LARGEST_SEGMENT);
    float *grad = host_copy(r->be, segment_view(p, s, r->net->grads));
    random_stream stream = random_start(2, RANDOM_SYNTHETIC, (uint64_t)p->offset, (uint64_t)s->first);
    double direction[LARGEST_SEGMENT] = {0}, slope = 0;
    for (int64_t i = 0; i < count; i++) {
        direction[i] = random_normal(&stream) / sqrt((double)count);
        slope += grad[i] * direction[i];
    }
    free(grad);
    double measured = measured_slope(r, weights, direction);
    if (!(fabs(slope - measured) <= 5e-5 + 1e-3 * fabs(measured)))
        fail_here(__FILE__, __LINE__, "%s: %s from %lld has slope %g, but its gradient gives %g", settings, p->name,
                  (long long)s->first, measured, slope);
}

static void check_network(const char *settings, loss_kind loss, const float *drop_path)
{
    rig r = rig_open(small_arch(settings), 0);
    r.loss.kind = loss;
    r.drop_path = drop_path;
    rig_gradients(&r);
    for (int64_t i = 0; i < r.net->params.count; i++) {
        const param *p = &r.net->params.items[i];
        for (int s = 0; s < p->segment_count; s++)
            check_segment(&r, p, &p->segments[s], settings);
    }
    rig_close(&r);
}

static const char *on_if(int bit)
{
    return bit ? "on" : "off";
}

TEST(every_mix_of_block_and_switches_has_the_gradients_of_its_loss)
{
    static const char *const pools[] = {"map", "token", "avg"};
    for (int i = 0; i < 32; i++) {
        char settings[160];
        snprintf(settings, sizeof settings, "depth=1 block=%s qk-norm=%s qkv-bias=%s norm-bias=%s mlp-bias=%s pool=%s",
                 i & 16 ? "sequential" : "parallel", on_if(i & 8), on_if(i & 4), on_if(i & 2), on_if(i & 1),
                 pools[i % 3]);
        check_network(settings, LOSS_SOFTMAX, NULL);
    }
}

TEST(layer_norm_and_each_gelu_have_the_gradients_of_their_loss)
{
    check_network("norm=layer gelu=erf", LOSS_SOFTMAX, NULL);
    check_network("norm=layer norm-bias=on gelu=sigmoid block=sequential", LOSS_SOFTMAX, NULL);
}

TEST(a_soft_cap_has_the_gradients_of_its_loss)
{
    check_network("soft-cap=0.7", LOSS_SOFTMAX, NULL);
    check_network("soft-cap=0.7 qk-norm=off block=sequential", LOSS_SOFTMAX, NULL);
}

TEST(the_sigmoid_loss_has_its_own_gradients)
{
    check_network("", LOSS_SIGMOID, NULL);
}

TEST(dropped_and_scaled_branches_have_the_gradients_of_their_loss)
{
    static const float scales[4 * RIG_IMAGES] = {0, 2, 1, 0, 1.5F, 2, 0, 0.5F, 0, 1, 1, 1, 0, 2, 0, 0, 1.25F, 2, 1, 0};
    check_network("", LOSS_SOFTMAX, scales);
    check_network("block=sequential pool=token", LOSS_SOFTMAX, scales);
}

/* Between them, these have each part that other projects' checkpoints add, with each pool and place of the last norm.
 */
TEST(the_parts_of_public_checkpoints_have_the_gradients_of_their_loss)
{
    static const float scales[4 * RIG_IMAGES] = {0, 2, 1, 0, 1.5F, 2, 0, 0.5F, 0, 1, 1, 1, 0, 2, 0, 0, 1.25F, 2, 1, 0};
    static const char *const pools[] = {"map", "token", "avg", "both"}, *const places[] = {"before", "none", "after"};
    static const char *const extras[] = {
        "registers=2 layer-scale=on",
        "block=sequential swiglu=on layer-scale=on spare-class-token=on patch-positions-only=on",
        "pre-norm=on projection=5 norm-bias=on",
        "registers=1 spare-class-token=on pool-all-tokens=on block=sequential swiglu=on mlp-bias=off",
    };
    for (int i = 0; i < 11; i++) /* both pools at once have no norm after them */
        for (size_t extra = 0; extra < COUNT_OF(extras); extra++) {
            char settings[200];
            snprintf(settings, sizeof settings, "depth=1 pool=%s last-norm=%s %s", pools[i % 4], places[i / 4],
                     extras[extra]);
            check_network(settings, LOSS_SOFTMAX, i % 2 ? scales : NULL);
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_mix_of_block_and_switches_has_the_gradients_of_its_loss),
        cmocka_unit_test(layer_norm_and_each_gelu_have_the_gradients_of_their_loss),
        cmocka_unit_test(a_soft_cap_has_the_gradients_of_its_loss),
        cmocka_unit_test(the_parts_of_public_checkpoints_have_the_gradients_of_their_loss),
        cmocka_unit_test(the_sigmoid_loss_has_its_own_gradients),
        cmocka_unit_test(dropped_and_scaled_branches_have_the_gradients_of_their_loss),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
