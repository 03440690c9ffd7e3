/* Streaming an open model to a new file. */
#include "model/model_save.h"

#include <math.h>
#include <stdlib.h>

#include "base/fault.h"
#include "base/path.h"
#include "model/rig.h"

static const char *copy_path(void)
{
    return scratch_path("out/copy.safetensors");
}

static model_file *must_open(const char *path)
{
    model_file *file = model_file_open(path, &err);
    assert_ok(file);
    return file;
}

/* Saves "plain", and opens a checkpoint of the same weights. */
static model_file *open_original(const char *settings)
{
    rig r = rig_open(small_arch(settings), 1);
    model_card card = card_for(&r.net->arch);
    checkpoint_extras extras = {&(stored_buffer){"optimizer.m.", r.net->grads}, 1, &(safetensors_note){"step", "3"}, 1};
    assert_ok(model_save(scratch_path("plain"), &card, r.net, NULL, NULL, &err));
    assert_ok(model_save(scratch_path("checkpoint"), &card, r.net, NULL, &extras, &err));
    card_free(&card);
    rig_close(&r);
    write_text(copy_path(), "old");
    return must_open(scratch_path("checkpoint"));
}

/* The caller frees them. */
static float *values_of(const model_file *file, const char *name)
{
    const safetensors_tensor *t = safetensors_find(file->tensors, name);
    assert_non_null(t);
    float *values = calloc((size_t)safetensors_elements(t), sizeof *values);
    assert_ok(values && safetensors_read(file->tensors, t, 0, safetensors_elements(t), values, &err));
    return values;
}

static void assert_holds(const model_file *file, const char *name, const float *wanted, size_t count)
{
    float *values = values_of(file, name);
    assert_int_equal(safetensors_elements(safetensors_find(file->tensors, name)), count);
    assert_memory_equal(values, wanted, count * sizeof *values);
    free(values);
}

static void assert_only_the_old_file(void)
{
    text_list names;
    assert_ok(folder_list(scratch_path("out"), &names, &err));
    assert_int_equal(names.count, 1);
    assert_string_equal(read_file(copy_path(), NULL), "old");
    text_list_free(&names);
}

TEST(a_checkpoint_copied_over_itself_becomes_the_plain_model)
{
    /* The block's matrices are larger than one piece. */
    model_file *original = open_original("width=4 heads=1 depth=1 mlp-width=70000 image-size=2");
    assert_ok(model_save_copy(original, (model_changes){0}, original->path, NULL, &err));
    size_t size, plain_size;
    const char *bytes = read_file(original->path, &size), *plain = read_file(scratch_path("plain"), &plain_size);
    assert_int_equal(size, plain_size);
    assert_memory_equal(bytes, plain, size);
    model_file_close(original);
}

TEST(a_classifier_of_any_size_replaces_the_old_one_or_is_added)
{
    enum { CLASSES = 33000, WIDTH = 8 }; /* more than one piece */
    static float weight[CLASSES * WIDTH], bias[CLASSES];
    for (int i = 0; i < CLASSES * WIDTH; i++)
        bias[i / WIDTH] = -(weight[i] = (float)i);
    architecture encoder = small_arch(""), wide = encoder;
    encoder.classes = 0;
    wide.classes = CLASSES;
    model_card bare = card_for(&encoder), card = card_for(&wide);
    card.temperature = 1.5;
    model_file *originals[2] = {open_original("")};
    assert_ok(model_save_copy(originals[0], (model_changes){&bare}, scratch_path("encoder"), NULL, &err));
    originals[1] = must_open(scratch_path("encoder"));
    assert_null(safetensors_find(originals[1]->tensors, "head.weight"));
    float *gains = values_of(originals[0], "norm.weight");

    for (size_t i = 0; i < COUNT_OF(originals); i++) {
        assert_ok(model_save_copy(originals[i], (model_changes){&card, weight, bias}, copy_path(), NULL, &err));
        model_file *copy = must_open(copy_path());
        assert_int_equal(copy->card.classes.count, CLASSES);
        assert_near(copy->card.temperature, 1.5, 0);
        assert_holds(copy, "head.weight", weight, COUNT_OF(weight));
        assert_holds(copy, "head.bias", bias, CLASSES);
        assert_holds(copy, "norm.weight", gains, WIDTH);
        model_file_close(copy);
        model_file_close(originals[i]);
    }
    free(gains);
    card_free(&bare);
    card_free(&card);
}

static int always(void *user)
{
    (void)user;
    return 1;
}

TEST(a_copy_that_cannot_be_finished_leaves_the_old_file)
{
    model_file *original = open_original("");
    float weight[3 * 8] = {0};
    model_changes changes = {.head_weight = weight, .head_bias = (float[]){0, NAN, 0}};
    assert_fails(model_save_copy(original, changes, copy_path(), NULL, &err), VIT22_ERROR_DIVERGED, "head.bias");
    changes = (model_changes){.head_weight = weight, .head_bias = (float[]){0, 1e5F, 0}, .type = SAFETENSORS_F16};
    assert_fails(model_save_copy(original, changes, copy_path(), NULL, &err), VIT22_ERROR_UNSUPPORTED, "use bf16");
    assert_contains(err.message, "head.bias");
    vit22_observer observer = {sizeof observer, .cancelled = always};
    assert_fails(model_save_copy(original, (model_changes){0}, copy_path(), &observer, &err), VIT22_ERROR_CANCELLED,
                 "interrupted");
    assert_only_the_old_file();
    model_file_close(original);
}

TEST(a_failed_allocation_or_write_leaves_the_old_file)
{
    for (fault_kind kind = 0; kind < FAULT_KIND_COUNT; kind++) {
        model_file *original = open_original("depth=1");
        int64_t nth = 1;
        for (fault_arm(kind, nth); !model_save_copy(original, (model_changes){0}, copy_path(), NULL, &err);
             fault_arm(kind, ++nth)) {
            assert_int_equal(err.status, kind == FAULT_WRITE ? VIT22_ERROR_IO : VIT22_ERROR_MEMORY);
            assert_only_the_old_file();
        }
        assert_true(nth > 3 && fault_pending(kind));
        fault_arm(kind, 0);
        model_file_close(original);
    }
}

TEST(the_output_is_checked_without_being_touched)
{
    write_text(copy_path(), "old");
    assert_fails(model_save_check(copy_path(), false, &err), VIT22_ERROR_CONFLICT, "--force");
    assert_ok(model_save_check(copy_path(), true, &err));
    assert_ok(model_save_check(scratch_path("out/new"), false, &err));
    assert_fails(model_save_check(scratch_path("out"), true, &err), VIT22_ERROR_IO, "a folder");
    assert_fails(model_save_check(scratch_path("out/no/such"), false, &err), VIT22_ERROR_IO, "cannot write");
    assert_only_the_old_file();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_checkpoint_copied_over_itself_becomes_the_plain_model),
        cmocka_unit_test(a_classifier_of_any_size_replaces_the_old_one_or_is_added),
        cmocka_unit_test(a_copy_that_cannot_be_finished_leaves_the_old_file),
        cmocka_unit_test(a_failed_allocation_or_write_leaves_the_old_file),
        cmocka_unit_test(the_output_is_checked_without_being_touched),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
