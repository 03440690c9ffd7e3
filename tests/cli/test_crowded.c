/* A team that is smaller than asked for, or that changes during a run, makes no difference to the bits. */
#include <stdlib.h>

#include "program.h"

static const char *train(const char *name, const char *threads, launch how)
{
    const char *const *words =
        WORDS("train", photos(), "-o", scratch_path("%s", name), SMALL_RUN, "--depth=2", "--micro-batch=4",
              "--augment=strong", "--drop-path=0.2", "--steps=60", "--threads", threads, "-q");
    assert_status(finish(start(how, words)), 0);
    return scratch_path("%s/model.safetensors", name);
}

/* So small a model loses time on 32 threads, which are then halved again and again. */
TEST(any_team_gives_the_model_of_one_thread)
{
    assert_int_equal(unsetenv("OMP_WAIT_POLICY"), 0);
    const char *want = train("alone", "1", (launch){0});
    assert_true(same_bytes(train("shrinking", "32", (launch){0}), want));
    assert_true(same_bytes(train("limited", "32", (launch){.variable = "OMP_THREAD_LIMIT", .value = "3"}), want));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_team_gives_the_model_of_one_thread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
