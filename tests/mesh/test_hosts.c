/* Training over TCP between two hosts. Each is a new network namespace, joined only to the other. */
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "mesh/runs.h"

#define SUBNET "10.22.0.0/24"

static void skip_because(const char *reason, const char *detail)
{
    print_message("skipped: %s: %s\n", reason, detail);
    skip();
}

static bool become_host(const char *name)
{
#ifdef __linux__
    return unshare(CLONE_NEWNET | CLONE_NEWUTS) == 0 && sethostname(name, strlen(name)) == 0;
#else
    (void)name;
    errno = ENOSYS;
    return false;
#endif
}

/* A process that holds the second host's namespaces, until this one ends. */
static pid_t start_far_host(void)
{
    int ready[2] = {0}, lifeline[2] = {0};
    char byte = 0;
    assert_true(pipe(ready) == 0 && pipe(lifeline) == 0);
    pid_t holder = fork();
    if (holder == 0) {
        close(lifeline[1]);
        _exit(!become_host("far") || write(ready[1], &byte, 1) != 1 || read(lifeline[0], &byte, 1) != 0);
    }
    close(ready[1]);
    assert_int_equal(read(ready[0], &byte, 1), 1);
    return holder;
}

static void join_hosts(pid_t far)
{
    static const char script[] =
        "PATH=$PATH:/usr/sbin:/sbin && ip link set lo up && ip link add near type veth peer name far netns $0 && "
        "ip address add 10.22.0.1/24 dev near && ip link set near up && "
        "nsenter -t $0 -n sh -c 'ip link set lo up && ip address add 10.22.0.2/24 dev far && ip link set far up'";
    char process[16];
    snprintf(process, sizeof process, "%d", (int)far);
    outcome joined = finish(start((launch){"/bin/sh"}, WORDS("-c", script, process)));
    if (joined.status != 0)
        skip_because("cannot join two network namespaces", joined.err);
}

/* What stands in for ssh. */
static const char *write_agent(pid_t far)
{
    const char *path = scratch_path("agent");
    char script[128];
    snprintf(script, sizeof script, "#!/bin/sh\nshift\nexec nsenter -t %d -n -u sh -c \"$*\"\n", (int)far);
    write_text(path, script);
    assert_int_equal(chmod(path, 0700), 0);
    return path;
}

static long long bytes_received(void)
{
    char table[4096] = "";
    FILE *file = fopen("/proc/self/net/dev", "r");
    assert_non_null(file);
    assert_true(fread(table, 1, sizeof table - 1, file) > 0);
    fclose(file);
    assert_contains(table, "near:");
    return strtoll(strstr(table, "near:") + strlen("near:"), NULL, 10);
}

TEST(a_mesh_across_two_hosts_follows_one_process)
{
    skip_without_mpi();
    if (!become_host("near"))
        skip_because("cannot make a network namespace", strerror(errno));
    pid_t far = start_far_host();
    join_hosts(far);

    const char *const *over_tcp =
        WORDS("--host", "10.22.0.1:2,10.22.0.2:2", "--mca", "plm", "rsh", "--mca", "plm_rsh_agent", write_agent(far),
              "--mca", "btl", "self,tcp", "--mca", "btl_tcp_if_include", SUBNET, "--mca", "oob_tcp_if_include", SUBNET);
    const char *const *words = WORDS(TRAIN_TO("spread", MESH_RUN, "--steps=20", "--mesh=2x2"));
    assert_status(job_finish(job_start(over_tcp, GROUPS({4, words}))), 0);
    assert_status(VIT22(TRAIN_TO("alone", MESH_RUN, "--steps=20")), 0);
    assert_follows("spread", "alone", 20);

    size_t model_bytes;
    read_file(scratch_path("spread/model.safetensors"), &model_bytes);
    assert_true(bytes_received() > 20 * (long long)model_bytes / 2); /* each step brings the far host's half */
    kill(far, SIGKILL);
    waitpid(far, NULL, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_mesh_across_two_hosts_follows_one_process)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
