/* Sweeps, as a user runs them. */
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "program.h"

#define SHARED SMALL_MODEL, "--batch=8", "--threads=1"
#define SWEEP(name, ...) VIT22("sweep", unsplit_data(), "-o", scratch_path(name), SHARED, __VA_ARGS__)
/* At a rate of 1e6, each step then multiplies the weights by about a million. */
#define RECKLESS "--optimizer=sgd", "--clip-grad=0", "--warmup=0", "--weight-decay=1", "--schedule=constant"

/* It has a test split, which holds a damaged file, and no validation split. */
static const char *unsplit_data(void)
{
    const char *folder = scratch_path("data");
    if (!exists(folder)) {
        fixture_folder_set(folder, (fixture_set){.classes = 3, .size = 8, .train = 60, .test = 9});
        write_text(scratch_path("data/test/class0/0.png"), "not an image");
    }
    return folder;
}

/* Of a CSV that needs no quotes. Row 0 is the heading. */
static const char *cell_at(const char *csv, size_t row, size_t column)
{
    static char cell[256];
    for (; row > 0 && *csv; csv++)
        row -= *csv == '\n';
    for (; column > 0 && *csv && *csv != '\n'; csv++)
        column -= *csv == ',';
    assert_true(row == 0 && column == 0);
    snprintf(cell, sizeof cell, "%.*s", (int)strcspn(csv, ",\r"), csv);
    return cell;
}

static const char *cell(const char *csv, size_t row, const char *name)
{
    size_t column = 0;
    while (strcmp(cell_at(csv, 0, column), name) != 0)
        column++;
    return cell_at(csv, row, column);
}

static double figure(const char *csv, size_t row, const char *name)
{
    const char *text = cell(csv, row, name);
    return *text ? strtod(text, NULL) : NAN;
}

static const char *csv_of(const char *name)
{
    return read_file(scratch_path("%s/results.csv", name), NULL);
}

static json_t *combination(const json_t *result, size_t index)
{
    return json_array_get(json_object_get(result, "combinations"), index);
}

static const char *held_out_by(const char *run)
{
    static char print[2][128];
    static int turn;
    json_t *result = json_load_file(scratch_path("%s/result.json", run), 0, NULL);
    turn = !turn;
    snprintf(print[turn], sizeof print[turn], "%s", text_in(json_object_get(result, "data"), "held_out"));
    json_decref(result);
    return print[turn];
}

TEST(every_combination_and_seed_is_an_ordinary_run_scored_on_the_same_held_out_images)
{
    json_t *result = parse_result(SWEEP("crossed", "--vary", "lr=1e-3,0.01", "--vary", "qk_norm=on,off", "--seeds=2",
                                        "--steps=6", "--strict", "--json"));
    assert_near(number_in(result, "runs"), 8, 0);
    assert_near(number_in(result, "count"), 6, 0);
    const char *csv = csv_of("crossed");
    assert_int_equal(count_lines(csv), 9);
    assert_string_equal(cell(csv, 6, "run"), "lr=0.01_qk-norm=on_seed=1");
    assert_string_equal(cell(csv, 7, "qk_norm"), "off");
    assert_true(figure(csv, 5, "loss") != figure(csv, 6, "loss") && figure(csv, 6, "images_per_s") > 0);

    json_t *third = combination(result, 2);
    assert_string_equal(text_in(third, "lr"), "0.01");
    assert_near(number_in(third, "loss"), (figure(csv, 5, "loss") + figure(csv, 6, "loss")) / 2, 1e-12);
    assert_near(number_in(third, "loss_sd"), fabs(figure(csv, 5, "loss") - figure(csv, 6, "loss")) / sqrt(2), 1e-12);
    assert_string_equal(held_out_by("crossed/lr=0.001_qk-norm=off_seed=0"),
                        held_out_by("crossed/lr=0.01_qk-norm=on_seed=1"));

    json_t *alone = parse_result(VIT22("train", unsplit_data(), "-o", scratch_path("alone"), "--json", "--config",
                                       scratch_path("crossed/lr=0.01_qk-norm=on_seed=1/run.json")));
    assert_string_equal(text_in(alone, "split"), "validation");
    assert_string_equal(text_in(alone, "verdict"), cell(csv, 6, "verdict"));
    assert_near(number_in(alone, "loss"), figure(csv, 6, "loss"), 0);
    assert_near(number_in(alone, "accuracy"), figure(csv, 6, "accuracy"), 0);

    const char *page = read_file(scratch_path("crossed/report.html"), NULL);
    assert_contains(page, "href=\"./lr=0.01_qk-norm=on_seed=1/report.html\"");
    assert_true(exists(scratch_path("crossed/lr=0.01_qk-norm=on_seed=1/report.html")));
    assert_contains(page, "Learning-rate sensitivity");
    assert_null(strstr(page, "refresh"));
}

TEST(a_validation_split_is_used_as_it_is)
{
    outcome result = VIT22("sweep", photos(), "-o", scratch_path("split"), SHARED, "--seeds=1", "--steps=1");
    assert_contains(assert_status(result, 0).err, "the same 12 validation images");
    assert_contains(result.out, "\nruns  diverged ");
}

TEST(a_diverged_run_is_recorded_counts_as_its_initial_loss_and_is_not_tried_again)
{
    outcome first = SWEEP("wild", "--vary=lr=1e6,0.02", RECKLESS, "--steps=30", "--json");
    json_t *result = parse_result(first);
    const char *csv = csv_of("wild");
    assert_contains(first.err, "warning: lr=1000000_seed=0: ");
    assert_near(number_in(result, "diverged"), 1, 0);
    assert_string_equal(cell(csv, 1, "status"), "diverged");
    assert_string_equal(cell(csv, 1, "verdict"), "non-finite");
    assert_string_equal(cell(csv, 1, "loss"), "");
    assert_string_equal(cell(csv, 2, "status"), "finished");
    assert_true(json_is_null(json_object_get(combination(result, 0), "loss")));
    assert_near(figure(csv, 1, "initial_loss"), log(3), 0.2);
    double good = fmin(figure(csv, 2, "loss"), figure(csv, 2, "initial_loss"));
    assert_near(number_in(combination(result, 0), "sensitivity"), (figure(csv, 1, "initial_loss") - good) / 2, 1e-12);

    outcome again = SWEEP("wild", "--vary=lr=1e6,0.02", "--resume", "--json");
    assert_contains(assert_status(again, 0).err, "0 of 2 runs to train");
    assert_null(strstr(again.err, "run 1 of"));
    assert_string_equal(again.out, first.out);
    assert_string_equal(csv_of("wild"), csv);
}

TEST(everything_is_checked_before_anything_is_written)
{
    assert_refused(SWEEP("never", "--vary=lr=1", "--vary=dpeth=1,2"), 2, "the nearest is 'depth'");
    assert_refused(SWEEP("never", "--vary=lr=1,slow"), 2, "slow");
    assert_refused(SWEEP("never", "--vary=lr=1,2", "--vary=heads=2,3"), 2, "with lr 1, heads 3: ");
    assert_refused(SWEEP("never", "--vary=depth=1,1000", "--max-memory=20M"), 1, "with depth 1000: ");
    assert_refused(SWEEP("never", "--vary=epochs=1,2", "--steps=3"), 2, "cannot both");
    assert_refused(SWEEP("never", "--vary=model=absent"), 1, "absent");
    assert_refused(SWEEP("never", "--steps=1"), 2, "needs --vary");
    assert_false(exists(scratch_path("never")));
}

TEST(resuming_may_add_to_a_sweep_but_not_change_it)
{
    assert_status(SWEEP("grown", "--vary=lr=0.01", "--steps=2"), 0);
    const char *log = read_file(scratch_path("grown/lr=0.01_seed=0/metrics.jsonl"), NULL), *csv = csv_of("grown");
    assert_refused(SWEEP("grown", "--vary=lr=0.01", "--steps=2"), 1, "--resume continues that sweep");
    assert_refused(SWEEP("grown", "--vary=lr=0.01", "--steps=3", "--resume"), 1, "--steps 2, not 3");
    assert_refused(SWEEP("grown", "--vary=lr=0.01", "--qk-norm=off", "--resume"), 1, "without --qk-norm");
    assert_refused(SWEEP("grown", "--vary=lr=0.02", "--resume"), 1, "lr 0.01, which is now left out");
    assert_refused(SWEEP("grown", "--vary=beta1=0.5", "--resume"), 1, "varied lr");
    assert_refused(VIT22("sweep", photos(), "-o", scratch_path("grown"), "--vary=lr=0.01", "--resume"), 1, "split");
    assert_string_equal(csv_of("grown"), csv);

    outcome grown = assert_status(SWEEP("grown", "--vary=lr=0.1,0.01", "--seeds=2", "--resume"), 0);
    assert_contains(grown.err, "3 of 4 runs to train");
    assert_string_equal(read_file(scratch_path("grown/lr=0.01_seed=0/metrics.jsonl"), NULL), log);
    assert_near(figure(csv_of("grown"), 1, "last_step"), 2, 0);
}

TEST(force_removes_the_old_runs_but_not_other_files_or_the_starting_model)
{
    assert_status(SWEEP("forced", "--vary=lr=0.01,0.02", "--steps=1"), 0);
    write_text(scratch_path("forced/mine/run.json"), "{}");
    assert_refused(SWEEP("forced", "--seeds=1", "--force", "-m", scratch_path("forced/lr=0.02_seed=0")), 1,
                   "--force would remove");
    assert_status(SWEEP("forced", "--vary=lr=0.01", "--steps=2", "--force"), 0);
    assert_false(exists(scratch_path("forced/lr=0.02_seed=0")));
    assert_true(exists(scratch_path("forced/mine/run.json")));
    assert_near(figure(csv_of("forced"), 1, "last_step"), 2, 0);
}

TEST(a_sweep_killed_again_and_again_ends_as_one_never_stopped)
{
#define SMALL_SWEEP "--vary=lr=0.01,0.02", "--seeds=2", "--steps=20", "--checkpoint-every=10", "--augment=light"
    assert_status(SWEEP("whole", SMALL_SWEEP), 0);
    const char *const *words =
        WORDS("sweep", unsplit_data(), "-o", scratch_path("killed"), SHARED, SMALL_SWEEP, "--resume");
    const char *const signs[] = {"sweep.json", "lr=0.01_seed=0/checkpoints/step-00000010.safetensors",
                                 "lr=0.02_seed=0/result.json", "lr=0.01_seed=1/run.json"};
    for (size_t i = 0; i < sizeof signs / sizeof *signs; i++) {
        const char *sign = scratch_path("killed/%s", signs[i]);
        child c = start((launch){0}, words);
        while (!exists(sign) && !has_ended(c))
            pause_microseconds(100);
        kill(c.pid, SIGKILL);
        outcome result = finish(c);
        if (result.status != 0)
            assert_status(result, -SIGKILL);
    }
    assert_status(finish(start((launch){0}, words)), 0);
    for (size_t row = 1; row <= 4; row++) {
        const char *name = cell(csv_of("whole"), row, "run");
        assert_true(same_bytes(scratch_path("whole/%s/model.safetensors", name),
                               scratch_path("killed/%s/model.safetensors", name)));
        assert_near(figure(csv_of("killed"), row, "loss"), figure(csv_of("whole"), row, "loss"), 0);
    }
}

TEST(an_interrupt_saves_the_run_under_way_and_leaves_the_table_whole)
{
    const char *sign = scratch_path("paused/steps=1000000000_seed=0/metrics.jsonl");
    child c = start((launch){0},
                    WORDS("sweep", unsplit_data(), "-o", scratch_path("paused"), SHARED, "--vary=steps=1,1000000000"));
    while (!exists(sign) && !has_ended(c))
        pause_microseconds(200);
    kill(c.pid, SIGINT);
    outcome result = assert_status(finish(c), 128 + SIGINT);
    assert_contains(result.err, "the last checkpoint is ");
    assert_contains(result.err, "--resume");
    assert_string_equal(cell(csv_of("paused"), 1, "status"), "finished");
    assert_string_equal(cell(csv_of("paused"), 2, "status"), "pending");
    assert_null(strstr(read_file(scratch_path("paused/report.html"), NULL), "refresh"));
}

TEST(a_value_stays_text_everywhere)
{
    const char *odd = scratch_path("<img src=x>\"\033");
    assert_int_equal(symlink(trained_run(), odd), 0);
    char vary[4200];
    snprintf(vary, sizeof vary, "model=%s", odd);
    outcome result = assert_status(SWEEP("odd", "--vary", vary, "--steps=1"), 0);
    assert_contains(result.out, "<img src=x>\"?");
    assert_contains(csv_of("odd"), "<img src=x>\"\"\033\",0,finished");
    const char *page = read_file(scratch_path("odd/report.html"), NULL);
    assert_contains(page, "&lt;img src=x&gt;");
    assert_null(strstr(page, "<img"));
    json_t *again = parse_result(SWEEP("odd", "--vary", vary, "--resume", "--json"));
    assert_string_equal(text_in(combination(again, 0), "model"), odd);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_combination_and_seed_is_an_ordinary_run_scored_on_the_same_held_out_images),
        cmocka_unit_test(a_validation_split_is_used_as_it_is),
        cmocka_unit_test(a_diverged_run_is_recorded_counts_as_its_initial_loss_and_is_not_tried_again),
        cmocka_unit_test(everything_is_checked_before_anything_is_written),
        cmocka_unit_test(resuming_may_add_to_a_sweep_but_not_change_it),
        cmocka_unit_test(force_removes_the_old_runs_but_not_other_files_or_the_starting_model),
        cmocka_unit_test(a_sweep_killed_again_and_again_ends_as_one_never_stopped),
        cmocka_unit_test(an_interrupt_saves_the_run_under_way_and_leaves_the_table_whole),
        cmocka_unit_test(a_value_stays_text_everywhere),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
