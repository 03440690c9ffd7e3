/* recipes/divergence.json, on the data that it was made for, as far as its first warning. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/backend.h"
#include "base/path.h"
#include "practice.h"

typedef struct {
    int64_t step;
    char warning[1024];
} witness;

static void on_progress(void *user, const vit22_progress *progress)
{
    if (strcmp(progress->stage, "training") == 0)
        ((witness *)user)->step = progress->done;
}

static void on_warning(void *user, const char *message)
{
    witness *w = user;
    snprintf(w->warning, sizeof w->warning, "%s", message);
}

static int has_seen_enough(void *user)
{
    const witness *w = user;
    return w->warning[0] != '\0' || w->step == 150;
}

TEST(the_recipe_diverges_on_fashion_mnist_and_is_told_the_cure)
{
    const char *source = getenv("VIT22_SOURCE"), *given = getenv("FASHION_MNIST"), *isa = backend_cpu_isa(NULL, &err);
    const char *data = given ? given : "/usr/share/datasets/fashion-mnist";
    if (!source || !path_is_folder(data) || !isa || !text_starts_with(isa, "avx")) {
        print_message("skipped: it needs VIT22_SOURCE, Fashion-MNIST, and AVX kernels to be quick\n");
        skip();
    }
    char recipe_path[4096];
    snprintf(recipe_path, sizeof recipe_path, "%s/recipes/divergence.json", source);
    options o = options_of("threads=1");
    assert_ok(options_set(&o, "config", recipe_path, &err));

    witness w = {0};
    vit22_observer observer = {sizeof observer, &w, on_progress, NULL, on_warning, has_seen_enough};
    run_result result;
    assert_fails(run_train(&o, data, scratch_path("run"), &observer, &result, &err), VIT22_ERROR_CANCELLED, "");
    assert_true(w.step > 5);
    assert_contains(w.warning, "try --qk-norm on");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_recipe_diverges_on_fashion_mnist_and_is_told_the_cure)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
