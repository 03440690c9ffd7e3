/* Two jobs that are given the same output folder. The first is a child process, which waits at a chosen moment. */
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "inputs.h"
#include "snapshot.h"

#define RUN TINY_RUN "steps=4 checkpoint-every=1 "
#define SWEPT "lr=0.01_seed=0"

typedef vit22_status command(const char *folder, const char *settings, const vit22_observer *observer);

static vit22_status train(const char *folder, const char *settings, const vit22_observer *observer)
{
    vit22_options *o = options_of(settings);
    vit22_status status = vit22_train(photos(), scratch_path("%s", folder), o, observer, NULL, &err);
    vit22_options_free(o);
    return status;
}

static vit22_status sweep(const char *folder, const char *settings, const vit22_observer *observer)
{
    static const char *const vary[] = {"lr=0.01,0.1"};
    vit22_options *o = options_of(settings);
    vit22_status status = vit22_sweep(photos(), scratch_path("%s", folder), vary, 1, o, observer, NULL, NULL, &err);
    vit22_options_free(o);
    return status;
}

/* ---- The first job ---- */

typedef struct {
    pid_t pid;
    int line;        /* a socket: the child speaks when it has come to the moment, and goes on when it is closed */
    int64_t at_step; /* 0 is the first time that it asks whether to stop, which is before it makes its folder */
} child;

static void wait_for_parent(child *c)
{
    char word = 0;
    if (c->line >= 0 && (write(c->line, &word, 1) != 1 || read(c->line, &word, 1) != 0))
        _exit(100);
    c->line = -1;
}

static void on_progress(void *user, const vit22_progress *progress)
{
    if (strcmp(progress->stage, "training") == 0 && progress->done == ((child *)user)->at_step)
        wait_for_parent(user);
}

static int on_poll(void *user)
{
    if (((child *)user)->at_step == 0)
        wait_for_parent(user);
    return 0;
}

static child start_and_hold(command *run, const char *folder, const char *settings, int64_t at_step)
{
    int ends[2];
    assert_non_null(photos());
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    child c = {fork(), ends[0], at_step};
    assert_true(c.pid >= 0);
    if (c.pid == 0) {
        close(ends[0]);
        c.line = ends[1];
        _exit(run(folder, settings, &(vit22_observer){sizeof(vit22_observer), &c, on_progress, .cancelled = on_poll}));
    }
    close(ends[1]);
    char word;
    assert_int_equal(read(c.line, &word, 1), 1);
    return c;
}

/* Returns its status, or minus the signal that killed it. */
static int release(child c)
{
    int status;
    close(c.line);
    assert_int_equal(waitpid(c.pid, &status, 0), c.pid);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

/* ---- The second ---- */

static void assert_unchanged(const char *folder, snapshot *before)
{
    snapshot now;
    snapshot_take(scratch_path("%s", folder), &now);
    assert_true(now.count > 0 && now.count == before->count);
    for (int i = 0; i < now.count; i++)
        assert_true(snapshot_holds(before, &now.files[i]));
    snapshot_free(&now);
    snapshot_free(before);
}

static void assert_kept_out(const char *folder)
{
    static const char *const manners[] = {RUN, RUN "force=on", RUN "resume=on"};
    snapshot before;
    snapshot_take(scratch_path("%s", folder), &before);
    for (size_t i = 0; i < COUNT_OF(manners); i++) {
        assert_fails(!train(folder, manners[i], NULL), VIT22_ERROR_CONFLICT, "in use by another process");
        assert_fails(!sweep(folder, manners[i], NULL), VIT22_ERROR_CONFLICT, "in use by another process");
    }
    assert_unchanged(folder, &before);
}

static void assert_same_model(const char *run, const char *other)
{
    size_t size, other_size;
    const char *bytes = read_file(scratch_path("%s/model.safetensors", run), &size);
    const char *other_bytes = read_file(scratch_path("%s/model.safetensors", other), &other_size);
    assert_int_equal(size, other_size);
    assert_memory_equal(bytes, other_bytes, size);
}

static int work_alone(void **state)
{
    (void)state;
    return train("lone-run", RUN, NULL) || sweep("lone-sweep", RUN, NULL);
}

TEST(a_job_keeps_others_out_and_ends_as_if_alone)
{
    child c = start_and_hold(train, "run", RUN, 3);
    assert_kept_out("run");
    assert_int_equal(release(c), VIT22_OK);
    assert_same_model("run", "lone-run");

    c = start_and_hold(sweep, "sweep", RUN, 3);
    assert_kept_out("sweep");
    assert_kept_out("sweep/" SWEPT);
    assert_int_equal(release(c), VIT22_OK);
    assert_same_model("sweep/" SWEPT, "lone-sweep/" SWEPT);
}

TEST(a_lock_dies_with_its_process)
{
    command *const commands[] = {train, sweep};
    const char *const folders[] = {"killed-run", "killed-sweep"};
    for (int i = 0; i < 2; i++) {
        child c = start_and_hold(commands[i], folders[i], RUN, 3);
        kill(c.pid, SIGKILL);
        assert_int_equal(release(c), -SIGKILL);
        assert_ok(!commands[i](folders[i], RUN "resume=on", NULL));
    }
    assert_same_model("killed-run", "lone-run");
    assert_same_model("killed-sweep/" SWEPT, "lone-sweep/" SWEPT);
}

/* Both found the folder missing, so neither had a lock to see. */
TEST(a_job_that_is_overtaken_leaves_the_other_alone)
{
    command *const commands[] = {train, sweep};
    const char *const folders[] = {"raced-0", "raced-1", "raced-2", "raced-3"};
    for (int i = 0; i < 4; i++) {
        child c = start_and_hold(commands[i / 2], folders[i], RUN "seed=1 force=on", 0);
        assert_ok(!commands[i % 2](folders[i], RUN, NULL));
        snapshot before;
        snapshot_take(scratch_path("%s", folders[i]), &before);
        assert_int_equal(release(c), VIT22_ERROR_CONFLICT);
        assert_unchanged(folders[i], &before);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_keeps_others_out_and_ends_as_if_alone),
        cmocka_unit_test(a_lock_dies_with_its_process),
        cmocka_unit_test(a_job_that_is_overtaken_leaves_the_other_alone),
    };
    return cmocka_run_group_tests(tests, work_alone, NULL);
}
