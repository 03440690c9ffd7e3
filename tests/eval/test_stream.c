/* Predictors on a model whose blocks stay in its file. */
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/fault.h"
#include "base/parallel.h"
#include "base/random.h"
#include "eval/agreement.h"
#include "fixtures/fixtures.h"
#include "model/model_save.h"
#include "support/test.h"

enum { IMAGES = 5, SIDE = 8, PATCHES = 4, WIDTH = 24, CLASSES = 3, HANDLES = 3 };

static uint8_t pixels[IMAGES][SIDE * SIDE * 3];
static pixel_buffer buffers[IMAGES];

static int draw_pictures(void **state)
{
    (void)state;
    for (int i = 0; i < IMAGES; i++) {
        fixture_picture(pixels[i], SIDE, 3, i, IMAGES, i);
        buffers[i] = (pixel_buffer){pixels[i], SIDE, SIDE, .layout = PIXELS_RGB};
    }
    return 0;
}

/* Vectors too, so that one left over from another block would show. */
static bool draw(const void *state, const param *p, int64_t first, int64_t count, float *values, vit22_error *unused)
{
    (void)state, (void)unused;
    for (int64_t i = 0; i < count; i++) {
        random_stream random = random_start(1, RANDOM_SYNTHETIC, hash_bytes(0, p->name, strlen(p->name)), first + i);
        values[i] = (float)((p->init == INIT_ONE) + 0.5 * (random_uniform(&random) - 0.5));
    }
    return true;
}

/* Three blocks, changed by settings such as "pool=avg qk-norm=off". */
static model_file *saved(const char *settings, model_changes storage)
{
    char name[32], value[32], origin[] = "drawn";
    model_file drawn = {{.preprocess = preprocess_default(SIDE, 3), .temperature = 1}, origin, {draw}};
    architecture *arch = &drawn.card.arch;
    assert_ok(arch_preset("micro", arch, &err));
    arch->width = WIDTH;
    arch->mlp_width = 70;
    arch->depth = 3;
    arch->image_size = SIDE;
    arch->classes = CLASSES;
    for (int used = 0; sscanf(settings, " %31[^=]=%31s%n", name, value, &used) == 2; settings += used)
        assert_ok(field_set(field_find(arch_fields, name), arch, value, &err));
    for (int i = 0; i < CLASSES; i++)
        assert_ok(text_list_add(&drawn.card.classes, (const char *[]){"class0", "class1", "class2"}[i], &err));
    const char *path = scratch_path("model.safetensors");
    assert_ok(model_save_copy(&drawn, storage, path, NULL, &err));
    card_free(&drawn.card);
    model_file *file = model_file_open(path, &err);
    assert_ok(file);
    return file;
}

static model *load(const model_file *file, precision_kind in, bool streamed)
{
    model *m = model_load(file, (load_options){in, .streamed = streamed}, &err);
    assert_ok(m);
    assert_int_equal(m->net->arch.depth, streamed ? 0 : file->card.arch.depth);
    return m;
}

typedef struct {
    float logits[IMAGES * CLASSES], tokens[IMAGES * PATCHES * WIDTH], attention[IMAGES * PATCHES];
} answers;

static bool answer_all(const model *m, int threads, int64_t batch, answers *into, vit22_error *failure)
{
    *into = (answers){0};
    predictor *p = predictor_new(m, (predictor_options){threads, batch, .features = FEATURES_TOKENS}, failure);
    bool ok = p && predictor_run_pixels(p, buffers, IMAGES, into->logits, failure) &&
              predictor_embed_pixels(p, buffers, IMAGES, into->tokens, failure) &&
              predictor_run_pixels(p, buffers, 1, into->logits, failure);
    if (ok)
        pass_attention(predictor_evaluator(p)->pass, into->attention);
    predictor_free(p);
    return ok;
}

static answers resident_answers(const model_file *file, precision_kind in)
{
    answers want;
    model *m = load(file, in, false);
    assert_ok(answer_all(m, 1, 1, &want, &err));
    assert_memory_not_equal(want.logits, want.logits + CLASSES, CLASSES * sizeof(float));
    model_free(m);
    return want;
}

TEST(every_form_and_storage_gives_the_bits_of_a_resident_model)
{
    const char *forms[] = {"", "pool=avg qkv-bias=on layer-scale=on projection=7 pre-norm=on",
                           "block=sequential norm=layer norm-bias=on pool=token registers=2 swiglu=on"};
    const model_changes storages[] = {{.type = SAFETENSORS_F32},
                                      {.type = SAFETENSORS_BF16},
                                      {.type = SAFETENSORS_F16},
                                      {.precision = PRECISION_INT8}};
    for (size_t i = 0; i < COUNT_OF(forms) * COUNT_OF(storages); i++) {
        model_file *file = saved(forms[i / COUNT_OF(storages)], storages[i % COUNT_OF(storages)]);
        for (precision_kind in = PRECISION_FP32; in <= PRECISION_INT8; in++) {
            answers got, want = resident_answers(file, in);
            model *m = load(file, in, true);
            assert_ok(answer_all(m, 1 + (int)i % 3, (int64_t)i % 4, &got, &err));
            assert_memory_equal(&got, &want, sizeof want);
            model_free(m);
        }
        model_file_close(file);
    }
}

typedef struct {
    const model *shared;
    answers got[HANDLES];
} sharing;

static void answer_on_own_handle(void *context, int64_t index, int thread)
{
    (void)thread;
    sharing *job = context;
    vit22_error failure;
    answer_all(job->shared, 1, 1 + index, &job->got[index], &failure);
}

TEST(threads_share_a_streamed_model)
{
    model_file *file = saved("", (model_changes){.precision = PRECISION_INT8});
    answers want = resident_answers(file, PRECISION_INT8);
    model *m = load(file, PRECISION_INT8, true);
    sharing job = {m};
    parallel_for(HANDLES, HANDLES, answer_on_own_handle, &job);
    for (int i = 0; i < HANDLES; i++)
        assert_memory_equal(&job.got[i], &want, sizeof want);
    model_free(m);
    model_file_close(file);
}

static void cut_last_byte(const model_file *file)
{
    size_t size;
    read_file(file->path, &size);
    assert_int_equal(truncate(file->path, (off_t)size - 1), 0);
}

static dataset *small_set(void)
{
    dataset *data = dataset_open(fixture_folder_set(scratch_path("set"), (fixture_set){CLASSES, SIDE, 3}), &err);
    assert_ok(data && dataset_check(data, SPLIT_TRAIN, (check_options){1}, &err));
    return data;
}

/* An int8 file ends with the last block's matrices. */
TEST(a_file_that_shrinks_fails_every_kind_of_run)
{
    const char *words = "tensor blocks.2.out_proj.weight";
    model_file *file = saved("", (model_changes){.precision = PRECISION_INT8});
    model *m = load(file, PRECISION_INT8, true);
    dataset *data = small_set();
    predictor *p[4];
    float logits[IMAGES * CLASSES];
    for (size_t i = 0; i < COUNT_OF(p); i++)
        assert_ok((p[i] = predictor_new(m, (predictor_options){2, 3}, &err)) &&
                  predictor_run_pixels(p[i], buffers, 1, logits, &err));
    cut_last_byte(file);
    for (int again = 0; again < 2; again++) {
        assert_fails(predictor_run_pixels(p[0], buffers, IMAGES, logits, &err), VIT22_ERROR_IO, words);
        assert_contains(err.message, file->path);
        assert_fails(predictor_run_clip(p[1], buffers, IMAGES, false, logits, &err), VIT22_ERROR_IO, words);
        assert_fails(evaluate(predictor_evaluator(p[2]), data, SPLIT_TRAIN, NULL, &(evaluation){0}, &err),
                     VIT22_ERROR_IO, words);
        logits[0] = 0;
        predictor_run_files(p[3], (const char *[]){data->splits[SPLIT_TRAIN].samples->path}, 1, logits, &err);
        assert_fails(err.status == VIT22_OK, VIT22_ERROR_IO, words);
        assert_true(isnan(logits[0]));
    }
    for (size_t i = 0; i < COUNT_OF(p); i++)
        predictor_free(p[i]);
    dataset_close(data);
    model_free(m);
    model_file_close(file);
}

TEST(a_comparison_streams_the_second_model_and_notices_its_failure)
{
    model_file *file = saved("width=256 mlp-width=1024 depth=12", (model_changes){.precision = PRECISION_INT8});
    model *m = load(file, PRECISION_INT8, false);
    dataset *data = small_set();
    predictor *p = predictor_new(m, (predictor_options){1, 3}, &err);
    assert_ok(p);
    int64_t limit = model_bytes(&m->card.arch, PRECISION_FP32) + model_bytes(&m->card.arch, PRECISION_INT8);
    evaluator with = *predictor_evaluator(p);
    comparison *c = comparison_start(m, file, &with, limit, &err);
    assert_ok(c && evaluate(&with, data, SPLIT_TRAIN, NULL, &(evaluation){0}, &err));
    assert_int_equal(comparison_result(c).count, 3);
    cut_last_byte(file);
    assert_fails(evaluate(&with, data, SPLIT_TRAIN, NULL, &(evaluation){0}, &err), VIT22_ERROR_IO, "blocks.11.");
    comparison_free(c);
    predictor_free(p);
    dataset_close(data);
    model_free(m);
    model_file_close(file);
}

TEST(every_allocation_may_fail)
{
    model_file *file = saved("", (model_changes){0});
    answers got, want = resident_answers(file, PRECISION_INT8);
    int64_t nth = 0;
    do {
        fault_arm(FAULT_ALLOCATION, ++nth);
        model *m = model_load(file, (load_options){PRECISION_INT8, 2, .streamed = true}, &err);
        if (m && answer_all(m, 2, 3, &got, &err))
            assert_memory_equal(&got, &want, sizeof want);
        else
            assert_int_equal(err.status, VIT22_ERROR_MEMORY);
        model_free(m);
    } while (!fault_pending(FAULT_ALLOCATION));
    fault_arm(FAULT_ALLOCATION, 0);
    assert_true(nth > 30);
    model_file_close(file);
}

TEST(only_what_does_not_fit_is_streamed_and_its_batch_grows_with_the_limit)
{
    const int64_t gigabyte = 1000000000;
    model_card card = {0};
    assert_ok(arch_preset("22b", &card.arch, &err));
    int64_t whole = predictor_total_bytes((model_form){&card, PRECISION_INT8}, 2, 1), last = 1;
    assert_false(predictor_choose_form(&card, PRECISION_INT8, (predictor_options){2, 0, whole}).streamed);
    model_form form = predictor_choose_form(&card, PRECISION_INT8, (predictor_options){2, 0, whole - 1});
    assert_true(form.streamed);
    for (int64_t limit = 3 * gigabyte; limit <= 8 * gigabyte; limit += gigabyte) {
        int64_t batch = predictor_batch_for(form, (predictor_options){2, 0, limit});
        assert_true(batch > last && predictor_total_bytes(form, 2, batch) < limit);
        assert_int_equal(predictor_batch_for(form, (predictor_options){2, batch + 1, limit}), batch + 1);
        assert_int_equal(predictor_batch_for(form, (predictor_options){2, 1000, limit}), batch);
        last = batch;
    }
    assert_true(last > predictor_batch_for((model_form){&card, PRECISION_INT8}, (predictor_options){2, 0, 2 * whole}));

    char name[] = "unread";
    assert_fails(predictor_load_model(&(model_file){card, name}, PRECISION_INT8, (predictor_options){2, 0, gigabyte},
                                      NULL, &err),
                 VIT22_ERROR_MEMORY, "unread: running this model a block at a time needs 2.");
    card.arch.depth = 1;
    assert_false(predictor_choose_form(&card, PRECISION_INT8, (predictor_options){2, 0, gigabyte}).streamed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_and_storage_gives_the_bits_of_a_resident_model),
        cmocka_unit_test(threads_share_a_streamed_model),
        cmocka_unit_test(a_file_that_shrinks_fails_every_kind_of_run),
        cmocka_unit_test(a_comparison_streams_the_second_model_and_notices_its_failure),
        cmocka_unit_test(every_allocation_may_fail),
        cmocka_unit_test(only_what_does_not_fit_is_streamed_and_its_batch_grows_with_the_limit),
    };
    return cmocka_run_group_tests(tests, draw_pictures, NULL);
}
