#include "mesh/job.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/machine.h"

enum { WORD_LIMIT = 250, MOST_RANKS = 16, PATH_SIZE = 4096, HANG_SECONDS = 120 };

/* Each rank leaves its process id. It prints straight to files, as mpirun may drop output when it ends a job. */
static const char rank_script[] = "echo $$ >\"$0/rank$OMPI_COMM_WORLD_RANK\" && exec \"$@\" >>\"$0/out\" 2>>\"$0/err\"";

static int jobs;
static pid_t session; /* of the job under way: mpirun gives each rank a process group of its own */
static char folder[PATH_SIZE];

void skip_without_mpi(void)
{
    if (*MPIRUN_PATH)
        return;
    print_message("skipped: this build has no Open MPI\n");
    skip();
}

/* 0 if it has not yet started. */
static pid_t read_process(int rank)
{
    char path[PATH_SIZE + 32], line[32] = "";
    snprintf(path, sizeof path, "%s/rank%d", folder, rank);
    FILE *file = fopen(path, "r");
    bool whole = file && fgets(line, sizeof line, file) && strchr(line, '\n');
    if (file)
        fclose(file);
    return whole ? (pid_t)strtol(line, NULL, 10) : 0;
}

static void kill_ranks(void)
{
    for (int rank = 0; session && rank < MOST_RANKS; rank++) {
        pid_t process = read_process(rank);
        if (process > 0 && getsid(process) == session)
            kill(process, SIGKILL);
    }
    session = 0;
}

static void set_up_mpi(void)
{
    static const char *const settings[][2] = {
        {"OMPI_ALLOW_RUN_AS_ROOT", "1"},
        {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
        {"OMPI_MCA_rmaps_base_oversubscribe", "1"},
        {"OMPI_MCA_hwloc_base_binding_policy", "none"},
        {"OMPI_MCA_plm", "isolated"},
        {"OMPI_MCA_oob_tcp_if_include", "127.0.0.0/8"},
        {"OMPI_MCA_pml", "ob1"},
        {"OMPI_MCA_btl", "self,vader"},
        {"OMPI_MCA_btl_vader_single_copy_mechanism", "none"}, /* which containers forbid */
        {"OMPI_MCA_odls_base_sigkill_timeout", "0"},
        {"MPIEXEC_TIMEOUT", "150"}, /* for a test that is itself killed, or that waits for something else */
    };
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        setenv(settings[i][0], settings[i][1], 1);
    /* Jobs side by side then share no files, and a killed one leaves none. */
    setenv("OMPI_MCA_orte_tmpdir_base", folder, 1);
    setenv("OMPI_MCA_btl_vader_backing_directory", folder, 1);
    setenv("HWLOC_PLUGINS_PATH", folder, 1); /* none: they look for displays and GPUs */
    unsetenv("VIT22_MPI");

    char leaks[PATH_SIZE + 64];
    snprintf(leaks, sizeof leaks, "suppressions=%s:print_suppressions=0", source_path("tests/mesh/mpi_leaks.txt"));
    setenv("LSAN_OPTIONS", leaks, 1);
    setenv("ASAN_OPTIONS", "fast_unwind_on_malloc=0:malloc_context_size=12", 1); /* MPI has no frame pointers */
}

typedef struct {
    const char *words[WORD_LIMIT + 1];
    size_t count;
    char counts[MOST_RANKS][16], programs[MOST_RANKS][PATH_SIZE];
} command_line;

static void add_words(command_line *line, const char *const *words)
{
    for (; words && *words; words++) {
        assert_true(line->count < WORD_LIMIT);
        line->words[line->count++] = *words;
    }
}

static void add_group(command_line *line, const rank_group *group, int index)
{
    snprintf(line->counts[index], sizeof line->counts[index], "%d", group->count);
    snprintf(line->programs[index], sizeof line->programs[index], "%s", program_path(group->program));
    if (index > 0)
        add_words(line, WORDS(":"));
    if (group->folder)
        add_words(line, WORDS("-wdir", group->folder));
    add_words(line, WORDS("-n", line->counts[index], "/bin/sh", "-c", rank_script, folder, line->programs[index]));
    add_words(line, group->words);
}

child job_start(const char *const *options, const rank_group *groups)
{
    skip_without_mpi();
    kill_ranks();
    snprintf(folder, sizeof folder, "%s", scratch_path("job%d", ++jobs));
    if (jobs == 1)
        atexit(kill_ranks); /* so it runs before the scratch folder is removed */
    write_text(scratch_path("job%d/out", jobs), "");
    write_text(scratch_path("job%d/err", jobs), "");
    set_up_mpi();

    command_line line = {0};
    add_words(&line, options);
    for (int i = 0, ranks = 0; groups[i].count > 0; i++) {
        ranks += groups[i].count;
        assert_true(ranks <= MOST_RANKS);
        add_group(&line, &groups[i], i);
    }
    child job = start((launch){MPIRUN_PATH, .own_session = true}, line.words);
    session = job.pid;
    return job;
}

pid_t job_rank_process(child job, int rank)
{
    while (!read_process(rank) && !has_ended(job))
        pause_microseconds(1000);
    pid_t process = read_process(rank);
    if (process <= 0)
        fail_here(__FILE__, __LINE__, "rank %d never started: %s", rank, read_file(job.err_path, NULL));
    return process;
}

outcome job_finish(child job)
{
    double deadline = machine_seconds() + HANG_SECONDS;
    while (!has_ended(job) && machine_seconds() < deadline)
        pause_microseconds(2000);
    bool hung = !has_ended(job);
    if (hung)
        kill(job.pid, SIGKILL);
    kill_ranks();
    outcome launcher = finish(job);
    const char *out = read_file(scratch_path("job%d/out", jobs), NULL);
    const char *said = read_file(scratch_path("job%d/err", jobs), NULL);
    if (hung || strstr(launcher.err, "time limit"))
        fail_here(__FILE__, __LINE__, "the job hung; stdout: %s; stderr: %s; mpirun: %s", out, said, launcher.err);
    return (outcome){launcher.status, out, *said || launcher.status == 0 ? said : launcher.err};
}

void job_run_tests(int count, const char *const *options, const char *program, const char *argument)
{
    char name[256], search[PATH_SIZE + 32];
    const char *usual = getenv("LD_LIBRARY_PATH");
    snprintf(name, sizeof name, "tests/%s", program);
    /* A test does not lie beside the MPI module. */
    snprintf(search, sizeof search, "LD_LIBRARY_PATH=%s:%s", program_path(""), usual ? usual : "");
    command_line line = {0};
    add_words(&line, WORDS("-x", search));
    add_words(&line, options);
    outcome result = job_finish(job_start(line.words, GROUPS({count, WORDS("rank", argument), .program = name})));
    assert_int_equal(count_matches(assert_status(result, 0).err, "[  PASSED  ]"), count);
}

bool job_join(int argc, char **argv)
{
    if (argc < 2 || strcmp(argv[1], "rank") != 0)
        return false;
    if (vit22_ranks_start(NULL, NULL, &err)) {
        fprintf(stderr, "%s\n", err.message);
        exit(1);
    }
    return true;
}

int job_leave(int failures)
{
    vit22_ranks_finish();
    return failures > 0;
}
