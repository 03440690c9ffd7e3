/* Trouble on one rank of eval or embed ends the job with one line, and leaves no output. */
#include <signal.h>
#include <stdio.h>

#include "base/path.h"
#include "mesh/job.h"

#define EVAL(...) WORDS("eval", "-q", "-m", "model", "data", __VA_ARGS__)
#define EMBED(...) WORDS("embed", "-q", "-m", "model", "-o", "x.npy", __VA_ARGS__)

/* A folder to work in, as another host's disk would be, with the same "model" and "data" as the others. */
static const char *host(const char *name)
{
    const char *folder = scratch_path("%s", name);
    if (exists(folder))
        return folder;
    size_t size;
    trained_run();
    const char *model = read_file(scratch_path("trained/model.safetensors"), &size);
    write_file(scratch_path("%s/model", name), model, size);
    fixture_folder_set(scratch_path("%s/data", name), (fixture_set){.classes = 3, .size = 8, .train = 6, .flat = true});
    return folder;
}

static outcome run_on(const char *second_host, const char *const *first, const char *const *second)
{
    return MPIRUN_GROUPS({1, first, host("first")}, {1, second, host(second_host)});
}

static size_t count_entries(const char *folder)
{
    text_list names = {0};
    assert_ok(folder_list(folder, &names, &err));
    size_t count = names.count;
    text_list_free(&names);
    return count;
}

static int check_nothing_was_written(void **state)
{
    (void)state;
    return count_entries(host("first")) != 2;
}

TEST(rank_0_alone_looks_for_output_and_writes_it)
{
    host("writer"), host("reader");
    write_text(scratch_path("reader/x.npy"), "old");
    const rank_group *embed = GROUPS({1, EMBED("data"), host("writer")}, {1, EMBED("data"), host("reader")});
    assert_status(job_finish(job_start(NULL, embed)), 0);
    assert_refused(job_finish(job_start(NULL, embed)), 1, "x.npy exists already");
    assert_status(MPIRUN_GROUPS({1, EVAL("--report=page"), host("writer")}, {1, EVAL("--report=page"), host("reader")}),
                  0);
    assert_int_equal(count_entries(host("writer")), 5);
    assert_int_equal(count_entries(host("reader")), 3);
    assert_string_equal(read_file(scratch_path("reader/x.npy"), NULL), "old");
}

TEST(output_that_cannot_be_written)
{
    const char *const *embed = EMBED("data", "-o", "model/x.npy");
    assert_refused(run_on("second", embed, embed), 1, "model/x.npy");
}

TEST(a_bad_option)
{
    assert_refused(run_on("second", EVAL(NULL), EVAL("--bnis=3")), 2, "rank 1: eval has no option --bnis");
    assert_refused(run_on("second", EMBED("data"), EMBED("data", "--max-memory=1K")), 1, "rank 1: ");
    assert_refused(run_on("second", EVAL("--agreement"), EVAL("--agreement")), 2, "--agreement is measured in one");
}

TEST(another_option)
{
    assert_refused(run_on("second", EVAL(NULL), EVAL("--bins=3")), 1, "ranks 0 and 1 differ on --bins");
    assert_refused(run_on("second", EVAL(NULL), EVAL("--precision=int8")), 1, "differ on --precision");
    assert_refused(run_on("second", EMBED("data"), EMBED("data", "--features=avg")), 1, "differ on --features");
    assert_refused(run_on("second", EMBED("data"), EMBED("data", "--strict")), 1, "rank 1: --strict is 'on'");
}

TEST(a_missing_or_other_model)
{
    const char *folder = host("changed"), *other = scratch_path("other");
    assert_int_equal(remove(scratch_path("changed/model")), 0);
    assert_refused(run_on("changed", EVAL(NULL), EVAL(NULL)), 1, "rank 1: ");
    assert_status(VIT22("train", photos(), "-o", other, SMALL_RUN, "--steps", "59"), 0);
    assert_refused(MPIRUN_GROUPS({1, EMBED("data"), host("first")}, {1, EMBED("data", "-m", other), folder}), 1,
                   "ranks 0 and 1 differ on the model");
}

TEST(rank_0_tries_the_hub_first)
{
    const char *const *options = WORDS("-x", "HF_HUB_OFFLINE=1", "-x", "HF_HUB_CACHE=hub");
    const rank_group *eval = GROUPS({2, EVAL("-m", "hf:owner/model"), host("first")});
    assert_refused(job_finish(job_start(options, eval)), 1, "rank 0: hf:owner/model");
}

TEST(other_files)
{
    host("edited");
    write_text(scratch_path("edited/data/class2/5.png"), "damaged");
    assert_refused(run_on("edited", EVAL(NULL), EVAL(NULL)), 1, "ranks 0 and 1 differ on the data");
    assert_refused(run_on("edited", EMBED("data"), EMBED("data")), 1, "ranks 0 and 1 differ on the input files");
    assert_refused(run_on("second", EMBED("data"), EMBED("data/class0")), 1, "rank 1: the number of files is '2'");
    assert_refused(run_on("second", EVAL(NULL), WORDS("eval", "-m", "model", "absent")), 1,
                   "rank 1: absent: there is no such folder");
}

/* The work would take minutes. Once its output has been begun, every rank catches signals. */
TEST(a_signal_to_one_rank_stops_all)
{
    const char *many = scratch_path("many");
    fixture_folder_set(many, (fixture_set){.classes = 2, .size = 8, .train = 500});
    const char *words[100] = {"embed", "-q", "-m", "model", "-o", "x.npy", "--batch=1", "--image-size=256"};
    for (int i = 8; i < 99; i++)
        words[i] = many;
    child job = job_start(NULL, GROUPS({2, words, host("first")}));
    while (count_entries(host("first")) == 2 && !has_ended(job))
        pause_microseconds(1000);
    assert_int_equal(kill(job_rank_process(job, 1), SIGUSR1), 0);
    assert_refused(job_finish(job), 128 + SIGUSR1, "stopped after");
}

#define REFUSAL(name) cmocka_unit_test_teardown(name, check_nothing_was_written)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rank_0_alone_looks_for_output_and_writes_it),
        REFUSAL(output_that_cannot_be_written),
        REFUSAL(a_bad_option),
        REFUSAL(another_option),
        REFUSAL(a_missing_or_other_model),
        REFUSAL(rank_0_tries_the_hub_first),
        REFUSAL(other_files),
        REFUSAL(a_signal_to_one_rank_stops_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
