/* Choosing recomputation, and whole runs with it. */
#include <stdio.h>

#include "base/memory.h"
#include "model/budget.h"
#include "practice.h"
#include "train/trainer.h"

#define NOISY "steps=10 depth=3 augment=strong drop-path=0.3 micro-batch=3 qk-clip=0.5"

static architecture preset(const char *name)
{
    architecture arch;
    assert_ok(arch_preset(name, &arch, &err));
    return arch;
}

static int64_t room_for(const architecture *arch, const char *settings, int64_t images)
{
    recipe r = options_of(settings).recipe;
    return trainer_bytes(arch, &r, images, 1);
}

/* Where the micro-batch is automatic, a reserve is kept beside it. */
static int64_t ample_for(const architecture *arch, const char *settings, int64_t images)
{
    return room_for(arch, settings, images) + budget_reserve(1);
}

static bool fit(const architecture *arch, const char *settings, int64_t bytes, recipe *r)
{
    *r = options_of(settings).recipe;
    return trainer_fit(arch, (trainer_budget){.threads = 1, .max_memory = bytes}, r, &err);
}

static void assert_choice(const architecture *arch, const char *settings, int64_t bytes, int64_t images,
                          recompute_choice recompute)
{
    recipe r;
    assert_ok(fit(arch, settings, bytes, &r));
    assert_int_equal(r.micro_batch, images);
    assert_int_equal(r.recompute, recompute);
    assert_true(trainer_bytes(arch, &r, r.micro_batch, 1) <= bytes);
}

TEST(a_smaller_micro_batch_comes_first_while_it_is_efficient)
{
    architecture tiny = preset("tiny"), micro = preset("micro");
    assert_choice(&tiny, "", ample_for(&tiny, "", 8), 8, RECOMPUTE_OFF);
    assert_choice(&tiny, "", ample_for(&tiny, "", 1), 1, RECOMPUTE_OFF);
    assert_choice(&tiny, "recompute=off", room_for(&tiny, "", 1), 1, RECOMPUTE_OFF);
    assert_choice(&tiny, "", ample_for(&tiny, "", 8) - 1, 7, RECOMPUTE_OFF);
    assert_choice(&micro, "", ample_for(&micro, "", 3), 3, RECOMPUTE_OFF); /* 147 tokens */
    assert_choice(&micro, "batch=4", ample_for(&micro, "", 2), 4, RECOMPUTE_ON);
    assert_choice(&micro, "batch=4 recompute=off", ample_for(&micro, "", 2), 2, RECOMPUTE_OFF);
    assert_choice(&micro, "batch=1", ample_for(&micro, "", 2), 1, RECOMPUTE_OFF);
}

TEST(many_threads_get_a_head_each)
{
    architecture tiny = preset("tiny");
    recipe r = options_of("batch=256").recipe;
    assert_ok(trainer_fit(&tiny, (trainer_budget){.threads = 64, .max_memory = INT64_C(1) << 40}, &r, &err));
    assert_in_range(r.micro_batch * tiny.heads, 64, 80);
}

TEST(it_recomputes_when_nothing_else_fits_or_when_told_to)
{
    architecture tiny = preset("tiny");
    assert_choice(&tiny, "", ample_for(&tiny, "recompute=on", 2), 2, RECOMPUTE_ON);
    assert_choice(&tiny, "micro-batch=16", room_for(&tiny, "", 16), 16, RECOMPUTE_OFF);
    assert_choice(&tiny, "micro-batch=16", room_for(&tiny, "", 16) - 1, 16, RECOMPUTE_ON);
    assert_choice(&tiny, "recompute=on", ample_for(&tiny, "", 8), 8, RECOMPUTE_ON);
}

TEST(a_refusal_offers_recomputation_only_where_it_would_help)
{
    architecture tiny = preset("tiny");
    recipe r;
    assert_fails(fit(&tiny, "micro-batch=8 recompute=off", room_for(&tiny, "", 5), &r), VIT22_ERROR_MEMORY,
                 "--micro-batch 5; or use --recompute on");
    assert_fails(fit(&tiny, "micro-batch=8", room_for(&tiny, "recompute=on", 7), &r), VIT22_ERROR_MEMORY,
                 "even with recomputation");
    assert_contains(err.message, "--micro-batch 7");
    assert_fails(fit(&tiny, "train-blocks=1", 1000, &r), VIT22_ERROR_MEMORY, "choose a smaller model");
    assert_int_equal(count_matches(err.message, "recomput"), 0);
}

static void assert_recorded(const char *folder, recompute_choice recompute)
{
    char *path = text_format(&err, "%s/run.json", folder);
    options o;
    assert_ok(path && options_read(path, &o, &err));
    assert_int_equal(o.recipe.recompute, recompute);
    mem_free(path);
}

TEST(a_run_is_the_same_with_recomputation_and_may_change_to_it_when_resumed)
{
    const char *kept = scratch_path("kept"), *halves = scratch_path("halves"), *changed = scratch_path("changed");
    attempt straight = {0}, resumed = {0};
    assert_ok(train_in(kept, &straight, NOISY));
    assert_int_equal(count_matches(straight.notes, "recomputing"), 0);
    assert_recorded(kept, RECOMPUTE_OFF);

    train_until(halves, 3, NOISY " recompute=on");
    assert_ok(train_in(halves, &resumed, NOISY " resume=on"));
    assert_contains(resumed.notes, "recomputing activations to save memory, in micro-batches of 3");
    assert_recorded(halves, RECOMPUTE_ON);
    assert_same_run(kept, halves);

    train_until(changed, 3, NOISY);
    assert_ok(train_in(changed, NULL, NOISY " resume=on recompute=on"));
    assert_recorded(changed, RECOMPUTE_ON);
    assert_same_run(kept, changed);
}

TEST(a_run_that_recomputes_to_fit_resumes_exactly)
{
    const char *roomy = scratch_path("roomy"), *tight = scratch_path("tight");
    const char *settings = "steps=4 depth=12 patch=1 micro-batch=8 threads=1";
    char limited[128];
    options o = options_of("width=16 depth=12 heads=2 mlp-width=32 patch=1 image-size=8 channels=1 classes=3");
    architecture arch;
    assert_ok(options_architecture(&o, (shape_hints){0}, &arch, &err));
    snprintf(limited, sizeof limited, "%s max-memory=%lld", settings, (long long)room_for(&arch, "", 4));

    assert_ok(train_in(roomy, NULL, "%s", settings));
    train_until(tight, 2, limited);
    assert_recorded(tight, RECOMPUTE_ON);
    assert_ok(train_in(tight, NULL, "%s resume=on", limited));
    assert_same_run(roomy, tight);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_smaller_micro_batch_comes_first_while_it_is_efficient),
        cmocka_unit_test(many_threads_get_a_head_each),
        cmocka_unit_test(it_recomputes_when_nothing_else_fits_or_when_told_to),
        cmocka_unit_test(a_refusal_offers_recomputation_only_where_it_would_help),
        cmocka_unit_test(a_run_is_the_same_with_recomputation_and_may_change_to_it_when_resumed),
        cmocka_unit_test(a_run_that_recomputes_to_fit_resumes_exactly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
