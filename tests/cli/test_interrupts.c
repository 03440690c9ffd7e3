/* Stopping a run, kindly or not, and what a terminal shows. Every wait is for evidence, never for a length of time. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "program.h"

/* Everything that draws random numbers, batches that do not divide the data, and a rate that ignores the run's length.
 */
#define NOISY_RUN                                                                                                      \
    SMALL_RUN, "--depth=2", "--batch=10", "--micro-batch=4", "--augment=strong", "--drop-path=0.2",                    \
        "--schedule=constant", "--warmup=5", "--log-every=1"
#define ENDLESS "--steps=1000000000"

/* The two are folders in the scratch folder. */
static void assert_same_log(const char *run, const char *unbroken, size_t steps)
{
    json_t *got = parse_lines(read_file(scratch_path("%s/metrics.jsonl", run), NULL));
    json_t *want = parse_lines(read_file(scratch_path("%s/metrics.jsonl", unbroken), NULL));
    assert_int_equal(json_array_size(got), steps);
    for (size_t i = 0; i < steps; i++) {
        json_t *line = json_array_get(got, i), *wanted = json_array_get(want, i);
        assert_near(number_in(line, "step"), (double)i + 1, 0);
        assert_near(number_in(line, "loss"), number_in(wanted, "loss"), 0);
        assert_near(number_in(line, "grad_norm"), number_in(wanted, "grad_norm"), 0);
    }
}

static long draw_below(uint64_t *seed, long limit)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (long)(*seed >> 33) % limit;
}

TEST(a_run_killed_again_and_again_ends_as_one_never_stopped)
{
    enum { STEPS = 60 };
    const char *data = photos(), *run = scratch_path("killed");
    json_t *want = parse_result(VIT22("train", data, "-o", scratch_path("whole"), NOISY_RUN, "--steps=60", "--json"));
    const char *const *words =
        WORDS("train", data, "-o", run, NOISY_RUN, "--steps=60", "--checkpoint-every=2", "--resume", "--json");

    uint64_t seed = 22;
    int kills_under_way = 0;
    for (size_t step = 0; step <= STEPS; step += (size_t)draw_below(&seed, 5)) {
        child c = start((launch){0}, words);
        await_steps(c, run, step);
        pause_microseconds(draw_below(&seed, 8000));
        kill(c.pid, SIGKILL);
        outcome result = finish(c);
        if (result.status != 0)
            assert_status(result, -SIGKILL);
        kills_under_way += step > 0 && !exists(scratch_path("killed/model.safetensors"));
    }
    json_t *got = parse_result(finish(start((launch){0}, words)));
    assert_true(same_bytes(scratch_path("killed/model.safetensors"), scratch_path("whole/model.safetensors")));
    assert_same_log("killed", "whole", STEPS);
    assert_near(number_in(got, "loss"), number_in(want, "loss"), 0);
    assert_near(number_in(got, "accuracy"), number_in(want, "accuracy"), 0);
    if (kills_under_way == 0) /* this process was starved, and has shown nothing */
        skip();
}

TEST(each_interrupt_saves_at_once_and_says_how_to_resume)
{
    const char *data = photos(), *run = scratch_path("paused");
    const int signals[] = {SIGINT, SIGTERM, SIGUSR1};
    size_t steps = 0;
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) {
        child c = start((launch){0}, WORDS("train", data, "-o", run, NOISY_RUN, ENDLESS, "--resume", "--json"));
        await_steps(c, run, steps + 3);
        kill(c.pid, signals[i]);
        outcome result = assert_status(finish(c), 128 + signals[i]);
        assert_contains(result.err, "--resume");
        assert_string_equal(result.out, "");
        steps = logged_steps(run);
        assert_true(exists(scratch_path("paused/checkpoints/step-%08zu.safetensors", steps)));
    }
    char length[32];
    snprintf(length, sizeof length, "--steps=%zu", steps);
    assert_status(VIT22("train", data, "-o", scratch_path("unpaused"), NOISY_RUN, length), 0);
    assert_same_log("paused", "unpaused", steps);
    assert_string_equal(assert_status(VIT22("predict", "-m", run, scratch_path("photos/val"), "--logits"), 0).out,
                        VIT22("predict", "-m", scratch_path("unpaused"), scratch_path("photos/val"), "--logits").out);
}

TEST(a_second_interrupt_ends_a_program_that_is_stuck)
{
    const char *data = photos(), *run = scratch_path("stuck"), *pipe_path = scratch_path("unread");
    assert_int_equal(mkfifo(pipe_path, 0600), 0);
    int reader = open(pipe_path, O_RDONLY | O_NONBLOCK), filler = open(pipe_path, O_WRONLY | O_NONBLOCK);
    int writer = open(pipe_path, O_WRONLY);
    if (reader < 0 || filler < 0 || writer < 0)
        fail_here(__FILE__, __LINE__, "cannot open %s", pipe_path);
    child c = start((launch){.err = writer}, WORDS("train", data, "-o", run, NOISY_RUN, ENDLESS, "-q"));
    await_steps(c, run, 1);
    while (write(filler, "x", 1) == 1) /* so that its farewell can never be written */
        continue;
    while (!has_ended(c)) {
        kill(c.pid, SIGINT);
        pause_microseconds(20000);
    }
    assert_status(finish(c), -SIGINT);
    close(reader);
    close(filler);
    close(writer);
}

/* Adds what the terminal has shown to `screen`, until that holds `words`. */
static void read_until(child c, int terminal, char *screen, size_t capacity, const char *words)
{
    while (!strstr(screen, words)) {
        bool ended = has_ended(c);
        size_t used = strlen(screen);
        ssize_t got = read(terminal, screen + used, capacity - 1 - used);
        if (got <= 0 && ended)
            assert_contains(screen, words);
        pause_microseconds(1000);
    }
}

TEST(a_terminal_shows_a_bar_with_the_time_left)
{
    enum { COLUMNS = 90 };
    const char *data = photos();
    int terminal = posix_openpt(O_RDWR | O_NOCTTY);
    const char *name = terminal >= 0 && !grantpt(terminal) && !unlockpt(terminal) ? ptsname(terminal) : NULL;
    int device = name ? open(name, O_RDWR | O_NOCTTY) : -1;
    if (device < 0) {
        skip();
        return;
    }
    assert_int_equal(ioctl(device, TIOCSWINSZ, &(struct winsize){.ws_row = 24, .ws_col = COLUMNS}), 0);
    assert_int_equal(fcntl(terminal, F_SETFL, O_NONBLOCK), 0);

    static char screen[1 << 20];
    child c = start((launch){.variable = "TERM", .value = "xterm", .err = device},
                    WORDS("train", data, "-o", scratch_path("watched"), NOISY_RUN, ENDLESS));
    read_until(c, terminal, screen, sizeof screen, "m left\033[K");
    kill(c.pid, SIGINT);
    read_until(c, terminal, screen, sizeof screen, "--resume");
    assert_status(finish(c), 128 + SIGINT);
    close(device);
    close(terminal);

    assert_contains(screen, "\rtraining [---");
    assert_contains(screen, "/1000000000  loss ");
    assert_contains(screen, "\r\033[Kvit22: ");
    for (const char *bar = screen; (bar = strstr(bar, "\rtraining")); bar++)
        assert_true(strcspn(bar + 1, "\033") < COLUMNS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_run_killed_again_and_again_ends_as_one_never_stopped),
        cmocka_unit_test(each_interrupt_saves_at_once_and_says_how_to_resume),
        cmocka_unit_test(a_second_interrupt_ends_a_program_that_is_stuck),
        cmocka_unit_test(a_terminal_shows_a_bar_with_the_time_left),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
