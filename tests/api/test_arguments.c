/* Options, wrong arguments, and structs of other sizes. */
#include <string.h>

#include "small_run.h"

#define assert_usage(call, words) assert_status(call, VIT22_ERROR_USAGE, words)

static const char *value_of(const vit22_options *options, const char *name)
{
    static char value[VIT22_VALUE_SIZE];
    assert_done(vit22_options_get(options, name, value, sizeof value, &err));
    return value;
}

TEST(options_are_set_and_read_by_name_and_a_failure_changes_nothing)
{
    vit22_options *options = small_options();
    assert_done(vit22_options_set(options, "weight_decay", "2.5e-1", &err));
    assert_usage(vit22_options_set(options, "weight-decay", "much", &err), "much");
    assert_usage(vit22_options_set(options, "wieght-decay", "1", &err), "weight-decay");
    assert_string_equal(value_of(options, "weight-decay"), "0.25");
    assert_string_equal(value_of(NULL, "schedule"), "cosine");
    assert_string_equal(value_of(NULL, "width"), "");
    char narrow[4];
    assert_usage(vit22_options_get(options, "weight-decay", narrow, sizeof narrow, &err), "5 bytes");
    assert_usage(vit22_options_get(options, "colour", narrow, sizeof narrow, &err), "colour");
    vit22_options_free(options);
}

TEST(what_is_set_directly_wins_over_a_file)
{
    const char *path = scratch_path("config.json");
    write_text(path, "{\"lr\": 0.5, \"seed\": 7}");
    vit22_options *options = small_options();
    assert_done(vit22_options_load(options, path, &err));
    assert_string_equal(value_of(options, "lr"), "0.01");
    assert_string_equal(value_of(options, "seed"), "7");
    assert_status(vit22_options_load(options, scratch_path("absent.json"), &err), VIT22_ERROR_IO, "absent.json");
    vit22_options_free(options);
}

TEST(every_listed_option_is_described_and_takes_its_choices)
{
    vit22_options *options = small_options();
    vit22_option option = {.size = sizeof option};
    assert_true(vit22_option_count() > 40);
    for (size_t i = 0; i < vit22_option_count(); i++) {
        assert_done(vit22_option_at(i, &option, &err));
        assert_true(option.help[0] && option.group[0] && option.commands);
        assert_true(!option.value_name != !option.choices);
        for (size_t c = 0; option.choices && option.choices[c]; c++) {
            assert_done(vit22_options_set(options, option.name, option.choices[c], &err));
            assert_string_equal(value_of(options, option.name), option.choices[c]);
        }
    }
    assert_usage(vit22_option_at(vit22_option_count(), &option, &err), "no option");
    vit22_options_free(options);
}

TEST(the_nearest_name_is_found)
{
    const char *const names[] = {"eval", NULL, "train", "predict"};
    assert_ptr_equal(vit22_nearest_name("trian", names, 4), names[2]);
    assert_null(vit22_nearest_name("trian", names, 0));
    assert_null(vit22_nearest_name(NULL, names, 4));
}

TEST(a_missing_argument_is_wrong_usage)
{
    vit22_model *model = small_model(), *opened = model;
    vit22_predictor *predictor;
    vit22_guess guess;
    char **paths;
    size_t count;
    assert_usage(vit22_options_new(NULL, &err), "NULL");
    assert_usage(vit22_options_set(NULL, "lr", "1", &err), "NULL");
    assert_usage(vit22_options_load(NULL, "a.json", &err), "NULL");
    assert_usage(vit22_options_get(NULL, "lr", NULL, 9, &err), "value is NULL");
    assert_usage(vit22_option_at(0, NULL, &err), "NULL");
    assert_usage(vit22_model_open(NULL, &opened, &err), "path is NULL");
    assert_null(opened);
    assert_usage(vit22_model_open("run", NULL, &err), "NULL");
    assert_usage(vit22_predictor_new(NULL, NULL, &predictor, &err), "NULL");
    assert_usage(vit22_predict_file(NULL, "a.png", &guess, 1, &err), "NULL");
    assert_usage(vit22_find_images(NULL, &paths, &count, &err), "folder is NULL");
    assert_usage(vit22_train(NULL, "run", NULL, NULL, NULL, &err), "data is NULL");
    assert_usage(vit22_train("data", NULL, NULL, NULL, NULL, &err), "run is NULL");
    assert_usage(vit22_evaluate(model, NULL, NULL, NULL, NULL, NULL, &err), "data is NULL");
    assert_usage(vit22_describe(NULL, NULL, NULL, &err), "NULL");
    assert_usage(vit22_describe_system(NULL, NULL, &err), "NULL");

    assert_done(vit22_predictor_new(model, NULL, &predictor, &err));
    assert_usage(vit22_predict_file(predictor, NULL, &guess, 1, &err), "path is NULL");
    assert_usage(vit22_predict_file(predictor, "a.png", NULL, 1, &err), "guesses is NULL");
    assert_usage(vit22_predict_file(predictor, "a.png", &guess, 0, &err), "top");
    assert_usage(vit22_predict_file(predictor, "a.png", &guess, CLASSES + 1, &err), "3 classes");
    assert_usage(vit22_predict_pixels(predictor, NULL, &guess, 1, &err), "pixels is NULL");
    assert_usage(vit22_predict_files(predictor, NULL, 0, 1, NULL, NULL, &err), "receive is NULL");
    vit22_predictor_free(predictor);
    vit22_model_close(model);
}

TEST(the_error_is_optional_and_nothing_is_an_empty_model)
{
    vit22_model *model;
    assert_int_equal(vit22_model_open(scratch_path("absent"), &model, NULL), VIT22_ERROR_IO);
    assert_int_equal(vit22_model_class_count(model), 0);
    assert_null(vit22_model_class_name(model, 0));
    assert_null(vit22_predictor_logits(NULL));
    vit22_model_close(model);
    vit22_predictor_free(NULL);
    vit22_options_free(NULL);
    vit22_paths_free(NULL, 0);
}

enum { UNTOUCHED = 0xA5 };

/* A struct as an older header declared it, ending before `member`, with room after it that must not be used. */
#define OLDER(type, member) ((type *)older(sizeof(type), offsetof(type, member)))

static void *older(size_t whole, size_t size)
{
    size_t *block = test_malloc(whole);
    memset(block, UNTOUCHED, whole);
    *block = size;
    return block;
}

static void assert_untouched_past_its_size(void *block, size_t whole)
{
    assert_true(*(size_t *)block < whole);
    for (size_t i = *(size_t *)block; i < whole; i++)
        assert_int_equal(((unsigned char *)block)[i], UNTOUCHED);
    test_free(block);
}

static void count_progress(void *user, const vit22_progress *progress)
{
    *(int *)user += strcmp(progress->stage, "training") == 0;
}

TEST(an_older_struct_is_used_up_to_its_size)
{
    vit22_options *options = small_options();
    vit22_model *model = small_model();
    int reports = 0;
    vit22_observer *observer = OLDER(vit22_observer, note);
    observer->user = &reports;
    observer->progress = count_progress;

    vit22_train_result *trained = OLDER(vit22_train_result, loss);
    assert_done(vit22_train(small_data(), scratch_path("older"), options, observer, trained, &err));
    assert_int_equal(trained->steps, 60);
    assert_true(reports >= 60);
    vit22_eval_result *scored = OLDER(vit22_eval_result, skipped);
    assert_done(vit22_evaluate(model, small_data(), options, observer, scored, NULL, &err));
    assert_int_equal(scored->count, TEST_IMAGES);
    vit22_bench_result *timed = OLDER(vit22_bench_result, micro_batch);
    assert_done(vit22_bench(options, observer, timed, NULL, &err));
    assert_int_equal(timed->batch, 16);
    vit22_description *described = OLDER(vit22_description, depth);
    assert_done(vit22_describe(options, observer, described, &err));
    assert_int_equal(described->width, 16);
    vit22_system *machine = OLDER(vit22_system, memory_bytes);
    assert_done(vit22_describe_system(options, machine, &err));
    assert_int_equal(machine->threads, 1);

    assert_untouched_past_its_size(observer, sizeof *observer);
    assert_untouched_past_its_size(trained, sizeof *trained);
    assert_untouched_past_its_size(scored, sizeof *scored);
    assert_untouched_past_its_size(timed, sizeof *timed);
    assert_untouched_past_its_size(described, sizeof *described);
    assert_untouched_past_its_size(machine, sizeof *machine);
    vit22_model_close(model);
    vit22_options_free(options);
}

TEST(a_newer_struct_keeps_its_extra_members_and_an_unset_size_is_refused)
{
    struct {
        vit22_description known;
        int64_t extra;
    } newer = {{.size = sizeof newer}, 7};
    assert_done(vit22_describe(NULL, NULL, &newer.known, &err));
    assert_int_equal(newer.known.size, sizeof newer);
    assert_string_equal(newer.known.pool, "map");
    assert_int_equal(newer.extra, 7);
    assert_usage(vit22_describe(NULL, NULL, &(vit22_description){0}, &err), "size");
    assert_usage(vit22_train("data", "run", NULL, &(vit22_observer){0}, NULL, &err), "size");
}

static int cancel_at_once(void *user)
{
    (void)user;
    return 1;
}

TEST(an_observer_can_cancel)
{
    vit22_model *model = small_model();
    vit22_observer observer = {.size = sizeof observer, .cancelled = cancel_at_once};
    assert_status(vit22_evaluate(model, small_data(), NULL, &observer, NULL, NULL, &err), VIT22_ERROR_CANCELLED, "");
    vit22_model_close(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(options_are_set_and_read_by_name_and_a_failure_changes_nothing),
        cmocka_unit_test(what_is_set_directly_wins_over_a_file),
        cmocka_unit_test(every_listed_option_is_described_and_takes_its_choices),
        cmocka_unit_test(the_nearest_name_is_found),
        cmocka_unit_test(a_missing_argument_is_wrong_usage),
        cmocka_unit_test(the_error_is_optional_and_nothing_is_an_empty_model),
        cmocka_unit_test(an_older_struct_is_used_up_to_its_size),
        cmocka_unit_test(a_newer_struct_keeps_its_extra_members_and_an_unset_size_is_refused),
        cmocka_unit_test(an_observer_can_cancel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
