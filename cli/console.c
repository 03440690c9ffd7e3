#include "console.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include "escape.h"
#include "progress.h"
#include "signals.h"

static bool is_quiet, is_mute, stdout_failed;
static vit22_error *holder;

void console_open(void)
{
    /* A closed stream's number would go to the next file, such as a run's log. Writes to this stand-in just fail. */
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0)
            break;
    setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
}

void console_set_quiet(bool quiet)
{
    is_quiet = quiet || is_mute;
}

void console_mute(void)
{
    int nowhere = open("/dev/null", O_WRONLY);
    if (nowhere >= 0) {
        dup2(nowhere, STDOUT_FILENO);
        close(nowhere);
    }
    is_quiet = is_mute = true;
}

void console_hold_errors(vit22_error *first)
{
    holder = first;
}

static void write_line(const char *prefix, const char *message)
{
    if (is_mute)
        return;
    progress_erase();
    fputs(prefix, stderr);
    write_printable(stderr, message);
    fputc('\n', stderr);
}

static void write_formatted(const char *prefix, const char *format, va_list arguments)
{
    char message[2 * VIT22_VALUE_SIZE];
    vsnprintf(message, sizeof message, format, arguments);
    write_line(prefix, message);
}

void console_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!holder)
        write_formatted("vit22: ", format, arguments);
    else if (!holder->message[0])
        vsnprintf(holder->message, sizeof holder->message, format, arguments);
    va_end(arguments);
}

void console_warning(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_formatted("vit22: warning: ", format, arguments);
    va_end(arguments);
}

int console_failure(const vit22_error *err)
{
    console_error("%s", err->message);
    switch (err->status) {
    case VIT22_ERROR_USAGE:
        return EXIT_USAGE;
    case VIT22_ERROR_DIVERGED:
        return EXIT_DIVERGED;
    case VIT22_ERROR_CANCELLED:
        return EXIT_SIGNAL + signals_received();
    default:
        return EXIT_FAILED;
    }
}

int console_resumable_failure(const vit22_error *err, bool forced)
{
    int status = console_failure(err);
    if (err->status == VIT22_ERROR_CANCELLED)
        console_error("to continue, run the same command with --resume%s", forced ? " in place of --force" : "");
    return status;
}

static void on_progress(void *user, const vit22_progress *progress)
{
    (void)user;
    if (!is_quiet)
        progress_show(progress);
}

static void on_note(void *user, const char *message)
{
    (void)user;
    if (!is_quiet)
        write_line("", message);
}

static void on_warning(void *user, const char *message)
{
    (void)user;
    console_warning("%s", message);
}

static int on_poll(void *user)
{
    (void)user;
    return signals_received();
}

const vit22_observer console_observer = {sizeof(vit22_observer), NULL, on_progress, on_note, on_warning, on_poll};

bool console_flush(void)
{
    if (stdout_failed)
        return false;
    stdout_failed = fflush(stdout) != 0 || ferror(stdout);
    /* A reader that has seen enough, as head(1) has, needs no explanation. */
    if (stdout_failed && errno != EPIPE)
        console_error("cannot write to standard output: %s", strerror(errno));
    return !stdout_failed;
}
