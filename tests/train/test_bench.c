#include "practice.h"
#include "train/bench.h"

static bool bench_with(const char *settings, bench_result *result)
{
    options o = options_of("depth=1 image-size=8 classes=10 threads=1");
    set_options(&o, settings);
    return bench_run(&o, NULL, result, &err);
}

static architecture small_architecture(void)
{
    options o = options_of("depth=1 image-size=8 classes=10");
    architecture arch;
    assert_ok(options_architecture(&o, (shape_hints){0}, &arch, &err));
    return arch;
}

TEST(training_figures_follow_from_the_steps_and_the_time)
{
    bench_result r;
    architecture arch = small_architecture();
    assert_ok(bench_with("steps=3 batch=5 micro-batch=2", &r));
    assert_true(r.steps == 3 && r.batch == 5 && r.micro_batch == 2 && r.threads == 1);
    assert_string_equal(r.isa, backend_cpu_isa(NULL, &err));
    assert_near(r.images_per_s * r.seconds, 15, 1e-9);
    assert_near(r.mfu * r.peak / r.images_per_s / arch_training_flops(&arch, 0), 1, 1e-12);
}

TEST(inference_counts_only_the_forward_pass)
{
    bench_result r;
    architecture arch = small_architecture();
    assert_ok(bench_with("steps=2 batch=3 infer=on", &r));
    assert_near(r.images_per_s * r.seconds, 6, 1e-9);
    assert_near(r.mfu * r.peak / r.images_per_s / arch_inference_flops(&arch), 1, 1e-12);
}

static double profiled_flops(const bench_result *r)
{
    double flops = 0;
    for (int i = 0; i < r->profile.count; i++)
        flops += r->profile.rows[i].flops;
    return flops / (double)(r->steps * r->batch);
}

TEST(recomputed_work_is_in_the_profile_but_not_in_the_mfu)
{
    bench_result kept, again;
    assert_ok(bench_with("steps=2 batch=3 depth=3 profile=on", &kept));
    assert_ok(bench_with("steps=2 batch=3 depth=3 profile=on recompute=on", &again));
    assert_true(!kept.recompute && again.recompute);
    assert_near(again.mfu * again.peak / again.images_per_s / (kept.mfu * kept.peak / kept.images_per_s), 1, 1e-12);
    /* Two blocks run again on four tokens, as far as their attention. The warm-up step is left out. */
    assert_near(profiled_flops(&again) - profiled_flops(&kept), 2 * 4 * 2 * (64 * (256 + 3 * 64) + 2 * 64 * 4), 0);
}

TEST(an_impossible_benchmark_is_refused)
{
    bench_result r;
    assert_fails(bench_with("steps=0", &r), VIT22_ERROR_USAGE, "--steps");
    assert_fails(bench_with("infer=on micro-batch=2", &r), VIT22_ERROR_USAGE, "--batch");
    assert_fails(bench_with("infer=on recompute=on", &r), VIT22_ERROR_USAGE, "--recompute");
    assert_fails(bench_with("arch=22b depth=48 image-size=224 max-memory=1G", &r), VIT22_ERROR_MEMORY, "needs");
    assert_fails(bench_with("arch=22b depth=48 image-size=224 max-memory=1G infer=on", &r), VIT22_ERROR_MEMORY,
                 "needs");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(training_figures_follow_from_the_steps_and_the_time),
        cmocka_unit_test(inference_counts_only_the_forward_pass),
        cmocka_unit_test(recomputed_work_is_in_the_profile_but_not_in_the_mfu),
        cmocka_unit_test(an_impossible_benchmark_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
