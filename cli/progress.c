#include "progress.h"

#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "signals.h"

enum { BAR_MILLISECONDS = 100, LINE_MILLISECONDS = 5000, BAR_WIDTH = 30, TEXT_SIZE = 160 };

/* The stage under way. Time left is judged from its first report, which after a resume is not its start. */
static struct {
    char name[32];
    int64_t first_done, last_done;
    long long started_at, shown_at;
    bool on_terminal, shown;
} stage;

static bool bar_drawn;

static void start_stage(const vit22_progress *progress, long long now)
{
    const char *terminal = getenv("TERM");
    snprintf(stage.name, sizeof stage.name, "%s", progress->stage);
    stage.first_done = progress->done;
    stage.started_at = stage.shown_at = now;
    stage.on_terminal = isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
    stage.shown = false;
}

/* In a log, a brief stage leaves no line unless it has a loss to tell. */
static bool is_due(const vit22_progress *progress, long long now)
{
    if (now - stage.shown_at >= (stage.on_terminal ? BAR_MILLISECONDS : LINE_MILLISECONDS))
        return true;
    return stage.shown ? progress->done == progress->total : stage.on_terminal || !isnan(progress->loss);
}

static void append_time_left(char text[static TEXT_SIZE], const vit22_progress *progress, long long now)
{
    double rate = (double)(now - stage.started_at) / 1000 / (double)(progress->done - stage.first_done);
    long long seconds = llround(fmin(rate * (double)(progress->total - progress->done), 1e12));
    size_t used = strlen(text);
    if (seconds < 3600)
        snprintf(text + used, TEXT_SIZE - used, "  %lld:%02lld left", seconds / 60, seconds % 60);
    else
        snprintf(text + used, TEXT_SIZE - used, "  %lldh%02lldm left", seconds / 3600, seconds / 60 % 60);
}

static void append_figure(char text[static TEXT_SIZE], const char *format, int decimals, double value)
{
    size_t used = strlen(text);
    if (!isnan(value))
        snprintf(text + used, TEXT_SIZE - used, format, decimals, value);
}

static bool counts_bytes(const vit22_progress *progress)
{
    return strcmp(progress->stage, "downloading") == 0 || strcmp(progress->stage, "verifying") == 0;
}

/* "12.3/88.2 MB  41.0 MB/s" */
static void describe_bytes(char text[static TEXT_SIZE], const vit22_progress *progress, long long now)
{
    bool giga = progress->total >= 10000000000;
    double unit = giga ? 1e9 : 1e6;
    snprintf(text, TEXT_SIZE, "%.1f/%.1f %s", (double)progress->done / unit, (double)progress->total / unit,
             giga ? "GB" : "MB");
    if (now > stage.started_at)
        append_figure(text, "  %.*f MB/s", 1,
                      (double)(progress->done - stage.first_done) / 1000 / (double)(now - stage.started_at));
}

static void describe(char text[static TEXT_SIZE], const vit22_progress *progress, long long now)
{
    if (counts_bytes(progress))
        describe_bytes(text, progress, now);
    else if (strcmp(progress->stage, "saving") == 0) /* parameters, of which only the share tells anything */
        snprintf(text, TEXT_SIZE, "%.0f%%", floor(100 * (double)progress->done / (double)progress->total));
    else
        snprintf(text, TEXT_SIZE, "%" PRId64 "/%" PRId64, progress->done, progress->total);
    append_figure(text, "  loss %.*f", 4, progress->loss);
    append_figure(text, "  %.*f images/s", progress->images_per_s < 100 ? 1 : 0, progress->images_per_s);
    if (progress->done > stage.first_done && progress->done <= progress->total)
        append_time_left(text, progress, now);
}

static int terminal_columns(void)
{
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

/* The line never reaches the last column: one that wraps cannot be redrawn. */
static void draw_bar(const vit22_progress *progress, const char *figures)
{
    int room = terminal_columns() - 1;
    int width = room - (int)(strlen(stage.name) + strlen(" [] ") + strlen(figures));
    width = (int)fmax(fmin(width, BAR_WIDTH), 0);
    double share = progress->total > 0 ? (double)progress->done / (double)progress->total : 0;

    char bar[BAR_WIDTH + 1] = "", line[2 * TEXT_SIZE];
    for (int i = 0; i < width; i++)
        bar[i] = i + 1 <= share * width ? '#' : '-';
    snprintf(line, sizeof line, width ? "%s [%s] %s" : "%s%s %s", stage.name, bar, figures);
    fprintf(stderr, "\r%.*s\033[K", room, line);
    fflush(stderr);
    bar_drawn = true;
}

void progress_show(const vit22_progress *progress)
{
    long long now = clock_milliseconds();
    if (strncmp(stage.name, progress->stage, sizeof stage.name - 1) != 0 || progress->done < stage.last_done)
        start_stage(progress, now);
    stage.last_done = progress->done;
    if (!is_due(progress, now))
        return;
    stage.shown = true;
    stage.shown_at = now;

    char figures[TEXT_SIZE];
    describe(figures, progress, now);
    if (stage.on_terminal)
        draw_bar(progress, figures);
    else
        fprintf(stderr, "%s %s\n", stage.name, figures);
}

void progress_erase(void)
{
    if (!bar_drawn)
        return;
    fputs("\r\033[K", stderr);
    fflush(stderr);
    bar_drawn = false;
}
