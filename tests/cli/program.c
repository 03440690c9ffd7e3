#include "program.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { WORD_LIMIT = 256, PATH_SIZE = 4096 };

static pid_t running;
static json_t *all_parsed;

static void kill_running(void)
{
    if (running > 0 && kill(running, SIGKILL) == 0)
        waitpid(running, NULL, 0);
    running = 0;
}

__attribute__((destructor)) static void clean_up(void)
{
    kill_running();
    json_decref(all_parsed);
}

static const char *path_below(const char *variable, const char *name)
{
    static char path[PATH_SIZE];
    const char *folder = getenv(variable);
    if (!folder)
        fail_here(__FILE__, __LINE__, "%s is not set; CTest sets it", variable);
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return path;
}

const char *source_path(const char *name)
{
    return path_below("VIT22_SOURCE", name);
}

const char *program_path(const char *name)
{
    return name && name[0] == '/' ? name : path_below("VIT22_BUILD", name ? name : "vit22");
}

static void connect_stream(int stream, int descriptor, const char *capture)
{
    if (descriptor == CLOSED_STREAM) {
        close(stream);
        return;
    }
    int from = descriptor ? descriptor : open(capture, O_WRONLY | O_CLOEXEC);
    if (from < 0 || dup2(from, stream) < 0)
        _exit(126);
}

child start(launch how, const char *const *words)
{
    const char *argv[WORD_LIMIT + 1] = {program_path(how.program)};
    for (size_t i = 0; words[i]; i++) {
        assert_true(i + 1 < WORD_LIMIT);
        argv[i + 1] = words[i];
    }
    kill_running();
    child c = {0, scratch_path("stdout"), scratch_path("stderr")};
    write_text(c.out_path, "");
    write_text(c.err_path, "");
    running = c.pid = fork();
    assert_true(c.pid >= 0);
    if (c.pid == 0) {
        connect_stream(STDOUT_FILENO, how.out, c.out_path);
        connect_stream(STDERR_FILENO, how.err, c.err_path);
        if (how.variable)
            setenv(how.variable, how.value, 1);
        if (how.own_session)
            setsid();
        execv(argv[0], (char *const *)argv);
        _exit(127);
    }
    return c;
}

bool has_ended(child c)
{
    siginfo_t info = {0};
    assert_int_equal(waitid(P_PID, (id_t)c.pid, &info, WEXITED | WNOHANG | WNOWAIT), 0);
    return info.si_pid != 0;
}

outcome finish(child c)
{
    int status = 0;
    assert_int_equal(waitpid(c.pid, &status, 0), c.pid);
    running = 0;
    return (outcome){WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), read_file(c.out_path, NULL),
                     read_file(c.err_path, NULL)};
}

void pause_microseconds(long microseconds)
{
    nanosleep(&(struct timespec){microseconds / 1000000, microseconds % 1000000 * 1000}, NULL);
}

outcome check_status(outcome result, int status, const char *file, int line)
{
    if (result.status != status)
        fail_here(file, line, "status %d, not %d; stderr: %s", result.status, status, result.err);
    return result;
}

outcome check_refused(outcome result, int status, const char *words, const char *file, int line)
{
    check_status(result, status, file, line);
    check_contains(result.err, words, file, line);
    if (count_lines(result.err) != 1 || result.out[0])
        fail_here(file, line, "expected one line on stderr alone; stdout: %s; stderr: %s", result.out, result.err);
    return result;
}

size_t count_lines(const char *text)
{
    size_t lines = 0;
    for (; *text; text++)
        lines += *text == '\n';
    return lines;
}

json_t *parse_lines(const char *text)
{
    json_t *lines = json_array();
    if (!all_parsed)
        all_parsed = json_array();
    json_array_append_new(all_parsed, lines);
    while (*text) {
        size_t length = strcspn(text, "\n");
        json_t *object = json_loadb(text, length, JSON_REJECT_DUPLICATES, NULL);
        if (!json_is_object(object) || text[length] != '\n')
            fail_here(__FILE__, __LINE__, "not a whole line of JSON: %.*s", (int)length, text);
        json_array_append_new(lines, object);
        text += length + 1;
    }
    return lines;
}

json_t *parse_result(outcome result)
{
    json_t *lines = parse_lines(assert_status(result, 0).out);
    assert_int_equal(json_array_size(lines), 1);
    return json_array_get(lines, 0);
}

double number_in(const json_t *object, const char *key)
{
    if (!json_is_number(json_object_get(object, key)))
        fail_here(__FILE__, __LINE__, "there is no number '%s'", key);
    return json_number_value(json_object_get(object, key));
}

const char *text_in(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    if (!text)
        fail_here(__FILE__, __LINE__, "there is no text '%s'", key);
    return text;
}

size_t logged_steps(const char *run)
{
    char path[4200];
    snprintf(path, sizeof path, "%s/metrics.jsonl", run);
    FILE *log = fopen(path, "r");
    if (!log)
        return 0;
    size_t lines = 0;
    for (int c; (c = getc(log)) != EOF;)
        lines += c == '\n';
    fclose(log);
    return lines;
}

void await_steps(child c, const char *run, size_t steps)
{
    while (logged_steps(run) < steps && !has_ended(c))
        pause_microseconds(200);
}

bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool same_bytes(const char *path, const char *other)
{
    size_t size, other_size;
    const char *bytes = read_file(path, &size), *other_bytes = read_file(other, &other_size);
    return size == other_size && memcmp(bytes, other_bytes, size) == 0;
}

const char *photos(void)
{
    const char *folder = scratch_path("photos");
    if (!exists(folder))
        fixture_folder_set(folder, (fixture_set){.classes = 3, .size = 8, .train = 96, .validation = 12, .test = 24});
    return folder;
}

const char *trained_run(void)
{
    const char *run = scratch_path("trained");
    if (!exists(run))
        assert_status(VIT22("train", photos(), "-o", run, SMALL_RUN, "--steps", "60"), 0);
    return run;
}
