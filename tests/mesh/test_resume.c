/* Sharded checkpoints: ranks that are killed or interrupted, and runs that move to another mesh. */
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "mesh/runs.h"

enum { STEPS = 40 };
#define RESUMED MESH_RUN, "--steps=40", "--resume"
#define ENDLESS MESH_RUN, "--steps=1000000000", "--schedule=constant", "--resume"

static const char *unbroken(void)
{
    if (!exists(scratch_path("unbroken")))
        assert_status(MPIRUN(4, TRAIN_TO("unbroken", RESUMED, "--mesh=2x2")), 0);
    return "unbroken";
}

/* Folders of shards whose manifest is not there. */
static int count_unfinished_saves(const char *folder)
{
    char pattern[4200], manifest[4200];
    glob_t found;
    int count = 0;
    snprintf(pattern, sizeof pattern, "%s/checkpoints/step-*.shards-*", folder);
    if (glob(pattern, 0, NULL, &found) != 0)
        return 0;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        snprintf(manifest, sizeof manifest, "%.*s.safetensors", (int)(strrchr(path, '.') - path), path);
        count += !exists(manifest);
    }
    globfree(&found);
    return count;
}

TEST(a_rank_killed_in_a_step_ends_the_job_which_resumes_to_the_same_bits)
{
    const char *want = unbroken(), *const *words =
                                       WORDS(TRAIN_TO("killed", RESUMED, "--mesh=2x2", "--checkpoint-every=7"));
    int kills = 0;
    for (int rank = 0; rank < 4; rank += 3) {
        child job = job_start(NULL, GROUPS({4, words}));
        pid_t victim = job_rank_process(job, rank);
        await_steps(job, scratch_path("killed"), 9 + 4 * (size_t)rank);
        kill(victim, SIGKILL);
        kills += job_finish(job).status != 0;
    }
    assert_status(job_finish(job_start(NULL, GROUPS({4, words}))), 0);
    assert_same_run("killed", want, STEPS);
    if (kills == 0) /* this process was starved, and has shown nothing */
        skip();
}

TEST(a_rank_killed_in_a_save_leaves_the_last_checkpoint_whole)
{
    const char *want = unbroken(), *folder = scratch_path("torn");
    const char *const *words = WORDS(TRAIN_TO("torn", RESUMED, "--mesh=2x2", "--checkpoint-every=1"));
    bool torn = false;
    for (int attempt = 0; !torn && attempt < 8; attempt++) {
        child job = job_start(NULL, GROUPS({4, words}));
        pid_t victim = job_rank_process(job, attempt % 2 ? 2 : 0);
        await_steps(job, folder, logged_steps(folder) + 2);
        while (count_unfinished_saves(folder) == 0 && !has_ended(job))
            continue;
        kill(victim, SIGKILL);
        job_finish(job);
        torn = count_unfinished_saves(folder) > 0;
    }
    assert_status(VIT22("predict", "-m", folder, scratch_path("photos/val")), 0);
    assert_status(job_finish(job_start(NULL, GROUPS({4, words}))), 0);
    assert_same_run("torn", want, STEPS);
    assert_int_equal(count_unfinished_saves(folder), 0);
    if (!torn)
        skip();
}

/* Leaves the run as if it had been stopped just after the checkpoint of `step`. */
static void wind_back(const char *run, int step)
{
    assert_int_equal(remove(scratch_path("%s/model.safetensors", run)), 0);
    for (int later = step + 10; later <= STEPS; later += 10)
        assert_int_equal(remove(scratch_path("%s/checkpoints/step-%08d.safetensors", run, later)), 0);
}

TEST(a_run_moves_between_meshes_and_one_process)
{
#define MOVING TRAIN_TO("moved", RESUMED, "--checkpoint-every=10", "--keep-checkpoints=4")
    const char *want = unbroken();
    assert_status(MPIRUN(4, MOVING, "--mesh=2x2"), 0);
    wind_back("moved", 10);
    assert_contains(assert_status(MPIRUN(3, MOVING), 0).err, "on the mesh 2x2 and this is 3x1");
    wind_back("moved", 20);
    assert_contains(assert_status(VIT22(MOVING, "--micro-batch=5"), 0).err, "on the mesh 3x1 and this is 1x1");
    wind_back("moved", 30);
    assert_contains(assert_status(MPIRUN(2, MOVING, "--mesh=1x2"), 0).err, "continuing after step 30");
    assert_follows("moved", want, STEPS);
}

TEST(a_damaged_shard_falls_back_to_the_checkpoint_before)
{
#define SPOILED TRAIN_TO("spoiled", RESUMED, "--mesh=2x2", "--checkpoint-every=10", "--keep-checkpoints=4")
    const char *want = unbroken();
    assert_status(MPIRUN(4, SPOILED), 0);
    wind_back("spoiled", 30);
    glob_t found;
    size_t size;
    assert_int_equal(glob(scratch_path("spoiled/checkpoints/step-00000030.shards-*/rank-00003.*"), 0, NULL, &found), 0);
    char *bytes = read_file(found.gl_pathv[0], &size);
    bytes[size - 5] ^= 1;
    write_file(found.gl_pathv[0], bytes, size);
    globfree(&found);

    outcome result = assert_status(MPIRUN(4, SPOILED), 0);
    assert_int_equal(count_matches(result.err, "rank-00003"), 1);
    assert_contains(result.err, "continuing after step 20");
    assert_same_run("spoiled", want, STEPS);
}

TEST(a_signal_to_one_rank_saves_for_all)
{
    const char *folder = scratch_path("paused");
    child job = job_start(NULL, GROUPS({2, WORDS(TRAIN_TO("paused", ENDLESS))}));
    await_steps(job, folder, 3);
    kill(job_rank_process(job, 1), SIGUSR1);
    outcome result = job_finish(job);
    assert_int_not_equal(result.status, 0);
    assert_int_equal(count_matches(result.err, "the last checkpoint is"), 1);
    const char *last = scratch_path("paused/checkpoints/step-%08zu.safetensors", logged_steps(folder));
    assert_int_equal(symlink(last, scratch_path("link")), 0);
    assert_status(VIT22("predict", "-m", scratch_path("link"), scratch_path("photos/val")), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rank_killed_in_a_step_ends_the_job_which_resumes_to_the_same_bits),
        cmocka_unit_test(a_rank_killed_in_a_save_leaves_the_last_checkpoint_whole),
        cmocka_unit_test(a_run_moves_between_meshes_and_one_process),
        cmocka_unit_test(a_damaged_shard_falls_back_to_the_checkpoint_before),
        cmocka_unit_test(a_signal_to_one_rank_saves_for_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
