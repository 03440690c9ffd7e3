#include "turns.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/fault.h"
#include "base/path.h"
#include "base/random.h"
#include "format/json.h"
#include "snapshot.h"
#include "stand_ins.h"
#include "train/checkpoint.h"

typedef struct {
    job job;
    fault_kind kind;
    int64_t nth;
    const char *folder;
    vit22_options *options, *resuming;
    snapshot before, wanted;
    attempt undisturbed;
    uint64_t resumed_from; /* the progress of the last folder that was resumed */
} trial;

#define EXPECT(t, condition, what)                                                                                     \
    ((condition) ? (void)0                                                                                             \
                 : fail_here(__FILE__, __LINE__, "with call %lld failing: %s: not so that %s", (long long)(t)->nth,    \
                             what, #condition))

void answer(attempt *a, double value)
{
    assert_true(a->answer_count < COUNT_OF(a->answers));
    a->answers[a->answer_count++] = value;
}

const char *output(const char *name)
{
    return scratch_path("out/%s", name);
}

vit22_options *options_of(const char *settings)
{
    char name[64], value[1024];
    vit22_options *o;
    assert_ok(!vit22_options_new(&o, &err) && !vit22_options_set(o, "threads", "1", &err) &&
              !vit22_options_set(o, "cache-dir", output("cache"), &err));
    for (int used = 0; settings && sscanf(settings, " %63[^=]=%1023s%n", name, value, &used) == 2; settings += used)
        assert_ok(!vit22_options_set(o, name, value, &err));
    return o;
}

/* ---- One attempt ---- */

static void count_warning(void *user, const char *message)
{
    (void)message;
    ((attempt *)user)->warnings++;
}

static int count_open_files(void)
{
    int count = 0;
    for (int descriptor = 0; descriptor < 64; descriptor++)
        count += fcntl(descriptor, F_GETFD) >= 0;
    return count;
}

static bool try_job(const trial *t, const vit22_options *o, attempt *a)
{
    vit22_observer observer = {.size = sizeof observer, .user = a, .warning = count_warning};
    *a = (attempt){t->job.input, o, &observer};
    int open_files = count_open_files();
    count_json_allocations();
    bool ok = t->job.work(a);
    a->observer = NULL;
    EXPECT(t, count_open_files() == open_files, err.message);
    return ok;
}

/* ---- What it left ---- */

static bool is_checkpoint(const seen_file *file)
{
    return text_starts_with(path_name(file->path), "step-");
}

static int count_lines(const seen_file *file)
{
    return count_matches((const char *)file->content.bytes, "\n");
}

/* The lines of a log, less the speeds. */
static json_t *parse_log(const seen_file *file)
{
    json_t *lines = json_array();
    for (const char *text = (const char *)file->content.bytes; *text; text += strcspn(text, "\n") + 1) {
        json_t *line = json_parse(text, strcspn(text, "\n"), &err);
        assert_ok(line && strchr(text, '\n'));
        json_object_del(line, "images_per_s");
        json_object_del(line, "mfu");
        json_array_append_new(lines, line);
    }
    return lines;
}

static bool log_follows(const seen_file *file, const seen_file *wanted, bool to_the_end)
{
    json_t *got = parse_log(file), *want = parse_log(wanted);
    bool same = !to_the_end || json_array_size(got) == json_array_size(want);
    for (size_t i = 0; i < json_array_size(got); i++)
        same = same && json_equal(json_array_get(got, i), json_array_get(want, i));
    json_decref(got);
    json_decref(want);
    return same;
}

static bool checkpoint_opens(const char *path)
{
    checkpoint *c = checkpoint_open(path, NULL, &err);
    checkpoint_close(c);
    return c != NULL;
}

/* Some of a run's files hold speeds, so their bytes differ from one attempt to the next. */
static bool is_right(const trial *t, const seen_file *file, bool finished)
{
    const seen_file *wanted = snapshot_find(&t->wanted, file->path);
    if (is_checkpoint(file))
        return checkpoint_opens(file->path);
    if (!wanted && text_ends_with(file->path, ".features")) /* what could not be read from the cache was added again */
        return true;
    if (!wanted || !t->job.resumes)
        return snapshot_holds(&t->wanted, file);
    if (text_ends_with(file->path, ".jsonl"))
        return log_follows(file, wanted, finished);
    if (text_ends_with(file->path, ".html"))
        return text_ends_with((const char *)file->content.bytes, "</html>\n");
    if (text_ends_with(file->path, ".csv"))
        return count_lines(file) == count_lines(wanted);
    return snapshot_holds(&t->wanted, file);
}

static bool is_optional(const seen_file *file)
{
    return text_ends_with(file->path, ".features") || strcmp(path_name(file->path), "report.html") == 0;
}

static void check_success(const trial *t, const attempt *a, bool resumed)
{
    const attempt *want = &t->undisturbed;
    EXPECT(t, a->answer_count == want->answer_count, "the answers");
    for (size_t i = 0; i < a->answer_count; i++)
        EXPECT(t, a->answers[i] == want->answers[i], "the answers");
    snapshot now;
    snapshot_take(t->folder, &now);
    for (const seen_file *file = now.files; file < now.files + now.count; file++)
        EXPECT(t, is_right(t, file, true), file->path);
    for (const seen_file *file = t->wanted.files; file < t->wanted.files + t->wanted.count; file++)
        EXPECT(t, snapshot_find(&now, file->path) || (is_optional(file) && (resumed || a->warnings > want->warnings)),
               file->path);
    snapshot_free(&now);
}

/* Returns a hash of how far the folder has got. */
static uint64_t check_failure_of(const trial *t)
{
    EXPECT(t, err.status == (t->kind == FAULT_WRITE ? VIT22_ERROR_IO : VIT22_ERROR_MEMORY), err.message);
    EXPECT(t, strstr(err.message, t->kind == FAULT_WRITE ? "No space left" : "memory"), err.message);
    snapshot now;
    snapshot_take(t->folder, &now);
    uint64_t progress = 1;
    for (const seen_file *file = now.files; file < now.files + now.count; file++) {
        EXPECT(t, snapshot_holds(&t->before, file) || is_right(t, file, false), file->path);
        progress += hash_bytes(text_ends_with(file->path, ".jsonl") ? (uint64_t)count_lines(file) : 0, file->path,
                               strlen(file->path));
    }
    for (const seen_file *file = t->before.files; file < t->before.files + t->before.count; file++)
        EXPECT(t, snapshot_find(&now, file->path) || !snapshot_find(&t->wanted, file->path), file->path);
    snapshot_free(&now);
    return progress;
}

/* ---- Every attempt ---- */

/* Many failures in a row leave the same folder, and one of them is enough to resume. */
static void check_resumption(trial *t, uint64_t progress)
{
    attempt a;
    if (!t->job.resumes || progress == t->resumed_from)
        return;
    t->resumed_from = progress;
    EXPECT(t, try_job(t, t->resuming, &a), err.message);
    check_success(t, &a, true);
}

static void fail_each(job j, fault_kind kind)
{
    trial t = {j, kind, 0, scratch_path("out"), options_of(j.settings), options_of(j.settings)};
    assert_ok(!vit22_options_set(t.resuming, "resume", "on", &err));
    snapshot_take(t.folder, &t.before);
    snapshot_restore(t.folder, &t.before);
    assert_ok(try_job(&t, t.options, &t.undisturbed));
    snapshot_take(t.folder, &t.wanted);
    assert_true(t.undisturbed.answer_count > 0 || t.wanted.count > 0);

    int failures = 0;
    for (bool struck = true; struck;) {
        attempt a;
        snapshot_restore(t.folder, &t.before);
        fault_arm(kind, ++t.nth);
        bool ok = try_job(&t, t.options, &a);
        struck = !fault_pending(kind);
        fault_arm(kind, 0);
        EXPECT(&t, ok || struck, err.message);
        failures += !ok;
        if (ok)
            check_success(&t, &a, false);
        else
            check_resumption(&t, check_failure_of(&t));
    }
    print_message("%lld calls failed in turn, and %d of them stopped the job\n", (long long)t.nth - 1, failures);
    assert_true(failures > 0);
    snapshot_free(&t.wanted);
    snapshot_free(&t.before);
    snapshot_restore(t.folder, &t.before);
    vit22_options_free(t.options);
    vit22_options_free(t.resuming);
}

void fail_each_allocation(job j)
{
    fail_each(j, FAULT_ALLOCATION);
}

void fail_each_write(job j)
{
    fail_each(j, FAULT_WRITE);
}
