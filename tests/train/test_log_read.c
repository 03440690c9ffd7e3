#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "practice.h"
#include "train/log_read.h"

#define ATTENTION "\"attn_logit_max\": [3, 4.5], \"attn_entropy\": [2, 1.5]"
#define FIRST "{\"step\": 10, \"loss\": 2.5, " ATTENTION "}"
#define SECOND "{\"step\": 20, \"loss\": null, \"accuracy\": 0.5, " ATTENTION "}"

static char warning[sizeof err.message];

static void on_warning(void *user, const char *message)
{
    (void)user;
    snprintf(warning, sizeof warning, "%s", message);
}

static bool read_bytes(run_log *log, const void *bytes, size_t size)
{
    warning[0] = '\0';
    log_free(log);
    write_file(scratch_path("metrics.jsonl"), bytes, size);
    return log_read(log, scratch_path("metrics.jsonl"),
                    &(vit22_observer){.size = sizeof(vit22_observer), .warning = on_warning}, &err);
}

static bool read_text(run_log *log, const char *text)
{
    return read_bytes(log, text, strlen(text));
}

static void assert_both_lines(const run_log *log)
{
    assert_int_equal(log->lines, 2);
    assert_int_equal(log->layers, 2);
    assert_near(log->steps[1], 20, 0);
    assert_near(log->loss[0], 2.5, 0);
    assert_near(log->accuracy[1], 0.5, 0);
    assert_near(log->layer_logit[3], 4.5, 0);
    assert_near(log->layer_entropy[2], 2, 0);
    assert_true(isnan(log->loss[1]) && isnan(log->accuracy[0]) && isnan(log->qk_grad_norm[3]));
    assert_true(log->non_finite[0] == 0 && log->non_finite[1] == 1);
}

static void assert_column(const json_t *value, const double **next)
{
    if (!json_is_array(value))
        assert_near(*(*next)++, json_to_real(value), 0);
    for (size_t i = 0; i < json_array_size(value); i++) {
        const json_t *item = json_array_get(value, i);
        for (size_t j = 0; j < json_array_size(item); j++)
            assert_near(*(*next)++, json_to_real(json_array_get(item, j)), 0);
        if (!json_is_array(item))
            assert_near(*(*next)++, json_to_real(item), 0);
    }
}

TEST(every_figure_of_a_run_is_in_its_array)
{
    assert_ok(train_in(scratch_path("run"), NULL, "steps=5 eval-every=1 heads=4"));
    run_log log = {0};
    assert_ok(log_read(&log, scratch_path("run/metrics.jsonl"), NULL, &err));
    assert_true(log.lines == 5 && log.layers == 2 && log.heads == 4 && log.tokens == 4);
    struct {
        const char *key;
        const double *next;
    } columns[] = {
        {"step", log.steps},
        {"loss", log.loss},
        {"lr", log.lr},
        {"grad_norm", log.grad_norm},
        {"images_per_s", log.images_per_s},
        {"mfu", log.mfu},
        {"accuracy", log.accuracy},
        {"pool_logit_max", log.pool_logit},
        {"attn_logit_max", log.layer_logit},
        {"attn_entropy", log.layer_entropy},
        {"qk_grad_norm", log.qk_grad_norm},
        {"layer_grad_norm", log.layer_grad_norm},
        {"head_logit_max", log.head_logit},
        {"head_entropy", log.head_entropy},
    };
    json_t *lines = read_log(scratch_path("run"));
    for (size_t line = 0; line < 5; line++)
        for (size_t i = 0; i < COUNT_OF(columns); i++)
            assert_column(json_object_get(json_array_get(lines, line), columns[i].key), &columns[i].next);
    json_decref(lines);
    log_free(&log);
}

TEST(marks_line_ends_blank_lines_and_utf16_make_no_difference)
{
    const char *texts[] = {FIRST "\n" SECOND "\n", "\xEF\xBB\xBF" FIRST "\r\n" SECOND "\r\n", FIRST "\r" SECOND,
                           "\n" FIRST "\n \t\n\n" SECOND "\n\n "};
    run_log log = {0};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        assert_ok(read_text(&log, texts[i]));
        assert_both_lines(&log);
        assert_string_equal(warning, "");
    }
    const char *text = FIRST "\r\n" SECOND "\r\n";
    for (size_t low = 0; low < 2; low++) {
        uint8_t wide[512] = {0};
        wide[low] = 0xFF;
        wide[1 - low] = 0xFE;
        for (size_t i = 0; text[i]; i++)
            wide[2 + 2 * i + low] = (uint8_t)text[i];
        for (size_t skip = 0; skip <= 2; skip += 2) {
            assert_ok(read_bytes(&log, wide + skip, 2 + 2 * strlen(text) - skip));
            assert_both_lines(&log);
        }
    }
    log_free(&log);
}

TEST(a_cut_off_last_line_is_a_warning)
{
    run_log log = {0};
    assert_ok(read_text(&log, FIRST "\r\n\r\n" SECOND "\r\n{\"step\": 30, \"lo"));
    assert_both_lines(&log);
    assert_contains(warning, "metrics.jsonl: line 4 is cut off");
    assert_contains(warning, "up to step 20");
    log_free(&log);
}

TEST(a_damaged_log_is_refused_with_its_line_and_the_cause)
{
    const char *cases[][2] = {
        {"", "metrics.jsonl: the log is empty"},
        {"\xEF\xBB\xBF\r\n", "the log is empty"},
        {"{\"step\": 1", "metrics.jsonl: line 1 is cut off"},
        {FIRST "\n{\"step\": 1\n" SECOND "\n", "metrics.jsonl: line 2: column 10: not valid JSON"},
        {FIRST "\n[1]\n", "line 2: expected a JSON object"},
        {"{\"step\": 1, \"loss\": 1}\n", "line 1: \"attn_logit_max\" is missing"},
        {FIRST "\n{\"step\": 11, " ATTENTION "}\n", "line 2: \"loss\" is missing"},
        {"{\"step\": 1, \"loss\": \"low\", " ATTENTION "}\n", "\"loss\" is not a number"},
        {"{\"step\": 1.5, \"loss\": 1, " ATTENTION "}\n", "\"step\" is not a whole number"},
        {"{\"step\": 1, \"loss\": 1, \"qk_grad_norm\": [1], " ATTENTION "}\n", "is not a list of 2 numbers"},
        {"{\"step\": 1, \"loss\": 1, \"head_logit_max\": [[1, 2], [3]], " ATTENTION "}\n", "by layer and head"},
        {"{\"step\": 1, \"loss\": 1, \"warnings\": [{}], " ATTENTION "}\n", "a warning lacks"},
        {SECOND "\n" FIRST "\n", "line 2: step 10 follows step 20"},
    };
    run_log log = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails(read_text(&log, cases[i][0]), VIT22_ERROR_DAMAGED, cases[i][1]);
    log_free(&log);
    assert_fails(log_read(&log, scratch_path("absent.jsonl"), NULL, &err), VIT22_ERROR_IO, "absent.jsonl");

    char *endless = mem_alloc(LINE_SIZE_LIMIT + 1, 1, &err);
    assert_ok(endless);
    memset(endless, '[', LINE_SIZE_LIMIT + 1);
    assert_fails(read_bytes(&log, endless, LINE_SIZE_LIMIT + 1), VIT22_ERROR_DAMAGED, "line 1: longer than the limit");
    mem_free(endless);
}

TEST(a_log_that_grows_by_any_amount_is_read_once)
{
    const char *path = scratch_path("growing.jsonl");
    char text[] = FIRST "\r\n" SECOND "\r\n";
    run_log log = {0};
    for (size_t size = 0; size < sizeof text; size++) {
        write_file(path, text, size);
        assert_ok(log_read_more(&log, path, &err));
        assert_int_equal(log.lines, (size >= strlen(FIRST)) + (size >= sizeof text - 3));
        memset(text, '#', (size_t)log.cursor.offset); /* which would not pass a second reading */
    }
    assert_both_lines(&log);
    assert_int_equal(log.cursor.line_ends, 2);

    write_text(path, SECOND "\n");
    assert_ok(log_read_more(&log, path, &err));
    assert_true(log.lines == 1 && log.steps[0] == 20);
    log_free(&log);
}

TEST(a_long_log_is_read_whole)
{
    text_buffer text = {0};
    for (int step = 1; step <= 3000; step++)
        buffer_format(&text, "{\"step\": %d, \"loss\": %d, " ATTENTION "}\n", step, -step);
    run_log log = {0};
    assert_ok(buffer_check(&text, &err) && read_text(&log, text.text));
    assert_int_equal(log.lines, 3000);
    for (int line = 0; line < 3000; line++)
        assert_near(log.loss[line], -1 - line, 0);
    buffer_free(&text);
    log_free(&log);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_figure_of_a_run_is_in_its_array),
        cmocka_unit_test(marks_line_ends_blank_lines_and_utf16_make_no_difference),
        cmocka_unit_test(a_cut_off_last_line_is_a_warning),
        cmocka_unit_test(a_damaged_log_is_refused_with_its_line_and_the_cause),
        cmocka_unit_test(a_log_that_grows_by_any_amount_is_read_once),
        cmocka_unit_test(a_long_log_is_read_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
