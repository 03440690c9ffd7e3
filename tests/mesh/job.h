/* Running programs under mpirun, on this host alone, whatever its cores and whoever the user. A build without Open MPI
 * skips the test. */
#ifndef VIT22_TESTS_MESH_JOB_H
#define VIT22_TESTS_MESH_JOB_H

#include "cli/program.h"

/* Ranks that are started alike. */
typedef struct {
    int count;
    const char *const *words;
    const char *folder;  /* to work in; optional */
    const char *program; /* as in `launch` */
} rank_group;

#define GROUPS(...) ((const rank_group[]){__VA_ARGS__, {0}})
#define MPIRUN(count, ...) job_finish(job_start(NULL, GROUPS({count, WORDS(__VA_ARGS__)})))
#define MPIRUN_GROUPS(...) job_finish(job_start(NULL, GROUPS(__VA_ARGS__)))

/* job_start calls it too. */
void skip_without_mpi(void);

/* One at a time, and no other program meanwhile. `options`, which may be NULL, are mpirun's, and overrule the usual. */
child job_start(const char *const *options, const rank_group *groups);
/* Waits until that rank has started. */
pid_t job_rank_process(child job, int rank);
/* mpirun's status, and what the ranks printed; or what mpirun said, if it failed and they were silent. A job that hangs
 * fails the test. No process is left, even by a test that fails before it comes here. */
outcome job_finish(child job);

/* For tests that run within the ranks: starts `count` of a test program, such as "mesh_agree", with the argument
 * "rank" and then `argument`, which may be NULL. All must succeed. */
void job_run_tests(int count, const char *const *options, const char *program, const char *argument);
/* In that program's main: true in those ranks, which have then joined the job. */
bool job_join(int argc, char **argv);
/* Returns the program's exit status. */
int job_leave(int failures);

#endif
