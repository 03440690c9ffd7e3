#include "practice.h"

#include <stdio.h>
#include <string.h>

#include "fixtures/fixtures.h"
#include "model/locate.h"

static const char small_model[] = "width=16 depth=2 heads=2 mlp-width=32 patch=4 batch=8 log-every=1 threads=1";

void set_options(options *o, const char *settings)
{
    char name[64], value[1024];
    for (int used = 0; sscanf(settings, " %63[^=]=%1023s%n", name, value, &used) == 2; settings += used)
        assert_ok(options_set(o, name, value, &err));
}

options options_of(const char *settings)
{
    options o;
    options_init(&o);
    set_options(&o, settings);
    return o;
}

const char *small_set(void)
{
    static const char *path;
    if (!path)
        path = fixture_idx_set(scratch_path("small"), (fixture_set){.classes = 3, .size = 8, .train = 30, .test = 12});
    return path;
}

static void on_progress(void *user, const vit22_progress *progress)
{
    attempt *a = user;
    if (a->stop_stage && strcmp(progress->stage, a->stop_stage) == 0 && progress->done >= a->stop_at)
        a->stopping = true;
}

static void add_line(char *text, size_t size, const char *line)
{
    size_t length = strlen(text);
    snprintf(text + length, size - length, "%s\n", line);
}

static void on_note(void *user, const char *message)
{
    attempt *a = user;
    add_line(a->notes, sizeof a->notes, message);
}

static void on_warning(void *user, const char *message)
{
    attempt *a = user;
    add_line(a->warnings, sizeof a->warnings, message);
}

static int on_poll(void *user)
{
    return ((attempt *)user)->stopping;
}

bool train_in(const char *folder, attempt *a, const char *settings, ...)
{
    char text[4096];
    va_list arguments;
    va_start(arguments, settings);
    vsnprintf(text, sizeof text, settings, arguments);
    va_end(arguments);

    bool inherits = strstr(text, "model=") || strstr(text, "from=") || strstr(text, "config=");
    options o = options_of(inherits ? "" : small_model);
    set_options(&o, text);
    attempt unwatched = {0};
    a = a ? a : &unwatched;
    vit22_observer observer = {sizeof observer, a, on_progress, on_note, on_warning, on_poll};
    return run_train(&o, a->data ? a->data : small_set(), folder, &observer, &a->result, &err);
}

void train_until(const char *folder, int64_t step, const char *settings)
{
    attempt a = {.stop_stage = "training", .stop_at = step};
    assert_fails(train_in(folder, &a, "%s", settings), VIT22_ERROR_CANCELLED, checkpoint_in(folder, (int)step));
}

/* `folder` came from scratch_path, whose strings last until the program ends. */
static const char *inside(const char *folder, const char *name)
{
    return scratch_path("%s/%s", strrchr(folder, '/') + 1, name);
}

const char *checkpoint_in(const char *folder, int step)
{
    char name[64];
    snprintf(name, sizeof name, "checkpoints/step-%08d.safetensors", step);
    return inside(folder, name);
}

size_t checkpoint_count(const char *folder)
{
    text_list paths = {0};
    assert_ok(locate_checkpoints(folder, &paths, &err));
    size_t count = paths.count;
    text_list_free(&paths);
    return count;
}

float first_weight(const char *folder, const char *name)
{
    model_file *file = locate_model(folder, NULL, &err);
    assert_ok(file);
    float value;
    assert_ok(safetensors_read(file->tensors, safetensors_find(file->tensors, name), 0, 1, &value, &err));
    model_file_close(file);
    return value;
}

bool same_model(const char *folder, const char *other)
{
    size_t size, other_size;
    const char *bytes = read_file(inside(folder, "model.safetensors"), &size);
    const char *other_bytes = read_file(inside(other, "model.safetensors"), &other_size);
    return size == other_size && memcmp(bytes, other_bytes, size) == 0;
}

json_t *read_log(const char *folder)
{
    json_t *lines = json_array();
    const char *text = read_file(inside(folder, "metrics.jsonl"), NULL);
    while (*text) {
        size_t length = strcspn(text, "\n");
        assert_int_equal(text[length], '\n');
        json_t *line = json_parse(text, length, &err);
        assert_ok(line);
        json_array_append_new(lines, line);
        text += length + 1;
    }
    return lines;
}

static json_t *read_log_without_speeds(const char *folder)
{
    json_t *lines = read_log(folder);
    for (size_t i = 0; i < json_array_size(lines); i++) {
        assert_int_equal(json_object_del(json_array_get(lines, i), "images_per_s"), 0);
        assert_int_equal(json_object_del(json_array_get(lines, i), "mfu"), 0);
    }
    return lines;
}

void assert_same_run(const char *folder, const char *other)
{
    assert_true(same_model(folder, other));
    json_t *log = read_log_without_speeds(folder), *other_log = read_log_without_speeds(other);
    assert_true(json_array_size(log) > 0);
    assert_true(json_equal(log, other_log));
    json_decref(log);
    json_decref(other_log);
}

void flip_last_byte(const char *path)
{
    size_t size;
    char *bytes = read_file(path, &size);
    bytes[size - 1] ^= 1;
    write_file(path, bytes, size);
}
