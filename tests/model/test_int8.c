/* Loading a model once, as floats or int8, and int8 model files. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/fault.h"
#include "base/memory.h"
#include "model/model.h"
#include "model/model_save.h"
#include "model/rig.h"

enum { CLASSES = 40, LOGITS = RIG_IMAGES * CLASSES };

/* Matrices span several runs of rows and several groups of columns, and fill neither. */
static const char *const variants[] = {
    "width=42 mlp-width=301 classes=40",
    "width=42 mlp-width=301 classes=40 block=sequential norm=layer pool=token qkv-bias=on projection=20",
    "width=42 mlp-width=301 classes=40 block=sequential swiglu=on layer-scale=on pool=avg",
};

/* As in trained models, one hidden unit is far larger than the rest, and the next matrix has small weights for it. */
static void add_outliers(const rig *r)
{
    for (const param *p = r->net->params.items; p < r->net->params.items + r->net->params.count; p++)
        for (const segment *s = p->segments; param_is_matrix(p) && s < p->segments + p->segment_count; s++) {
            tensor part = segment_view(p, s, r->net->weights);
            if (s->role == ROLE_MLP_IN && s == p->segments)
                op_scale(r->be, 200, tensor_rows(part, 3, 1), tensor_rows(part, 3, 1));
            if (s->role == ROLE_MLP_OUT)
                op_scale(r->be, 0.02F, tensor_cols(part, 3, 1), tensor_cols(part, 3, 1));
        }
}

static model_file *must_open(const char *path)
{
    model_file *file = model_file_open(path, &err);
    assert_ok(file);
    return file;
}

static void convert(const char *from, const char *to, precision_kind in)
{
    model_file *file = must_open(scratch_path("%s", from));
    assert_ok(model_save_copy(file, (model_changes){.precision = in}, scratch_path("%s", to), NULL, &err));
    model_file_close(file);
}

/* Saves its weights as "float" and as "int8". */
static void save(const rig *r)
{
    model_card card = card_for(&r->net->arch);
    assert_ok(model_save(scratch_path("float"), &card, r->net, NULL, NULL, &err));
    card_free(&card);
    convert("float", "int8", PRECISION_INT8);
}

static rig saved_rig(const char *settings)
{
    rig r = rig_open(small_arch(settings), 1);
    save(&r);
    return r;
}

static model *load(const char *name, precision_kind in, int threads)
{
    model_file *file = model_file_open(scratch_path("%s", name), &err);
    model *m = file ? model_load(file, (load_options){in, threads}, &err) : NULL;
    model_file_close(file);
    return m;
}

typedef struct {
    float values[LOGITS];
} logits;

/* Loads and runs on that many threads, with as many images at a time. */
static logits run(const rig *r, const char *name, precision_kind in, int threads)
{
    model *m = load(name, in, threads);
    backend *be = m ? model_open_backend(m, threads, &err) : NULL;
    pass *p = be ? pass_new(be, m->net, FOR_INFERENCE, threads, &err) : NULL;
    assert_ok(p);
    logits out;
    for (int64_t first = 0; first < RIG_IMAGES; first += threads)
        pass_forward(p, r->pixels + first * arch_input_floats(&m->card.arch), size_min(threads, RIG_IMAGES - first),
                     NULL, out.values + first * CLASSES);
    pass_free(p);
    backend_close(be);
    model_free(m);
    return out;
}

/* The size of the difference, as a share of the size of `want`. */
static double distance(logits got, logits want)
{
    double error = 0, size = 0;
    for (int i = 0; i < LOGITS; i++) {
        error += pow((double)got.values[i] - want.values[i], 2);
        size += pow(want.values[i], 2);
    }
    return sqrt(error / size);
}

TEST(int8_follows_fp32_and_a_file_has_the_bits_of_its_origin)
{
    for (size_t v = 0; v < COUNT_OF(variants); v++) {
        rig r = saved_rig(variants[v]);
        logits exact = run(&r, "float", PRECISION_FP32, 1), rounded = run(&r, "float", PRECISION_INT8, 1);
        assert_true(distance(rounded, exact) > 0);
        assert_near(distance(rounded, exact), 0, 0.04);
        assert_near(distance(run(&r, "float", PRECISION_FP32, 3), exact), 0, 0);
        assert_near(distance(run(&r, "float", PRECISION_INT8, 3), rounded), 0, 0);
        assert_near(distance(run(&r, "int8", PRECISION_INT8, 2), rounded), 0, 0);

        logits widened = run(&r, "int8", PRECISION_FP32, 1);
        assert_near(distance(widened, exact), 0, 0.04);
        convert("int8", "back", PRECISION_FP32);
        assert_near(distance(run(&r, "back", PRECISION_FP32, 1), widened), 0, 0);
        convert("int8", "again", PRECISION_INT8);
        size_t size;
        const char *bytes = read_file(scratch_path("int8"), &size);
        assert_memory_equal(read_file(scratch_path("again"), NULL), bytes, size);
        rig_close(&r);
    }
}

/* Both sides have the same rounded weights, so the difference comes from the activations alone. */
TEST(an_outlier_among_the_hidden_units_does_not_drown_the_others)
{
    for (size_t v = 0; v < COUNT_OF(variants); v++) {
        rig r = rig_open(small_arch(variants[v]), 1);
        add_outliers(&r);
        save(&r);
        assert_near(distance(run(&r, "int8", PRECISION_INT8, 1), run(&r, "int8", PRECISION_FP32, 1)), 0, 0.04);
        rig_close(&r);
    }
}

/* The coarsest that a row may have: its largest value reaches 127, or its longest half comes within 6 of its bound. */
static double step_of(const float *row, int64_t count)
{
    double step = 0, length = 0;
    for (int64_t i = 0; i < count; i++) {
        length = hypot(i % HALF_COLS ? length : 0, row[i]);
        step = fmax(step, fmax(fabsf(row[i]) / 127.0, length / (WEIGHT_LENGTH - 6)));
    }
    return step;
}

TEST(a_stored_weight_is_within_half_a_step_from_wherever_it_is_read)
{
    rig r = saved_rig(variants[0]);
    model_file *file = must_open(scratch_path("int8"));
    for (const param *p = r.net->params.items; p < r.net->params.items + r.net->params.count; p++) {
        bool int8 = strstr(p->name, "_proj.weight") != NULL;
        assert_int_equal(safetensors_find(file->tensors, p->name)->int8, int8);
        float *want = host_copy(r.be, param_view(p, r.net->weights)),
              *got = host_copy(r.be, param_view(p, r.net->grads));
        assert_ok(model_file_read(file, p, 0, 5, got, &err) &&
                  model_file_read(file, p, 5, param_elements(p) - 5, got + 5, &err));
        for (int64_t row = 0; row < p->rows; row++) {
            double step = step_of(want + row * p->cols, p->cols);
            for (int64_t i = row * p->cols; i < (row + 1) * p->cols; i++)
                assert_near(got[i], want[i], int8 ? 0.5001 * step : 0);
        }
        free(want);
        free(got);
    }
    model_file_close(file);
    rig_close(&r);
}

TEST(the_weights_are_held_once_and_within_the_plan)
{
    architecture base = preset_arch("base");
    assert_near((double)model_bytes(&base, PRECISION_FP32) / (double)params_bytes(&base), 1, 0.001);
    assert_true(model_bytes(&base, PRECISION_INT8) < params_bytes(&base) / 3);
    rig r = saved_rig(variants[0]);
    for (precision_kind in = PRECISION_FP32; in <= PRECISION_INT8; in++) {
        network *net = rig_prepared(&r, in);
        assert_true(net->params.floats * (int64_t)sizeof(float) <= model_bytes(&net->arch, in));
        network_free(net);
    }
    rig_close(&r);
}

/* Copies a file to "damaged", with that first value in a float tensor. */
static void damage(const char *name, const char *tensor_name, float value)
{
    size_t size;
    uint64_t header;
    char *bytes = read_file(scratch_path("%s", name), &size);
    memcpy(&header, bytes, sizeof header);
    const char *offsets = strstr(strstr(bytes + sizeof header, tensor_name), "data_offsets");
    memcpy(bytes + sizeof header + header + strtol(strchr(offsets, '[') + 1, NULL, 10), &value, sizeof value);
    write_file(scratch_path("damaged"), bytes, size);
}

/* Copies "int8" to "damaged", with a text in its header replaced by one of the same length. */
static void edit_header(const char *old, const char *new)
{
    size_t size;
    char *bytes = read_file(scratch_path("int8"), &size), *place = strstr(bytes + 8, old);
    assert_non_null(place);
    for (size_t i = 0; new[i]; i++)
        place[i] = new[i];
    write_file(scratch_path("damaged"), bytes, size);
}

TEST(damaged_scales_and_weights_are_refused_in_either_precision)
{
    rig r = saved_rig(variants[0]);
    rig_close(&r);
    const float bad[] = {NAN, INFINITY, -1, 1e37F};
    for (precision_kind in = PRECISION_FP32; in <= PRECISION_INT8; in++) {
        for (size_t i = 0; i < COUNT_OF(bad); i++) {
            damage("int8", "blocks.1.out_proj.weight_scale", bad[i]);
            assert_fails(load("damaged", in, 2), VIT22_ERROR_DAMAGED, "blocks.1.out_proj.weight_scale holds");
        }
        damage("float", "blocks.1.in_proj.weight", -INFINITY);
        assert_fails(load("damaged", in, 2), VIT22_ERROR_DAMAGED, "blocks.1.in_proj.weight holds a value that is not");
        damage("damaged", "blocks.0.in_proj.weight", NAN);
        assert_fails(load("damaged", in, 4), VIT22_ERROR_DAMAGED, "blocks.0.in_proj.weight holds a value that is not");
    }
    edit_header("0.in_proj.weight_scale", "0.in_proj.weight_scalf");
    assert_fails(load("damaged", PRECISION_INT8, 1), VIT22_ERROR_DAMAGED, "weight_scale\" is missing");
    edit_header("\"shape\": [427], ", "\"shape\":[7,61], ");
    assert_fails(load("damaged", PRECISION_INT8, 1), VIT22_ERROR_DAMAGED, "should have the shape [427]");
}

TEST(a_file_that_shrinks_while_it_is_open_is_an_error)
{
    rig r = saved_rig(variants[0]);
    rig_close(&r);
    model_file *file = must_open(scratch_path("float"));
    assert_int_equal(truncate(file->path, 100000), 0);
    assert_fails(model_load(file, (load_options){.threads = 2}, &err), VIT22_ERROR_IO, "shrank");
    model_file_close(file);
}

TEST(any_allocation_may_fail_while_loading_or_saving)
{
    rig r = saved_rig("depth=1 pool=avg");
    rig_close(&r);
    model_file *file = must_open(scratch_path("float"));
    model *m = NULL;
    model_changes changes = {.precision = PRECISION_INT8};
    int64_t nth = 1;
    for (fault_arm(FAULT_ALLOCATION, nth); !model_save_copy(file, changes, scratch_path("copy"), NULL, &err) ||
                                           !(m = model_load(file, (load_options){PRECISION_INT8, 2}, &err));
         fault_arm(FAULT_ALLOCATION, ++nth))
        assert_int_equal(err.status, VIT22_ERROR_MEMORY);
    assert_true(fault_pending(FAULT_ALLOCATION));
    fault_arm(FAULT_ALLOCATION, 0);
    model_free(m);
    model_file_close(file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(int8_follows_fp32_and_a_file_has_the_bits_of_its_origin),
        cmocka_unit_test(an_outlier_among_the_hidden_units_does_not_drown_the_others),
        cmocka_unit_test(a_stored_weight_is_within_half_a_step_from_wherever_it_is_read),
        cmocka_unit_test(the_weights_are_held_once_and_within_the_plan),
        cmocka_unit_test(damaged_scales_and_weights_are_refused_in_either_precision),
        cmocka_unit_test(a_file_that_shrinks_while_it_is_open_is_an_error),
        cmocka_unit_test(any_allocation_may_fail_while_loading_or_saving),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
