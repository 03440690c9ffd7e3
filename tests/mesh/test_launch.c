/* When MPI is loaded, and what a rank takes of its host. */
#include <dlfcn.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/cgroup.h"
#include "base/machine.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "comm/comm.h"
#include "comm/launch.h"
#include "mesh/job.h"

/* As they were before the job was joined. */
static int threads_alone;
static int64_t memory_alone;
static bool has_own_cores;

static bool is_unlimited(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY;
}

TEST(a_rank_gets_its_share_of_threads_and_memory)
{
    int ranks = comm_size(comm_world());
    assert_true(ranks > 1);
    int64_t share = has_own_cores ? size_min(threads_alone, cgroup_cpus("") / ranks) : threads_alone / ranks;
    assert_int_equal(machine_threads(), size_max(share, 1));
    if (is_unlimited(RLIMIT_AS) && is_unlimited(RLIMIT_DATA)) /* which are each rank's own */
        assert_int_equal(machine_memory(), memory_alone / ranks);
}

/* Rank 0 takes two cores, and rank 1 a third. Only a rank with several can show that they are not shared out. */
static void take_own_cores(void)
{
#ifdef __linux__
    const char *rank = getenv("OMPI_COMM_WORLD_RANK");
    cpu_set_t allowed, mine;
    CPU_ZERO(&mine);
    sched_getaffinity(0, sizeof allowed, &allowed);
    for (int cpu = 0, place = 0; rank && cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed) && place++ / 2 == *rank - '0')
            CPU_SET(cpu, &mine);
    has_own_cores = sched_setaffinity(0, sizeof mine, &mine) == 0;
#endif
}

TEST(ranks_on_one_host_share_it)
{
    job_run_tests(2, NULL, "mesh_launch", NULL);
    job_run_tests(3, NULL, "mesh_launch", NULL);
}

TEST(ranks_that_are_bound_apart_keep_their_cores)
{
    if (parallel_processors() < 3) {
        print_message("skipped: this needs three cores\n");
        skip();
    }
    job_run_tests(2, NULL, "mesh_launch", "bound");
}

static bool is_a_job_with(const char *variable, const char *value)
{
    setenv(variable, value, 1);
    bool several = launch_has_several_ranks();
    unsetenv(variable);
    return several;
}

TEST(each_launcher_is_told_by_its_count_of_ranks)
{
    static const char *const counts[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"};
    unsetenv("VIT22_MPI");
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        unsetenv(counts[i]);
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        assert_true(is_a_job_with(counts[i], "4"));
        assert_false(is_a_job_with(counts[i], "1"));
    }
    assert_false(is_a_job_with("SLURM_NTASKS", "4")); /* a batch script has it too, outside srun */
    assert_true(is_a_job_with("VIT22_MPI", "on"));
}

TEST(only_a_job_of_several_ranks_loads_mpi)
{
#ifndef __GLIBC__
    print_message("skipped: only glibc lists the libraries that it loads\n");
    skip();
#endif
    const char *const *words = WORDS("eval", "-m", trained_run(), photos());
    outcome alone = assert_status(finish(start((launch){NULL, "LD_DEBUG", "files"}, words)), 0);
    assert_contains(alone.err, "file=libc.so");
    assert_int_equal(count_matches(alone.err, "libmpi") + count_matches(alone.err, "libvit22-mpi"), 0);
    for (int ranks = 1; ranks <= 2; ranks++) {
        outcome job = job_finish(job_start(WORDS("-x", "LD_DEBUG=files"), GROUPS({ranks, words})));
        assert_int_equal(count_matches(assert_status(job, 0).err, "file=libmpi") > 0, ranks > 1);
    }
}

TEST(without_the_module_a_rank_says_what_is_missing)
{
    if (dlopen("libvit22-mpi.so", RTLD_LAZY)) {
        print_message("skipped: vit22 is installed, so its module is always found\n");
        skip();
    }
    size_t size;
    const char *bytes = read_file(program_path(NULL), &size), *copy = scratch_path("bin/vit22");
    write_file(copy, bytes, size);
    assert_int_equal(chmod(copy, 0700), 0);
    launch as_rank = {copy, "OMPI_COMM_WORLD_SIZE", "2"};
    assert_refused(finish(start(as_rank, WORDS("--version"))), 1, "several ranks need libvit22-mpi.so");
    setenv("VIT22_MPI", "off", 1);
    outcome alone = finish(start(as_rank, WORDS("--version")));
    unsetenv("VIT22_MPI");
    assert_contains(assert_status(alone, 0).out, "vit22 ");
    write_file(scratch_path("bin/libvit22-mpi.so"), "damaged", 7);
    assert_refused(finish(start(as_rank, WORDS("--version"))), 1, "libvit22-mpi.so, which did not load (");
}

TEST(a_launcher_that_mpi_cannot_join_is_an_error)
{
    skip_without_mpi();
    assert_status(MPIRUN(1, "info"), 0);
    char program[4096];
    snprintf(program, sizeof program, "%s", program_path(NULL));
    const char *const *as_if_several = WORDS("OMPI_COMM_WORLD_SIZE=2", program, "info");
    assert_refused(MPIRUN_GROUPS({1, as_if_several, .program = "/usr/bin/env"}), 1, "MPI joined none");
}

TEST(a_job_speaks_once)
{
    assert_string_equal(assert_status(MPIRUN(2, "--version"), 0).out, VIT22("--version").out);
    assert_string_equal(assert_status(MPIRUN(2, NULL), 2).err, VIT22(NULL).err);
    assert_refused(MPIRUN(2, "predict", "-m", "any", "any"), 2, "predict runs in one process");
}

TEST(ranks_with_different_commands_stop)
{
    const char *const *eval = WORDS("eval", "-m", trained_run(), photos());
    assert_refused(
        MPIRUN_GROUPS({1, eval}, {1, WORDS("embed", "-m", trained_run(), photos(), "-o", scratch_path("x"))}), 1,
        "rank 1: the command is 'embed', but on rank 0 'eval'");
    assert_refused(MPIRUN_GROUPS({1, WORDS("eval", "--help")}, {1, eval}), 1,
                   "rank 1: the command is 'eval', but on rank 0 '--help'");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest within[] = {cmocka_unit_test(a_rank_gets_its_share_of_threads_and_memory)};
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_on_one_host_share_it),
        cmocka_unit_test(ranks_that_are_bound_apart_keep_their_cores),
        cmocka_unit_test(each_launcher_is_told_by_its_count_of_ranks),
        cmocka_unit_test(only_a_job_of_several_ranks_loads_mpi),
        cmocka_unit_test(without_the_module_a_rank_says_what_is_missing),
        cmocka_unit_test(a_launcher_that_mpi_cannot_join_is_an_error),
        cmocka_unit_test(a_job_speaks_once),
        cmocka_unit_test(ranks_with_different_commands_stop),
    };
    if (argc > 2)
        take_own_cores();
    threads_alone = machine_threads();
    memory_alone = machine_memory();
    if (job_join(argc, argv))
        return job_leave(cmocka_run_group_tests(within, NULL, NULL));
    return cmocka_run_group_tests(tests, NULL, NULL);
}
