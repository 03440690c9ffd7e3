/* After any failure, a run resumes to the bits of one that was never disturbed. */
#include <string.h>

#include "inputs.h"

#define TWO_STEPS TINY_RUN "optimizer=sgd mlp-bias=off steps=2 checkpoint-every=1 keep-checkpoints=1 "

static bool train(attempt *a)
{
    vit22_train_result r = {.size = sizeof r};
    bool ok = !vit22_train(a->input, output("run"), a->options, a->observer, &r, &err);
    answer(a, r.loss);
    answer(a, r.accuracy);
    return ok;
}

TEST(from_scratch)
{
    job j = {train, digits(), TWO_STEPS, .resumes = true};
    fail_each_allocation(j);
    fail_each_write(j);
}

TEST(fine_tuning_on_augmented_photos)
{
    const char *settings = settings_of("model=%s steps=1 batch=4 augment=strong train-blocks=0", trained_run());
    job j = {train, photos(), settings, .resumes = true};
    fail_each_allocation(j);
    fail_each_write(j);
}

static void watch_for_first_step(void *user, const vit22_progress *progress)
{
    *(bool *)user = *(bool *)user || (strcmp(progress->stage, "training") == 0 && progress->done > 0);
}

static int has_stepped(void *user)
{
    return *(bool *)user;
}

static void train_one_step(void)
{
    bool stepped = false;
    vit22_observer observer = {sizeof observer, &stepped, watch_for_first_step, .cancelled = has_stepped};
    vit22_options *o = options_of(TWO_STEPS);
    assert_fails(train(&(attempt){digits(), o, &observer}), VIT22_ERROR_CANCELLED, "after step 1");
    vit22_options_free(o);
}

TEST(from_a_checkpoint)
{
    job j = {train, digits(), "resume=on", .resumes = true};
    train_one_step();
    fail_each_allocation(j);
    train_one_step();
    fail_each_write(j);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(from_scratch),
        cmocka_unit_test(fine_tuning_on_augmented_photos),
        cmocka_unit_test(from_a_checkpoint),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
