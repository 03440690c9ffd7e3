/* What the profiling back end counts. */
#include <string.h>

#include "backend/profile.h"
#include "model/rig.h"

static op_profile profile;

static backend *open_profiled(const architecture *arch)
{
    profile = (op_profile){0};
    backend *be = backend_open_cpu(NULL, 1, arch_backend_limits(arch), &err);
    assert_ok(be && (be = backend_open_profiled(be, &profile, &err)));
    return be;
}

static void profile_a_pass(const architecture *arch, purpose use)
{
    rig r = rig_open(*arch, 1);
    backend *be = open_profiled(arch);
    pass *p = pass_new(be, r.net, use, RIG_IMAGES, &err);
    assert_ok(p);
    pass_forward(p, r.pixels, RIG_IMAGES, NULL, r.logits);
    if (use == FOR_TRAINING)
        pass_backward(p, r.logits);
    pass_free(p);
    backend_close(be);
    rig_close(&r);
}

static double flops_per_image(void)
{
    double flops = 0;
    for (int i = 0; i < profile.count; i++)
        flops += profile.rows[i].flops;
    return flops / RIG_IMAGES;
}

static int64_t calls_of(operation_kind kind)
{
    for (const profile_row *row = profile.rows; row < profile.rows + profile.count; row++)
        if (strcmp(row->kind.name, kind.name) == 0 && row->kind.direction == kind.direction &&
            memcmp(row->kind.shape, kind.shape, sizeof kind.shape) == 0)
            return row->calls;
    return 0;
}

TEST(the_operations_do_the_flops_that_the_architecture_counts)
{
    const char *const variants[] = {"", "pool=token registers=1", "pool=token block=sequential projection=5",
                                    "pool=token block=sequential swiglu=on", "pool=both block=sequential"};
    for (size_t v = 0; v < COUNT_OF(variants); v++) {
        architecture arch = small_arch(variants[v]);
        profile_a_pass(&arch, FOR_INFERENCE);
        assert_near(flops_per_image(), pass_inference_flops(&arch), 0);
        assert_int_equal(flops_per_image() < arch_inference_flops(&arch), arch.pool == POOL_TOKEN);
        profile_a_pass(&arch, FOR_DIAGNOSIS);
        assert_near(flops_per_image(), arch_inference_flops(&arch), 0);

        profile_a_pass(&arch, FOR_TRAINING);
        double pixels_gradient = 2.0 * 4 * 12 * 8; /* counted by convention, and never needed */
        assert_near(flops_per_image(), arch_training_flops(&arch, 0) - pixels_gradient, 0);
    }
}

TEST(operations_are_split_by_shape_and_direction)
{
    architecture arch = small_arch("depth=3");
    profile_a_pass(&arch, FOR_TRAINING);
    const op_direction ways[] = {DIRECTION_FORWARD, DIRECTION_INPUT_GRADIENT, DIRECTION_WEIGHT_GRADIENT};
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        assert_int_equal(calls_of((operation_kind){"linear", ways[i], {20, 8, 34}}), 3);
        assert_int_equal(calls_of((operation_kind){"linear", ways[i], {20, 12, 8}}),
                         ways[i] != DIRECTION_INPUT_GRADIENT);
    }
    assert_int_equal(calls_of((operation_kind){"attention", DIRECTION_BACKWARD, {10, 4, 4}}), 3);
    assert_int_equal(calls_of((operation_kind){"attention", DIRECTION_BACKWARD, {10, 1, 4}}), 1);
}

TEST(kinds_beyond_the_last_row_are_still_counted)
{
    enum { SHAPES = PROFILE_ROWS + 9 };
    architecture arch = small_arch("");
    backend *be = open_profiled(&arch);
    float *memory = be->allocate(be, 2 * SHAPES + 1, &err);
    assert_ok(memory);
    linear_layer layer = {.weight = tensor_of(memory, 1, 1)};
    for (int64_t rows = 1; rows <= SHAPES; rows++)
        op_linear(be, &layer, tensor_of(memory + 1, rows, 1), tensor_of(memory + 1 + SHAPES, rows, 1), (epilogue){0});
    assert_int_equal(profile.count, PROFILE_ROWS);
    assert_int_equal(calls_of((operation_kind){"other"}), 10);
    be->release(be, memory);
    backend_close(be);
}

/* So that an operation added to the seam cannot be forgotten here. */
TEST(every_operation_is_handed_on)
{
    architecture arch = small_arch("");
    backend *be = open_profiled(&arch);
    void (*operation)(void);
    for (size_t at = offsetof(backend, close); at < sizeof *be; at += sizeof operation) {
        memcpy(&operation, (const char *)be + at, sizeof operation);
        assert_true(operation != NULL);
    }
    backend_close(be);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_operations_do_the_flops_that_the_architecture_counts),
        cmocka_unit_test(operations_are_split_by_shape_and_direction),
        cmocka_unit_test(kinds_beyond_the_last_row_are_still_counted),
        cmocka_unit_test(every_operation_is_handed_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
