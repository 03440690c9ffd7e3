/* From data to predictions, when all goes well. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "program.h"

static const char *test_photo(int index)
{
    return scratch_path("photos/test/class%d/%d.png", index % 3, index);
}

TEST(a_model_learns_idx_files_and_then_classifies_an_image)
{
    const char *run = scratch_path("digits-run"), *picture = scratch_path("digit.png");
    const char *data = fixture_idx_set(scratch_path("digits"),
                                       (fixture_set){.classes = 3, .size = 8, .train = 96, .test = 30, .gzip = true});
    json_t *trained = parse_result(VIT22("train", data, "-o", run, SMALL_RUN, "--epochs", "10", "--json"));
    assert_near(number_in(trained, "steps"), 60, 0);
    assert_true(number_in(trained, "loss") < log(3) / 2);
    assert_true(number_in(trained, "accuracy") >= 0.9);
    assert_string_equal(text_in(trained, "split"), "test");

    json_t *scored = parse_result(VIT22("eval", "-m", run, data, "--json"));
    assert_near(number_in(scored, "count"), 30, 0);
    assert_near(number_in(scored, "accuracy"), number_in(trained, "accuracy"), 0);

    uint8_t pixels[8 * 8];
    fixture_picture(pixels, 8, 1, 2, 3, 1000);
    fixture_png(picture, pixels, 8, 8, 1);
    assert_string_equal(text_in(parse_result(VIT22("predict", "-m", run, picture, "--json")), "label"), "2");
    json_t *info = parse_result(VIT22("info", "-m", run, "--json"));
    assert_near(number_in(info, "channels"), 1, 0);
    assert_near(number_in(info, "classes"), 3, 0);
}

TEST(the_log_has_every_promised_field)
{
    assert_true(exists(trained_run()));
    json_t *lines = parse_lines(read_file(scratch_path("trained/metrics.jsonl"), NULL));
    json_t *last = json_array_get(lines, json_array_size(lines) - 1);
    assert_near(number_in(last, "step"), 60, 0);
    const char *const numbers[] = {"loss", "lr", "grad_norm", "images_per_s", "mfu", "pool_logit_max"};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        assert_true(number_in(last, numbers[i]) > 0);
    assert_int_equal(json_array_size(json_object_get(last, "attn_logit_max")), 1);
    assert_int_equal(json_array_size(json_object_get(last, "attn_entropy")), 1);
    assert_int_equal(json_array_size(json_array_get(json_object_get(last, "head_logit_max"), 0)), 2);
    assert_int_equal(json_array_size(json_array_get(json_object_get(last, "head_entropy"), 0)), 2);
}

TEST(eval_gives_the_scores_that_follow_from_predictions)
{
    json_t *lines = parse_lines(
        assert_status(VIT22("predict", "-m", trained_run(), scratch_path("photos/test"), "--top=3", "--json"), 0).out);
    assert_int_equal(json_array_size(lines), 24);
    double right = 0, nll = 0, brier = 0;
    for (size_t i = 0; i < 24; i++) {
        json_t *line = json_array_get(lines, i);
        size_t label = i / 8;
        assert_string_equal(text_in(line, "path"), test_photo((int)(i % 8 * 3 + label)));
        for (size_t rank = 0; rank < 3; rank++) {
            json_t *guess = json_array_get(json_object_get(line, "top"), rank);
            bool is_label = number_in(guess, "index") == (double)label;
            right += is_label && rank == 0;
            nll -= is_label ? log(number_in(guess, "probability")) : 0;
            brier += pow(number_in(guess, "probability") - is_label, 2);
        }
    }
    json_t *scores = parse_result(VIT22("eval", "-m", trained_run(), photos(), "--json"));
    assert_string_equal(text_in(scores, "split"), "test");
    assert_true(right >= 22);
    assert_near(number_in(scores, "accuracy"), right / 24, 1e-12);
    assert_near(number_in(scores, "balanced_accuracy"), right / 24, 1e-12);
    assert_near(number_in(scores, "nll"), nll / 24, 1e-9);
    assert_near(number_in(scores, "brier"), brier / 24, 1e-9);
    assert_near(number_in(scores, "ece"), 0, 0.3);
}

TEST(eval_takes_the_named_split_or_all_of_unsplit_data)
{
    json_t *scores = parse_result(VIT22("eval", "-m", trained_run(), photos(), "--split", "val", "--json"));
    assert_string_equal(text_in(scores, "split"), "validation");
    assert_near(number_in(scores, "count"), 12, 0);
    const char *unsplit = scratch_path("photos/train");
    scores = parse_result(VIT22("eval", "-m", trained_run(), unsplit, "--json"));
    assert_string_equal(text_in(scores, "split"), "all");
    assert_near(number_in(scores, "count"), 96, 0);
    assert_refused(VIT22("eval", "-m", trained_run(), unsplit, "--split", "test"), 2, "has no test split");
    assert_refused(VIT22("eval", "-m", trained_run(), photos(), "--split", "exam"), 2, "'exam'");
}

TEST(probabilities_are_the_softmax_of_the_logits_best_first)
{
    json_t *line = parse_result(VIT22("predict", "-m", trained_run(), test_photo(1), "--top=9", "--logits", "--json"));
    json_t *top = json_object_get(line, "top"), *logits = json_object_get(line, "logits");
    assert_int_equal(json_array_size(top), 3);
    assert_int_equal(json_array_size(logits), 3);
    assert_string_equal(text_in(line, "label"), "class1");
    assert_string_equal(text_in(json_array_get(top, 0), "label"), "class1");
    double total = 0, previous = number_in(line, "probability");
    for (size_t i = 0; i < 3; i++)
        total += exp(json_number_value(json_array_get(logits, i)));
    for (size_t i = 0; i < 3; i++) {
        json_t *guess = json_array_get(top, i);
        double logit = json_number_value(json_array_get(logits, (size_t)number_in(guess, "index")));
        assert_near(number_in(guess, "probability"), exp(logit) / total, 1e-6);
        assert_true(number_in(guess, "probability") <= previous);
        previous = number_in(guess, "probability");
    }
    char plain[4200];
    snprintf(plain, sizeof plain, "%s\tclass1\t%.4f\n", test_photo(1), number_in(line, "probability"));
    assert_string_equal(VIT22("predict", "-m", trained_run(), test_photo(1)).out, plain);
}

TEST(predictions_do_not_depend_on_batch_or_threads)
{
    const char *model = trained_run(), *folder = scratch_path("photos/val");
    outcome one =
        VIT22("predict", "-m", model, test_photo(2), folder, test_photo(0), "--logits", "--batch=1", "--threads=1");
    outcome many =
        VIT22("predict", "-m", model, test_photo(2), folder, test_photo(0), "--logits", "--batch=5", "--threads=3");
    assert_int_equal(count_lines(assert_status(one, 0).out), 14);
    assert_string_equal(one.out, many.out);
}

TEST(any_file_or_class_name_stays_text)
{
    const char *name = "say \"\\ \t\n\033[0m \xc2\x9b \xe7\x8c\xab", *run = scratch_path("odd-run");
    const char *path = scratch_path("odd/%s/%s.png", name, name);
    const uint8_t grey[4] = {0};
    fixture_png(path, grey, 2, 2, 1);
    fixture_png(scratch_path("odd/zebra/1.png"), grey, 2, 2, 1);
    assert_status(VIT22("train", scratch_path("odd"), "-o", run, SMALL_RUN, "--steps", "0"), 0);

    outcome json = VIT22("predict", "-m", run, path, "--json"), plain = VIT22("predict", "-m", run, path);
    assert_string_equal(text_in(parse_result(json), "path"), path);
    assert_string_equal(text_in(parse_result(json), "label"), name);
    assert_null(strpbrk(json.out, "\033\x9b"));
    assert_contains(plain.out, ".png\tsay \"\\ ???[0m ? \xe7\x8c\xab\t0.5000\n");

    outcome stray = assert_status(VIT22("predict", "-m", run, "--json", "--", "-\xff\xed\xa0\x80\xc0\xaf\xe7"), 4);
    assert_contains(text_in(json_array_get(parse_lines(stray.out), 0), "path"), "-\xef\xbf\xbd\xef\xbf\xbd");
}

TEST(a_runs_options_repeat_it)
{
    const char *model = scratch_path("trained/model.safetensors"), *again = scratch_path("again");
    assert_true(exists(trained_run()));
    assert_status(VIT22("train", photos(), "-o", again, "--config", scratch_path("trained/run.json")), 0);
    assert_true(same_bytes(scratch_path("again/model.safetensors"), model));
}

TEST(no_steps_give_no_loss_and_no_held_out_data_no_accuracy)
{
    assert_true(exists(photos()));
    json_t *trained = parse_result(
        VIT22("train", scratch_path("photos/val"), "-o", scratch_path("blank"), SMALL_RUN, "--steps", "0", "--json"));
    assert_true(json_is_null(json_object_get(trained, "loss")));
    assert_true(json_is_null(json_object_get(trained, "accuracy")));
}

TEST(progress_is_plain_lines_unless_quiet)
{
    outcome told = assert_status(VIT22("train", photos(), "-o", scratch_path("told"), SMALL_RUN, "--steps", "3"), 0);
    assert_contains(told.err, "training 3/3  loss ");
    assert_null(strpbrk(told.err, "\r\033"));
    assert_contains(told.out, "accuracy ");
    outcome quiet = VIT22("train", photos(), "-o", scratch_path("quiet"), SMALL_RUN, "--steps", "3", "-q");
    assert_string_equal(assert_status(quiet, 0).err, "");
}

TEST(the_examples_train_and_predict)
{
    const char *run = scratch_path("example");
    assert_true(exists(trained_run()));
    outcome trained = finish(
        start((launch){.program = "example_train"}, WORDS(photos(), run, "config", scratch_path("trained/run.json"))));
    assert_contains(assert_status(trained, 0).out, "validation accuracy ");
    assert_contains(trained.err, "step 60 of 60");
    assert_true(same_bytes(scratch_path("example/model.safetensors"), scratch_path("trained/model.safetensors")));

    launch predict = {.program = "example_predict"};
    assert_contains(assert_status(finish(start(predict, WORDS(run, test_photo(2)))), 0).out, "class2 ");
    assert_refused(finish(start(predict, WORDS(run, "missing.png"))), 1, "missing.png");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_model_learns_idx_files_and_then_classifies_an_image),
        cmocka_unit_test(the_log_has_every_promised_field),
        cmocka_unit_test(eval_gives_the_scores_that_follow_from_predictions),
        cmocka_unit_test(eval_takes_the_named_split_or_all_of_unsplit_data),
        cmocka_unit_test(probabilities_are_the_softmax_of_the_logits_best_first),
        cmocka_unit_test(predictions_do_not_depend_on_batch_or_threads),
        cmocka_unit_test(any_file_or_class_name_stays_text),
        cmocka_unit_test(a_runs_options_repeat_it),
        cmocka_unit_test(no_steps_give_no_loss_and_no_held_out_data_no_accuracy),
        cmocka_unit_test(progress_is_plain_lines_unless_quiet),
        cmocka_unit_test(the_examples_train_and_predict),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
