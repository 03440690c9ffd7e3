/* A sweep's grid, and its statistics on results made by hand. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "support/test.h"
#include "train/sweep_csv.h"

static grid made;

#define MAKE(seeds, ...) make(seeds, (const char *[]){__VA_ARGS__, NULL})
#define assert_refused(words, ...) assert_fails(MAKE("1", __VA_ARGS__), VIT22_ERROR_USAGE, words)

static bool make(const char *seeds, const char *const *vary)
{
    options base;
    options_init(&base);
    assert_ok(options_set(&base, "seeds", seeds, &err) && options_set(&base, "seed", "5", &err));
    size_t count = 0;
    while (vary[count])
        count++;
    grid_free(&made);
    return grid_make(&made, &base, vary, count, &err);
}

TEST(values_are_crossed_and_seeds_count_up_from_the_first)
{
    assert_ok(MAKE("2", "lr=1e-3,0.1,3", "qk_norm=true,off"));
    assert_int_equal(made.combinations, 6);
    assert_int_equal(made.runs, 12);
    assert_string_equal(grid_name(&made, 0).text, "lr=0.001_qk-norm=on_seed=5");
    assert_string_equal(grid_name(&made, 7).text, "lr=0.1_qk-norm=off_seed=6");
    assert_string_equal(grid_label(&made, 7, GRID_NO_KEY).text, "lr 0.1, qk-norm off");
    assert_string_equal(grid_label(&made, 7, 0).text, "qk-norm off");
    assert_int_equal(grid_neighbour(&made, 0, 7, 2), 11);

    options o;
    options_init(&o);
    assert_ok(grid_apply(&made, 11, &o, &err));
    assert_near(o.recipe.lr, 3, 0);
    assert_int_equal(o.recipe.seed, 6);
    assert_true(options_given(&o, "qk-norm") && !o.shape.qk_norm);
}

TEST(seeds_may_be_listed_or_be_all_that_varies)
{
    assert_ok(MAKE("1", "seed=7,3", "depth=1"));
    assert_int_equal(made.seeds, 2);
    assert_string_equal(grid_name(&made, 1).text, "depth=1_seed=3");
    assert_fails(MAKE("2", "seed=7,3"), VIT22_ERROR_USAGE, "cannot both");
    assert_ok(MAKE("3", NULL));
    assert_string_equal(grid_name(&made, 2).text, "seed=7");
}

TEST(a_bad_key_or_value_is_refused_by_name)
{
    assert_refused("the nearest is 'qk-norm'", "qk-nrom=on,off");
    assert_refused("such as lr=", "lr");
    assert_refused("such as lr=", "=1");
    assert_refused("empty", "lr=");
    assert_refused("empty", "lr=1,,2");
    assert_refused("fast", "lr=1,fast");
    assert_refused("0.001 is there twice", "lr=0.001,1e-3");
    assert_refused("qk-norm is varied twice", "qk-norm=on", "lr=1", "qk_norm=off");
    assert_refused("seed is varied twice", "seed=1", "seed=2");
    assert_refused("not an option of train", "classes=2,3");
    assert_refused("same images", "val-fraction=0.1,0.2");
    assert_refused("force cannot vary", "force=on,off");
    assert_refused("config cannot vary", "config=a.json");
}

TEST(a_grid_may_reach_its_limits_but_not_pass_them)
{
    assert_ok(MAKE("500", "lr=1,2"));
    assert_fails(MAKE("501", "lr=1,2"), VIT22_ERROR_USAGE, "at most 1000 runs");
    assert_fails(MAKE("1000000", NULL), VIT22_ERROR_USAGE, "at most 1000 runs");
#define EIGHT_KEYS "lr=1", "depth=1", "width=1", "heads=1", "patch=1", "batch=1", "steps=1", "warmup=1"
    assert_ok(MAKE("1", EIGHT_KEYS, "seed=1"));
    assert_refused("at most 8 options", EIGHT_KEYS, "cooldown=1");
}

TEST(names_are_safe_short_and_distinct_whatever_the_values_hold)
{
#define LONG "=0.00012345678901234567,0.00012345678901234569"
    assert_ok(MAKE("1", "head-weight-decay" LONG, "weight-decay" LONG, "layer-decay" LONG, "smoothing" LONG,
                   "drop-path" LONG, "adam-eps=1.2345678901234567e-10", "lr" LONG,
                   "model=../a,..-a,../A,<b>\n\xff:,x/the-same-long-ending-for-both,y/the-same-long-ending-for-both"));
    static grid_text names[GRID_RUN_LIMIT];
    for (int64_t run = 0; run < made.runs; run++) {
        grid_text name = names[run] = grid_name(&made, run);
        assert_int_equal(strspn(name.text, "abcdefghijklmnopqrstuvwxyz0123456789.+-=_"), strlen(name.text));
        assert_true(strlen(name.text) < 240 && grid_is_name(name.text));
        for (int64_t other = 0; other < run; other++)
            assert_string_not_equal(name.text, names[other].text);
    }
    assert_ok(MAKE("1", "model=../a,..-a,../A"));
    assert_true(text_starts_with(grid_name(&made, 0).text, "model=..-a-"));
    assert_string_equal(grid_name(&made, 1).text, "model=..-a_seed=5");
    assert_string_not_equal(grid_name(&made, 0).text, grid_name(&made, 2).text);
    assert_false(grid_is_name("notes") || grid_is_name("my-seed=1") || grid_is_name("seed=1_old"));
}

static sweep_run ended(double loss)
{
    return (sweep_run){.ended = true, .result = {.loss = loss, .initial_loss = 2, .diverged = isnan(loss)}};
}

TEST(sensitivity_counts_a_diverged_or_worsened_run_as_its_initial_loss)
{
    assert_ok(MAKE("2", "lr=0.01,0.1,1", "qk-norm=on,off"));
    static sweep_run runs[12];
    const double losses[] = {0.5, 0.7, 1, 1, 0.3, 0.5, 1, 1, NAN, 1, 1, 9};
    for (int i = 0; i < 12; i++)
        runs[i] = ended(losses[i]);
    sweep_results results = {made, runs, 0};
    assert_near(sweep_sensitivity(&results, 0), (0.6 + 0.4 + 1.5) / 3 - 0.4, 1e-12);
    assert_near(sweep_sensitivity(&results, 8), (0.6 + 0.4 + 1.5) / 3 - 0.4, 1e-12);
    assert_near(sweep_sensitivity(&results, 2), (1 + 1 + 1.5) / 3 - 1, 1e-12);

    seed_summary steady = sweep_summarise(&results, 0), shaky = sweep_summarise(&results, 8);
    assert_near(steady.loss.mean, 0.6, 1e-12);
    assert_near(steady.loss.spread, sqrt(0.02), 1e-12);
    assert_int_equal(shaky.diverged, 1);
    assert_near(shaky.loss.mean, 1, 0);
    assert_true(isnan(shaky.loss.spread));

    runs[4].ended = runs[5].ended = false;
    assert_true(isnan(sweep_sensitivity(&results, 0)));
}

TEST(the_csv_keeps_text_as_text)
{
    assert_ok(MAKE("1", "model==1+1,say \"hi\",@a, -b,two\nlines,plain", "loss=sigmoid"));
    static sweep_run runs[6];
    runs[5] = ended(0.25);
    assert_ok(sweep_csv_save(scratch_path("results.csv"), &(sweep_results){made, runs, 0}, &err));
    const char *csv = read_file(scratch_path("results.csv"), NULL);
    assert_true(text_starts_with(csv, "model,loss_kind,seed,status,verdict,last_step,loss,initial_loss,"));
    assert_contains(csv, "\r\n\"'=1+1\",sigmoid,5,pending,,,,,,,,,,,model=");
    assert_contains(csv, "\r\n\"say \"\"hi\"\"\",sigmoid,");
    assert_contains(csv, "\r\n\"'@a\",");
    assert_contains(csv, "\r\n\"' -b\",");
    assert_contains(csv, "\r\n\"two\nlines\",");
    assert_contains(csv,
                    "\r\nplain,sigmoid,5,finished,healthy,0,0.25,2,0,0,0,0,0,0,model=plain_loss=sigmoid_seed=5\r\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_are_crossed_and_seeds_count_up_from_the_first),
        cmocka_unit_test(seeds_may_be_listed_or_be_all_that_varies),
        cmocka_unit_test(a_bad_key_or_value_is_refused_by_name),
        cmocka_unit_test(a_grid_may_reach_its_limits_but_not_pass_them),
        cmocka_unit_test(names_are_safe_short_and_distinct_whatever_the_values_hold),
        cmocka_unit_test(sensitivity_counts_a_diverged_or_worsened_run_as_its_initial_loss),
        cmocka_unit_test(the_csv_keeps_text_as_text),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    grid_free(&made);
    return failed;
}
